// Times an elementwise kernel without its copies.
#include <algorithm>
#include <array>

#include "cuda/launches.h"
#include "runtime/error.h"
#include "runtime/executor.h"

namespace gpubayes {
namespace {

// The median of five launches.
template <class Scalar>
double time_kernel(const MapJob& job, double limit) {
  const Range all{0, job.length};
  const std::size_t bytes = job.length * sizeof(Scalar);
  std::vector<cuda::DeviceMemory> memory;
  const auto allocate = [&] {
    return reinterpret_cast<Scalar*>(
        memory.emplace_back(cuda::allocate_device(bytes, limit)).get());
  };
  MapBlock<Scalar> block = describe_block<Scalar>(job, all);
  block.result = allocate();
  for (int a = 0; a < job.arity; ++a) {
    if (job.columns[a].length == 1) continue;
    const cuda::PinnedMemory staged = cuda::allocate_pinned(bytes);
    gather(job.columns[a], all, reinterpret_cast<Scalar*>(staged.get()));
    Scalar* column = allocate();
    cuda::check(cudaMemcpy(column, staged.get(), bytes, cudaMemcpyHostToDevice), "receiving data");
    block.columns[a] = column;
  }

  const cuda::DeviceMemory flag = cuda::allocate_device(sizeof(int), limit);
  const cuda::Event start = cuda::make_event(), stop = cuda::make_event();
  std::array<float, 5> milliseconds{};
  const auto launch = [&] {
    cuda::launch_map(job.family, job.operation, block, reinterpret_cast<int*>(flag.get()), nullptr);
  };
  for (float& time : milliseconds) {
    launch();  // keeps the GPU busy while the timed one is queued
    cuda::check(cudaEventRecord(start.get()), "timing");
    launch();
    cuda::check(cudaEventRecord(stop.get()), "timing");
    cuda::check(cudaEventSynchronize(stop.get()), "computing");
    cuda::check(cudaEventElapsedTime(&time, start.get(), stop.get()), "timing");
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return 1e-3 * milliseconds[2];
}

}  // namespace

double gpu_kernel_seconds(const MapJob& job, const Settings& settings) {
  if (job.length < 1 || job.length > Index{1} << 30) throw Error("Time 1 to 2^30 values.");
  cuda::use_gpu(settings.gpu);
  return settings.precision == Precision::kSingle ? time_kernel<float>(job, settings.memory_limit)
                                                  : time_kernel<double>(job, settings.memory_limit);
}

}  // namespace gpubayes
