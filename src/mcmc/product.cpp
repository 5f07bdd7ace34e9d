#include "mcmc/product.h"

#include <memory>

#include "device/cpu/launch.h"

namespace gpubayes {

void multiply(Product product) {
  // chosen_isa() reads the environment, which would take longer than a small product.
  static const Isa isa = cpu::best_isa();
  const std::unique_ptr<double[]> strip(
      new double[product.inner * pack_bytes(isa) / sizeof(double)]);
  product.strip = strip.get();
  cpu::launch(product, isa, 1);
}

}  // namespace gpubayes
