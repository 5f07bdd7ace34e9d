// Gamma draws follow Marsaglia and Tsang, "A simple method for generating gamma variables", 2000.
#pragma once

#include "gpubayes/random/stream.h"

namespace gpubayes {

// The draw is size exp(log_shrink). A tiny shape's draws underflow, but their ratios need not.
template <class Real>
struct GammaDraw {
  Real size, log_shrink;

  GPUBAYES_FN Real value() const { return any(log_shrink != 0) ? size * exp(log_shrink) : size; }
  GPUBAYES_FN Real log_value() const { return log(size) + log_shrink; }
  GPUBAYES_FN Real divided_by(const GammaDraw& other) const {
    return GammaDraw{size / other.size, log_shrink - other.log_shrink}.value();
  }
};

// The scale is 1, and the shape must be finite and > 0. Other lanes get unspecified values, and do
// not delay the rest.
template <class Real>
class GammaSampler {
 public:
  GPUBAYES_FN explicit GammaSampler(Real shape)
      : shape_(shape),
        d_(select(shape < 1, shape + 1, shape) - Real(1.0 / 3)),
        c_(1 / (3 * sqrt(d_))) {}

  GPUBAYES_FN GammaDraw<Real> operator()(Stream<Real>& stream) const {
    GammaDraw<Real> draw{not_a_number<Real>(), Real(0)};
    MaskOf<Real> active = c_ > 0;
    // An attempt makes two proposals from two blocks. Over 95% are accepted, so 64 rejections in a
    // row do not happen.
    constexpr int kMaxAttempts = 32;
    for (int attempt = 0; attempt < kMaxAttempts && any(active); ++attempt) {
      Pair<Real> z = stream.normals(), u = stream.uniforms();
      stream.rewind(!active, 2);
      for (int proposal = 0; proposal < 2 && any(active);
           ++proposal, z.first = z.second, u.first = u.second) {
        const Real t = c_ * z.first;
        const MaskOf<Real> accept = active && accepts(z.first, t, u.first, active);
        draw.size = select(accept, d_ * ((1 + t) * (1 + t) * (1 + t)), draw.size);
        active = active && !accept;
      }
    }
    // A draw for shape + 1, times U^(1 / shape), is one for the shape.
    const MaskOf<Real> small = shape_ < 1;
    if (any(small)) {
      draw.log_shrink = select(small, log_of_normal(stream.uniforms().first) / shape_, Real(0));
      stream.rewind(!small, 1);
    }
    return draw;
  }

 private:
  // Their test is log(u) < 3 d R(t), where R is log(1 + t) less its first three terms. As
  // R >= -t^4 / (4 min(1, 1 + t)) and log(u) <= u - 1, logarithms are seldom needed.
  GPUBAYES_FN MaskOf<Real> accepts(Real z, Real t, Real u, MaskOf<Real> active) const {
    const Real product = z * t;  // d t^4 = product^2 / 9
    const MaskOf<Real> squeezed = 12 * (1 - u) * min(t + 1, Real(1)) > product * product;
    if (!any(active && !squeezed)) return squeezed;
    const Real remainder = log1p(t) - t * polynomial(t, {1.0, -0.5, 1.0 / 3});
    return squeezed || log_of_normal(u) < 3 * d_ * remainder;
  }

  Real shape_, d_, c_;
};

template <class Real>
GPUBAYES_OUTLINE GammaDraw<Real> draw_gamma(Stream<Real>& stream, Real shape) {
  return GammaSampler<Real>(shape)(stream);
}

}  // namespace gpubayes
