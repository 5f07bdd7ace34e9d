// Compiling generated source with NVRTC.
#pragma once

#include <string>

#include "runtime/error.h"

namespace gpubayes::cuda {

// A model could not be compiled, or its binary not loaded. The message's first line is the cause.
class CompileError : public Error {
 public:
  using Error::Error;
};

// The text of the headers that generated source includes. configure writes the table, which ends
// with a null name.
struct Header {
  const char *name, *text;
};
extern const Header kHeaders[];

// All that the binary depends on. Making it does not load NVRTC.
std::string compilation_key(const std::string& source, int architecture);
// `architecture` is 90 for sm_90.
std::string compile(const std::string& source, int architecture);

}  // namespace gpubayes::cuda
