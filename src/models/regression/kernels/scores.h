// RowKernel turns a slice's predictors into the rows' log likelihoods and scores, and sums them.
#pragma once

#include "models/regression/families/families.h"
#include "models/regression/families/links.h"
#include "models/regression/families/zeros.h"
#include "models/regression/kernels/slice.h"

namespace gpubayes::regression {

// A plain family must be finite at y = 1, which the rows that pad a slice have.
template <class Functor, class Group>
GPUBAYES_FN void score_plain(const SlicePass<Group, true>& pass) {
  using Real = typename Group::Real;
  const RowOrder& order = pass.order;
  const Auxiliary<Real> aux = pass.auxiliary(0);
  Real log_lik(0), aux_score(0);
  Group::for_each_item(0, pass.list.count, [&](auto at) GPUBAYES_INLINE {
    const Real eta = at.load(pass.memory), weight = at.broadcast(order.weights + pass.list.first);
    const RowTerms<Real> row =
        Functor::template row<false>(at.broadcast(order.response + pass.list.first), eta, aux);
    at.store(pass.memory, weight * row.score);
    at.store(pass.log_liks, weight * row.log_lik);
    log_lik = mul_add(weight, row.log_lik, log_lik);
    if constexpr (Functor::kHasAux) aux_score = mul_add(weight, row.aux_score, aux_score);
    if (pass.kernel.rate > 0) {
      pass.measure(at, 0, weight * row.curvature, weight * mul_add(row.curvature, eta, row.score));
    }
  });
  if (!pass.kernel.has(RowKernel::kTotals)) return;
  Group::store_sum(pass.sum(RowKernel::kLogLik), log_lik);
  if constexpr (Functor::kHasAux) Group::store_sum(pass.sum(RowKernel::kAuxScores), aux_score);
}

template <class Group>
GPUBAYES_FN void score(const SlicePass<Group, true>& pass) {
  Families::with(pass.kernel.family.index, [&](auto functor) {
    if constexpr (decltype(functor)::kPlain) score_plain<decltype(functor)>(pass);
  });
}

// A row of weight 0 adds nothing, even where its terms are not finite.
template <class Real>
GPUBAYES_FN Real weighted(Real weight, Real value) {
  return select(weight > 0, weight * value, Real(0));
}

// Puts the weighted score in the place of predictor k, whose value is `eta`.
template <class Pass, class Cursor, class Real>
GPUBAYES_FN void store_score(const Pass& pass, Cursor at, int k, Real eta, Real weight, Real score,
                             Real curvature) {
  at.store(pass.values(k), weighted(weight, score));
  if (pass.kernel.rate > 0) {
    pass.measure(at, k, weighted(weight, curvature),
                 weighted(weight, mul_add(curvature, eta, score)));
  }
}

template <class Pass, class Cursor, class Real>
GPUBAYES_FN Real score_categorical_row(const Pass& pass, Cursor at, Real y, Real weight) {
  const auto odds = Categorical::odds(
      y, pass.predictors(), [&](int k) { return at.load(pass.values(k)); },
      [&](int k, Real own) { at.store(pass.values(k), own); });
  const Real inverse = 1 / odds.total;
  for (int k = 0; k < pass.predictors(); ++k) {
    const Real own = at.load(pass.values(k)), p = own * inverse;
    const Real eta = pass.kernel.rate > 0 ? log(own) + odds.top : Real(0);
    store_score(pass, at, k, eta, weight, select(y == k + 1, 1 - p, -p), max(p * (1 - p), Real(0)));
  }
  return odds.log_lik;
}

// Returns the family's terms, and adds its aux_term() if the dispersion differs between rows.
template <class Real>
GPUBAYES_FN RowTerms<Real> family_terms(const Family& family, const RowInputs<Real>& inputs) {
  RowTerms<Real> row{Real(0), Real(0), Real(0), Real(0)};
  Families::with(family.index, [&](auto functor) {
    using Functor = decltype(functor);
    if constexpr (Functor::kGeneral) {
      row = Functor::template terms<false>(inputs);
      if (Functor::kHasDf || family.dispersion_predictor == 0) return;
      const Pair<Real> term = Functor::aux_term(inputs.y, inputs.dispersion);
      row.log_lik = row.log_lik + term.first;
      row.aux_score = row.aux_score + term.second;
    }
  });
  return row;
}

// Returns the row's log likelihood. Its scores for the auxiliary parameters come back weighted.
template <class Pass, class Cursor, class Real>
GPUBAYES_FN RowTerms<Real> score_general_row(const Pass& pass, Cursor at, Real y, Real weight) {
  const Family& family = pass.kernel.family;
  const Real eta = at.load(pass.values(0));
  const Transformed<Real> link = transform(family.transform, eta);
  const MaskOf<Real> is_zero = y == family.zero;
  RowInputs<Real> inputs{y, y, link.eta, pass.auxiliary(family.aux_places() - 1),
                         pass.auxiliary(0)};
  if (family.hurdle) inputs.y = inputs.extra = select(is_zero, Real(1), y);
  if (pass.order.extra != nullptr) inputs.extra = at.broadcast(pass.order.extra + pass.list.first);
  if (family.dispersion_predictor > 0) {
    inputs.dispersion =
        Auxiliary<Real>::from_predictor(at.load(pass.values(family.dispersion_predictor)));
  }
  if (family.ordinal) {
    const Pair<Real> ends = Thresholds{family.auxiliaries, family.anchor}.around(
        y, [&](int g) { return pass.auxiliary(g).value; });
    inputs.y = ends.first;
    inputs.extra = ends.second;
  }

  RowTerms<Real> row = family_terms(family, inputs);
  row.log_lik = row.log_lik + link.log_lik;
  if (family.zero_predictor > 0) {
    const Real zero_eta = at.load(pass.values(family.zero_predictor));
    const ZeroTerms<Real> zero = zero_terms<false>(is_zero, family.hurdle, zero_eta, row.log_lik);
    store_score(pass, at, family.zero_predictor, zero_eta, weight, zero.score, zero.curvature);
    row.log_lik = zero.log_lik;
    row.curvature = max(row.curvature - (1 - zero.share) * row.score * row.score, Real(0));
    weight = weight * zero.share;
  }
  store_score(pass, at, 0, eta, weight, link.slope * row.score,
              link.slope * link.slope * row.curvature);
  if (family.dispersion_predictor > 0) {
    store_score(pass, at, family.dispersion_predictor, inputs.dispersion.log, weight, row.aux_score,
                row.aux_curvature);
  }
  row.aux_score = weighted(weight, row.aux_score);
  row.df_score = weighted(weight, row.df_score);
  if (family.ordinal) at.store(pass.values(1), row.aux_score);
  return row;
}

// An ordinal row has left the score of its category's upper end after that of its predictor.
template <class Group>
GPUBAYES_FN void sum_gap_scores(const SlicePass<Group, false>& pass) {
  using Real = typename Group::Real;
  const Thresholds thresholds{pass.kernel.family.auxiliaries, pass.kernel.family.anchor};
  Group::distribute(thresholds.gaps, [&](auto subgroup, int g) GPUBAYES_INLINE {
    Real total(0);
    subgroup.for_each_item(0, pass.list.count, [&](auto at) GPUBAYES_INLINE {
      total = total + thresholds.gap_score(at.broadcast(pass.order.response + pass.list.first), g,
                                           at.load(pass.values(0)), at.load(pass.values(1)));
    });
    subgroup.store_sum(pass.sum(RowKernel::kAuxScores + g), total * pass.auxiliary(g).value);
  });
}

template <class Group>
GPUBAYES_FN void score(const SlicePass<Group, false>& pass) {
  using Real = typename Group::Real;
  const Family& family = pass.kernel.family;
  Real log_lik(0), aux_score(0), df_score(0);
  Group::for_each_item(0, pass.list.count, [&](auto at) GPUBAYES_INLINE {
    const Real y = at.broadcast(pass.order.response + pass.list.first);
    const Real weight = at.broadcast(pass.order.weights + pass.list.first);
    Real own(0);
    if (family.categorical) {
      own = score_categorical_row(pass, at, y, weight);
    } else {
      const RowTerms<Real> row = score_general_row(pass, at, y, weight);
      own = row.log_lik;
      aux_score = aux_score + row.aux_score;
      df_score = df_score + row.df_score;
    }
    own = weighted(weight, own);
    at.store(pass.log_liks, own);
    log_lik = log_lik + own;
  });
  if (!pass.kernel.has(RowKernel::kTotals)) return;
  Group::store_sum(pass.sum(RowKernel::kLogLik), log_lik);
  if (family.ordinal) return sum_gap_scores(pass);
  // A family without degrees of freedom has left their score at 0.
  if (family.dispersion_predictor > 0) aux_score = df_score;
  if (family.auxiliaries > 1) Group::store_sum(pass.sum(RowKernel::kAuxScores), df_score);
  if (family.auxiliaries > 0) {
    Group::store_sum(pass.sum(RowKernel::kAuxScores + family.auxiliaries - 1), aux_score);
  }
}

template <class Group, bool plain>
GPUBAYES_FN void perform_with(const RowKernel& kernel, Group /*group*/, int slice,
                              PassVariant<plain> /*variant*/) {
  constexpr int kVectors = plain ? 1 : kSlicePredictors, kLength = slice_capacity(1) * kChains;
  const RowOrder& order = kernel.order;
  const RowList list{order.rows, order.starts[slice],
                     order.starts[slice + 1] - order.starts[slice]};
  Group::template with_scratch<(kVectors + 1) * kLength>([&](double* scratch) {
    const SlicePass<Group, plain> pass{kernel, order,   slice,
                                       list,   scratch, scratch + kVectors * kLength};
    pass.prefetch();
    for (int k = 0; k < pass.predictors(); ++k) pass.predict(k);
    if (!kernel.has(RowKernel::kWorking)) score(pass);
    if (order.width > 0) pass.sum_levels();
    if (!kernel.has(RowKernel::kWithGradient)) return;
    for (int k = 0; k < pass.predictors(); ++k) pass.sum_columns(k);
  });
}

}  // namespace gpubayes::regression
