// The product of small matrices for one instruction set.
#include "device/kernels_begin.h"

#include "mcmc/dense/cpu_team.h"
#include "mcmc/product.h"

namespace gpubayes {

void run_pieces(const Product& product, simd::ThreadGroup /*group*/, Index /*begin*/,
                Index /*end*/) {
  simd::DenseTeam::multiply(product.result, product.left, product.right);
}

GPUBAYES_KERNEL(Product);

}  // namespace gpubayes

#include "device/kernels_end.h"
