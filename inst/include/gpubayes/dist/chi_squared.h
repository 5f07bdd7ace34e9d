#pragma once

#include "gpubayes/dist/gamma.h"

namespace gpubayes {

template <class Real>
class ChiSquared : public Gamma<Real> {
 public:
  static constexpr Traits traits = {"chisq", 1, Gamma<Real>::traits.costs, 0};

  GPUBAYES_FN explicit ChiSquared(Real df) : Gamma<Real>(half_df(df), Real(2)), df_(df) {}

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    return nan_if<Real>(!is_finite(df_)).otherwise(Gamma<Real>::draw(stream));
  }

 private:
  Real df_;
};

}  // namespace gpubayes
