// These kernels pass over the rows of a regression.
//
// They are written once, for a thread group whose lanes hold interleaved chains: a pack on the CPU
// (thread_group.h), and a warp or a block on the GPU (thread_group.cuh). A group has
//   for_each_item(begin, end, body)  calls body(at), where `at` is each lane's item and chain
//   store_sum(per_chain, value)      stores each chain's sum over the group
//   distribute(count, body)          synchronises, and shares the calls body(subgroup, i) out
//   with_scratch<count>(body)        calls body(memory), with so many doubles for the whole group
//   prefetch, prefetch_rows          start to bring values, or a matrix's rows, into the cache
//   chain_value(per_chain)           returns the value of each lane's chain
//   row_product                      returns a cursor's rows times an interleaved vector
//   row_products                     stores that product for each item of a list of rows
//   column_products                  is described below
// and a cursor `at` has
//   load, store, gather              which read and write interleaved arrays
//   broadcast(values)                returns the item's value in every chain
//   update_mean(means, rate, value)  moves the item's running mean towards the chains' mean
//   masked(value)                    returns 0 in lanes past `end`, for ranges that split a tile
//   rows(list)                       returns a cursor that can gather and broadcast by row
//
// column_products(matrix, columns, list, vectors, parts, sums) synchronises, and stores in sums[j]
// the product of column j's listed rows and a vector over the list's items. With several `parts`,
// the matrices follow one another as the vectors do, and their products are added.
#pragma once

#include "models/regression/kernels/arguments.h"
#include "models/regression/kernels/families.h"

namespace gpubayes::regression {

template <class Body>
GPUBAYES_FN void with_values(RowMatrix matrix, Body body) {
  matrix.floats != nullptr ? body(matrix.floats) : body(matrix.doubles);
}

// This is one slice of a pass. Its items count from the slice's start. `values` holds their linear
// predictors, and then their scores.
template <class Group>
struct SlicePass {
  using Real = typename Group::Real;

  const RowKernel& kernel;
  const RowOrder& order;
  int slice;
  RowList list;
  double *values, *log_liks;

  GPUBAYES_FN double* rest() const { return kernel.rest + Index{list.first} * kChains; }
  GPUBAYES_FN const double* z(int column) const {
    return order.z + Index{column} * order.positions + list.first;
  }

  // A row's reads depend on one another, so they would otherwise wait for memory in turn.
  GPUBAYES_FN void prefetch() const {
    if (kernel.has(RowKernel::kFromRest)) {
      Group::prefetch(rest(), list.count * kChains);
      Group::prefetch(order.level + list.first, list.count);
    }
    if (!kernel.has(RowKernel::kWorking)) {
      Group::prefetch(order.response + list.first, list.count);
      Group::prefetch(order.weights + list.first, list.count);
    }
    for (int c = 0; order.z != nullptr && c < order.width; ++c) Group::prefetch(z(c), list.count);
    if (!kernel.reads_design()) return;
    with_values(kernel.design, [&](const auto* matrix) {
      Group::prefetch_rows(matrix, kernel.design.columns, list);
    });
  }

  GPUBAYES_FN void predict() const {
    if (kernel.coefficients != nullptr) {
      with_values(kernel.design, [&](const auto* matrix) {
        Group::row_products(matrix, kernel.design.columns, list, kernel.coefficients, values);
      });
    }
    Group::for_each_item(0, list.count, [&](auto at) {
      Real eta = kernel.coefficients != nullptr ? at.load(values) : Real(0);
      if (kernel.has(RowKernel::kFromRest)) {
        eta = eta + at.load(rest());
        for (int c = 0; c < order.width; ++c) {
          const Real effect = at.gather(kernel.effects[c], order.level + list.first);
          eta = order.z == nullptr ? eta + effect : mul_add(at.broadcast(z(c)), effect, eta);
        }
        return at.store(values, eta);
      }
      const auto rows = at.rows(list);
      eta = kernel.predictor.add_to(eta, rows);
      if (kernel.has(RowKernel::kStoreRest)) at.store(rest(), eta);
      if (kernel.has(RowKernel::kWorking)) {
        eta = mul_add(
            -rows.broadcast(kernel.working_weights), eta,
            kernel.working_response == nullptr ? Real(0) : rows.broadcast(kernel.working_response));
      }
      at.store(values, eta);
    });
  }

  template <class Family>
  GPUBAYES_FN void score() const {
    const Auxiliary<Real> aux{Group::chain_value(kernel.parameters + RowKernel::kAux * kChains),
                              Group::chain_value(kernel.parameters + RowKernel::kLogAux * kChains)};
    Real log_lik(0), aux_gradient(0);
    Group::for_each_item(0, list.count, [&](auto at) {
      const Real eta = at.load(values), weight = at.broadcast(order.weights + list.first);
      const RowTerms<Real> row =
          Family::template row<false>(at.broadcast(order.response + list.first), eta, aux);
      at.store(values, weight * row.score);
      at.store(log_liks, weight * row.log_lik);
      log_lik = mul_add(weight, row.log_lik, log_lik);
      if constexpr (Family::kHasAux) aux_gradient = mul_add(weight, row.aux_gradient, aux_gradient);
      if (kernel.rate > 0) {
        at.update_mean(kernel.mean_curvature + list.first, kernel.rate, weight * row.curvature);
        at.update_mean(kernel.mean_response + list.first, kernel.rate,
                       weight * mul_add(row.curvature, eta, row.score));
      }
    });
    if (!kernel.has(RowKernel::kTotals)) return;
    Group::store_sum(kernel.sums.at(RowKernel::kLogLik, slice), log_lik);
    if constexpr (Family::kHasAux) {
      Group::store_sum(kernel.sums.at(RowKernel::kAuxGradient, slice), aux_gradient);
    }
  }

  // Sums the scores times each column of z over each of the slice's ranges.
  GPUBAYES_FN void sum_levels() const {
    const int first = order.range_starts[slice];
    Group::distribute(order.range_starts[slice + 1] - first, [&](auto subgroup, int i) {
      const Range range = order.ranges[first + i];
      const auto sum = [&](int vector, auto term) {
        Real total(0);
        subgroup.for_each_item(range.begin - list.first, range.end - list.first,
                               [&](auto at) { total = total + at.masked(term(at)); });
        subgroup.store_sum(kernel.level_sums.at(vector, range.target), total);
      };
      if (order.z == nullptr) sum(0, [&](auto at) { return at.load(values); });
      for (int c = 0; order.z != nullptr && c < order.width; ++c) {
        sum(c, [&](auto at) { return at.broadcast(z(c)) * at.load(values); });
      }
      if (kernel.has(RowKernel::kLevelLogLiks)) {
        sum(order.width, [&](auto at) { return at.load(log_liks); });
      }
    });
  }
};

template <class Group>
GPUBAYES_FN void perform_with(const RowKernel& kernel, Group /*group*/, int slice) {
  // A pack may read past the last range.
  constexpr int kLength = (kMaxSliceRows + kTile) * kChains;
  const RowOrder& order = kernel.order;
  const RowList list{order.rows, order.starts[slice],
                     order.starts[slice + 1] - order.starts[slice]};
  Group::template with_scratch<2 * kLength>([&](double* scratch) {
    const SlicePass<Group> pass{kernel, order, slice, list, scratch, scratch + kLength};
    pass.prefetch();
    pass.predict();
    if (!kernel.has(RowKernel::kWorking)) {
      Families::with(kernel.family, [&](auto family) { pass.template score<decltype(family)>(); });
    }
    if (order.width > 0) pass.sum_levels();
    if (!kernel.has(RowKernel::kWithGradient)) return;
    with_values(kernel.design, [&](const auto* matrix) {
      Group::column_products(matrix, kernel.design.columns, list, {scratch, 0}, 1,
                             {kernel.sums.at(RowKernel::kGradient, slice), kernel.sums.items});
    });
  });
}

template <class Group>
GPUBAYES_FN void perform_with(const LevelSumKernel& kernel, Group group, int piece) {
  const RowOrder& order = kernel.order;
  const Range range = order.ranges[piece];
  typename Group::Real sum(0);
  group.for_each_item(range.begin, range.end, [&](auto at) {
    const auto value = at.gather(kernel.values, order.rows);
    sum = sum + at.masked(order.z == nullptr ? value : at.broadcast(order.z) * value);
  });
  group.store_sum(kernel.sums + Index{range.target} * kChains, sum);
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

// This applies column_products() to a slice of a matrix that has a row for each level.
template <class Group>
GPUBAYES_FN void level_products(const RowMatrix& matrix, ChainVectors vectors, int parts,
                                Slices slices, int slice, ChainVectors sums) {
  const int first = slices.begin(slice);
  Group::column_products(
      matrix.doubles, matrix.columns, {nullptr, first, slices.end(slice) - first},
      {vectors.at(0, first), vectors.items}, parts, {sums.at(0, slice), sums.items});
}

}  // namespace gpubayes::regression
