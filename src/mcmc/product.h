// The product of two small dense matrices on the host.
#pragma once

#include "device/kernel.h"
#include "mcmc/dense/matrix.h"

namespace gpubayes {

struct Product {
  static constexpr LaunchShape kShape{0};

  dense::Matrix result, left, right;

  Index pieces() const { return 1; }
  double seconds() const { return 0; }
};

// This runs on the calling thread.
void multiply(const Product& product);

}  // namespace gpubayes
