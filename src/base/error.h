#pragma once

#include <stdexcept>
#include <string>

namespace gpubayes {

// A failure whose message is written for the user. The glue turns it into an R error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The GPU, or `memory_limit`, leaves too little memory.
class NoRoom : public Error {
 public:
  using Error::Error;
};

// Returns text such as "1.5 GB", for messages.
std::string describe_bytes(double bytes);

}  // namespace gpubayes
