#include "mcmc/diagnostics/autocovariance.h"

#include "mcmc/algebra.h"

namespace gpubayes {

std::vector<double> sum_lagged_products(const double* centred, Index rows, Index columns) {
  const arma::mat x(const_cast<double*>(centred), rows, columns, false, true);
  arma::uword size = 1;
  while (size < 2 * x.n_rows) size *= 2;
  // Each complex column packs two real ones. The inverse's real part sums their autocovariances.
  const arma::uword pairs = x.n_cols / 2;
  const arma::cx_mat spectra =
      arma::fft(arma::cx_mat(x.head_cols(pairs), x.tail_cols(pairs)), size);
  const arma::cx_vec power = arma::sum(spectra % arma::conj(spectra), 1);
  const arma::vec sums = arma::real(arma::ifft(power));
  return {sums.begin(), sums.begin() + rows};
}

}  // namespace gpubayes
