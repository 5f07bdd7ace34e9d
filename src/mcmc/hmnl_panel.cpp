#include "mcmc/hmnl_panel.h"

#include <algorithm>

#include "runtime/parallel.h"
#include "runtime/placement.h"

namespace gpubayes::hmnl {
namespace {
constexpr int kMostSlices = 64;
constexpr Index kBatchValues = Index{1} << 20;  // the data are laid out and uploaded in batches
}  // namespace

template <class Scalar>
template <class T>
T* Panel<Scalar>::allocate(Index count) {
  return static_cast<T*>(workspace_->allocate(std::max<Index>(count, 1) * sizeof(T)));
}

template <class Scalar>
template <class T>
const T* Panel<Scalar>::copy(const std::vector<T>& values) {
  T* memory = allocate<T>(values.size());
  workspace_->upload(memory, values.data(), values.size() * sizeof(T));
  return memory;
}

template <class Scalar>
Panel<Scalar>::Panel(const Choices& choices, int chains, const Settings& settings)
    : workspace_(executor_for(settings.device).workspace(settings)),
      lanes_(workspace_->lanes(settings.precision)),
      tiling_(choices, lanes_) {
  const int k = pass_.k = choices.k;
  pass_.chains = chains;
  pass_.tiles = tiling_.tiles();
  pass_.slices = std::clamp(pass_.tiles / workspace_->tiles_per_slice(), 1, kMostSlices);
  const Index slots = Index{pass_.tiles} * lanes_, states = slots * chains;

  pass_.curvature = allocate<Scalar>(slots * triangle(k));
  pass_.whitener = allocate<Scalar>(slots * triangle(k));
  pass_.beta = allocate<Scalar>(states * k);
  pass_.gradient = allocate<Scalar>(states * k);
  pass_.log_likelihood = allocate<double>(states);
  pass_.log_step = allocate<Scalar>(states);
  pass_.beta_sum = allocate<double>(states * k);
  pass_.accept_sum = allocate<double>(states);

  pass_.population = population_ = allocate<Scalar>(Index{chains} * (k + triangle(k)));
  patch_sums_.resize(Index{pass_.slices} * chains * patches(k) * kPatchSums);
  pass_.moments = allocate<double>(patch_sums_.size());
  moments_.assign(chains, {static_cast<double>(choices.respondents), {}, {}});

  std::vector<Scalar> present(slots);
  std::fill_n(present.begin(), choices.respondents, 1);
  pass_.present = copy(present);
  pass_.tile_tasks = copy(tiling_.tile_tasks);
  pass_.task_rows = copy(tiling_.task_rows);
  upload_choices(choices, settings.threads);
}

template <class Scalar>
void Panel<Scalar>::upload_choices(const Choices& choices, int threads) {
  const auto rivals_at = [&](int tile) { return tiling_.tile_tasks[tile] * lanes_; };
  const auto contrasts_at = [&](int tile) { return tiling_.first_row(tile) * choices.k * lanes_; };
  auto* contrasts = allocate<Scalar>(contrasts_at(pass_.tiles));
  std::vector<Scalar> rivals(rivals_at(pass_.tiles)), batch;
  for (int first = 0, end = 0; first < pass_.tiles; first = end) {
    const Index offset = contrasts_at(first);
    while (end < pass_.tiles && contrasts_at(end) - offset < kBatchValues) ++end;
    batch.assign(contrasts_at(end) - offset, 0);
    parallel_for(end - first, threads, [&](Index i) {
      const int tile = first + static_cast<int>(i);
      tiling_.write(choices, tile, rivals.data() + rivals_at(tile),
                    batch.data() + contrasts_at(tile) - offset);
    });
    if (batch.empty()) continue;
    workspace_->upload(contrasts + offset, batch.data(), batch.size() * sizeof(Scalar));
  }
  pass_.contrasts = contrasts;
  pass_.rivals = copy(rivals);
}

template <class Scalar>
void Panel<Scalar>::run(Stage stage) {
  pass_.stage = stage;
  workspace_->run(pass_);
}

template <class Scalar>
void Panel<Scalar>::set_populations(const std::vector<Population>& populations) {
  std::vector<Scalar>& staged = staged_population_;
  staged.clear();
  for (const Population& population : populations) {
    staged.insert(staged.end(), population.mean().begin(), population.mean().end());
    for (int i = 0; i < pass_.k; ++i) {
      for (int j = 0; j <= i; ++j) staged.push_back(population.precision(i, j));
    }
  }
  workspace_->upload(population_, staged.data(), staged.size() * sizeof(Scalar));
}

template <class Scalar>
const std::vector<Moments>& Panel<Scalar>::moments() {
  run(Stage::kMoments);
  workspace_->download(patch_sums_.data(), pass_.moments, patch_sums_.size() * sizeof(double));
  const std::size_t slice = patch_sums_.size() / pass_.slices;
  for (std::size_t first = slice; first < patch_sums_.size(); first += slice) {
    for (std::size_t i = 0; i < slice; ++i) patch_sums_[i] += patch_sums_[first + i];
  }

  const int k = pass_.k;
  for (int chain = 0; chain < pass_.chains; ++chain) {
    Moments& moments = moments_[chain];
    moments.first.resize(k);
    moments.second.resize(static_cast<std::size_t>(k) * k);
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j <= i; ++j) {
        const Index patch = Index{chain} * patches(k) + triangle(i / kPatch) + j / kPatch;
        const double* sums = &patch_sums_[patch * kPatchSums];
        moments.first[i] = sums[kPatch * kPatch + i % kPatch];
        moments.second[i + j * k] = moments.second[j + i * k] =
            sums[i % kPatch * kPatch + j % kPatch];
      }
    }
  }
  return moments_;
}

template <class Scalar>
std::vector<double> Panel<Scalar>::average(const double* sums, int size, Index sweeps) {
  const auto respondents = static_cast<Index>(tiling_.respondents.size());
  const auto count = static_cast<double>(sweeps * pass_.chains);
  std::vector<double> result(respondents * size), chain_sums(Index{pass_.tiles} * lanes_ * size);
  for (int chain = 0; chain < pass_.chains; ++chain) {
    workspace_->download(chain_sums.data(), sums + chain * chain_sums.size(),
                         chain_sums.size() * sizeof(double));
    for (Index slot = 0; slot < respondents; ++slot) {
      for (int j = 0; j < size; ++j) {
        result[tiling_.respondents[slot] + j * respondents] +=
            chain_sums[(slot / lanes_ * size + j) * lanes_ + slot % lanes_] / count;
      }
    }
  }
  return result;
}

template class Panel<float>;
template class Panel<double>;

}  // namespace gpubayes::hmnl
