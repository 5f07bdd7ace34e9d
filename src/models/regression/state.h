// State holds a chain group's globals on the device, and a copy for the host.
//
// The copy is current only after download(). Warm-up and the moves that need large dense algebra
// work on it.
#pragma once

#include "mcmc/archive.h"
#include "mcmc/draws.h"
#include "models/regression/data.h"
#include "models/regression/globals/arguments.h"

namespace gpubayes::regression {

// This tunes a random walk on the log of a scale. An acceptance probability near 0.44 is best in
// one dimension (Gelman, Roberts and Gilks, "Efficient Metropolis jumping rules", 1996). The cap
// keeps a flat posterior from driving the proposals to overflow.
constexpr StepSizeRule kLogScaleRule{0.4, 1};

// The globals are one record of doubles. It starts with the ones that a draw reports.
struct StateLayout {
  explicit StateLayout(const Model& model);

  Globals view(const Priors& priors, double* record) const;

  dense::Field beta, theta, log_aux, log_global, log_slab, precision, log_local;
  // The device's moves keep these two here, so that the host can read them with the globals.
  dense::Field accept_probs, log_scale_step;
  Index reported_size, size;
};

class State {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // The chains start at dispersed points around the model's start.
  State(const Model& model, const DeviceData& data, Queue& queue, U64 key, U64 subsequence);
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  void begin_sweep(U32 number);
  // This must come before each launch of moves on the device.
  void tick(Adaptation adaptation, double step_size = 0);
  // Returns the arguments that a new move of the globals on the device needs.
  GlobalMove new_move();
  // This waits for the device only if it has moved since the last call.
  void download();
  void upload();
  void archive(Archive& archive);

  double* on_host(dense::Field field) { return record_.data() + field.offset; }
  double* on_device(dense::Field field) const { return device_record_ + field.offset; }
  const Tick* device_tick() const { return tick_; }

  // Returns the auxiliary parameters' logs, log_global and theta, stacked by rows.
  arma::mat log_scales() const { return arma::join_cols(all_log_aux.t(), log_global, theta); }
  arma::vec precisions_at(int chain, double at_log_global) const;
  // Sets a smooth's log SD, which its coefficients have as their local scale.
  void set_smooth(int smooth, int chain, double log_sd);
  // This must be called after a prior scale has changed.
  void refresh_precisions(int chain);
  // These apply the functions of Globals to every coefficient.
  arma::mat mean_precisions() const;
  arma::rowvec coefficient_log_density(const arma::mat& at_beta, arma::mat& gradient) const;
  double coefficient_constant(int chain) const;

  const Model* model;
  const StateLayout layout;

 private:
  Queue* queue_;
  const Priors* device_priors_;
  U64 key_, subsequence_;
  std::vector<double> record_;
  double* device_record_;
  Tick* tick_;
  int moves_ = 0;
  bool moved_ = false;

 public:
  U32 epoch = 0;
  int repetition = 0;  // This counts the repetitions of the moves within a sweep.
  std::vector<Stream<double>> streams;
  arma::vec location;
  // These all view the host's copy.
  const Globals globals;
  arma::mat beta, theta, precision, log_local;
  arma::mat all_log_aux;  // This has a row for each chain, and `log_aux` is its first column.
  arma::rowvec log_aux, log_global, log_slab;
};

}  // namespace gpubayes::regression
