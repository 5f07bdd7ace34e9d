// Finds the GPUs. Nothing here runs until it is asked for, and nothing runs in a forked child.
#include <set>

#include "base/process.h"
#include "device/cuda/resources.h"
#include "device/fault_injection.h"
#include "device/gpu.h"

namespace gpubayes {
namespace {

struct GpuList {
  std::vector<GpuDescription> gpus;
  std::string reason;
};

std::string explain(cudaError_t status) {
  int driver = 0;
  if (status == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess) {
    if (driver == 0) return "no NVIDIA driver was found";
    return "the NVIDIA driver supports only CUDA " + std::to_string(driver / 1000) +
           ", and gpubayes was built with " + cuda_build();
  }
  if (status == cudaErrorNoDevice) return "no GPU is visible (see CUDA_VISIBLE_DEVICES)";
  return std::string("CUDA could not start: ") + cudaGetErrorString(status);
}

GpuList query_gpus() {
  GpuList gpu_list;
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int gpu = 0; gpu < count && status == cudaSuccess; ++gpu) {
    cudaDeviceProp about{};
    int slowdown = 0;
    status = cudaGetDeviceProperties(&about, gpu);
    if (status != cudaSuccess) break;
    status = cudaDeviceGetAttribute(&slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, gpu);
    gpu_list.gpus.push_back({about.name, static_cast<double>(about.totalGlobalMem),
                             10 * about.major + about.minor, about.multiProcessorCount, slowdown});
  }
  return status == cudaSuccess ? gpu_list : GpuList{{}, explain(status)};
}

const GpuList& gpu_list() {
  static const GpuList forked{{}, "this process is a fork, and CUDA does not survive one"};
  if (in_forked_child()) return forked;
  static const GpuList taken = query_gpus();
  return taken;
}

std::string start(int gpu) {
  cudaError_t status = cudaSetDevice(gpu);
  if (status == cudaSuccess) status = cuda::find_kernel_image();
  cudaGetLastError();
  if (status == cudaSuccess) return "";
  const GpuDescription& about = gpu_list().gpus[gpu];
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorUnsupportedPtxVersion &&
      status != cudaErrorInvalidDeviceFunction) {
    return about.name + " could not start: " + cudaGetErrorString(status);
  }
  return about.name + " (sm_" + std::to_string(about.architecture) + ") cannot run this build, " +
         cuda_build() + ": " + cudaGetErrorString(status);
}

std::set<int> started;

}  // namespace

const std::vector<GpuDescription>& list_gpus() { return gpu_list().gpus; }

bool gpu_started(int gpu) { return started.count(gpu) != 0; }

std::string gpu_unavailable_reason(int gpu) {
  if (!gpu_list().reason.empty()) return gpu_list().reason;
  if (gpu_lost()) return "a fault has ended the GPU's context, which only a new R process restores";
  if (gpu >= static_cast<int>(list_gpus().size())) {
    return "`gpu` is " + std::to_string(gpu + 1) + " and this machine has " +
           std::to_string(list_gpus().size());
  }
  if (gpu_started(gpu)) return "";
  // A failure is not remembered: the GPU may only have been full or busy.
  std::string reason = start(gpu);
  if (reason.empty()) started.insert(gpu);
  return reason;
}

void crash_gpu(int gpu) {
  cuda::use_gpu(gpu);
  cuda::launch_trap();
  cuda::check(cudaDeviceSynchronize(), "computing");
}

std::string cuda_build() {
  return "CUDA " + std::to_string(CUDART_VERSION / 1000) + "." +
         std::to_string(CUDART_VERSION % 1000 / 10) + " for " GPUBAYES_CUDA_ARCHITECTURES;
}

}  // namespace gpubayes
