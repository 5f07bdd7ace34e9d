// CUDA's runtime can load a binary only from version 12.8, so this file calls the driver.
#include "device/cuda/modules.h"

#include <map>

#include "base/process.h"
#include "device/cuda/compiler.h"
#include "device/cuda/library.h"
#include "device/cuda/resources.h"

namespace gpubayes::cuda {
namespace {

using Module = std::shared_ptr<void>;

const Library& driver() {
  static const Library library({"libcuda.so.1"});
  return library;
}

// The driver and the runtime number their errors alike.
void check_driver(int status, const char* doing) { check(static_cast<cudaError_t>(status), doing); }

// Modules are kept by GPU and key. They are never destroyed: at exit CUDA may be gone first.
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
  check_driver(status, "loading generated code");
  return loaded;
}

std::vector<CompiledKernel> find_kernels(const Module& module,
                                         const std::vector<std::string>& names) {
  std::vector<CompiledKernel> kernels;
  for (const std::string& name : names) {
    void* function = nullptr;
    check_driver(driver().call("cuModuleGetFunction", &function, module.get(), name.c_str()),
                 "loading generated code");
    kernels.emplace_back(module, function);
  }
  return kernels;
}

}  // namespace

void launch_compiled(const CompiledKernel& kernel, Grid grid, const void* argument, Stream stream) {
  using Launch = int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     Stream, void**, void**);
  static Launch* const call = driver().find<Launch>("cuLaunchKernel");
  void* arguments = const_cast<void*>(argument);
  check_driver(call(kernel.get(), grid.blocks_x, grid.blocks_y, 1, grid.threads, 1, 1, 0, stream,
                    &arguments, nullptr),
               "launching a kernel");
}

std::vector<CompiledKernel> load_kernels(const std::string& source,
                                         const std::vector<std::string>& names,
                                         const KernelCache& cache, int gpu) {
  constexpr std::size_t kMaxModules = 64;  // This bounds the memory of a loop over many sources.
  use_gpu(gpu);
  const int architecture = list_gpus()[gpu].architecture;
  const std::string key = compilation_key(source, architecture);
  const auto known = modules().find({gpu, key});
  if (known != modules().end()) return find_kernels(known->second, names);
  // A module is kept only once it has shown that it has all the kernels.
  const auto start = [&](const std::string& binary) {
    const Module module = load(binary, gpu);
    auto kernels = find_kernels(module, names);
    if (modules().size() >= kMaxModules) modules().clear();
    modules()[{gpu, key}] = module;
    return kernels;
  };
  if (const std::string cached = cache.read(key); !cached.empty()) {
    try {
      return start(cached);
    } catch (const Error&) {
      cache.write(key, "");  // An empty binary evicts the entry.
    }
  }
  try {
    const std::string binary = compile_for_gpu(source, architecture);
    auto kernels = start(binary);
    cache.write(key, binary);
    return kernels;
  } catch (const Error& error) {
    throw CompileError(error.what());
  }
}

}  // namespace gpubayes::cuda

void gpubayes::release_compiled_kernels() { cuda::modules().clear(); }
