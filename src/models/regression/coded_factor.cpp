#include "models/regression/coded_factor.h"

#include "models/regression/coefficients.h"
#include "models/regression/globals/covariance.h"

namespace gpubayes::regression {
namespace {

Covariance nested_covariance(const State& state, int chain) {
  const int grouping = state.model->factor->nested;
  Covariance covariance;
  covariance.set(state.model->groupings[grouping].prior, state.globals.theta_of(grouping, chain));
  return covariance;
}

}  // namespace

CodedFactorState::CodedFactorState(State& state, const DeviceData& data, Likelihood& likelihood,
                                   Queue& queue)
    : state_(&state),
      factor_(state.model->factor.get()),
      likelihood_(&likelihood),
      queue_(&queue),
      index_(data.priors.groupings),
      level_sums_{nullptr, data.groupings[index_].sum_items},
      change_(queue.allocate<double>(Index{state.model->columns} * kChains)),
      nested_terms_(factor_->levels, kChains, arma::fill::zeros),
      nested_squares_(factor_->levels, arma::fill::zeros) {
  level_sums_.first = queue.allocate<double>((factor_->width() + 1) * level_sums_.items * kChains);
  values = {arma::repmat(factor_->start, 1, kChains), arma::zeros(factor_->levels, kChains)};
  for (std::size_t k = 0; k < factor_->parents.size(); ++k) {
    nested_squares_[factor_->parents[k] - 1] += factor_->multipliers[k] * factor_->multipliers[k];
  }
  centre();
}

void CodedFactorState::begin() {
  if (factor_->has_nested()) read_nested();
  likelihood_->send_parameters(state_->beta, state_->all_log_aux);
  likelihood_->pass_by_level(index_, RowKernel::kStoreRest | RowKernel::kWorking, level_sums_);
}

void CodedFactorState::finish(const arma::mat& change) {
  state_->beta = centred_coefficients(values, change);
  if (factor_->has_nested()) write_nested();
  values.shifts.zeros();
  centre();
}

LevelTerms CodedFactorState::evaluate_levels(const LevelValues& at) {
  send(at);
  likelihood_->pass_by_level(index_, RowKernel::kFromRest | RowKernel::kLevelLogLiks, level_sums_);
  return add_priors(at, true);
}

LevelTerms CodedFactorState::evaluate_totals(const LevelValues& at, const arma::mat& change,
                                             arma::mat& totals) {
  constexpr unsigned kTasks = RowKernel::kFromRest | RowKernel::kTotals | RowKernel::kWithGradient;
  send(at);
  const arma::mat interleaved = change.t();
  queue_->upload(change_, interleaved.memptr(), interleaved.n_elem * sizeof(double));
  likelihood_->pass_by_level(index_, kTasks, level_sums_, change_);
  totals = likelihood_->download_totals(kTasks);
  for (int chain = 0; chain < kChains; ++chain) {
    totals.col(chain) *= state_->globals.scale(state_->log_aux[chain]);
  }
  return add_priors(at, false);
}

arma::mat CodedFactorState::centred_coefficients(const LevelValues& at,
                                                 const arma::mat& change) const {
  arma::mat beta = state_->beta + change;
  beta.row(0) += factor_->shares.t() * at.coefficients - means_;
  return beta;
}

double CodedFactorState::nested_precision(int chain) const {
  return factor_->has_nested() ? nested_covariance(*state_, chain).precision(0, 0) : 0;
}

void CodedFactorState::archive(Archive& archive) {
  archive.matrix("level_coefficients", values.coefficients);
  if (archive.loading()) centre();
}

void CodedFactorState::centre() {
  means_ = factor_->shares.t() * values.coefficients;
  send(values);
}

void CodedFactorState::send(const LevelValues& at) {
  const ChainVectors effects = likelihood_->effects(index_);
  for (int c = 0; c < factor_->width(); ++c) {
    arma::mat interleaved = (c == 0 ? at.coefficients : at.shifts).t();
    if (c == 0) interleaved.each_col() -= means_.t();
    queue_->upload(effects[c], interleaved.memptr(), interleaved.n_elem * sizeof(double));
  }
}

void CodedFactorState::read_nested() {
  const ChainVectors effects = likelihood_->effects(factor_->nested);
  const Grouping& grouping = state_->model->groupings[factor_->nested];
  nested_effects_ =
      download_matrix(*queue_, effects.first, kChains, effects.items * grouping.width);
  nested_terms_.zeros();
  for (int chain = 0; chain < kChains; ++chain) {
    const Covariance covariance = nested_covariance(*state_, chain);
    for (int c = 0; c < grouping.width; ++c) {
      for (int k = 0; k < grouping.levels; ++k) {
        nested_terms_.at(factor_->parents[k] - 1, chain) +=
            factor_->multipliers[k] * covariance.precision(0, c) *
            nested_effects_.at(chain, c * effects.items + k);
      }
    }
  }
}

void CodedFactorState::write_nested() {
  const std::size_t count = factor_->parents.size();
  for (std::size_t k = 0; k < count; ++k) {
    for (int chain = 0; chain < kChains; ++chain) {
      nested_effects_.at(chain, k) +=
          factor_->multipliers[k] * values.shifts.at(factor_->parents[k] - 1, chain);
    }
  }
  queue_->upload(likelihood_->effects(factor_->nested).first, nested_effects_.memptr(),
                 count * kChains * sizeof(double));
}

// Adds the priors' terms to the sums by level that the last pass has left.
LevelTerms CodedFactorState::add_priors(const LevelValues& at, bool with_log_liks) {
  // A level's prior takes about this many operations, most of them for a logarithm.
  constexpr double kOperations = 40;
  const int width = factor_->width();
  const Index items = level_sums_.items;
  const arma::mat sums =
      download_matrix(*queue_, level_sums_.first, kChains, (width + int{with_log_liks}) * items);
  const arma::mat blank(arma::size(at.coefficients), arma::fill::zeros);
  LevelTerms terms{blank, {blank, blank}};
  each_chain(kOperations * factor_->levels, queue_->settings().threads, [&](int chain) {
    const double scale = state_->globals.scale(state_->log_aux[chain]);
    const double precision = nested_precision(chain);
    for (int j = 0; j < factor_->levels; ++j) {
      const auto sum = [&](int vector) { return scale * sums.at(chain, vector * items + j); };
      const Pair<double> prior = factor_->priors[j].terms(at.coefficients.at(j, chain));
      const double shift = at.shifts.at(j, chain), linear = nested_terms_.at(j, chain);
      const double pull = precision * nested_squares_[j] * shift;
      terms.log_density.at(j, chain) =
          (with_log_liks ? sum(width) : 0) + prior.first - shift * (linear + pull / 2);
      terms.gradient.coefficients.at(j, chain) = sum(0) + prior.second;
      if (factor_->has_nested()) terms.gradient.shifts.at(j, chain) = sum(1) - linear - pull;
    }
  });
  return terms;
}

}  // namespace gpubayes::regression
