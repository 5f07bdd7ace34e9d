// A panel's state, held on a device.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "mcmc/archive.h"
#include "models/panel/kernels/pass.h"

namespace gpubayes::panel {

// Which products of features to sum.
enum class Sums {
  kAll,      // of the current state, all that involve an input
  kMoving,   // of those, the ones with beta or the gradient
  kProposed  // of the proposed state, the gradient times the inputs and the change times the first
};

template <class Scalar>
class Panel {
 public:
  // `sizes` has the amount of data of each unit, and `covariates` is units by regressors - 1,
  // column by column. The state starts at 0. The likelihood's data are left to the caller.
  Panel(Shape shape, Likelihood likelihood, const std::vector<double>& sizes,
        const double* covariates, const Settings& settings);

  // The arguments of the next run().
  Pass<Scalar>& pass() { return pass_; }
  void run(Stage stage);

  int lanes() const { return lanes_; }
  // By tile and lane.
  const std::vector<int>& units() const { return units_; }

  Queue& memory() { return *queue_; }

  // Calls visit(unit, j, value) for one chain's part of an array [chain][tile][size][lane].
  template <class T, class Visit>
  void read(const T* array, int size, int chain, Visit visit) {
    each_batch(array, size, chain, false, visit);
  }

  // The units' state. Until warm-up ends, the recorded sums' memory holds the curvature's.
  void archive(Archive& archive, bool recording);

  // Each bin's mean of Pass::curvature, k by k, times Pass::measure_weight.
  std::vector<double> mean_curvatures();

  void sum_moments(Sums which);
  // Writes those sums for a group (chain * components + component) and bin into a matrix of
  // features by inputs, column by column. Threads may call this at once.
  void read_moments(int group, int bin, double* matrix) const;

 private:
  static constexpr Index kBatchTiles = 1024;

  struct Patches {
    std::vector<Patch> corners;
    const Patch* on_device;
  };

  // As read(). If `writing`, the changes that `visit` makes are sent back.
  template <class T, class Visit>
  void each_batch(const T* array, int size, int chain, bool writing, Visit visit) {
    const Index tile_values = Index{size} * lanes_, slots = units_.size();
    std::vector<T> batch;
    for (Index first = 0; first < pass_.tiles; first += kBatchTiles) {
      batch.resize(std::min(kBatchTiles, pass_.tiles - first) * tile_values);
      const T* part = array + (Index{chain} * pass_.tiles + first) * tile_values;
      queue_->download(batch.data(), part, batch.size() * sizeof(T));
      for (Index slot = first * lanes_; slot < std::min(slots, (first + kBatchTiles) * lanes_);
           ++slot) {
        T* values = &batch[(slot / lanes_ - first) * tile_values + slot % lanes_];
        for (int j = 0; j < size; ++j) visit(units_[slot], j, values[Index{j} * lanes_]);
      }
      if (writing) queue_->send(part, batch);
    }
  }
  template <class T>
  const T* archive_units(Archive& archive, const char* name, T* array, int size, int chains);

  Patches& patches(Sums which) { return patches_[static_cast<int>(which)]; }
  void make_bins(const std::vector<double>& sizes);
  void make_slices();
  void allocate_state();

  std::unique_ptr<Queue> queue_;
  int lanes_;
  std::vector<int> units_;
  std::vector<int> bin_tiles_, bin_slices_;  // [bin + 1]: a bin's first tile and slice
  Pass<Scalar> pass_{};
  std::array<Patches, 3> patches_;
  const Patches* summed_ = nullptr;
  std::vector<double> patch_sums_;
};

}  // namespace gpubayes::panel
