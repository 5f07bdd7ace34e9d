// Stands in for the rest of this folder in a build without CUDA.
#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/multivariate_job.h"
#include "runtime/store.h"

namespace gpubayes {

std::string gpu_obstacle(int /*gpu*/) {
  return "gpubayes was built without CUDA (" GPUBAYES_CPU_REASON ")";
}

Executor& gpu_executor() { throw Error(gpu_obstacle(0)); }
std::unique_ptr<vec::Store> vec::make_gpu_store(int /*gpu*/) { throw Error(gpu_obstacle(0)); }
double gpu_kernel_seconds(const MapJob& /*job*/, const Settings& /*settings*/) {
  throw Error(gpu_obstacle(0));
}
void multivariate::run_on_gpu(const Job& /*job*/, const Settings& /*settings*/,
                              const Pause& /*pause*/) {
  throw Error(gpu_obstacle(0));
}

const std::vector<GpuDescription>& list_gpus() {
  static const std::vector<GpuDescription> none;
  return none;
}

bool gpu_started(int /*gpu*/) { return true; }
bool gpu_lost() { return false; }
void crash_gpu(int /*gpu*/) { throw Error(gpu_obstacle(0)); }
std::string cuda_build() { return ""; }
double gpu_bytes_held() { return 0; }
void release_gpu_buffers() {}

std::string compiler_obstacle() { return gpu_obstacle(0); }
std::string try_compiler(const std::function<std::vector<graph::Program>(graph::Layout)>& /*plan*/,
                         int /*chains*/) {
  throw Error(gpu_obstacle(0));
}
void release_compiled_models() {}

}  // namespace gpubayes
