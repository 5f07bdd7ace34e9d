// Stands in for the rest of this folder in a build without CUDA.
#include "device/fault_injection.h"
#include "device/gpu.h"

namespace gpubayes {

std::string gpu_unavailable_reason(int /*gpu*/) {
  return "gpubayes was built without CUDA (" GPUBAYES_CPU_REASON ")";
}

const std::vector<GpuDescription>& list_gpus() {
  static const std::vector<GpuDescription> none;
  return none;
}

bool gpu_started(int /*gpu*/) { return true; }
bool gpu_lost() { return false; }
std::string cuda_build() { return ""; }
double gpu_bytes_held() { return 0; }
std::string compiler_unavailable_reason() { return gpu_unavailable_reason(0); }
void release_compiled_kernels() {}

std::shared_ptr<GpuStream> make_gpu_stream(int gpu) { throw Error(gpu_unavailable_reason(gpu)); }
void crash_gpu(int gpu) { throw Error(gpu_unavailable_reason(gpu)); }
std::string compile_for_gpu(const std::string& /*source*/, int /*architecture*/) {
  throw Error(compiler_unavailable_reason());
}

}  // namespace gpubayes
