// Starts are uniform on (-2, 2), as in Stan. An unusable one is drawn ever nearer to the centre, a
// point that is known to be usable. Only differences of the log density count, so its constant does
// not. Coordinates that the user has given keep their values, in the centre too.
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
        centres_(arma::repmat(arma::vec(options.finite_position), 1, compiled.layout().chains())) {
    for (arma::uword chain = 0; chain < centres_.n_cols; ++chain) {
      for (arma::uword i = 0; i < centres_.n_rows; ++i) {
        if (!is_drawn(i, chain)) centres_(i, chain) = given(i, chain);
      }
    }
    positions_ = centres_;
    centre_log_densities_ = log_densities(centres_);
    // Beside a centre that the given values make impossible, any finite start is usable.
    centre_log_densities_.replace(arma::datum::nan, -infinity<double>());
  }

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
        for (arma::uword i = 0; i < centres_.n_rows; ++i) {
          const double centre = centres_(i, chain), drawn = uniform_start(stream.uniforms().first);
          if (is_drawn(i, chain)) positions_(i, chain) = centre + share * (drawn - centre);
        }
      }
      pending = arma::find(usable(positions_) == 0);
    }
    if (pending.is_empty()) return shrunk;
    if (options_->init.empty()) throw Error("No start with a finite log density was found.");
    throw Error("The log density or its gradient is not finite at start " +
                std::to_string(column_of(pending[0]) + 1) +
                " of `init`.\nGive other values, or values for more of the parameters.");
  }

  // Often only a few coordinates need the short range. Random subsets of all sizes are offered the
  // whole of it again, so that the starts still differ in the others.
  void restore_range(const arma::uvec& chains) {
    // Each round costs up to two evaluations. Its random stream follows those of the attempts.
    constexpr int kRounds = 32, kFirstEpoch = 64;
    const int halvings = 1 + static_cast<int>(std::log2(static_cast<double>(centres_.n_rows)));
    for (int round = 0; round < kRounds && !chains.is_empty(); ++round) {
      const double share = std::exp2(-1 - round % halvings);
      arma::mat proposals = positions_;
      for (const arma::uword chain : chains) {
        Stream<double> stream = stream_of(chain, kFirstEpoch + round);
        for (arma::uword i = 0; i < centres_.n_rows; ++i) {
          const Pair<double> uniforms = stream.uniforms();
          if (uniforms.second < share && is_drawn(i, chain)) {
            proposals(i, chain) = uniform_start(uniforms.first);
          }
        }
      }
      const arma::uvec accepted = arma::find(usable(proposals));
      positions_.cols(accepted) = proposals.cols(accepted);
    }
  }

 private:
  U64 start_of(arma::uword chain) const {
    return (options_->first_chain + chain) % options_->starts;
  }
  U64 column_of(arma::uword chain) const {
    return start_of(chain) % (options_->init.size() / centres_.n_rows);
  }
  double given(arma::uword i, arma::uword chain) const {
    return options_->init[column_of(chain) * centres_.n_rows + i];
  }
  bool is_drawn(arma::uword i, arma::uword chain) const {
    return options_->init.empty() || std::isnan(given(i, chain));
  }

  Stream<double> stream_of(arma::uword chain, int epoch) const {
    return {options_->start_key, kHostStream + 1 + start_of(chain), static_cast<U32>(epoch)};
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
    const arma::rowvec excess = centre_log_densities_ - log_densities(positions) -
                                kHarmlessFall * static_cast<double>(centres_.n_rows);
    if (arma::all(excess <= 0)) return excess <= 0;
    arma::rowvec halfway =
        arma::abs(centre_log_densities_ - log_densities((positions + centres_) / 2));
    halfway.replace(arma::datum::nan, infinity<double>());
    return excess <= kMaxGrowth * halfway;
  }

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  const Options* options_;
  arma::mat centres_, positions_;
  arma::rowvec centre_log_densities_;
};

}  // namespace

void find_starts(CompiledGraph& compiled, const Dynamics& dynamics, const Options& options) {
  StartSearch search(compiled, dynamics, options);
  search.restore_range(search.shrink_until_usable());
  set_positions(compiled, dynamics, search.positions());
}

}  // namespace gpubayes::traced
