// The product of two small dense matrices on the host. All three are stored column by column.
#pragma once

#include "device/kernel.h"

namespace gpubayes {

struct Product {
  static constexpr LaunchShape kShape{0};

  Index rows, inner, columns;
  const double *left, *right;
  double* result;
  double* strip = nullptr;  // multiply() sets this to room for a pack of each left column.

  Index pieces() const { return 1; }
  double seconds() const { return 0; }
};

// This runs on the calling thread.
void multiply(Product product);

}  // namespace gpubayes
