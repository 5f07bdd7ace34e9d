#include "models/panel/panel.h"

#include <cstring>

namespace gpubayes::panel {

template <class Scalar>
Panel<Scalar>::Panel(Dimensions dimensions, LikelihoodKind likelihood,
                     const std::vector<double>& sizes, const std::vector<double>& information,
                     const double* covariates, const Settings& settings)
    : queue_(settings),
      likelihood_(likelihood),
      tiling_(sizes, information, queue_.on_gpu() ? kWarp : queue_.lanes(settings.precision),
              settings.ranks) {
  static_cast<Dimensions&>(args_) = dimensions;
  args_.tiles = tiling_.tiles;
  args_.bins = tiling_.bins();
  std::vector<int> tile_bins;
  for (int bin = 0; bin < args_.bins; ++bin) tile_bins.resize(tiling_.bin_tiles[bin + 1], bin);
  args_.tile_bins = queue_.store(tile_bins);
  allocate_state();

  const Index lanes = tiling_.lanes, units = tiling_.unit_count();
  std::vector<Scalar> regressors(args_.tiles * lanes * args_.regressors);
  for (Index slot = 0; slot < units; ++slot) {
    for (int l = 0; l < args_.regressors; ++l) {
      regressors[(slot / lanes * args_.regressors + l) * lanes + slot % lanes] =
          l == 0 ? 1 : static_cast<Scalar>(covariates[tiling_.units[slot] + (l - 1) * units]);
    }
  }
  args_.covariates = queue_.store(regressors);
}

template <class Scalar>
void Panel<Scalar>::allocate_state() {
  const Index k = args_.k, slots = Index{args_.tiles} * tiling_.lanes,
              states = slots * args_.chains;
  const Index groups = Index{args_.chains} * args_.components;
  const bool exact = !uses_hamiltonian(likelihood_);
  args_.bin_curvature = queue_.allocate<Scalar>(args_.bins * k * k);
  // Warm-up leaves its sums at 0, so the sums of the later sweeps can have the same memory.
  const Index window_bytes = slots * (triangle(args_.k) + 2 * k) * sizeof(Scalar);
  void* sums = queue_.allocate<char>(std::max<Index>(window_bytes, states * k * sizeof(double)));
  args_.beta_sum = static_cast<double*>(sums);
  args_.curvature_sum = static_cast<Scalar*>(sums);
  args_.state_sum = args_.curvature_sum + slots * triangle(args_.k);
  args_.linear_term = queue_.allocate<Scalar>(slots * k);
  args_.inverse_cholesky = queue_.allocate<Scalar>((exact ? states : slots) * triangle(args_.k));
  for (State<Scalar>* state : {&args_.current, &args_.proposed}) {
    *state = {queue_.allocate<Scalar>(states * k), queue_.allocate<Scalar>(states * k),
              queue_.allocate<double>(states)};
  }
  args_.log_likelihood_change = queue_.allocate<Scalar>(states);
  args_.label = queue_.allocate<Scalar>(states);
  (exact ? args_.error_sd : args_.log_step_size) = queue_.allocate<Scalar>(states);
  args_.monitor_sum = queue_.allocate<double>(states);
  if (args_.vectors_size() > 0) {
    args_.scratch =
        queue_.allocate<Scalar>((queue_.on_gpu() ? states : slots) * args_.vectors_size());
  }
  args_.parameters = queue_.allocate<Scalar>(groups * args_.parameters_size());
  args_.transport_maps = queue_.allocate<Scalar>(groups * args_.bins * args_.map_size());
  if (args_.components > 1) {
    args_.switch_maps = queue_.allocate<Scalar>(groups * args_.bins * args_.switch_size());
  }
}

template <class Scalar>
std::vector<double> Panel<Scalar>::mean_curvatures() {
  // A rank's mean is over at most this many runs of kWidestTile units, which bounds the download.
  constexpr int kSampledRuns = 64;
  const Index k = args_.k, entries = triangle(args_.k), lanes = tiling_.lanes;
  const Index run_tiles = kWidestTile / lanes;
  std::vector<double> means(args_.bins * k * k);
  std::vector<Scalar> run;
  for (int bin = 0; bin < args_.bins; ++bin) {
    const Index first = tiling_.bin_tiles[bin], end = tiling_.bin_tiles[bin + 1];
    const Index spacing = divide_up(divide_up(end - first, run_tiles), kSampledRuns) * run_tiles;
    std::vector<double> sums(entries);
    Index units = 0;
    for (Index tile = first; tile < end; tile += spacing) {
      run.resize(std::min(run_tiles, end - tile) * entries * lanes);
      queue_.download(run.data(), args_.curvature_sum + tile * entries * lanes,
                      run.size() * sizeof(Scalar));
      for (std::size_t i = 0; i < run.size(); ++i) sums[i / lanes % entries] += run[i];
      units += std::min<Index>(kWidestTile, tiling_.unit_count() - tile * lanes);
    }
    sums.push_back(static_cast<double>(units));
    queue_.settings().ranks.sum(sums);
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j <= i; ++j) {
        means[(bin * k + i) * k + j] = means[(bin * k + j) * k + i] =
            sums[triangle(i) + j] * args_.window_weight / std::max(sums.back(), 1.0);
      }
    }
  }
  return means;
}

// The archive holds [chain][unit][size], whatever the width of a tile.
template <class Scalar>
template <class T>
const T* Panel<Scalar>::archive_units(Archive& archive, const char* name, T* array, int size,
                                      int chains) {
  const Index units = tiling_.unit_count();
  const bool loading = archive.loading();
  T* const stored = archive.block<T>(name, chains * units * size);
  for (int chain = 0; chain < chains; ++chain) {
    each_batch(array, size, chain, loading, [&](Index unit, int j, T& value) {
      T& archived = stored[(chain * units + unit) * size + j];
      std::memcpy(loading ? &value : &archived, loading ? &archived : &value, sizeof(T));
    });
  }
  return stored;
}

template <class Scalar>
void Panel<Scalar>::archive(Archive& archive, bool after_warmup) {
  const int k = args_.k, chains = args_.chains;
  const bool exact = !uses_hamiltonian(likelihood_);
  archive_units(archive, "beta", args_.current.beta, k, chains);
  archive_units(archive, "gradient", args_.current.gradient, k, chains);
  archive_units(archive, "log_likelihood", args_.current.log_likelihood, 1, chains);
  archive_units(archive, exact ? "error_sd" : "log_step",
                exact ? args_.error_sd : args_.log_step_size, 1, chains);
  archive_units(archive, "anchor", args_.linear_term, k, 1);
  archive_units(archive, "whitener", args_.inverse_cholesky, triangle(k), exact ? chains : 1);
  if (args_.components > 1) {
    const Scalar* labels = archive_units(archive, "label", args_.label, 1, chains);
    const auto is_valid = [&](Scalar label) {
      return label >= 0 && label < static_cast<Scalar>(args_.components);
    };
    if (!std::all_of(labels, labels + tiling_.unit_count() * chains, is_valid))
      Archive::refuse("label");
  }
  if (after_warmup) {
    archive_units(archive, "beta_sum", args_.beta_sum, k, chains);
    archive_units(archive, "monitor_sum", args_.monitor_sum, 1, chains);
  } else {
    archive_units(archive, "curvature_sum", args_.curvature_sum, triangle(k), 1);
    archive_units(archive, "measured_sum", args_.state_sum, 2 * k, 1);
  }
}

template class Panel<float>;
template class Panel<double>;

}  // namespace gpubayes::panel
