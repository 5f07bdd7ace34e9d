// The kernel for choice probabilities, for one instruction set.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/choice/probabilities.h"

namespace gpubayes {

template <Isa isa>
void run_choice(const choice::Batch& batch, int item) {
  using Real = simd::Pack<double>;
  for (int draw = 0; draw < batch.draws; draw += Real::kWidth) {
    choice::sum_probabilities<Real>(batch, batch.items[item], draw);
  }
}

template void run_choice<simd::kIsa>(const choice::Batch&, int);

}  // namespace gpubayes

#include "cpu/target_end.h"
