#include "models/traced/stuck_chains.h"

namespace gpubayes::traced {
namespace {

// This pairs each `low` chain with one that is not low, and any other with itself. A partner has
// the same start if possible, so that nested R-hat still compares starts.
arma::uvec choose_partners(const arma::urowvec& low, int starts) {
  const arma::uword chains = low.n_elem;
  const arma::uvec high = arma::find(low == 0);
  arma::uvec partners(chains);
  for (arma::uword chain = 0; chain < chains; ++chain) {
    arma::uword partner = low[chain] == 0 ? chain : chain % starts;
    while (partner < chains && low[partner] != 0) partner += starts;
    partners[chain] = partner < chains ? partner : high[chain % starts % high.n_elem];
  }
  return partners;
}

}  // namespace

arma::urowvec far_below_median(const arma::rowvec& log_densities, int size) {
  // A normal's log density has an SD of sqrt(size / 2). The margin is about 14 of those, and more
  // for a small model, whose log density is skewed.
  constexpr double kMargin = 30, kMarginPerRootSize = 10;
  const double median = arma::sort(log_densities).eval()[log_densities.n_elem / 2];
  return log_densities < median - kMargin - kMarginPerRootSize * std::sqrt(size);
}

StuckChainTest::StuckChainTest(CompiledGraph& compiled, const Dynamics& dynamics)
    : compiled_(&compiled), dynamics_(&dynamics), origin_(read()), highest_(origin_.log_densities) {
  add(origin_);
}

void StuckChainTest::add(const Points& points) {
  positions_.add(points.positions);
  gradients_.add(points.gradients);
  log_densities_.add(points.log_densities);
  highest_ = arma::max(highest_, points.log_densities);
}

StuckChainTest::Points StuckChainTest::read() const {
  const Dynamics::Point& current = dynamics_->current;
  return {compiled_->read(current.position), compiled_->read(current.gradient),
          compiled_->read(current.log_density)};
}

bool StuckChainTest::record() {
  add(read());
  return ++trajectories_ < kTrajectories;
}

// This marks the chains whose density dips on the line to their partner.
arma::urowvec StuckChainTest::density_dips_towards(const arma::uvec& partners) const {
  constexpr int kHalvings = 8;  // It looks at 1/2, 1/4, ... of the way.
  const Points now = read();
  arma::mat moves = now.positions.cols(partners) - now.positions;
  arma::urowvec dips(highest_.n_elem, arma::fill::zeros);
  for (int i = 0; i < kHalvings; ++i) {
    moves /= 2;
    set_positions(*compiled_, *dynamics_, now.positions + moves);
    dips = dips || compiled_->read(dynamics_->current.log_density) < now.log_densities;
  }
  set_positions(*compiled_, *dynamics_, now.positions);
  return dips;
}

arma::uvec StuckChainTest::replacements(int starts) const {
  // No run of practical length should have a draw from a region with this share of the probability.
  constexpr double kLogNegligible = -15;
  arma::rowvec upper = highest_, lower = log_densities_.means;
  const arma::urowvec low = far_below_median(highest_, static_cast<int>(positions_.means.n_rows));
  arma::uvec partners = choose_partners(low, starts);
  const arma::urowvec separated = density_dips_towards(partners);
  for (arma::uword chain = 0; chain < upper.n_elem; ++chain) {
    for (arma::uword i = 0; i < positions_.means.n_rows; ++i) {
      const double sd = positions_.sd(i, chain), gradient_sd = gradients_.sd(i, chain);
      const double from_gradient = 1 / std::hypot(gradients_.means(i, chain), gradient_sd);
      // A chain with short steps has not yet crossed its region. The curvature gives a normal's SD
      // from moves of any length, and the gradient gives about that from none.
      double max_sd = sd;
      for (const double width : {std::sqrt(sd / gradient_sd), from_gradient}) {
        if (std::isfinite(width)) max_sd = std::max(max_sd, width);
      }
      upper[chain] += std::log(max_sd);
      // The chain may still be approaching a mode of its own, where a normal's log density would be
      // higher by half of this term. If the chain has not moved, the term is NaN and it is kept.
      if (separated[chain] != 0 && gradients_.means(i, chain) != 0) {
        upper[chain] += std::pow(gradients_.means(i, chain), 2) * sd / gradient_sd;
      }
      lower[chain] += std::log(sd > 0 ? std::min(sd, from_gradient) : max_sd);
    }
  }
  lower.replace(arma::datum::nan, -infinity<double>());
  const double negligible = arma::median(arma::vec(lower(arma::find(low == 0)))) + kLogNegligible;
  for (arma::uword chain = 0; chain < partners.n_elem; ++chain) {
    if (!(upper[chain] < negligible)) partners[chain] = chain;
  }
  return partners;
}

}  // namespace gpubayes::traced
