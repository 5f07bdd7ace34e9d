// Starts are uniform on (-2, 2), as in Stan. An unusable one is drawn ever nearer to the centre, a
// point that is known to be usable. Only differences of the log density count, so its constant does
// not.
#include "models/traced/starts.h"

#include "base/error.h"

namespace gpubayes::traced {
namespace {

double uniform_start(double uniform) { return 4 * uniform - 2; }

class StartSearch {
 public:
  StartSearch(CompiledGraph& compiled, const Dynamics& dynamics, const Options& options)
      : compiled_(&compiled),
        dynamics_(&dynamics),
        options_(&options),
        centre_(options.finite_position),
        positions_(arma::repmat(centre_, 1, compiled.layout().chains())),
        centre_log_density_(log_densities(positions_)[0]) {}

  const arma::mat& positions() const { return positions_; }

  // This returns the chains whose range had to shrink.
  arma::uvec shrink_until_usable() {
    // The first attempts have the full range, each later one halves it, and the last is the centre.
    constexpr int kAttempts = 40, kFullAttempts = 5;
    arma::uvec pending = arma::regspace<arma::uvec>(0, positions_.n_cols - 1), shrunk;
    for (int attempt = 0; attempt <= kAttempts && !pending.is_empty(); ++attempt) {
      if (attempt == kFullAttempts) shrunk = pending;
      const double share =
          attempt < kAttempts ? std::min(1.0, std::exp2(kFullAttempts - 1 - attempt)) : 0;
      for (const arma::uword chain : pending) {
        Stream<double> stream = stream_of(chain, attempt);
        for (arma::uword i = 0; i < centre_.n_elem; ++i) {
          positions_(i, chain) =
              centre_[i] + share * (uniform_start(stream.uniforms().first) - centre_[i]);
        }
      }
      pending = arma::find(usable(positions_) == 0);
    }
    if (!pending.is_empty()) throw Error("No start with a finite log density was found.");
    return shrunk;
  }

  // Often only a few coordinates need the short range. Random subsets of all sizes are offered the
  // whole of it again, so that the starts still differ in the others.
  void restore_range(const arma::uvec& chains) {
    // Each round costs up to two evaluations. Its random stream follows those of the attempts.
    constexpr int kRounds = 32, kFirstEpoch = 64;
    const int halvings = 1 + static_cast<int>(std::log2(static_cast<double>(centre_.n_elem)));
    for (int round = 0; round < kRounds && !chains.is_empty(); ++round) {
      const double share = std::exp2(-1 - round % halvings);
      arma::mat proposals = positions_;
      for (const arma::uword chain : chains) {
        Stream<double> stream = stream_of(chain, kFirstEpoch + round);
        for (arma::uword i = 0; i < centre_.n_elem; ++i) {
          const Pair<double> uniforms = stream.uniforms();
          if (uniforms.second < share) proposals(i, chain) = uniform_start(uniforms.first);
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

  // A value is NaN where the density or its gradient is not finite.
  arma::rowvec log_densities(const arma::mat& positions) {
    set_positions(*compiled_, *dynamics_, positions);
    const arma::rowvec values = compiled_->read(dynamics_->current.log_density);
    return values + 0 * (values + arma::sum(compiled_->read(dynamics_->current.gradient), 0));
  }

  // A chain recovers from any start where the log density falls polynomially, but sticks where it
  // falls exponentially. At twice the distance from the centre, a quartic has fallen 16 times as
  // far. A small fall for each parameter is harmless, whatever its shape.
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

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  const Options* options_;
  arma::vec centre_;
  arma::mat positions_;
  double centre_log_density_;
};

}  // namespace

void find_starts(CompiledGraph& compiled, const Dynamics& dynamics, const Options& options) {
  StartSearch search(compiled, dynamics, options);
  search.restore_range(search.shrink_until_usable());
  set_positions(compiled, dynamics, search.positions());
}

}  // namespace gpubayes::traced
