// Gamma draws by Marsaglia and Tsang, "A simple method for generating gamma variables", 2000.
#pragma once

#include "gpubayes/random/stream.h"

namespace gpubayes {

// A draw with a finite shape >= 1 and scale 1.
template <class Real>
GPUBAYES_FN Real draw_gamma(Stream<Real>& stream, Real shape) {
  const Real d = shape - Real(1.0 / 3), c = 1 / sqrt(9 * d);
  Real result = not_a_number<Real>();
  // Over 95% of proposals are accepted, so 64 rejections in a row do not happen.
  for (int attempt = 0; attempt < 64 && any(is_nan(result)); ++attempt) {
    const Real z = stream.normals().first, u = stream.uniforms().first;
    stream.rewind(!is_nan(result), 2);
    const Real root = mul_add(c, z, Real(1)), v = root * root * root;
    const MaskOf<Real> accept = v > 0 && log(u) < Real(0.5) * z * z + d * (1 - v + log(v));
    result = select(accept && is_nan(result), d * v, result);
  }
  return result;
}

}  // namespace gpubayes
