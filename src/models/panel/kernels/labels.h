// The moves of a unit between the components of a mixture.
#pragma once

#include "mcmc/leapfrog.h"
#include "models/panel/kernels/prior.h"
#include "models/panel/kernels/transport.h"

namespace gpubayes::panel {

// Returns the log density of beta and the component, less a constant, in the lanes that are
// `members`.
template <class Tile, class Size, class Real>
GPUBAYES_CPU_OUTLINE Real log_joint(const Tile& tile, Size size, int chain, int component,
                                    MaskOf<Real> members, const Real* beta) {
  const auto* parameters = tile.args.parameters_of(chain, component);
  VectorOf<Real, Size> product;
  prepare(size, kPosteriorGradient, product);
  size.each([&](int j) { product[j] = Real(0); });
  return parameters[tile.args.log_constant_at()] -
         Lanes<Real>::narrow(
             add_precision_product(tile, size, parameters, members, beta, product, true));
}

// A Gibbs step first draws the component given beta, as the one whose log density plus Gumbel noise
// is largest. That cannot reach a distant component, so a Metropolis step then proposes a switch to
// another one at random. The switch keeps beta's standardised residual under the approximate
// posterior, as write_switch_maps() in population/publish.h defines it.
template <class Likelihood, class Tile, class Size>
GPUBAYES_FN void update_label(const Tile& tile, Size size, int chain) {
  using Real = typename Tile::Real;
  using Wide = WideOf<Real>;
  const Arguments<ScalarOf<Real>>& args = tile.args;
  const int k = size.size;
  const Index state = tile.state(chain);
  const auto stored_beta = tile.at(args.current.beta, state, k);
  VectorOf<Real, Size> beta, work;
  prepare(size, kBeta, beta);
  prepare(size, kGradient, work);
  size.each([&](int j) { beta[j] = stored_beta[j]; });

  Stream<Real> stream = tile.stream(chain, kFirstLabelSlot);
  Real best = -infinity<Real>(), from = Real(0), log_ratio = Real(0);
  for (int c = 0; c < args.components; ++c) {
    const Real log_density = log_joint(tile, size, chain, c, MaskOf<Real>(true), beta);
    const Real perturbed = log_density - log(-log(stream.uniforms().first));
    from = select(perturbed > best, Real(c), from);
    log_ratio = select(perturbed > best, -log_density, log_ratio);
    best = max(best, perturbed);
  }

  const Pair<Real> uniforms = stream.uniforms();
  Real to = min(floor(uniforms.first * Real(args.components - 1)), Real(args.components - 2));
  to = select(to < from, to, to + 1);
  const auto switch_maps = [&](int c) {
    return args.switch_maps + tile.bin_of(chain, c) * args.switch_size();
  };
  size.each([&](int j) { work[j] = beta[j] = Real(0); });
  for (int c = 0; c < args.components; ++c) {
    add_map(tile, size, switch_maps(c), from == Real(c), stored_beta, work);
  }
  for (int c = 0; c < args.components; ++c) {
    const Real log_determinant = Real(switch_maps(c)[2 * args.map_size()]);
    add_map(tile, size, switch_maps(c) + args.map_size(), to == Real(c), work, beta);
    const Real log_density = log_joint(tile, size, chain, c, to == Real(c), beta);
    log_ratio = log_ratio + when(to == Real(c), log_density - log_determinant)
                                .when(from == Real(c), log_determinant)
                                .otherwise(Real(0));
  }

  const Wide value = log_likelihood<Likelihood>(tile, size, chain, beta, work, true);
  const Wide before = tile.template at<Wide>(args.current.log_likelihood, state, 1)[0];
  const MaskOf<Real> accept =
      uniforms.second < acceptance_probability(log_ratio + Lanes<Real>::narrow(value - before)) &&
      tile.has_unit();
  tile.at(args.label, state, 1).set(0, select(accept, to, from));
  store_state(tile, size, chain, args.current, accept, beta, work, value);
}

template <class Likelihood, class Tile, class Size>
GPUBAYES_FN void apply(UpdateLabels<Likelihood> /*operation*/, const Tile& tile, Size size,
                       int chain) {
  if constexpr (Likelihood::kHasMixtures) update_label<Likelihood>(tile, size, chain);
}

}  // namespace gpubayes::panel
