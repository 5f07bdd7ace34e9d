// Runs any sampler's chains and keeps their draws.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gpubayes/math/lanes.h"

namespace gpubayes {

struct Schedule {
  int chains, warmup, draws, thin;

  Index sweeps() const { return warmup + Index{draws} * thin; }
};

// A model's sampler. It moves all chains at once.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Sweeps are numbered from 0. Those below Schedule::warmup may adapt; the rest must not.
  virtual void sweep(Index number) = 0;

  virtual int variables() const = 0;
  virtual void read_variables(int chain, double* values) const = 0;

  // What the sampler has averaged since warm-up, by name.
  virtual std::map<std::string, std::vector<double>> averages() = 0;
};

class Chains {
 public:
  // `draws` is a draw by chain by variable array, in R's order, that outlives this object.
  Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, double* draws);

  // Sweeps for about that long, or to the end. Returns the number of sweeps done so far.
  Index advance(double seconds);

  Sampler& sampler() { return *sampler_; }

 private:
  void keep(Index draw);

  std::unique_ptr<Sampler> sampler_;
  Schedule schedule_;
  double* draws_;
  Index done_ = 0;
};

}  // namespace gpubayes
