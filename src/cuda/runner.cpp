// Loads and launches generated kernels. CUDA's runtime can do so only from version 12.8, so this
// calls the driver.
#include "cuda/runner.h"

#include <map>

#include "cuda/compiler.h"
#include "cuda/generate.h"
#include "cuda/library.h"
#include "runtime/executor.h"
#include "runtime/process.h"

namespace gpubayes::cuda {
namespace {

using Module = std::shared_ptr<void>;

const Library& driver() {
  static const Library library({"libcuda.so.1"});
  return library;
}

// The driver and the runtime number their errors alike.
void check_driver(int status, const char* doing) { check(static_cast<cudaError_t>(status), doing); }

// By GPU and key. Never destroyed: at exit CUDA may be gone first.
auto& modules() {
  static auto* const loaded = new std::map<std::pair<int, std::string>, Module>;
  return *loaded;
}

Module load(const std::string& binary, int gpu) {
  use_gpu(gpu);
  void* module = nullptr;
  const int status = driver().call("cuModuleLoadData", &module, binary.c_str());
  const auto unload = [call = driver().find<int(void*)>("cuModuleUnload")](void* loaded) {
    if (loaded != nullptr && !in_forked_child()) call(loaded);
  };
  Module loaded(module, unload);
  check_driver(status, "loading the model");
  return loaded;
}

class GpuRunner final : public graph::Runner {
 public:
  GpuRunner(const std::vector<graph::Program>& programs, Module module, int gpu, cudaStream_t queue)
      : module_(std::move(module)),
        kernels_(programs.size()),
        launch_(driver().find<Launch>("cuLaunchKernel")),
        gpu_(gpu),
        queue_(queue) {
    for (std::size_t program = 0; program < programs.size(); ++program) {
      for (const graph::Pass& pass : programs[program].passes) {
        const std::string name = kernel_name(program, kernels_[program].size());
        Kernel& kernel = kernels_[program].emplace_back(Kernel{nullptr, pass.slices()});
        check_driver(
            driver().call("cuModuleGetFunction", &kernel.function, module_.get(), name.c_str()),
            "loading the model");
      }
    }
  }

  void run(int program, const graph::Arguments& arguments) override {
    use_gpu(gpu_);
    void* parameters = const_cast<graph::Arguments*>(&arguments);
    for (const Kernel& kernel : kernels_[program]) {
      check_driver(launch_(kernel.function, arguments.groups, kernel.slices, 1, kGeneratedThreads,
                           1, 1, 0, queue_, &parameters, nullptr),
                   "launching a kernel");
    }
  }

 private:
  using Launch = int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     cudaStream_t, void**, void**);
  struct Kernel {
    void* function;
    int slices;
  };

  Module module_;
  std::vector<std::vector<Kernel>> kernels_;
  Launch* launch_;
  int gpu_;
  cudaStream_t queue_;
};

}  // namespace

std::unique_ptr<graph::Runner> make_runner(const std::vector<graph::Program>& programs,
                                           graph::Layout layout, const graph::KernelCache& cache,
                                           int gpu, cudaStream_t queue) {
  constexpr std::size_t kMaxModules = 64;
  const int architecture = 10 * list_gpus()[gpu].major + list_gpus()[gpu].minor;
  const std::string source = generate(programs, layout),
                    key = compilation_key(source, architecture);
  const auto known = modules().find({gpu, key});
  if (known != modules().end()) {
    return std::make_unique<GpuRunner>(programs, known->second, gpu, queue);
  }
  // A module is kept only once it has shown that it has all the kernels.
  const auto start = [&](const std::string& binary) {
    const Module module = load(binary, gpu);
    auto runner = std::make_unique<GpuRunner>(programs, module, gpu, queue);
    if (modules().size() >= kMaxModules) modules().clear();
    modules()[{gpu, key}] = module;
    return runner;
  };
  if (const std::string cached = cache.read(key); !cached.empty()) {
    try {
      return start(cached);
    } catch (const Error&) {
      cache.write(key, "");  // An empty binary evicts the entry.
    }
  }
  try {
    const std::string binary = compile(source, architecture);
    auto runner = start(binary);
    cache.write(key, binary);
    return runner;
  } catch (const Error& error) {
    throw CompileError(error.what());
  }
}

}  // namespace gpubayes::cuda

void gpubayes::release_compiled_models() { cuda::modules().clear(); }
