// Compiles source with NVRTC. device/gpu.h declares the functions that other layers use.
#pragma once

#include <string>

namespace gpubayes::cuda {

// The text of a header that source may include. configure writes the table, which ends with a null
// name.
struct Header {
  const char *name, *text;
};
extern const Header kHeaders[];

// Returns all that the binary depends on. Making this key does not load NVRTC.
std::string compilation_key(const std::string& source, int architecture);

}  // namespace gpubayes::cuda
