// Views of an observation's slots, as the vectors and matrices of gpubayes/linalg.
#pragma once

#include "array/multivariate/batch.h"

namespace gpubayes::multivariate {

template <class Real>
struct Record {
  double* slots;
  Index stride;  // the observations in the batch

  GPUBAYES_FN Real operator[](Index slot) const { return Lanes<Real>::load(slots + slot * stride); }
  GPUBAYES_FN Record from(Index slot) const { return {slots + slot * stride, stride}; }

  // A batch narrower than a pack is not padded, because one observation can be large. The spare
  // lanes read junk, and are not stored.
  GPUBAYES_FN void set(Index slot, Real value) const {
    if (Lanes<Real>::width == 1 || stride >= Lanes<Real>::width) {
      Lanes<Real>::store(slots + slot * stride, value);
    } else {
      double lanes[Lanes<Real>::width];
      Lanes<Real>::store(lanes, value);
      for (Index lane = 0; lane < stride; ++lane) slots[slot * stride + lane] = lanes[lane];
    }
  }
};

// The factor that all observations share.
template <class Real>
struct SharedFactor {
  const double* rows;
  Index k;

  GPUBAYES_FN Real operator()(int i, int j) const { return Real(rows[i * k + j]); }
};

// An observation's own matrix, stored by columns.
template <class Real>
struct OwnMatrix {
  Record<Real> record;
  Index k;

  GPUBAYES_FN Real operator()(int i, int j) const { return record[j * k + i]; }
  GPUBAYES_FN Record<Real> column(int j) const { return record.from(j * k); }
};

}  // namespace gpubayes::multivariate
