// A ChainGroup is four chains of a regression. It orders their moves and runs their warm-up.
#pragma once

#include <deque>
#include <optional>

#include "mcmc/warmup.h"
#include "models/regression/repeat_tuner.h"
#include "models/regression/scale_move.h"
#include "models/regression/shrinkage.h"
#include "models/regression/translation.h"
#include "models/regression/transport.h"

namespace gpubayes::regression {

class ChainGroup {
 public:
  ChainGroup(const Model& model, const DeviceData& data, const TranslationMoves& translations,
             Queue& queue, Index warmup, int threads, U64 key, U64 number);
  // The moves point to each other.
  ChainGroup(const ChainGroup&) = delete;
  ChainGroup& operator=(const ChainGroup&) = delete;

  void sweep(Index number);
  void archive(Archive& archive);

  const State& state() const { return state_; }
  const HostEffects& effects() const { return host_effects_; }

 private:
  void accumulate_curvature(Index number, bool greedy);
  void rebuild_mass_matrices(bool greedy);
  void make_moves(Adaptation adaptation);

  const TranslationMoves* translations_;
  Warmup warmup_;
  RepeatTuner repeat_tuner_;
  Index warmup_sweeps_;
  int threads_;
  State state_;
  Likelihood likelihood_;
  std::deque<Effects> effects_;
  HostEffects host_effects_;
  // There is one for each grouping factor, or else one for any auxiliary parameter.
  std::deque<TransportMove> transports_;
  std::optional<CoefficientMoves> coefficients_;
  std::optional<ShrinkageMoves> shrinkage_;
  ScaleMove scale_move_;
  bool built_ = false, adapting_ = true;
  arma::vec built_scales_;
  Index last_hessian_ = 0;
};

}  // namespace gpubayes::regression
