// These kernels pass over the rows of a regression.
//
// They are written once, for a thread group whose lanes hold interleaved chains: a pack on the CPU
// (thread_group.h), and a warp or a block on the GPU (thread_group.cuh). A group has
//   for_each_item(begin, end, body)  calls body(at), where `at` is each lane's item and chain
//   store_sum(per_chain, value)      stores each chain's sum over the group
//   distribute(count, body)          synchronises, and shares the calls body(subgroup, i) out
//   prefetch(from, count)            starts to bring values into the cache
//   chain_value(per_chain)           returns the value of each lane's chain
// and a cursor `at` has
//   load, store, gather              which read and write interleaved arrays
//   broadcast(values)                returns the item's value in every chain
//   update_mean(means, rate, value)  moves the item's running mean towards the chains' mean
//   masked(value)                    returns 0 in lanes past `end`, for ranges that split a tile
#pragma once

#include "models/regression/kernels/arguments.h"
#include "models/regression/kernels/families.h"

namespace gpubayes::regression {

// Returns the item's tile. Its column j, which at.broadcast() reads, starts j * kTile later.
template <class T, class Cursor>
GPUBAYES_FN const T* tile_of(const T* tiles, int columns, Cursor at) {
  return tiles + Index{at.item / kTile} * kTile * (columns - 1);
}

// Returns the product of the item's row of the matrix and the interleaved `vector`.
template <class Group, class T, class Cursor>
GPUBAYES_FN typename Group::Real row_product(const T* tiles, int columns, const double* vector,
                                             Cursor at) {
  using Real = typename Group::Real;
  constexpr int kSums = Group::kUnroll;
  const T* tile = tile_of(tiles, columns, at);
  const auto add = [&](Real& sum, int j) {
    sum = mul_add(at.broadcast(tile + j * kTile), Group::chain_value(vector + j * kChains), sum);
  };
  Real total(0);
  int j = 0;
  if (columns >= kSums) {
    Real sums[kSums] = {};
    for (; j + kSums <= columns; j += kSums) repeat<kSums>([&](int k) { add(sums[k], j + k); });
    repeat<kSums>([&](int k) { total = total + sums[k]; });
  }
  for (; j < columns; ++j) add(total, j);
  return total;
}

// Stores each column's product with a vector over one slice. With several `parts`, the matrices and
// the vectors follow one another, and their products are added.
template <class Group, class T>
GPUBAYES_FN void column_products(Group group, const T* tiles, int columns, int parts,
                                 ChainVectors vectors, Slices slices, int slice,
                                 ChainVectors sums) {
  constexpr int kBatch = Group::kUnroll;
  group.distribute((columns + kBatch - 1) / kBatch, [&](auto subgroup, int batch) {
    using Real = typename Group::Real;
    const int first = batch * kBatch;
    Real totals[kBatch] = {};
    for (int part = 0; part < parts; ++part) {
      const T* matrix = tiles + Index{part} * slices.items * columns + first * kTile;
      subgroup.for_each_item(slices.begin(slice), slices.end(slice), [&](auto at) {
        const T* tile = tile_of(matrix, columns, at);
        const Real value = at.load(vectors[part]);
        repeat<kBatch>([&](int k) {
          if (first + k < columns) {
            totals[k] = mul_add(at.broadcast(tile + k * kTile), value, totals[k]);
          }
        });
      });
    }
    repeat<kBatch>([&](int k) {
      if (first + k < columns) subgroup.store_sum(sums.at(first + k, slice), totals[k]);
    });
  });
}

template <class Body>
GPUBAYES_FN void with_values(TiledMatrix tiles, Body body) {
  tiles.floats != nullptr ? body(tiles.floats) : body(tiles.doubles);
}

template <class Real, class Cursor>
GPUBAYES_FN Real working_score(const RowKernel& kernel, Cursor at, Real eta) {
  return mul_add(-at.broadcast(kernel.working_weights), eta, at.broadcast(kernel.working_response));
}

template <class Family, class Group>
GPUBAYES_FN void score_rows(const RowKernel& kernel, Group group, int slice) {
  using Real = typename Group::Real;
  const Auxiliary<Real> aux{Group::chain_value(kernel.parameters + RowKernel::kAux * kChains),
                            Group::chain_value(kernel.parameters + RowKernel::kLogAux * kChains)};
  Real log_lik(0), aux_gradient(0);
  group.for_each_item(kernel.slices.begin(slice), kernel.slices.end(slice), [&](auto at) {
    const Real eta = kernel.predictor(at), weight = at.broadcast(kernel.weights);
    const RowTerms<Real> row = Family::template row<false>(at.broadcast(kernel.response), eta, aux);
    at.store(kernel.scores, weight * row.score);
    if (kernel.log_liks != nullptr) at.store(kernel.log_liks, weight * row.log_lik);
    if (kernel.working_scores != nullptr) {
      at.store(kernel.working_scores, working_score(kernel, at, eta));
    }
    log_lik = mul_add(weight, row.log_lik, log_lik);
    if constexpr (Family::kHasAux) aux_gradient = mul_add(weight, row.aux_gradient, aux_gradient);
    if (kernel.rate > 0) {
      at.update_mean(kernel.mean_curvature, kernel.rate, weight * row.curvature);
      at.update_mean(kernel.mean_response, kernel.rate,
                     weight * mul_add(row.curvature, eta, row.score));
    }
  });
  group.store_sum(kernel.sums.at(RowKernel::kLogLik, slice), log_lik);
  if constexpr (Family::kHasAux) {
    group.store_sum(kernel.sums.at(RowKernel::kAuxGradient, slice), aux_gradient);
  }
}

// A row's reads depend on one another, so they would otherwise wait for memory in turn.
template <class Group>
GPUBAYES_FN void prefetch_rows(const RowKernel& kernel, Group group, int begin, int end) {
  const auto fetch = [&](const auto* values, Index per_row) {
    if (values != nullptr) group.prefetch(values + begin * per_row, (end - begin) * per_row);
  };
  if (kernel.coefficients_changed || kernel.with_gradient) {
    with_values(kernel.design, [&](const auto* tiles) { fetch(tiles, kernel.design.columns); });
  }
  kernel.coefficients_changed ? fetch(kernel.offset, 1) : fetch(kernel.predictor.fixed, kChains);
  fetch(kernel.response, 1);
  fetch(kernel.weights, 1);
  for (int e = 0; e < kernel.predictor.effect_count; ++e) {
    fetch(kernel.predictor.effects[e].level, 1);
    fetch(kernel.predictor.effects[e].z, 1);
  }
}

template <class Group>
GPUBAYES_FN void perform_with(const RowKernel& kernel, Group group, int slice) {
  const int begin = kernel.slices.begin(slice), end = kernel.slices.end(slice);
  const int columns = kernel.design.columns;
  prefetch_rows(kernel, group, begin, end);
  if (kernel.coefficients_changed) {
    with_values(kernel.design, [&](const auto* tiles) {
      group.for_each_item(begin, end, [&](auto at) {
        const auto sum = row_product<Group>(
            tiles, columns, kernel.parameters + RowKernel::kCoefficients * kChains, at);
        at.store(kernel.predictor.fixed,
                 kernel.offset == nullptr ? sum : sum + at.broadcast(kernel.offset));
      });
    });
  }
  if (kernel.family == RowKernel::kWorking) {
    group.for_each_item(begin, end, [&](auto at) {
      at.store(kernel.scores, working_score(kernel, at, kernel.predictor(at)));
    });
  }
  Families::with(kernel.family,
                 [&](auto family) { score_rows<decltype(family)>(kernel, group, slice); });
  if (kernel.with_gradient) {
    with_values(kernel.design, [&](const auto* tiles) {
      column_products(group, tiles, columns, 1, {kernel.scores, 0}, kernel.slices, slice,
                      {kernel.sums[RowKernel::kGradient], kernel.sums.items});
    });
  }
}

// This takes two columns at a time, because gathering a row's score is the costly read.
template <class Group>
GPUBAYES_FN void perform_with(const LevelSumKernel& kernel, Group group, int piece) {
  using Real = typename Group::Real;
  const Range range = kernel.ranges[piece];
  for (int column = 0; column < kernel.width; column += 2) {
    const bool paired = column + 1 < kernel.width && kernel.z != nullptr;
    const bool with_value = column == 0 && kernel.log_liks != nullptr;
    const Index skip = Index{column} * kernel.positions;
    Real first(0), second(0), log_lik(0);
    group.for_each_item(range.begin, range.end, [&](auto at) {
      const Real score = at.masked(at.gather(kernel.scores, kernel.rows));
      first = kernel.z == nullptr ? first + score
                                  : mul_add(at.broadcast(kernel.z + skip), score, first);
      if (paired) second = mul_add(at.broadcast(kernel.z + skip + kernel.positions), score, second);
      if (with_value) log_lik = log_lik + at.masked(at.gather(kernel.log_liks, kernel.rows));
    });
    group.store_sum(kernel.sums.at(column, range.target), first);
    if (paired) group.store_sum(kernel.sums.at(column + 1, range.target), second);
    if (with_value) group.store_sum(kernel.sums.at(kernel.width, range.target), log_lik);
  }
}

template <class Group>
GPUBAYES_FN void perform_with(const RangeSumKernel& kernel, Group group, int piece) {
  const int vector = piece / kernel.count;
  const Range range = kernel.ranges[piece % kernel.count];
  typename Group::Real sum(0);
  group.for_each_item(range.begin, range.end,
                      [&](auto at) { sum = sum + at.masked(at.load(kernel.from[vector])); });
  group.store_sum(kernel.to.at(vector, range.target), sum);
}

}  // namespace gpubayes::regression
