#include "models/regression/coefficients.h"

#include "base/parallel.h"

namespace gpubayes::regression {
namespace {

double factorisation_operations(const Curvature& curvature) {
  return static_cast<double>(curvature.factor.n_elem) *
         static_cast<double>(curvature.factor.n_rows);
}

}  // namespace

void each_chain(double operations, int threads, const std::function<void(int)>& body) {
  // This much work takes about as long as waking a team of threads.
  constexpr double kMinParallelOperations = 1e5;
  parallel_step(kChains, operations > kMinParallelOperations ? threads : 1,
                [&](Index chain) { body(static_cast<int>(chain)); });
}

CoefficientMoves::CoefficientMoves(State& state, Likelihood& likelihood, int threads)
    : state_(&state),
      likelihood_(&likelihood),
      threads_(threads),
      shares_mass_(!state.model->has_local_scales() && !state.model->high_dimensional()),
      is_only_move_(shares_mass_ && state.model->groupings.empty() &&
                    state.model->smooths.empty() && state.model->family.auxiliaries == 0) {}

void CoefficientMoves::rebuild(const std::vector<double>& weights) {
  if (!state_->model->family.quadratic || curvature_.factor.is_empty()) {
    curvature_ = Curvature(*state_->model, *likelihood_, weights, threads_);
  }
  if (!state_->model->smooths.empty()) {
    smooth_scale_ = state_->globals.scale(arma::mean(state_->log_aux));
    smooth_space_.emplace(*state_, curvature_, smooth_scale_);
  } else if (shares_mass_) {
    shared_mass_.set(state_->globals.scale(arma::mean(state_->log_aux)) * curvature_.gram +
                     arma::diagmat(arma::mean(state_->mean_precisions(), 1)));
  }
}

void CoefficientMoves::move(Adaptation adaptation) {
  if (!is_only_move_ || !arma::approx_equal(point_.position, state_->beta, "absdiff", 0)) {
    point_.position = state_->beta;
    evaluate(point_);
  }
  const MassMatrix& mass = prepare_mass(adaptation);
  hamiltonian_.move(
      point_, [this](Point& next) { evaluate(next); }, mass, state_->streams, adaptation);
  state_->beta = point_.position;
}

// A gaussian model whose chains have their own matrices also takes its collapsed step here.
const MassMatrix& CoefficientMoves::prepare_mass(Adaptation adaptation) {
  if (shares_mass_ && !smooth_space_) return shared_mass_;
  if (shares_mass_) {
    each_chain(std::pow(smooth_space_->basis.n_elem, 3), threads_,
               [&](int chain) { smooth_space_->factorise(*state_, chain); });
    return *smooth_space_;
  }
  each_chain(factorisation_operations(curvature_), threads_, [&](int chain) {
    masses_.factors[chain] = PrecisionFactor(
        curvature_, state_->globals.scale(state_->log_aux[chain]), state_->precision.col(chain));
  });
  const Model& model = *state_->model;
  const bool has_sigma = model.family.auxiliaries > 0;
  const bool of_global = model.any_prior(Prior::kHorseshoe) &&
                         (!has_sigma || (state_->epoch + state_->repetition) % 2 == 0);
  if (model.family.quadratic && (has_sigma || of_global))
    collapsed_step(point_, of_global, adaptation);
  return masses_;
}

void CoefficientMoves::evaluate(Point& point) {
  const arma::mat rows =
      likelihood_->totals_at(point.position, state_->all_log_aux, RowKernel::kWithGradient);
  point.log_density = state_->coefficient_log_density(point.position, point.gradient);
  for (int chain = 0; chain < kChains; ++chain) {
    const double scale = state_->globals.scale(state_->log_aux[chain]);
    point.log_density[chain] += scale * rows(RowKernel::kLogLik, chain);
    point.gradient.col(chain) += scale * rows.col(chain).tail(point.position.n_rows);
  }
}

// Given many coefficients, sigma and the global scale can hardly move. So one of the two takes a
// random-walk step, and the coefficients are drawn from their gaussian conditional at the new
// value. The acceptance ratio is then the one with the coefficients integrated out.
void CoefficientMoves::collapsed_step(Point& point, bool of_global, Adaptation adaptation) {
  State& state = *state_;
  const arma::rowvec log_aux = state.log_aux, log_global = state.log_global;
  const arma::mat precision = state.precision;
  // This returns the terms that evaluate() leaves out.
  const auto other_terms = [&](int chain) {
    return state.globals.tallied_terms(state.log_aux[chain], 0, 1).first +
           state.globals.aux_log_prior(chain, state.log_aux[chain]) +
           state.coefficient_constant(chain);
  };
  arma::rowvec log_ratio = -point.log_density;
  double& log_step_size = log_step_sizes_[of_global ? 1 : 0];
  for (int chain = 0; chain < kChains; ++chain) {
    log_ratio[chain] -= other_terms(chain);
    (of_global ? state.log_global : state.log_aux)[chain] +=
        std::exp(log_step_size) * state.streams[chain].normals().first;
    state.refresh_precisions(chain);
    log_ratio[chain] += other_terms(chain);
  }

  Point next = point;
  evaluate(next);
  ChainMassMatrices proposed;
  each_chain(factorisation_operations(curvature_), threads_, [&](int chain) {
    const PrecisionFactor& factor = proposed.factors[chain] = PrecisionFactor(
        curvature_, state.globals.scale(state.log_aux[chain]), state.precision.col(chain));
    const arma::vec noise = factor.solve(factor.draw(state.streams[chain]));
    next.position.col(chain) += factor.solve(next.gradient.col(chain)) + noise;
    log_ratio[chain] -= factor.log_density(noise);
  });
  evaluate(next);

  for (int chain = 0; chain < kChains; ++chain) {
    // The reverse proposal needs the gradient at the new coefficients under the old scales.
    const arma::vec deviation = next.position.col(chain) - state.location;
    const arma::vec gradient = (next.gradient.col(chain) + state.precision.col(chain) % deviation) *
                                   state.globals.scale(log_aux[chain] - state.log_aux[chain]) -
                               precision.col(chain) % deviation;
    const PrecisionFactor& factor = masses_.factors[chain];
    const double log_reverse_proposal = factor.log_density(
        point.position.col(chain) - next.position.col(chain) - factor.solve(gradient));
    if (accept_and_adapt(log_ratio[chain] + next.log_density[chain] + log_reverse_proposal,
                         state.streams[chain], log_step_size, kLogScaleRule, adaptation.gain / 2)) {
      point.copy_chain(next, chain);
      masses_.factors[chain] = proposed.factors[chain];
    } else {
      state.log_aux[chain] = log_aux[chain];
      state.log_global[chain] = log_global[chain];
      state.precision.col(chain) = precision.col(chain);
    }
  }
}

void CoefficientMoves::archive(Archive& archive) {
  archive.matrix("curvature_root", curvature_.factor);
  archive.matrix("curvature_gram", curvature_.gram);
  archive.matrix("curvature_diagonal", curvature_.diagonal);
  shared_mass_.archive(archive);
  hamiltonian_.archive(archive);
  for (double& log_step_size : log_step_sizes_) archive.number("log_jump", log_step_size);
  if (state_->model->smooths.empty()) return;
  archive.number("smooth_scale", smooth_scale_);
  if (archive.loading() && !curvature_.factor.is_empty()) {
    smooth_space_.emplace(*state_, curvature_, smooth_scale_);
  }
}

}  // namespace gpubayes::regression
