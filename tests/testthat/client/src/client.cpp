#define R_NO_REMAP
#include <Rinternals.h>
#include <gpubayes.h>

extern "C" SEXP client_values(SEXP point) {
  const double x = Rf_asReal(point);
  const gpubayes::Gamma<double> gamma(2.5, 2.0);
  const gpubayes::Tail upper{false, false};
  gpubayes::Stream<double> stream(1, 0);
  const gpubayes::Poisson<double> poisson(x);
  double total = 0;
  for (int i = 0; i < 10000; ++i) total += poisson.draw(stream);

  SEXP result = Rf_allocVector(REALSXP, 6);
  double* values = REAL(result);
  values[0] = gamma.density(x, true);
  values[1] = gamma.cdf(x, upper);
  values[2] = gamma.quantile(values[1], upper);
  values[3] = gpubayes::Binomial<double>(100, 0.2).quantile(0.9, {});
  values[4] = gpubayes::Normal<float>(0, 2).cdf(static_cast<float>(x), {});
  values[5] = total / 10000;
  return result;
}
