#include "models/panel/panel.h"

#include <cstring>
#include <numeric>

#include "base/parallel.h"
#include "mcmc/build.h"

namespace gpubayes::panel {
namespace {

// Bins and samples are made of blocks of the widest tile, so they are the same on every device.
constexpr int kBlock = 32;
constexpr int kMostBins = 4;
constexpr int kSampledBlocks = 64;
constexpr int kMostSums = 256;  // slices times groups, unless a slice would pass kLongestSlice
constexpr Index kLongestSlice = 1024;  // tiles. A GPU thread sums a quarter of them in Scalar

// Covers rows [first, end) of the lower triangle, as far as `columns`.
void cover(std::vector<Patch>& corners, int first, int end, int columns) {
  for (int row = first; row < end; row += kPatchSide) {
    for (int column = 0; column < std::min(columns, row + kPatchSide); column += kPatchSide) {
      corners.push_back({row, column});
    }
  }
}

}  // namespace

template <class Scalar>
Panel<Scalar>::Panel(Shape shape, Likelihood likelihood, const std::vector<double>& sizes,
                     const double* covariates, const Settings& settings)
    : queue_(std::make_unique<Queue>(settings)),
      lanes_(queue_->on_gpu() ? kWarp : queue_->lanes(settings.precision)),
      units_(sizes.size()) {
  static_cast<Shape&>(pass_) = shape;
  pass_.likelihood = likelihood;
  // A tile is as large as its largest lane, so like goes with like. The largest tiles come first,
  // which also lets the small ones fill the gaps at the end of a sweep.
  std::iota(units_.begin(), units_.end(), 0);
  std::stable_sort(units_.begin(), units_.end(), [&](int a, int b) { return sizes[a] > sizes[b]; });
  const Index count = units_.size();
  pass_.tiles = static_cast<int>(divide_up(count, lanes_));
  make_bins(sizes);
  make_slices();
  allocate_state();

  std::vector<Scalar> regressors(Index{pass_.tiles} * shape.regressors * lanes_);
  for (Index slot = 0; slot < count; ++slot) {
    for (int l = 0; l < shape.regressors; ++l) {
      regressors[(slot / lanes_ * shape.regressors + l) * lanes_ + slot % lanes_] =
          l == 0 ? 1 : static_cast<Scalar>(covariates[units_[slot] + (l - 1) * count]);
    }
  }
  pass_.covariates = queue_->store(regressors);
}

// A bin ends where the data have halved. Each costs the host some algebra in every sweep, so it
// must hold a fair share of the data.
template <class Scalar>
void Panel<Scalar>::make_bins(const std::vector<double>& sizes) {
  const double share = std::accumulate(sizes.begin(), sizes.end(), 0.0) / (8 * kMostBins);
  const Index count = units_.size();
  bin_tiles_ = {0};
  double held = 0, rest = share * 8 * kMostBins;
  for (Index slot = 0, first = 0; slot < count; ++slot) {
    const double size = sizes[units_[slot]];
    if (slot % kBlock == 0 && bin_tiles_.size() < kMostBins && std::min(held, rest) > share &&
        2 * size < held / static_cast<double>(slot - first) * 1.3) {
      bin_tiles_.push_back(static_cast<int>(slot / lanes_));
      first = slot;
      held = 0;
    }
    held += size;
    rest -= size;
  }
  pass_.bins = static_cast<int>(bin_tiles_.size());
  bin_tiles_.push_back(pass_.tiles);
  std::vector<int> tile_bins;
  for (int bin = 0; bin < pass_.bins; ++bin) tile_bins.resize(bin_tiles_[bin + 1], bin);
  pass_.tile_bins = queue_->store(tile_bins);
}

template <class Scalar>
void Panel<Scalar>::make_slices() {
  const int groups = pass_.chains * pass_.components;
  const Index length = std::clamp<Index>(divide_up(pass_.tiles, divide_up(kMostSums, groups)),
                                         queue_->on_gpu() ? 64 : 32, kLongestSlice);
  std::vector<int> slice_tiles;
  for (int bin = 0; bin < pass_.bins; ++bin) {
    bin_slices_.push_back(static_cast<int>(slice_tiles.size()));
    const Index tiles = bin_tiles_[bin + 1] - bin_tiles_[bin], slices = divide_up(tiles, length);
    for (Index slice = 0; slice < slices; ++slice) {
      slice_tiles.push_back(bin_tiles_[bin] + static_cast<int>(tiles * slice / slices));
    }
  }
  pass_.slices = static_cast<int>(slice_tiles.size());
  bin_slices_.push_back(pass_.slices);
  slice_tiles.push_back(pass_.tiles);
  pass_.slice_tiles = queue_->store(slice_tiles);

  const int inputs = pass_.inputs(), change = pass_.features() - 1;
  cover(patches(Sums::kAll).corners, 0, change, inputs);
  cover(patches(Sums::kMoving).corners, inputs - pass_.k, change, inputs);
  cover(patches(Sums::kProposed).corners, inputs, change, inputs);
  if (pass_.k % kPatchSide == 0) patches(Sums::kProposed).corners.push_back({change, 0});
  Index most = 0;
  for (Patches& set : patches_) {
    set.on_device = queue_->store(set.corners);
    most = std::max<Index>(most, set.corners.size());
  }
  patch_sums_.resize(Index{groups} * pass_.slices * most * kPatchSums);
  pass_.moments = queue_->allocate<double>(patch_sums_.size());
}

template <class Scalar>
void Panel<Scalar>::allocate_state() {
  const Index k = pass_.k, slots = Index{pass_.tiles} * lanes_, states = slots * pass_.chains;
  const Index groups = Index{pass_.chains} * pass_.components;
  const bool linear = pass_.likelihood == Likelihood::kLinear;
  pass_.bin_curvature = queue_->allocate<Scalar>(pass_.bins * k * k);
  // Warm-up leaves its sums at 0, so the recorded sums can have the same memory.
  const Index learning = slots * (triangle(pass_.k) + 2 * k) * sizeof(Scalar);
  void* sums = queue_->allocate<char>(std::max<Index>(learning, states * k * sizeof(double)));
  pass_.beta_sum = static_cast<double*>(sums);
  pass_.curvature = static_cast<Scalar*>(sums);
  pass_.measured = pass_.curvature + slots * triangle(pass_.k);
  pass_.anchor = queue_->allocate<Scalar>(slots * k);
  pass_.whitener = queue_->allocate<Scalar>((linear ? states : slots) * triangle(pass_.k));
  for (State<Scalar>* state : {&pass_.current, &pass_.proposed}) {
    *state = {queue_->allocate<Scalar>(states * k), queue_->allocate<Scalar>(states * k),
              queue_->allocate<double>(states)};
  }
  pass_.change = queue_->allocate<Scalar>(states);
  pass_.label = queue_->allocate<Scalar>(states);
  (linear ? pass_.error_sd : pass_.log_step) = queue_->allocate<Scalar>(states);
  pass_.monitor_sum = queue_->allocate<double>(states);
  pass_.records = queue_->allocate<Scalar>(groups * pass_.record_size());
  pass_.maps = queue_->allocate<Scalar>(groups * pass_.bins * pass_.map_size());
  if (pass_.components > 1)
    pass_.jumps = queue_->allocate<Scalar>(groups * pass_.bins * pass_.jump_size());
}

template <class Scalar>
void Panel<Scalar>::run(Stage stage) {
  pass_.stage = stage;
  queue_->launch(pass_);
}

template <class Scalar>
std::vector<double> Panel<Scalar>::mean_curvatures() {
  const Index k = pass_.k, entries = triangle(pass_.k), block_tiles = kBlock / lanes_;
  std::vector<double> means(pass_.bins * k * k);
  std::vector<Scalar> block;
  for (int bin = 0; bin < pass_.bins; ++bin) {
    const Index end = bin_tiles_[bin + 1], blocks = divide_up(end - bin_tiles_[bin], block_tiles);
    std::vector<double> sums(entries);
    Index units = 0;
    for (Index b = 0; b < blocks; b += divide_up(blocks, kSampledBlocks)) {
      const Index tile = bin_tiles_[bin] + b * block_tiles;
      block.resize(std::min(block_tiles, end - tile) * entries * lanes_);
      queue_->download(block.data(), pass_.curvature + tile * entries * lanes_,
                       block.size() * sizeof(Scalar));
      for (std::size_t i = 0; i < block.size(); ++i) sums[i / lanes_ % entries] += block[i];
      units += std::min<Index>(kBlock, units_.size() - tile * lanes_);
    }
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j <= i; ++j) {
        means[(bin * k + i) * k + j] = means[(bin * k + j) * k + i] =
            sums[triangle(i) + j] * pass_.measure_weight / static_cast<double>(units);
      }
    }
  }
  return means;
}

template <class Scalar>
void Panel<Scalar>::sum_moments(Sums which) {
  summed_ = &patches(which);
  pass_.corners = summed_->on_device;
  pass_.patches = static_cast<int>(summed_->corners.size());
  pass_.summed_gradient = (which == Sums::kProposed ? pass_.proposed : pass_.current).gradient;
  run(Stage::kMoments);
  const Index sums = Index{pass_.chains} * pass_.components * pass_.slices * pass_.patches;
  queue_->download(patch_sums_.data(), pass_.moments, sums * kPatchSums * sizeof(double));
}

template <class Scalar>
void Panel<Scalar>::read_moments(int group, int bin, double* matrix) const {
  const Index features = pass_.features(), inputs = pass_.inputs();
  for (int patch = 0; patch < pass_.patches; ++patch) {
    double totals[kPatchSums] = {};
    for (int slice = bin_slices_[bin]; slice < bin_slices_[bin + 1]; ++slice) {
      const double* sums = &patch_sums_[pass_.patch_at(group, slice, patch)];
      for (int s = 0; s < kPatchSums; ++s) totals[s] += sums[s];
    }
    const auto [row, column] = summed_->corners[patch];
    for (Index i = row; i < std::min<Index>(row + kPatchSide, features); ++i) {
      for (Index j = column; j < std::min<Index>({column + kPatchSide, inputs, i + 1}); ++j) {
        matrix[i + j * features] = totals[(i - row) * kPatchSide + j - column];
        if (i < inputs) matrix[j + i * features] = matrix[i + j * features];
      }
    }
  }
}

// Stored as [chain][unit][size], whatever the width of a tile.
template <class Scalar>
template <class T>
const T* Panel<Scalar>::archive_units(Archive& archive, const char* name, T* array, int size,
                                      int chains) {
  const Index units = units_.size();
  const bool loading = archive.loading();
  T* const stored = archive.block<T>(name, chains * units * size);
  for (int chain = 0; chain < chains; ++chain) {
    each_batch(array, size, chain, loading, [&](Index unit, int j, T& value) {
      T& kept = stored[(chain * units + unit) * size + j];
      std::memcpy(loading ? &value : &kept, loading ? &kept : &value, sizeof(T));
    });
  }
  return stored;
}

template <class Scalar>
void Panel<Scalar>::archive(Archive& archive, bool recording) {
  const int k = pass_.k, chains = pass_.chains;
  const bool linear = pass_.likelihood == Likelihood::kLinear;
  archive_units(archive, "beta", pass_.current.beta, k, chains);
  archive_units(archive, "gradient", pass_.current.gradient, k, chains);
  archive_units(archive, "log_likelihood", pass_.current.log_likelihood, 1, chains);
  archive_units(archive, linear ? "error_sd" : "log_step", linear ? pass_.error_sd : pass_.log_step,
                1, chains);
  archive_units(archive, "anchor", pass_.anchor, k, 1);
  archive_units(archive, "whitener", pass_.whitener, triangle(k), linear ? chains : 1);
  if (pass_.components > 1) {
    const Scalar* labels = archive_units(archive, "label", pass_.label, 1, chains);
    const auto known = [&](Scalar label) {
      return label >= 0 && label < static_cast<Scalar>(pass_.components);
    };
    if (!std::all_of(labels, labels + units_.size() * chains, known)) Archive::refuse("label");
  }
  if (recording) {
    archive_units(archive, "beta_sum", pass_.beta_sum, k, chains);
    archive_units(archive, "monitor_sum", pass_.monitor_sum, 1, chains);
  } else {
    archive_units(archive, "curvature_sum", pass_.curvature, triangle(k), 1);
    archive_units(archive, "measured_sum", pass_.measured, 2 * k, 1);
  }
}

template class Panel<float>;
template class Panel<double>;

}  // namespace gpubayes::panel
