// Four chains of a regression: the order of their moves, and their warm-up.
#pragma once

#include <deque>
#include <optional>

#include "mcmc/warmup.h"
#include "models/regression/pace.h"
#include "models/regression/shifts.h"
#include "models/regression/shrinkage.h"
#include "models/regression/stretch.h"
#include "models/regression/transport.h"

namespace gpubayes::glm {

class Quartet {
 public:
  Quartet(const Model& model, const Data& data, const Shifts& shifts, Queue& queue, Index warmup,
          int threads, U64 key, U64 number);
  // The moves point to each other.
  Quartet(const Quartet&) = delete;
  Quartet& operator=(const Quartet&) = delete;

  void sweep(Index number);
  void archive(Archive& archive);

  const State& state() const { return state_; }
  const HostEffects& effects() const { return host_effects_; }

 private:
  void measure(Index number, bool climbing);
  void rebuild(bool climbing);
  void move(Phase phase);

  const Shifts* shifts_;
  Warmup warmup_;
  Pace pace_;
  Index warmup_sweeps_;
  int threads_;
  State state_;
  Likelihood likelihood_;
  std::deque<Effects> effects_;
  HostEffects host_effects_;
  std::deque<Transport> transports_;  // one for each grouping, or else for any auxiliary parameter
  std::optional<Coefficients> coefficients_;
  std::optional<Shrinkage> shrinkage_;
  Stretch stretch_;
  bool built_ = false, adapting_ = true;
  arma::vec built_scales_;
  Index last_hessian_ = 0;
};

}  // namespace gpubayes::glm
