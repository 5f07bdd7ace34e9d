#include <cub/device/device_radix_sort.cuh>

#include "cuda/launches.h"

namespace gpubayes::cuda {

std::size_t launch_sort(vec::Span from, void* to, vec::Span scratch, cudaStream_t queue) {
  auto bytes = static_cast<std::size_t>(scratch.length);
  const auto sort = [&](auto kind) {
    using Real = decltype(kind);
    return cub::DeviceRadixSort::SortKeys(scratch.data, bytes, static_cast<const Real*>(from.data),
                                          static_cast<Real*>(to), from.length, 0, 8 * sizeof(Real),
                                          queue);
  };
  check(from.type == vec::Type::kSingle ? sort(float()) : sort(double()), "sorting");
  return bytes;
}

}  // namespace gpubayes::cuda
