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
  int detailed;  // how many of a chain's draws, evenly spaced, also keep the sampler's details

  Index sweeps() const { return warmup + Index{draws} * thin; }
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

  // Sweeps are numbered from 0. Those below Schedule::warmup may adapt; the rest must not.
  virtual void sweep(Index number) = 0;

  virtual int variables() const = 0;
  virtual void read_variables(int chain, double* values) const = 0;

  virtual std::vector<Detail> details() const = 0;
  virtual void read_details(int chain, const std::vector<DetailRow>& rows) = 0;

  // What the sampler has averaged since warm-up, by name.
  virtual std::map<std::string, std::vector<double>> averages() = 0;
};

class Chains {
 public:
  // `draws` is a draw by chain by variable array, in R's order. `details` has an array for each of
  // the sampler's, whose first index runs through the chains fastest. All outlive this object.
  Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, double* draws,
         std::vector<double*> details, int threads);

  // Sweeps for about that long, or to the end. Returns the number of sweeps done so far.
  Index advance(double seconds);

  Sampler& sampler() { return *sampler_; }

 private:
  void keep(Index draw);
  void flush();
  void keep_details();

  std::unique_ptr<Sampler> sampler_;
  Schedule schedule_;
  double* draws_;
  std::vector<double*> details_;
  int threads_;
  Index series_, batch_;  // the values in a draw, and the most draws that wait
  std::vector<double> waiting_;
  Index done_ = 0, kept_ = 0, written_ = 0, detailed_ = 0;
};

}  // namespace gpubayes
