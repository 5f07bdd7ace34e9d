// Compiles the kernel of log_lik.h for each instruction set.
#include "device/kernels_begin.h"

#include "models/regression/kernels/families.h"
#include "models/regression/kernels/log_lik.h"

namespace gpubayes {
namespace regression {

// A predictor beyond kMaxEta counts as infinite. The formulas get kMaxEta itself, whose square is
// finite, so that they never subtract infinities. A result of that order then stands for -Inf.
template <class Family, class Real>
GPUBAYES_FN Real pointwise_log_lik(Real y, Real trials, Real eta, Real aux, Real constant) {
  constexpr double kMaxEta = 1e150, kImpossible = -1e100;
  const Real bounded = min(max(eta, Real(-kMaxEta)), Real(kMaxEta));
  const Real value =
      Family::log_density(y, trials, bounded, Auxiliary<Real>{aux, log(aux)}) + constant;
  // Returning a missing input itself keeps R's NA apart from NaN.
  return when(is_nan(eta), eta)
      .when(is_nan(y), y)
      .when(is_nan(trials), trials)
      .when(is_nan(aux), aux)
      .when(eta != bounded && value < kImpossible, -infinity<Real>())
      .otherwise(value);
}

template <class Family, class Real>
GPUBAYES_FN void row_log_liks(const LogLikKernel& kernel, Index row) {
  constexpr int kWidth = Lanes<Real>::width;
  const Real y(kernel.y[row]), trials(kernel.trials == nullptr ? 1 : kernel.trials[row]);
  const Real constant = Family::log_constant(y, trials);
  for (Index draw = 0; draw < kernel.draws; draw += kWidth) {
    // A last pack that is not full goes through a buffer.
    const Index count = min(kernel.draws - draw, Index{kWidth}), first = row * kernel.draws + draw;
    double buffer[kWidth];
    const auto read = [&](const double* values) {
      if (count == kWidth) return Lanes<Real>::load(values);
      for (int i = 0; i < kWidth; ++i) buffer[i] = values[i < count ? i : 0];
      return Lanes<Real>::load(buffer);
    };
    const Real aux = Family::kHasAux ? read(kernel.aux + draw) : Real(1);
    const Real value =
        pointwise_log_lik<Family>(y, trials, read(kernel.eta + first), aux, constant);
    Lanes<Real>::store(count == kWidth ? kernel.result + first : buffer, value);
    if (count < kWidth) __builtin_memcpy(kernel.result + first, buffer, count * sizeof(double));
  }
}

template <class Group>
GPUBAYES_FN void perform(const LogLikKernel& kernel, Group /*group*/, Index row) {
  Families::with(kernel.family, [&](auto family) {
    row_log_liks<decltype(family), typename Group::template Real<double>>(kernel, row);
  });
}

}  // namespace regression

GPUBAYES_KERNEL(regression::LogLikKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
