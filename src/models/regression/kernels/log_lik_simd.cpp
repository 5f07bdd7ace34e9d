// Compiles the kernel of log_lik.h for each instruction set.
#include "device/kernels_begin.h"

#include "models/regression/families/families.h"
#include "models/regression/families/links.h"
#include "models/regression/families/zeros.h"
#include "models/regression/kernels/log_lik.h"

namespace gpubayes {
namespace regression {

// eta(k) and aux(a) return the draws of a predictor and of an auxiliary parameter. `constant` is
// the family's log_constant().
template <class Real, class Eta, class Aux>
GPUBAYES_FN Real pointwise_log_lik(const Family& family, Real y, Real extra, Real constant, Eta eta,
                                   Aux aux) {
  if (family.categorical) {
    return Categorical::odds(y, family.predictors, eta, [](int /*k*/, Real /*odds*/) {}).log_lik;
  }
  const auto auxiliary = [&](int a) {
    const Real value = family.auxiliaries > 0 ? aux(a) : Real(1);
    return Auxiliary<Real>{value, log(value)};
  };
  const Transformed<Real> link = transform(family.transform, eta(0));
  const Auxiliary<Real> first = auxiliary(0);
  RowInputs<Real> inputs{y, extra, link.eta, first, first};
  if (family.ordinal) {
    const Pair<Real> ends = Thresholds{family.auxiliaries, family.anchor}.around(y, aux);
    inputs.y = ends.first;
    inputs.extra = ends.second;
  } else if (family.dispersion_predictor > 0) {
    inputs.dispersion = Auxiliary<Real>::from_predictor(eta(family.dispersion_predictor));
  } else if (family.auxiliaries > 1) {
    inputs.dispersion = auxiliary(1);
  }
  Real value = constant + link.log_lik;
  Families::with(family.index, [&](auto functor) {
    using Functor = decltype(functor);
    if constexpr (!Functor::kQuadratic && !std::is_same_v<Functor, Categorical>) {
      value = Functor::log_density(inputs) + value;
    }
  });
  if (family.zero_predictor == 0) return value;
  return zero_terms<true>(y == family.zero, family.hurdle, eta(family.zero_predictor), value)
      .log_lik;
}

// A predictor beyond kMaxEta counts as infinite. The formulas get kMaxEta itself, whose square is
// finite, so that they never subtract infinities. A result of that order then stands for -Inf.
template <class Group>
GPUBAYES_FN void perform(const LogLikKernel& kernel, Group /*group*/, Index row) {
  using Real = typename Group::template Real<double>;
  constexpr int kWidth = Lanes<Real>::width;
  constexpr double kMaxEta = 1e150, kImpossible = -1e100;
  const Real y(kernel.y[row]), extra(kernel.extra[row]);
  Real constant(0);
  Families::with(kernel.family.index,
                 [&](auto functor) { constant = decltype(functor)::log_constant(y, extra); });
  for (Index draw = 0; draw < kernel.draws; draw += kWidth) {
    // A last pack that is not full goes through a buffer.
    const Index count = min(kernel.draws - draw, Index{kWidth}), first = row * kernel.draws + draw;
    double buffer[kWidth];
    // Returning a missing input itself keeps R's NA apart from NaN.
    Real missing = select(is_nan(y), y, extra);
    MaskOf<Real> infinite = y < y;  // NOLINT(misc-redundant-expression): it is false in all lanes
    const auto read = [&](const double* values) {
      for (int i = 0; count < kWidth && i < kWidth; ++i) buffer[i] = values[i < count ? i : 0];
      const Real value = Lanes<Real>::load(count == kWidth ? values : buffer);
      missing = select(is_nan(value), value, missing);
      return value;
    };
    const auto eta = [&](int k) {
      const Real given = read(kernel.etas[k] + first);
      infinite = infinite || abs(given) > kMaxEta;
      return min(max(given, Real(-kMaxEta)), Real(kMaxEta));
    };
    const Real found = pointwise_log_lik(kernel.family, y, extra, constant, eta, [&](int a) {
      return read(kernel.aux + a * kernel.draws + draw);
    });
    const Real value = when(is_nan(missing), missing)
                           .when(infinite && found < kImpossible, -infinity<Real>())
                           .otherwise(found);
    Lanes<Real>::store(count == kWidth ? kernel.result + first : buffer, value);
    if (count < kWidth) __builtin_memcpy(kernel.result + first, buffer, count * sizeof(double));
  }
}

}  // namespace regression

GPUBAYES_KERNEL(regression::LogLikKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
