// A SlicePass is one slice of a pass over the rows, with the groups of rows.h. It does all but
// apply the family, which scores.h does.
#pragma once

#include "models/regression/families/terms.h"
#include "models/regression/kernels/rows.h"

namespace gpubayes::regression {

// This selects the compiled variant of RowKernel: the plain one, or the general one.
template <bool plain>
struct PassVariant {};

// Its items count from the slice's start. values(k) holds their predictor k, and then its scores.
template <class Group, bool plain>
struct SlicePass {
  using Real = typename Group::Real;

  const RowKernel& kernel;
  const RowOrder& order;
  int slice;
  RowList list;
  double *memory, *log_liks;

  GPUBAYES_FN int predictors() const { return plain ? 1 : kernel.family.predictors; }
  GPUBAYES_FN int owner() const { return plain ? 0 : kernel.owner; }
  GPUBAYES_FN const Predictor& predictor(int k) const {
    return plain ? kernel.predictor : kernel.predictors[k];
  }
  GPUBAYES_FN double* values(int k) const {
    return memory + k * slice_capacity(predictors()) * kChains;
  }
  GPUBAYES_FN double* rest(int k) const {
    return kernel.rest + (Index{k} * order.positions + list.first) * kChains;
  }
  GPUBAYES_FN const double* z(int column) const {
    return order.z + Index{column} * order.positions + list.first;
  }

  // A row's reads depend on one another, so they would otherwise wait for memory in turn.
  GPUBAYES_FN void prefetch() const {
    if (kernel.has(RowKernel::kFromRest)) {
      for (int k = 0; k < predictors(); ++k) Group::prefetch(rest(k), list.count * kChains);
      Group::prefetch(order.level + list.first, list.count);
    }
    if (!kernel.has(RowKernel::kWorking)) {
      Group::prefetch(order.response + list.first, list.count);
      Group::prefetch(order.weights + list.first, list.count);
    }
    for (int c = 0; order.z != nullptr && c < order.width; ++c) Group::prefetch(z(c), list.count);
    if (!kernel.reads_design()) return;
    with_values(kernel.predictor.design, [&](const auto* matrix) {
      Group::prefetch_rows(matrix, kernel.predictor.design.columns, list);
    });
  }

  GPUBAYES_FN void predict(int k) const {
    const Predictor& own = predictor(k);
    double* const etas = values(k);
    if (kernel.coefficients != nullptr) {
      with_values(own.design, [&](const auto* matrix) {
        Group::row_products(matrix, own.design.columns, list,
                            kernel.coefficients + (plain ? 0 : own.first_coefficient * kChains),
                            etas);
      });
    }
    Group::for_each_item(0, list.count, [&](auto at) GPUBAYES_INLINE {
      Real eta = kernel.coefficients != nullptr ? at.load(etas) : Real(0);
      if (kernel.has(RowKernel::kFromRest)) {
        eta = eta + at.load(rest(k));
        for (int c = 0; k == owner() && c < order.width; ++c) {
          const Real effect = at.gather(kernel.effects[c], order.level + list.first);
          eta = order.z == nullptr ? eta + effect : mul_add(at.broadcast(z(c)), effect, eta);
        }
        return at.store(etas, eta);
      }
      const auto rows = at.rows(list);
      eta = own.add_to(eta, rows);
      if (kernel.has(RowKernel::kStoreRest)) at.store(rest(k), eta);
      if (kernel.has(RowKernel::kWorking)) {
        const Index first = k * kernel.padded_rows;
        eta = mul_add(-rows.broadcast(kernel.working_weights + first), eta,
                      kernel.working_response == nullptr
                          ? Real(0)
                          : rows.broadcast(kernel.working_response + first));
      }
      at.store(etas, eta);
    });
  }

  // Adds a weighted row to the running means of predictor k, in the passes that keep them.
  template <class Cursor>
  GPUBAYES_FN void measure(Cursor at, int k, Real curvature, Real working_response) const {
    const Index first = k * kernel.padded_rows + list.first;
    at.update_mean(kernel.mean_curvature + first, kernel.rate, curvature);
    at.update_mean(kernel.mean_response + first, kernel.rate, working_response);
  }

  GPUBAYES_FN Auxiliary<Real> auxiliary(int a) const {
    const double* own = kernel.parameters + a * RowKernel::kAuxParameters * kChains;
    return {Group::chain_value(own + RowKernel::kAux * kChains),
            Group::chain_value(own + RowKernel::kLogAux * kChains)};
  }
  GPUBAYES_FN double* sum(int which) const { return kernel.sums.at(which, slice); }

  // Sums the scores times each column of z over each of the slice's ranges.
  GPUBAYES_FN void sum_levels() const {
    const int first = order.range_starts[slice];
    const double* const scores = values(owner());
    Group::distribute(
        order.range_starts[slice + 1] - first, [&](auto subgroup, int i) GPUBAYES_INLINE {
          const Range range = order.ranges[first + i];
          const auto add = [&](int vector, auto term) GPUBAYES_INLINE {
            Real total(0);
            subgroup.for_each_item(range.begin - list.first, range.end - list.first,
                                   [&](auto at)
                                       GPUBAYES_INLINE { total = total + at.masked(term(at)); });
            subgroup.store_sum(kernel.level_sums.at(vector, range.target), total);
          };
          if (order.z == nullptr) add(0, [&](auto at) GPUBAYES_INLINE { return at.load(scores); });
          for (int c = 0; order.z != nullptr && c < order.width; ++c) {
            add(c, [&](auto at) GPUBAYES_INLINE { return at.broadcast(z(c)) * at.load(scores); });
          }
          if (kernel.has(RowKernel::kLevelLogLiks)) {
            add(order.width, [&](auto at) GPUBAYES_INLINE { return at.load(log_liks); });
          }
        });
  }

  GPUBAYES_FN void sum_columns(int k) const {
    const Predictor& own = predictor(k);
    const int first = RowKernel::first_gradient(kernel.family) + own.first_coefficient;
    with_values(own.design, [&](const auto* matrix) {
      Group::column_products(matrix, own.design.columns, list, {values(k), 0}, 1,
                             {sum(first), kernel.sums.items});
    });
  }
};

}  // namespace gpubayes::regression
