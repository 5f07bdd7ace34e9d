// A queue's operations on a CUDA stream.
#include "device/cuda/modules.h"
#include "device/cuda/resources.h"
#include "device/gpu.h"

namespace gpubayes {
namespace {

using cuda::check;

// A deleter cannot throw. Its call fails only in a broken context, which the next check reports.
template <class T>
std::shared_ptr<T> own(T* handle, cudaError_t (*destroy)(T*)) {
  return handle == nullptr ? nullptr : std::shared_ptr<T>(handle, destroy);
}

class CudaStream final : public GpuStream {
 public:
  explicit CudaStream(int gpu) : gpu_(gpu) {
    cuda::use_gpu(gpu);
    cudaStream_t stream = nullptr;
    const cudaError_t status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    stream_ = own(stream, cudaStreamDestroy);
    check(status, "creating a stream");
  }

  cudaStream_t handle() override {
    cuda::use_gpu(gpu_);
    return stream_.get();
  }

  Buffer try_allocate(std::size_t bytes) override {
    cuda::use_gpu(gpu_);
    return cuda::try_allocate_device(bytes);
  }
  Buffer allocate(std::size_t bytes, double limit) override {
    cuda::use_gpu(gpu_);
    return cuda::allocate_device(bytes, limit);
  }
  Buffer allocate_pinned(std::size_t bytes) override {
    cuda::use_gpu(gpu_);
    return cuda::allocate_pinned(bytes);
  }

  void clear(void* memory, std::size_t bytes) override {
    check(cudaMemsetAsync(memory, 0, bytes, handle()), "clearing memory");
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle()), "copying data");
  }
  void wait() override { check(cudaStreamSynchronize(handle()), "computing"); }

  std::vector<CompiledKernel> compile(const std::string& source,
                                      const std::vector<std::string>& names,
                                      const KernelCache& cache) override {
    return cuda::load_kernels(source, names, cache, gpu_);
  }
  void launch(const CompiledKernel& kernel, Grid grid, const void* argument) override {
    cuda::launch_compiled(kernel, grid, argument, handle());
  }

  std::function<void()> capture(const std::function<void()>& body) override {
    const auto graph = capture_graph(body);
    cudaGraphExec_t made = nullptr;
    const cudaError_t status = cudaGraphInstantiateWithFlags(&made, graph.get(), 0);
    const auto executable = own(made, cudaGraphExecDestroy);
    check(status, "recording launches");
    return [executable, stream = stream_, gpu = gpu_] {
      cuda::use_gpu(gpu);
      check(cudaGraphLaunch(executable.get(), stream.get()), "replaying launches");
    };
  }

 private:
  std::shared_ptr<CUgraph_st> capture_graph(const std::function<void()>& body) {
    cudaGraph_t made = nullptr;
    try {
      check(cudaStreamBeginCapture(handle(), cudaStreamCaptureModeRelaxed), "recording launches");
      body();
    } catch (...) {
      // The stream can be used again only once the capture has ended.
      if (cudaStreamEndCapture(stream_.get(), &made) == cudaSuccess) cudaGraphDestroy(made);
      cudaGetLastError();
      throw;
    }
    const cudaError_t status = cudaStreamEndCapture(stream_.get(), &made);
    auto graph = own(made, cudaGraphDestroy);
    check(status, "recording launches");
    return graph;
  }

  int gpu_;
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace

std::shared_ptr<GpuStream> make_gpu_stream(int gpu) { return std::make_shared<CudaStream>(gpu); }

}  // namespace gpubayes
