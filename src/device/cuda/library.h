// A shared library that is opened only when it is first needed, and then stays open.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "base/error.h"

namespace gpubayes::cuda {

class Library {
 public:
  // Opens the first of these that it can.
  explicit Library(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (handle_ == nullptr) handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
  }

  bool found() const { return handle_ != nullptr; }

  // The arguments must have exactly the function's types.
  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return find<Result(Arguments...)>(name)(arguments...);
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = found() ? dlsym(handle_, name) : nullptr;
    if (address == nullptr) throw Error(std::string("CUDA's function ") + name + " was not found.");
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace gpubayes::cuda
