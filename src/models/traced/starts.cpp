// Starts are uniform on (-2, 2). One that is unusable is drawn ever nearer to the centre, a point
// that is known to be usable. Only differences of the log density count, so its constant does not.
#include "models/traced/starts.h"

#include "base/error.h"

namespace gpubayes::hmc {
namespace {

class StartSearch {
 public:
  StartSearch(Machine& machine, const Dynamics& dynamics, const Options& options)
      : machine_(&machine),
        dynamics_(&dynamics),
        options_(&options),
        centre_(options.finite),
        positions_(arma::repmat(centre_, 1, machine.layout().chains())),
        centre_log_density_(log_densities(positions_)[0]) {}

  const arma::mat& positions() const { return positions_; }

  // Gives the chains whose range had to shrink.
  arma::uvec shrink_until_usable() {
    constexpr int kAttempts = 40, kFullAttempts = 5;
    arma::uvec open = arma::regspace<arma::uvec>(0, positions_.n_cols - 1), shrunk;
    for (int attempt = 0; attempt <= kAttempts && !open.is_empty(); ++attempt) {
      if (attempt == kFullAttempts) shrunk = open;
      const double share =
          attempt < kAttempts ? std::min(1.0, std::exp2(kFullAttempts - 1 - attempt)) : 0;
      for (const arma::uword chain : open) {
        Stream<double> stream = stream_of(chain, attempt);
        for (arma::uword i = 0; i < centre_.n_elem; ++i) {
          positions_(i, chain) =
              centre_[i] + share * (4 * stream.uniforms().first - 2 - centre_[i]);
        }
      }
      open = arma::find(usable(positions_) == 0);
    }
    if (!open.is_empty()) throw Error("No start with a finite log density was found.");
    return shrunk;
  }

  // Often only a few coordinates need the short range. Random subsets of all sizes are offered the
  // whole of it again, so that the starts still differ in the others.
  void spread(const arma::uvec& chains) {
    constexpr int kRounds = 32, kFirstEpoch = 64;
    const int halvings = 1 + static_cast<int>(std::log2(static_cast<double>(centre_.n_elem)));
    for (int round = 0; round < kRounds && !chains.is_empty(); ++round) {
      const double share = std::exp2(-1 - round % halvings);
      arma::mat proposals = positions_;
      for (const arma::uword chain : chains) {
        Stream<double> stream = stream_of(chain, kFirstEpoch + round);
        for (arma::uword i = 0; i < centre_.n_elem; ++i) {
          const Pair<double> uniforms = stream.uniforms();
          if (uniforms.second < share) proposals(i, chain) = 4 * uniforms.first - 2;
        }
      }
      const arma::uvec accepted = arma::find(usable(proposals));
      positions_.cols(accepted) = proposals.cols(accepted);
    }
  }

 private:
  Stream<double> stream_of(arma::uword chain, int epoch) const {
    const U64 start = (options_->first_chain + chain) % options_->starts;
    return {options_->start_key, kHostStream + 1 + start, static_cast<U32>(epoch)};
  }

  // NaN where the density or its gradient is not finite.
  arma::rowvec log_densities(const arma::mat& positions) {
    put_chains(*machine_, *dynamics_, positions);
    const arma::rowvec values = machine_->read(dynamics_->current.log_density);
    return values + 0 * (values + arma::sum(machine_->read(dynamics_->current.gradient), 0));
  }

  // A chain comes down any polynomial slope, however high, but sticks on an exponential one. At
  // twice the distance from the centre, a quartic has fallen 16 times as far.
  arma::urowvec usable(const arma::mat& positions) {
    constexpr double kMaxGrowth = 16, kHarmlessFall = 100;
    const arma::rowvec excess = centre_log_density_ - log_densities(positions) -
                                kHarmlessFall * static_cast<double>(centre_.n_elem);
    if (arma::all(excess <= 0)) return excess <= 0;
    arma::rowvec halfway =
        arma::abs(centre_log_density_ - log_densities((positions.each_col() + centre_) / 2));
    halfway.replace(arma::datum::nan, infinity<double>());
    return excess <= kMaxGrowth * halfway;
  }

  Machine* machine_;
  const Dynamics* dynamics_;
  const Options* options_;
  arma::vec centre_;
  arma::mat positions_;
  double centre_log_density_;
};

}  // namespace

void find_starts(Machine& machine, const Dynamics& dynamics, const Options& options) {
  StartSearch search(machine, dynamics, options);
  search.spread(search.shrink_until_usable());
  put_chains(machine, dynamics, search.positions());
}

}  // namespace gpubayes::hmc
