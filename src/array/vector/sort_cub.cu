// The GPU's sort, which is CUB's.
#include "device/kernels_begin.h"

#include <cub/device/device_radix_sort.cuh>

#include "array/vector/kernels.h"

namespace gpubayes::vec {

void launch_pieces(const Sort& kernel, cuda::Stream stream) {
  auto bytes = static_cast<std::size_t>(kernel.scratch.length);
  const auto sort = [&](auto kind) {
    using Real = decltype(kind);
    return cub::DeviceRadixSort::SortKeys(
        kernel.scratch.data, bytes, static_cast<const Real*>(kernel.source.data),
        static_cast<Real*>(kernel.result.data), kernel.source.length, 0, 8 * sizeof(Real), stream);
  };
  cuda::check(kernel.source.type == Type::kSingle ? sort(float()) : sort(double()), "sorting");
  *kernel.scratch_bytes = static_cast<Index>(bytes);
}

}  // namespace gpubayes::vec

namespace gpubayes {

GPUBAYES_KERNEL(vec::Sort);

}  // namespace gpubayes

#include "device/kernels_end.h"
