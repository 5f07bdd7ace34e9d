// Logit probabilities, summed over respondents. Each lane is one posterior draw.
#pragma once

#include "gpubayes/math/elementary.h"
#include "models/panel/choice/batch.h"

namespace gpubayes::choice {

// Fills the item's sums for the lanes that begin at `draw`.
template <class Real>
GPUBAYES_FN void sum_probabilities(const Batch& batch, const Item& item, int draw) {
  using L = Lanes<Real>;
  const Index stride = batch.stride, plane = Index{batch.draws} * batch.respondents;
  double* const sums = batch.sums + item.output * stride + draw;
  double* const terms = batch.scratch + item.output * stride + draw;
  for (int a = 0; a < item.rows; ++a) L::store(sums + a * stride, Real(0));

  for (int r = item.respondent; r < item.respondent + item.respondents; ++r) {
    const double* const beta = batch.coefficients + Index{r} * batch.draws + draw;
    Real largest = -infinity<Real>();
    for (int a = 0; a < item.rows; ++a) {
      const double* const x = batch.design + item.row + a;
      Real utility(0);
      for (Index j = 0; j < batch.k; ++j) {
        utility = mul_add(L::load(beta + j * plane), Real(x[j * batch.rows]), utility);
      }
      L::store(terms + a * stride, utility);
      largest = max(largest, utility);
    }

    // Relative to the largest utility nothing overflows, and the total is at least 1.
    Real total(0);
    for (int a = 0; a < item.rows; ++a) {
      const Real shifted = L::load(terms + a * stride) - largest, exponential = exp(shifted);
      L::store(terms + a * stride, batch.log_scale ? shifted : exponential);
      total = total + exponential;
    }

    const Real weight(batch.weights[r]);
    const Real normaliser = batch.log_scale ? log(total) : Real(1) / total;
    for (int a = 0; a < item.rows; ++a) {
      const Real term = L::load(terms + a * stride);
      const Real value = batch.log_scale ? term - normaliser : term * normaliser;
      L::store(sums + a * stride, mul_add(weight, value, L::load(sums + a * stride)));
    }
  }
}

template <class Group>
GPUBAYES_FN void perform(const Batch& batch, Group /*group*/, Index piece) {
  using Real = typename Group::template Real<double>;
  const Item item = batch.items[piece / batch.packs];
  sum_probabilities<Real>(batch, item, static_cast<int>(piece % batch.packs) * Lanes<Real>::width);
}

}  // namespace gpubayes::choice
