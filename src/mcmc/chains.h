// Runs any sampler's chains and keeps their draws.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mcmc/archive.h"

namespace gpubayes {

using Clock = std::chrono::steady_clock;
using Deadline = std::chrono::time_point<Clock, std::chrono::duration<double>>;

struct Schedule {
  int chains, warmup, thin;
  Index done;  // sweeps, before this run
  int draws;   // that this run keeps from each chain

  Index earlier_draws() const { return std::max<Index>(done - warmup, 0) / thin; }
  Index sweeps() const { return warmup + (earlier_draws() + draws) * thin; }
};

// An array that is too large to keep for every draw.
struct Detail {
  std::string name;
  std::vector<int> extents;
};

// One draw's values of a detail, in an array whose first index is the draw.
struct DetailRow {
  double* first;
  Index stride;

  double& operator[](Index i) const { return first[i * stride]; }
};

// A model's sampler. It moves all chains at once.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Sweeps are numbered from 0. Those below Schedule::warmup may adapt; the rest must not. Past the
  // deadline a sampler may return false, and is then asked to go on with the same sweep.
  virtual bool sweep(Index number, Deadline deadline) = 0;

  virtual int variables() const = 0;
  virtual void read_variables(int chain, double* values) const = 0;

  virtual std::vector<Detail> details() const = 0;
  virtual void read_details(int chain, const std::vector<DetailRow>& rows) = 0;

  // What the sampler has averaged since warm-up, by name.
  virtual std::map<std::string, std::vector<double>> averages() = 0;

  // All that the next sweep depends on, but for the model. It is loaded only into a new sampler.
  virtual void archive(Archive& archive) = 0;
};

// The arrays outlive the chains.
struct Storage {
  double* draws;                 // draw by chain by variable, in R's order
  std::vector<int> detailed;     // the draws, from 1 and in order, that also keep the details
  std::vector<double*> details;  // the first index of each runs through the chains fastest
};

class Chains {
 public:
  Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, Storage storage, int threads);

  // Sweeps for about that long, or to the end.
  void advance(double seconds);

  Index sweeps() const { return done_; }
  Index draws() const { return written_; }
  Sampler& sampler() { return *sampler_; }

 private:
  void keep();
  void flush();
  void keep_details();

  std::unique_ptr<Sampler> sampler_;
  Schedule schedule_;
  Storage storage_;
  int threads_;
  Index series_, batch_;  // the values in a draw, and the most draws that wait
  std::vector<double> waiting_;
  Index done_, kept_ = 0, written_ = 0;
  std::size_t detailed_ = 0;
};

}  // namespace gpubayes
