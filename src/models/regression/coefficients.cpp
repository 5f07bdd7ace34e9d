#include "models/regression/coefficients.h"

#include "base/parallel.h"
#include "mcmc/leapfrog.h"

namespace gpubayes::glm {
namespace {

double factorising(const Curvature& curvature) {
  return static_cast<double>(curvature.root.n_elem) * static_cast<double>(curvature.root.n_rows);
}

}  // namespace

void each_chain(double operations, int threads, const std::function<void(int)>& task) {
  parallel_step(kChains, operations > 1e5 ? threads : 1,
                [&](Index chain) { task(static_cast<int>(chain)); });
}

Coefficients::Coefficients(State& state, Likelihood& likelihood, int threads)
    : state_(&state),
      likelihood_(&likelihood),
      threads_(threads),
      shared_(!state.model->has_local_scales() && !state.model->crowded()),
      alone_(shared_ && state.theta.empty() && !state.model->family.has_aux) {}

void Coefficients::rebuild(const std::vector<double>& weights) {
  if (!state_->model->family.quadratic || curvature_.root.is_empty()) {
    curvature_ = Curvature(*state_->model, weights, threads_);
  }
  if (shared_) {
    shared_mass_.set(state_->scale(arma::mean(state_->log_aux)) * curvature_.gram +
                     arma::diagmat(arma::mean(state_->mean_precisions(state_->beta), 1)));
  }
}

void Coefficients::move(Phase phase) {
  if (!alone_ || !arma::approx_equal(point_.position, state_->beta, "absdiff", 0)) {
    point_.position = state_->beta;
    evaluate(point_);
  }
  if (!shared_) {
    each_chain(factorising(curvature_), threads_, [&](int chain) {
      masses_.factors[chain] =
          Factor(curvature_, state_->scale(state_->log_aux[chain]), state_->precision.col(chain));
    });
    if (state_->model->family.quadratic) {
      jump(point_,
           state_->model->any_prior(Prior::kHorseshoe) && (state_->epoch + state_->round) % 2 == 0,
           phase);
    }
  }
  const Mass& mass = shared_ ? static_cast<const Mass&>(shared_mass_) : masses_;
  hamiltonian_.move(
      point_, [this](Point& next) { evaluate(next); }, mass, state_->streams, phase);
  state_->beta = point_.position;
}

void Coefficients::evaluate(Point& point) {
  likelihood_->pass(point.position, state_->log_aux, Likelihood::kGradient);
  const arma::mat rows = likelihood_->totals();
  point.value = state_->coefficient_density(point.position, point.gradient);
  for (int chain = 0; chain < kChains; ++chain) {
    const double scale = state_->scale(state_->log_aux[chain]);
    point.value[chain] += scale * rows(Rows::kLogLik, chain);
    point.gradient.col(chain) += scale * rows.col(chain).tail(point.position.n_rows);
  }
}

// Given many coefficients, sigma and the global scale can hardly move. So one takes a random step,
// and the coefficients are drawn from their gaussian conditional there, which integrates them out.
void Coefficients::jump(Point& point, bool of_global, Phase phase) {
  constexpr double kTargetAcceptance = 0.4;
  State& state = *state_;
  const arma::rowvec log_aux = state.log_aux, log_global = state.log_global;
  const arma::mat precision = state.precision;
  // The terms that evaluate() leaves out.
  const auto rest = [&](int chain) {
    return state.aux_density(chain, state.log_aux[chain]) + state.coefficient_constant(chain);
  };
  arma::rowvec log_ratio = -point.value;
  double& log_jump = log_jumps_[of_global ? 1 : 0];
  for (int chain = 0; chain < kChains; ++chain) {
    log_ratio[chain] -= rest(chain);
    (of_global ? state.log_global : state.log_aux)[chain] +=
        std::exp(log_jump) * state.streams[chain].normals().first;
    state.refresh_precisions(chain);
    log_ratio[chain] += rest(chain);
  }

  Point next = point;
  evaluate(next);
  ChainMasses proposed;
  each_chain(factorising(curvature_), threads_, [&](int chain) {
    const Factor& factor = proposed.factors[chain] =
        Factor(curvature_, state.scale(state.log_aux[chain]), state.precision.col(chain));
    const arma::vec noise = factor.solve(factor.draw(state.streams[chain]));
    next.position.col(chain) += factor.solve(next.gradient.col(chain)) + noise;
    log_ratio[chain] -= factor.log_density(noise);
  });
  evaluate(next);

  for (int chain = 0; chain < kChains; ++chain) {
    // The slope at the new coefficients under the old scales gives the way back.
    const arma::vec deviation = next.position.col(chain) - state.location;
    const arma::vec slope = (next.gradient.col(chain) + state.precision.col(chain) % deviation) *
                                state.scale(log_aux[chain] - state.log_aux[chain]) -
                            precision.col(chain) % deviation;
    const Factor& factor = masses_.factors[chain];
    const double chance =
        acceptance(log_ratio[chain] + next.value[chain] +
                   factor.log_density(point.position.col(chain) - next.position.col(chain) -
                                      factor.solve(slope)));
    log_jump = std::min(log_jump + phase.gain * (chance - kTargetAcceptance) / 2, 1.0);
    if (state.streams[chain].uniforms().first < chance) {
      point.take(next, chain);
      masses_.factors[chain] = proposed.factors[chain];
    } else {
      state.log_aux[chain] = log_aux[chain];
      state.log_global[chain] = log_global[chain];
      state.precision.col(chain) = precision.col(chain);
    }
  }
}

void Coefficients::archive(Archive& archive) {
  archive.matrix("curvature_root", curvature_.root);
  archive.matrix("curvature_gram", curvature_.gram);
  archive.matrix("curvature_diagonal", curvature_.diagonal);
  shared_mass_.archive(archive);
  hamiltonian_.archive(archive);
  for (double& log_jump : log_jumps_) archive.number("log_jump", log_jump);
}

}  // namespace gpubayes::glm
