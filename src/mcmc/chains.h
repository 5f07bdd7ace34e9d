// The driver runs any sampler's chains and stores their draws.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/settings.h"
#include "mcmc/archive.h"

namespace gpubayes {

using Clock = std::chrono::steady_clock;
using Deadline = std::chrono::time_point<Clock, std::chrono::duration<double>>;

struct Schedule {
  int chains, warmup, thin;
  Index done;  // It counts the sweeps before this run.
  int draws;   // This run keeps so many from each chain.

  Index earlier_draws() const { return std::max<Index>(done - warmup, 0) / thin; }
  Index sweeps() const { return warmup + (earlier_draws() + draws) * thin; }
};

// A detail is an array that is too large to keep for every draw, such as the group effects.
struct Detail {
  std::string name;
  std::vector<int> extents;
};

// This views one draw's values of a detail, in an array whose first index is the draw.
struct DetailRow {
  double* first;
  Index stride;

  double& operator[](Index i) const { return first[i * stride]; }
};

// Each model implements this interface. A sweep moves all chains at once.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Sweeps are numbered from 0. Those below Schedule::warmup may adapt; the rest must not. Past the
  // deadline a sampler may return false, and is then asked to go on with the same sweep.
  virtual bool sweep(Index number, Deadline deadline) = 0;

  virtual int variables() const = 0;
  // This many numbers describe how each draw was made. They are stored apart from the variables.
  virtual int statistics() const { return 0; }
  // Writes the present draw, [chain][variable, then statistic]. A sampler that would have to wait
  // for its device may put that off until finish_draws().
  virtual void write_draw(double* values) = 0;
  virtual void finish_draws() {}

  virtual std::vector<Detail> details() const = 0;
  virtual void read_details(int chain, const std::vector<DetailRow>& rows) = 0;

  // This gives what the sampler has averaged since warm-up, by name.
  virtual std::map<std::string, std::vector<double>> averages() = 0;

  // This lists all that the next sweep depends on, except the model. Only a new sampler loads it.
  virtual void archive(Archive& archive) = 0;
};

// The arrays must outlive the chains.
struct Storage {
  double* draws;                 // It is draw by chain by variable, in R's order.
  double* statistics;            // It is draw by chain by statistic.
  std::vector<int> detailed;     // These draws, from 1 and in order, also keep the details.
  std::vector<double*> details;  // The first index of each runs through the chains fastest.
};

class Chains {
 public:
  Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, Storage storage,
         const Settings& settings);

  // This sweeps for about that long, or to the end. All ranks stop at the same sweep.
  void advance(double seconds);

  Index sweeps() const { return done_; }
  Index draws() const { return written_; }
  Sampler& sampler() { return *sampler_; }

 private:
  void store_draw();
  void flush();
  void store_details();
  void flush_details();

  std::unique_ptr<Sampler> sampler_;
  Schedule schedule_;
  Storage storage_;
  int threads_;
  Ranks ranks_;
  Index values_per_draw_, buffered_draws_;
  std::vector<double> buffer_;
  Index done_, kept_ = 0, written_ = 0;
  // Each detail's buffer has a row of its values for each draw and chain. With no room for one
  // draw, the buffers are empty.
  std::vector<Index> detail_sizes_;
  std::vector<std::vector<double>> detail_buffers_;
  Index buffered_details_ = 0, detailed_ = 0, written_details_ = 0;
};

}  // namespace gpubayes
