// Hypergeometric draws use inversion from the least possible count, or else Stadlober's method,
// from "The ratio of uniforms approach for generating discrete random variates", 1990.
#pragma once

#include "gpubayes/random/counts.h"

namespace gpubayes {

template <class Real>
class HypergeometricSampler {
 public:
  GPUBAYES_FN HypergeometricSampler(Real white, Real black, Real drawn)
      : white_(white),
        drawn_(drawn),
        spare_(black - drawn),
        mean_(drawn * (white / (white + black))),
        variance_(mean_ * (black / (white + black)) * ((white + spare_) / (white + black - 1))),
        mode_(floor((drawn + 1) * ((white + 1) / (white + black + 2)))),
        width_(mul_add(Real(1.7155277699214135), sqrt(variance_ + Real(0.5)),
                       Real(0.8989161620588988))),
        linear_term_(
            log((white - mode_ + 1) / (mode_ + 1) * ((drawn - mode_ + 1) / (spare_ + mode_ + 1)))),
        at_mode_(log_factorials(Real(0))) {}

  GPUBAYES_FN Real mean() const { return mean_; }
  GPUBAYES_FN Real variance() const { return variance_; }

  // `at_first` is the probability of the least possible count. The active lanes need a valid urn.
  GPUBAYES_FN Real operator()(Stream<Real>& stream, Real at_first, MaskOf<Real> active) const {
    const Real first = max(-spare_, Real(0)), gap = abs(spare_) + 1;
    const MaskOf<Real> small = mean_ - first < Real(kInversionMean);
    const Real scale = 1 / (64 * gap);  // This keeps the product of the denominators in range.
    const auto ratio = [&](Real j) {
      return Pair<Real>{(white_ - first - j) * scale * (drawn_ - first - j),
                        (j + 1) * scale * (gap + j)};
    };
    Real result = first + draw_by_inversion(stream, at_first, ratio, active && small);

    active = active && !small;
    constexpr int kMaxAttempts = 64;  // Over 70% of proposals are accepted.
    for (int attempt = 0; attempt < kMaxAttempts && any(active); ++attempt) {
      const Pair<Real> u = stream.uniforms();
      stream.rewind(!active, 1);
      const Real shift =
          floor(mean_ - mode_ + Real(0.5) + width_ * (u.second - Real(0.5)) / u.first);
      const MaskOf<Real> possible =
          active && mode_ + shift >= first && mode_ + shift <= min(white_, drawn_);
      const Real log_ratio =
          mul_add(shift, linear_term_, at_mode_ - log_factorials(select(possible, shift, Real(0))));
      const MaskOf<Real> accept = possible && 2 * log_of_normal(u.first) <= log_ratio;
      result = select(accept, mode_ + shift, result);
      active = active && !accept;
    }
    return result;
  }

 private:
  // Returns the sum of log(cell!) over the 2 by 2 table at mode + shift, minus a constant and the
  // term that is linear in the shift. It uses Stirling's formula in z = cell + 1.
  GPUBAYES_FN Real log_factorials(Real shift) const {
    const Real starts[] = {mode_, spare_ + mode_, white_ - mode_, drawn_ - mode_};
    Real sum = Real(0);
    GPUBAYES_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Real start = starts[i] + 1, change = i < 2 ? shift : -shift, z = start + change;
      const Real inverse = 1 / z, shrink = start * inverse;
      // This is log(start / z), corrected for the rounding of that ratio.
      const Real log_shrink = log_of_normal(shrink) - mul_add(shrink - 1, z, change) * (1 / start);
      // From z = 64, three terms of Stirling's series are exact to rounding.
      Real error = polynomial(inverse * inverse, {1.0 / 12, -1.0 / 360, 1.0 / 1260});
      if (any(z < 64)) error = select(z < 64, detail::stirling_ratio(inverse), error);
      sum = sum + mul_add(Real(0.5) - z, log_shrink, inverse * error);
    }
    return sum;
  }

  Real white_, drawn_, spare_, mean_, variance_, mode_, width_, linear_term_, at_mode_;
};

}  // namespace gpubayes
