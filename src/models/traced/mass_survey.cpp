#include "models/traced/mass_survey.h"

namespace gpubayes::hmc {
namespace {

// For each chain, itself if it is not `low`, or else another that is not. That has the same start
// if it can, so that nested R-hat still compares starts.
arma::uvec pair_with_others(const arma::urowvec& low, int starts) {
  const arma::uword chains = low.n_elem;
  const arma::uvec high = arma::find(low == 0);
  arma::uvec others(chains);
  for (arma::uword chain = 0; chain < chains; ++chain) {
    arma::uword other = low[chain] == 0 ? chain : chain % starts;
    while (other < chains && low[other] != 0) other += starts;
    others[chain] = other < chains ? other : high[chain % starts % high.n_elem];
  }
  return others;
}

}  // namespace

// A log density varies by about sqrt(size / 2) over a mode.
arma::urowvec far_below_median(const arma::rowvec& log_densities, int size) {
  const double median = arma::sort(log_densities).eval()[log_densities.n_elem / 2];
  return log_densities < median - 30 - 10 * std::sqrt(size);
}

MassSurvey::Moments::Moments(const arma::mat& first)
    : means(first), squares(arma::size(first), arma::fill::zeros) {}

void MassSurvey::Moments::add(const arma::mat& values) {
  ++count;
  squares += arma::square(values - means) * (1 - 1 / count);
  means += (values - means) / count;
}

double MassSurvey::Moments::sd(arma::uword row, arma::uword chain) const {
  return std::sqrt(squares(row, chain) / (count - 1));
}

MassSurvey::MassSurvey(Machine& machine, const Dynamics& dynamics)
    : machine_(&machine),
      dynamics_(&dynamics),
      origin_(read()),
      positions_(origin_.positions),
      gradients_(origin_.gradients),
      log_densities_(origin_.log_densities),
      highest_(origin_.log_densities) {}

MassSurvey::Points MassSurvey::read() const {
  const Dynamics::Point& current = dynamics_->current;
  return {machine_->read(current.position), machine_->read(current.gradient),
          machine_->read(current.log_density)};
}

bool MassSurvey::record() {
  constexpr int kTrajectories = 20;
  const Points now = read();
  positions_.add(now.positions);
  gradients_.add(now.gradients);
  log_densities_.add(now.log_densities);
  highest_ = arma::max(highest_, now.log_densities);
  return ++trajectories_ < kTrajectories;
}

// Whether the density dips on the line from each chain to its other.
arma::urowvec MassSurvey::behind_valley(const arma::uvec& others) const {
  constexpr int kHalvings = 8;
  const Points now = read();
  arma::mat moves = now.positions.cols(others) - now.positions;
  arma::urowvec dips(highest_.n_elem, arma::fill::zeros);
  for (int i = 0; i < kHalvings; ++i) {
    moves /= 2;
    put_chains(*machine_, *dynamics_, now.positions + moves);
    dips = dips || machine_->read(dynamics_->current.log_density) < now.log_densities;
  }
  put_chains(*machine_, *dynamics_, now.positions);
  return dips;
}

arma::uvec MassSurvey::replacements(int starts) const {
  constexpr double kLogNegligible = -15;
  arma::rowvec upper = highest_, lower = log_densities_.means;
  const arma::urowvec low = far_below_median(highest_, static_cast<int>(positions_.means.n_rows));
  arma::uvec others = pair_with_others(low, starts);
  const arma::urowvec apart = behind_valley(others);
  for (arma::uword chain = 0; chain < upper.n_elem; ++chain) {
    for (arma::uword i = 0; i < positions_.means.n_rows; ++i) {
      const double sd = positions_.sd(i, chain), gradient_sd = gradients_.sd(i, chain);
      const double from_gradient = 1 / std::hypot(gradients_.means(i, chain), gradient_sd);
      // A chain with short steps has not yet crossed its region. The curvature gives a normal's SD
      // from moves of any length, and the gradient gives about that from none.
      double widest = sd;
      for (const double width : {std::sqrt(sd / gradient_sd), from_gradient}) {
        if (std::isfinite(width)) widest = std::max(widest, width);
      }
      upper[chain] += std::log(widest);
      // It may still be climbing to a mode of its own. On a normal it would rise by half of this.
      // If it has not moved, this is NaN, and it stays.
      if (apart[chain] != 0 && gradients_.means(i, chain) != 0) {
        upper[chain] += std::pow(gradients_.means(i, chain), 2) * sd / gradient_sd;
      }
      lower[chain] += std::log(sd > 0 ? std::min(sd, from_gradient) : widest);
    }
  }
  lower.replace(arma::datum::nan, -infinity<double>());
  const double negligible = arma::median(arma::vec(lower(arma::find(low == 0)))) + kLogNegligible;
  for (arma::uword chain = 0; chain < others.n_elem; ++chain) {
    if (!(upper[chain] < negligible)) others[chain] = chain;
  }
  return others;
}

}  // namespace gpubayes::hmc
