// The sampler of gpu_sample(). docs/models.md has its algorithm.
#pragma once

#include "mcmc/chains.h"
#include "mcmc/hmc/dynamics.h"

namespace gpubayes::hmc {

struct Options {
  double acceptance;
  int starts;                  // chain c has start c % starts
  std::vector<double> finite;  // a position whose density and gradient are
};

// Also decides the settings' device. The model's graph must outlive the sampler.
std::unique_ptr<Sampler> make_sampler(const Model& model, const Options& options, Schedule schedule,
                                      Settings& settings, U64 key, const graph::KernelCache& cache);

}  // namespace gpubayes::hmc
