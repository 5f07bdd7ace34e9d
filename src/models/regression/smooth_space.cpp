#include "models/regression/smooth_space.h"

namespace gpubayes::regression {

// A coefficient with a local scale does not follow, since its precision changes. Nor does any in a
// wide model.
SmoothSpace::SmoothSpace(const State& state, const Curvature& curvature, double scale)
    : columns_(state.model->columns) {
  const Model& model = *state.model;
  arma::uvec is_basis(columns_, arma::fill::zeros), follows(columns_, arma::fill::zeros);
  for (const Smooth& smooth : model.smooths)
    is_basis.subvec(smooth.first, arma::size(smooth.columns, 1)).ones();
  for (int j = 0; j < model.columns && !curvature.wide(); ++j) {
    const bool is_steady =
        !model.coefficient_priors[j].has_local_scale() || state.globals.is_marginal_t(j);
    follows[j] = is_basis[j] == 0 && is_steady ? 1 : 0;
  }
  basis = arma::find(is_basis);
  followers = arma::find(follows);
  arma::mat columns = curvature.factor.cols(basis);
  slopes_.zeros(followers.n_elem, basis.n_elem);
  follower_prior_.zeros(basis.n_elem, basis.n_elem);
  if (!followers.is_empty()) {
    const arma::vec precisions = arma::vec(state.precision.col(0))(followers);
    follower_mass_.set(scale * curvature.gram(followers, followers) + arma::diagmat(precisions));
    slopes_ = follower_mass_.velocity(scale * curvature.gram(followers, basis));
    follower_prior_ = times(slopes_.t(), slopes_.each_col() % precisions);
    columns -= times(curvature.factor.cols(followers), slopes_);
  }
  slopes_transposed_ = slopes_.t();
  gram = times(columns.t(), columns);
}

arma::mat SmoothSpace::project(const arma::mat& gradient) const {
  return gradient.rows(basis) - slopes_transposed_ * gradient.rows(followers);
}

arma::mat SmoothSpace::expand(const arma::mat& change) const {
  arma::mat whole(columns_, change.n_cols, arma::fill::zeros);
  whole.rows(basis) = change;
  whole.rows(followers) = -slopes_ * change;
  return whole;
}

void SmoothSpace::factorise(const State& state, int chain) {
  const arma::vec precisions = arma::vec(state.precision.col(chain))(basis);
  choleskys_[chain] = jittered_cholesky(curvature_at(state.globals.scale(state.log_aux[chain])) +
                                        arma::diagmat(precisions));
}

arma::mat SmoothSpace::draw_momentum(Stream<double>* streams) const {
  arma::mat momentum(columns_, kChains, arma::fill::zeros);
  if (!followers.is_empty()) momentum.rows(followers) = follower_mass_.draw_momentum(streams);
  arma::mat own = slopes_transposed_ * momentum.rows(followers);
  for (int chain = 0; chain < kChains; ++chain) {
    own.col(chain) += times(choleskys_[chain], draw_normals(streams[chain], basis.n_elem));
  }
  momentum.rows(basis) = own;
  return momentum;
}

arma::mat SmoothSpace::velocity(const arma::mat& momentum) const {
  arma::mat own = project(momentum);
  for (int chain = 0; chain < kChains; ++chain) {
    own.col(chain) = solve_factorised(choleskys_[chain], own.col(chain));
  }
  arma::mat result = expand(own);
  if (!followers.is_empty())
    result.rows(followers) += follower_mass_.velocity(momentum.rows(followers));
  return result;
}

}  // namespace gpubayes::regression
