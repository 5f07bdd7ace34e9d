// NVRTC's header is not needed to build the package, so its few functions are called by name.
#include "device/cuda/compiler.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>

#include "device/cuda/library.h"
#include "device/fault_injection.h"
#include "device/gpu.h"

namespace gpubayes {
namespace {

std::string nvrtc_file() { return "libnvrtc.so." + std::to_string(CUDART_VERSION / 1000); }

const cuda::Library& nvrtc() {
  static const cuda::Library library({GPUBAYES_CUDA_LIBRARIES "/" + nvrtc_file(), nvrtc_file()});
  return library;
}

// Returns a log or a binary.
std::string read_output(void* program, const std::string& what) {
  std::size_t size = 0;
  nvrtc().call(("nvrtcGet" + what + "Size").c_str(), program, &size);
  std::string output(size, '\0');
  if (size > 0) nvrtc().call(("nvrtcGet" + what).c_str(), program, output.data());
  return output;
}

// Returns the newest architecture that NVRTC knows and that is no newer than the GPU's.
int nearest_target(int architecture) {
  int count = 0, nearest = 0;
  nvrtc().call("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  nvrtc().call("nvrtcGetSupportedArchs", known.data());
  for (const int target : known) {
    if (target <= architecture) nearest = std::max(nearest, target);
  }
  return nearest;
}

}  // namespace

std::string compiler_unavailable_reason() {
  if (nvrtc().found()) return "";
  return "CUDA's run-time compiler, " + nvrtc_file() +
         ", is neither in " GPUBAYES_CUDA_LIBRARIES " nor on LD_LIBRARY_PATH";
}

std::string cuda::compilation_key(const std::string& source, int architecture) {
  std::string headers;
  for (const Header* header = kHeaders; header->name != nullptr; ++header) headers += header->text;
  return cuda_build() + ", sm_" + std::to_string(architecture) + ", headers " +
         std::to_string(std::hash<std::string>()(headers)) + "\n" + source;
}

std::string compile_for_gpu(const std::string& source, int architecture) {
  if (!compiler_unavailable_reason().empty()) {
    throw Error("Generated code must be compiled for the GPU, but " +
                compiler_unavailable_reason() + ".\nInstall NVRTC, or use `device = \"cpu\"`.");
  }
  // The mathematical functions are built in.
  std::vector<const char*> names{"math.h"}, texts{""};
  for (const cuda::Header* header = cuda::kHeaders; header->name != nullptr; ++header) {
    names.push_back(header->name);
    texts.push_back(header->text);
  }
  void* program = nullptr;
  if (nvrtc().call("nvrtcCreateProgram", &program, source.c_str(), "generated.cu",
                   static_cast<int>(names.size()), texts.data(), names.data()) != 0) {
    throw Error("CUDA's run-time compiler could not start.");
  }
  const auto destroy = nvrtc().find<int(void**)>("nvrtcDestroyProgram");
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, destroy);

  // For a GPU that is newer than NVRTC, the driver finishes the compilation.
  const int target = nearest_target(architecture);
  const bool native = target == architecture;
  const std::string flag = (native ? "-arch=sm_" : "-arch=compute_") + std::to_string(target);
  const std::vector<const char*> options{flag.c_str(), "-std=c++17", "-default-device",
                                         "--fmad=false"};
  if (fault_due() || nvrtc().call("nvrtcCompileProgram", program, static_cast<int>(options.size()),
                                  options.data()) != 0) {
    throw Error("Generated code could not be compiled for the GPU.\nUse `device = \"cpu\"`.\n" +
                read_output(program, "ProgramLog").substr(0, 2000));
  }
  return read_output(program, native ? "CUBIN" : "PTX");
}

}  // namespace gpubayes
