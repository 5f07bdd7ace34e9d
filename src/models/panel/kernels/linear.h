// The linear model's likelihood for one tile, and the exact draw of its units.
#pragma once

#include "models/panel/kernels/linear_layout.h"
#include "models/panel/kernels/prior.h"

namespace gpubayes::panel {

struct Linear {
  static constexpr bool kUnrolled = false, kHasMassMatrix = false, kHasMixtures = false;

  template <class Tile>
  GPUBAYES_FN static auto unit_data(const Tile& tile) {
    return tile.at(tile.args.data, tile.index, LinearLayout{tile.args.k}.size());
  }

  template <class Tile>
  GPUBAYES_FN static typename Tile::Real error_precision(const Tile& tile, int chain) {
    const typename Tile::Real sd = tile.at(tile.args.error_sd, tile.state(chain), 1)[0];
    return select(sd > 0, 1 / (sd * sd), typename Tile::Real(0));
  }

  // Returns |y - X beta|^2, and writes X'(y - X beta). The factor avoids the cancellation that the
  // products X'y and y'y would suffer when the fit is close.
  template <class Tile, class Size, class Real>
  GPUBAYES_FN static Real residual_squares(const Tile& tile, Size size, const Real* beta,
                                           Real* gradient) {
    const auto factor = unit_data(tile);
    const int k = size.size;
    Real sum = factor[triangle(k) + k] * factor[triangle(k) + k];
    size.each([&](int j) { gradient[j] = Real(0); });
    size.each([&](int j) {
      Real residual = factor[triangle(k) + j];
      for (int i = j; i < k; ++i) residual = mul_add(-factor[triangle(i) + j], beta[i], residual);
      for (int i = j; i < k; ++i)
        gradient[i] = mul_add(factor[triangle(i) + j], residual, gradient[i]);
      sum = mul_add(residual, residual, sum);
    });
    return sum;
  }

  // The value leaves out a term that depends on the error SD alone.
  template <class Tile, class Size, class Real>
  GPUBAYES_FN static WideOf<Real> evaluate(const Tile& tile, Size size, int chain, const Real* beta,
                                           Real* gradient, bool /*with_value*/) {
    const Real precision = error_precision(tile, chain),
               sum = residual_squares(tile, size, beta, gradient);
    size.each([&](int j) { gradient[j] = gradient[j] * precision; });
    return Lanes<Real>::widen(Real(-0.5) * sum * precision);
  }

  template <class Tile>
  GPUBAYES_FN static typename Tile::Real curvature_at(const Tile& tile, int chain, int entry) {
    return unit_data(tile)[LinearLayout{tile.args.k}.gram_at() + entry] *
           error_precision(tile, chain);
  }

  template <class Tile, class Size, class Real, class Triangle>
  GPUBAYES_FN static void add_curvature(const Tile& tile, Size size, int chain,
                                        const Real* /*beta*/, const Triangle& curvature) {
    for (int entry = 0; entry < triangle(size.size); ++entry) {
      curvature.add(entry, curvature_at(tile, chain, entry));
    }
  }

  // Draws the error variance and then the coefficients, each from its conditional distribution.
  template <class Tile, class Size>
  GPUBAYES_FN static void update(const Tile& tile, Size size, int chain) {
    using Real = typename Tile::Real;
    const Arguments<ScalarOf<Real>>& args = tile.args;
    const LinearLayout layout{size.size};
    const Index state = tile.state(chain);
    const auto stored_beta = tile.at(args.current.beta, state, size.size);
    VectorOf<Real, Size> beta, gradient, posterior_gradient, noise;
    prepare(size, kBeta, beta);
    prepare(size, kGradient, gradient);
    prepare(size, kPosteriorGradient, posterior_gradient);
    prepare(size, kMomentum, noise);
    size.each([&](int j) { beta[j] = stored_beta[j]; });

    Stream<Real> stream = tile.stream(chain);
    draw_normals(rolled_on_cpu(size), stream, noise);
    const auto data = unit_data(tile);
    const Real chi_squared =
        2 *
        draw_gamma(stream, select(tile.has_unit(), data[layout.degrees_at()] / 2, Real(1))).value();
    const Real sd = sqrt(
        (data[layout.squares_at()] + residual_squares(tile, size, beta, gradient)) / chi_squared);
    tile.at(args.error_sd, state, 1).set(0, sd);

    // The conditional is normal, so one Newton step reaches its mean. With S' S the inverse of its
    // precision, the draw is beta + S' (S gradient + noise), which is one kick and one drift.
    const auto inverse_factor = tile.at(args.inverse_cholesky, state, triangle(size.size));
    const auto precision = [&](int i, int j) {
      const int entry = triangle(i) + j;
      return curvature_at(tile, chain, entry) + component_precision(tile, chain, entry);
    };
    write_inverse_factor<Real>(size, precision, inverse_factor);
    evaluate(tile, size, chain, beta, gradient, false);
    add_prior(tile, size, chain, beta, gradient, posterior_gradient, false);
    kick_and_drift(size, inverse_factor, posterior_gradient, Real(1), Real(1), noise, beta);

    const WideOf<Real> value = evaluate(tile, size, chain, beta, gradient, true);
    store_state(tile, size, chain, args.current, tile.has_unit(), beta, gradient, value);
    add_to_monitor(tile, chain, sd);
  }
};

}  // namespace gpubayes::panel
