// The multivariate kernels for one instruction set.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/multivariate/multivariate.h"

namespace gpubayes {

template <Isa isa>
void run_multivariate(const multivariate::Batch& batch) {
  multivariate::run<simd::Pack<double>>(batch, 0);
}

template void run_multivariate<simd::kIsa>(const multivariate::Batch&);

}  // namespace gpubayes

#include "cpu/target_end.h"
