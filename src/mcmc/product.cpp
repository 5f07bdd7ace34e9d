#include "mcmc/product.h"

#include "device/cpu/launch.h"

namespace gpubayes {

void multiply(const Product& product) {
  // chosen_isa() reads the environment, which would take longer than a small product.
  static const Isa isa = cpu::best_isa();
  cpu::launch(product, isa, 1);
}

}  // namespace gpubayes
