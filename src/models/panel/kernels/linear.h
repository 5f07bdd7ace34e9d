// The linear model's likelihood for one tile, and the exact draw of its units.
#pragma once

#include "gpubayes/random/gamma.h"
#include "models/panel/kernels/prior.h"
#include "models/panel/kernels/regression_layout.h"

namespace gpubayes::panel {

struct Linear {
  template <class View>
  GPUBAYES_FN static auto data(const View& view) {
    return view.at(view.pass.data, view.tile, RegressionLayout{view.pass.k}.size());
  }

  template <class View>
  GPUBAYES_FN static typename View::Real error_precision(const View& view, int chain) {
    const typename View::Real sd = view.at(view.pass.error_sd, view.state(chain), 1)[0];
    return select(sd > 0, 1 / (sd * sd), typename View::Real(0));
  }

  // Returns |y - X beta|^2, and writes X'(y - X beta). The factor avoids the cancellation that the
  // products X'y and y'y would suffer when the fit is close.
  template <class View, class Size, class Real>
  GPUBAYES_FN static Real squares(const View& view, Size size, const Real* beta, Real* slope) {
    const auto factor = data(view);
    const int k = size.size;
    Real sum = factor[triangle(k) + k] * factor[triangle(k) + k];
    size.each([&](int j) { slope[j] = Real(0); });
    size.each([&](int j) {
      Real residual = factor[triangle(k) + j];
      for (int i = j; i < k; ++i) residual = mul_add(-factor[triangle(i) + j], beta[i], residual);
      for (int i = j; i < k; ++i) slope[i] = mul_add(factor[triangle(i) + j], residual, slope[i]);
      sum = mul_add(residual, residual, sum);
    });
    return sum;
  }

  // The log likelihood, less a term in the error SD alone, and its gradient.
  template <class View, class Size, class Real>
  GPUBAYES_FN static WideOf<Real> evaluate(const View& view, Size size, int chain, const Real* beta,
                                           Real* gradient, bool /*with_value*/) {
    const Real precision = error_precision(view, chain), sum = squares(view, size, beta, gradient);
    size.each([&](int j) { gradient[j] = gradient[j] * precision; });
    return Lanes<Real>::widen(Real(-0.5) * sum * precision);
  }

  template <class View>
  GPUBAYES_FN static typename View::Real curvature_at(const View& view, int chain, int entry) {
    return data(view)[RegressionLayout{view.pass.k}.gram_at() + entry] *
           error_precision(view, chain);
  }

  template <class View, class Size, class Real, class Triangle>
  GPUBAYES_FN static void add_curvature(const View& view, Size size, int chain,
                                        const Real* /*beta*/, const Triangle& curvature) {
    for (int entry = 0; entry < triangle(size.size); ++entry) {
      curvature.add(entry, curvature_at(view, chain, entry));
    }
  }
};

// Draws the error variance and then the coefficients, each from its conditional distribution.
template <class View, class Size>
GPUBAYES_FN void update_linear(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const RegressionLayout layout{size.size};
  const Index state = view.state(chain);
  const auto kept_beta = view.at(pass.current.beta, state, size.size);
  Real beta[Size::kCapacity], gradient[Size::kCapacity];
  Real force[Size::kCapacity], noise[Size::kCapacity];
  size.each([&](int j) { beta[j] = kept_beta[j]; });

  Stream<Real> stream = view.stream(chain);
  draw_normals(size, stream, noise);
  const auto data = Linear::data(view);
  const Real chi_squared =
      2 *
      draw_gamma(stream, select(view.present(), data[layout.degrees_at()] / 2, Real(1))).value();
  const Real sd =
      sqrt((data[layout.squares_at()] + Linear::squares(view, size, beta, gradient)) / chi_squared);
  view.at(pass.error_sd, state, 1).set(0, sd);

  // The conditional is normal, so one Newton step reaches its mean.
  const auto whitener = view.at(pass.whitener, state, triangle(size.size));
  const auto precision = [&](int i, int j) {
    const int entry = triangle(i) + j;
    return Linear::curvature_at(view, chain, entry) + own_precision(view, chain, entry);
  };
  whiten<Real>(size, precision, whitener);
  Linear::evaluate(view, size, chain, beta, gradient, false);
  add_prior(view, size, chain, beta, gradient, force, false);
  kick_and_drift(size, whitener, force, Real(1), Real(1), noise, beta);

  const WideOf<Real> value = Linear::evaluate(view, size, chain, beta, gradient, true);
  store_state(view, size, chain, pass.current, view.present(), beta, gradient, value);
  record_monitor(view, chain, sd);
}

}  // namespace gpubayes::panel
