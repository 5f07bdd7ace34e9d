// The sampler of gpu_sample(). docs/own-sampler.md has its algorithm.
#pragma once

#include "mcmc/build.h"
#include "models/traced/dynamics.h"

namespace gpubayes::traced {

// The kernels' random streams use the subsequences below this.
constexpr U64 kHostStream = U64{1} << 63;

struct Options {
  double target_acceptance;
  // Chain c has start (first_chain + c) % starts. All batches of chains share the start key.
  int starts;
  U64 start_key;
  int first_chain;
  std::vector<double> finite_position;  // The density and its gradient are finite at this position.
  // This is empty, or has columns that the starts cycle through. A NaN is drawn at random.
  std::vector<double> init;
  bool keeps_log_density;  // It is then the last variable of a draw.
};

Placement choose_placement(const Dynamics& dynamics, Schedule schedule, const Settings& settings);

// The model's graph must outlive the sampler.
std::unique_ptr<Sampler> make_sampler(const Dynamics& dynamics, const Options& options,
                                      Schedule schedule, const Settings& settings, U64 key,
                                      const KernelCache& cache);

}  // namespace gpubayes::traced
