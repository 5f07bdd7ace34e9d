#pragma once

#include "gpubayes/math/extended.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {

// This is the probability whose quantile is wanted, strictly between 0 and 1. It is held as the log
// of its smaller tail.
template <class Real>
struct QuantileTarget {
  MaskOf<Real> is_lower;
  Extended<Real> log_mass;

  GPUBAYES_OUTLINE static QuantileTarget of(Real p, Tail tail) {
    const MaskOf<Real> small = p < Real(tail.logged ? -kLog2 : 0.5);
    const Extended<Real> log_mass = extended_log(select(small, p, tail.complement(p)));
    return {tail.lower ? small : !small,
            tail.logged ? select(small, extended(p), log_mass) : log_mass};
  }

  GPUBAYES_FN Real log_other() const { return log1p(-exp(log_mass.high)); }
  GPUBAYES_FN Real normal_score() const {
    const Real z = normal_quantile(log_mass.high, Tail{true, true});
    return select(is_lower, z, -z);
  }
};

}  // namespace gpubayes
