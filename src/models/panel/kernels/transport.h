// The units' part in the transport move, which population/transport_density.h describes.
#pragma once

#include "models/panel/kernels/coefficients.h"
#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Multiplies the inputs by a map, [input][k], and adds that to `result` in the lanes that are
// `members`. The inputs are the regressors, the linear term and the vector `last`.
template <class Tile, class Size, class Vector, class Real>
GPUBAYES_FN void add_map(const Tile& tile, Size size, const ScalarOf<Real>* map,
                         MaskOf<Real> members, const Vector& last, Real* result) {
  const auto add_inputs = [&](int count, const auto& values) {
    in_groups<Size::kRows>(count, [&](auto group, int first) {
      constexpr int kRows = decltype(group)::kCount;
      Real inputs[kRows];
      repeat<kRows>([&](int r) { inputs[r] = select(members, values[first + r], Real(0)); });
      size.each([&](int j) {
        Real sum = result[j];
        repeat<kRows>([&](int r) {
          sum = mul_add(inputs[r], Real(map[r * size.size + coordinate(size, j)]), sum);
        });
        result[j] = sum;
      });
      map += kRows * size.size;
    });
  };
  const Arguments<ScalarOf<Real>>& args = tile.args;
  add_inputs(args.regressors, tile.at(args.covariates, tile.index, args.regressors));
  add_inputs(size.size, tile.at(args.linear_term, tile.index, size.size));
  add_inputs(size.size, last);
}

// The CPU fetches what a later tile's proposal reads and writes while it evaluates this one's.
template <class Tile>
GPUBAYES_FN void prefetch_later_tile(const Tile& tile, int k, int chain) {
  const auto prefetch = [&](const auto* array, Index entry) {
    for (int j = 0; j < k; ++j) tile.at(array, entry + 1, k).template prefetch<1>(j);
  };
  if (chain == 0) prefetch(tile.args.linear_term, tile.index);
  prefetch(tile.args.current.beta, tile.state(chain));
  prefetch(tile.args.proposed.beta, tile.state(chain));
  prefetch(tile.args.proposed.gradient, tile.state(chain));
}

// The map gives the change in beta rather than its new value, so its rounding errors are as small
// as the move.
template <class Likelihood, class Tile, class Size>
GPUBAYES_FN void apply(ProposeTransport<Likelihood> /*operation*/, const Tile& tile, Size size,
                       int chain) {
  using Real = typename Tile::Real;
  using Wide = WideOf<Real>;
  const Arguments<ScalarOf<Real>>& args = tile.args;
  const int k = size.size;
  const Index state = tile.state(chain);
  const auto stored_beta = tile.at(args.current.beta, state, k);
  VectorOf<Real, Size> beta, gradient;
  prepare(size, kBeta, beta);
  prepare(size, kGradient, gradient);

  size.each([&](int j) { beta[j] = Real(0); });
  for (int component = 0; component < args.components; ++component) {
    const auto* map = args.transport_maps + tile.bin_of(chain, component) * args.map_size();
    add_map(tile, size, map, tile.in_component(chain, component), stored_beta, beta);
  }
  size.each([&](int j) { beta[j] = beta[j] + stored_beta[coordinate(size, j)]; });

  prefetch_later_tile(tile, k, chain);
  const Wide value = log_likelihood<Likelihood>(tile, size, chain, beta, gradient, true);
  store_state(tile, size, chain, args.proposed, MaskOf<Real>(true), beta, gradient, value);
  if (!writes_scalars(size)) return;
  const Wide change = value - tile.template at<Wide>(args.current.log_likelihood, state, 1)[0];
  tile.at(args.log_likelihood_change, state, 1).set(0, Lanes<Real>::narrow(change));
}

template <class Tile, class Size>
GPUBAYES_FN void apply(AcceptTransport /*operation*/, const Tile& tile, Size size, int chain) {
  using Real = typename Tile::Real;
  const Arguments<ScalarOf<Real>>& args = tile.args;
  MaskOf<Real> accepted(false);
  for (int component = 0; component < args.components; ++component) {
    if (args.parameters_of(chain, component)[args.accepted_at()] > 0) {
      accepted = accepted || tile.in_component(chain, component);
    }
  }
  const Index state = tile.state(chain);
  store_state(tile, size, chain, args.current, accepted,
              own_entries<Real>(tile, size, args.proposed.beta, state),
              own_entries<Real>(tile, size, args.proposed.gradient, state),
              tile.template at<WideOf<Real>>(args.proposed.log_likelihood, state, 1)[0]);
  if (!args.after_warmup) return;

  VectorOf<Real, Size> coefficients;
  prepare(size, kSignedBeta, coefficients);
  write_coefficients(args, size, own_entries<Real>(tile, size, args.current.beta, state),
                     coefficients);
  const auto sum = own_entries<WideOf<Real>>(tile, size, args.beta_sum, state);
  size.each([&](int j) { sum.add(j, Lanes<Real>::widen(coefficients[j])); });
}

}  // namespace gpubayes::panel
