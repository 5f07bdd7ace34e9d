// The elementwise kernels of resident vectors.
#include "device/kernels_begin.h"

#include "array/vector/elements.h"
#include "array/vector/tiles.cuh"
#include "expr/elementwise.h"

namespace gpubayes::vec {
namespace {

template <int items>
__device__ __forceinline__ Share<items, kBlockThreads> own_share(Index length) {
  return {Index{blockIdx.x} * items * kBlockThreads + threadIdx.x, length};
}

template <class Operation, int items>
__global__ void __launch_bounds__(kBlockThreads) apply_kernel(Apply kernel) {
  const auto share = own_share<items>(kernel.result.length);
  double values[kMaxOperands][items] = {};
  repeat<Operation::kArity>([&](int a) {
    repeat<items>([&](int k) { values[a][k] = kernel.operands[a].scalar; });
    if (kernel.operands[a].varies()) share.load(kernel.operands[a].span, values[a]);
  });
  Flags flags = 0;
  share.each([&](int k, Index /*i*/) {
    values[0][k] = evaluate<Operation>(values[0][k], values[1][k], values[2][k], flags);
  });
  share.store(kernel.result, values[0]);
  raise_flags(kernel.found, flags);
}

struct Applier {
  using Pointer = void (*)(const Apply&, cuda::Stream);

  template <class Operation>
  static void run(const Apply& kernel, cuda::Stream stream) {
    // The library's functions are long, and their arithmetic hides the wait for memory.
    constexpr int kItems = (Operation::kFlags & kScalar) != 0 ? 2 : 4;
    cuda::launch_grid(&apply_kernel<Operation, kItems>,
                      divide_up(kernel.result.length, kItems * kBlockThreads), kBlockThreads,
                      stream, kernel);
  }
};

constexpr int kElements = 4;

template <class ByElement>
__global__ void __launch_bounds__(kBlockThreads) element_kernel(ByElement kernel) {
  Flags flags = 0;
  own_share<kElements>(kernel.result.length).each([&](int /*k*/, Index i) {
    flags |= compute_element(kernel, i);
  });
  raise_flags(kernel.found, flags);
}

template <class ByElement>
void launch_elements(const ByElement& kernel, cuda::Stream stream) {
  cuda::launch_grid(&element_kernel<ByElement>,
                    divide_up(kernel.result.length, kElements * kBlockThreads), kBlockThreads,
                    stream, kernel);
}

}  // namespace

void launch_pieces(const Apply& kernel, cuda::Stream stream) {
  find_operation<Applier>(kernel.operation)(kernel, stream);
}

void launch_pieces(const Take& kernel, cuda::Stream stream) { launch_elements(kernel, stream); }

void launch_pieces(const RestoreMissing& kernel, cuda::Stream stream) {
  launch_elements(kernel, stream);
}

}  // namespace gpubayes::vec

namespace gpubayes {

GPUBAYES_KERNEL(vec::Apply);
GPUBAYES_KERNEL(vec::Take);
GPUBAYES_KERNEL(vec::RestoreMissing);

}  // namespace gpubayes

#include "device/kernels_end.h"
