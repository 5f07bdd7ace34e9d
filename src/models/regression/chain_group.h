// A ChainGroup is four chains of a regression. It orders their moves and runs their warm-up.
#pragma once

#include <deque>
#include <optional>

#include "mcmc/warmup.h"
#include "models/regression/coded_factor_moves.h"
#include "models/regression/effect_summary.h"
#include "models/regression/repeat_tuner.h"
#include "models/regression/scale_move.h"
#include "models/regression/shrinkage.h"
#include "models/regression/smooths.h"
#include "models/regression/translation.h"
#include "models/regression/transport.h"

namespace gpubayes::regression {

class ChainGroup {
 public:
  // `number` counts the chain groups.
  ChainGroup(const Model& model, const DeviceData& data, const Translations& translations,
             Queue& queue, Schedule schedule, U64 key, int number);
  // The moves point to each other.
  ChainGroup(const ChainGroup&) = delete;
  ChainGroup& operator=(const ChainGroup&) = delete;

  // This queues a sweep's moves. It waits for the device only in warm-up, or for the host's moves.
  void start_sweep(Index number);
  // In warm-up this waits for the sweep, and adapts to it. Ranks always wait, to compare theirs.
  void finish_sweep(Index number);
  // Adds the effects to their summaries.
  void summarise();
  // R/shard-gather-regression.R must list each array here that is over the rows or the levels.
  void archive(Archive& archive);
  void archive_summaries(Archive& archive);

  int chains() const { return chains_; }
  Queue& queue() const { return *queue_; }
  const State& state() const { return state_; }
  // The model must have a coded factor. The host's values are always current.
  const arma::mat& level_coefficients() const { return factor_->coefficients(); }
  const EffectSummary& summary(std::size_t grouping) const { return summaries_[grouping]; }
  double summarised_draws() const { return summarised_draws_; }

 private:
  void accumulate_curvature(Index number, bool greedy);
  void rebuild_mass_matrices(bool greedy);
  void adopt_weights(const std::vector<double>& weights);
  void make_moves(Adaptation adaptation);
  int stretch() const;

  Queue* queue_;
  Warmup warmup_;
  RepeatTuner repeat_tuner_;
  std::optional<RepeatTuner> stretch_tuner_;
  Index warmup_sweeps_;
  int chains_, threads_;
  State state_;
  Likelihood likelihood_;
  TranslationMoves translations_;
  std::deque<Effects> effects_;
  std::vector<EffectSummary> summaries_;
  double summarised_draws_ = 0;
  // There is one for each grouping factor, or else one if there is anything for it to move.
  std::deque<TransportMove> transports_;
  std::unique_ptr<CodedFactorMoves> factor_;  // These also move the other coefficients.
  std::optional<CoefficientMoves> coefficients_;
  std::optional<ShrinkageMoves> shrinkage_;
  std::optional<SmoothMoves> smooths_;
  std::optional<ScaleMove> scale_move_;
  Recording last_moves_;  // These are the scale move and the translations.
  bool built_ = false, adapting_ = true;
  arma::vec built_scales_;
  Index last_hessian_ = 0;
};

}  // namespace gpubayes::regression
