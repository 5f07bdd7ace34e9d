#include "mcmc/choices.h"

#include <algorithm>
#include <numeric>

namespace gpubayes::hmnl {

std::vector<double> contrast_gram(const Choices& choices) {
  const std::size_t k = choices.k;
  std::vector<double> gram(k * k), contrast(k);
  for (int task = 0; task < choices.tasks(); ++task) {
    for (int rival = 0; rival < choices.rivals(task); ++rival) {
      for (int j = 0; j < choices.k; ++j) contrast[j] = choices.contrast(task, rival, j);
      for (std::size_t j = 0; j < k; ++j) {
        const double factor = contrast[j];
#if defined(_OPENMP)
#pragma omp simd
#endif
        for (std::size_t i = 0; i < k; ++i) gram[i + j * k] += factor * contrast[i];
      }
    }
  }
  return gram;
}

Tiling::Tiling(const Choices& choices, int lanes)
    : respondents(choices.respondents),
      tile_tasks{0},
      task_rows{0},
      lanes_(lanes),
      tasks_(choices.tasks()) {
  // A tile is as large as its largest lane, so like goes with like. The largest tiles come first,
  // which also lets the small ones fill the gaps at the end of a sweep.
  const int* starts = choices.respondent_starts;
  std::iota(tasks_.begin(), tasks_.end(), 0);
  for (int r = 0; r < choices.respondents; ++r) {
    std::stable_sort(tasks_.begin() + starts[r], tasks_.begin() + starts[r + 1],
                     [&](int a, int b) { return choices.rivals(a) > choices.rivals(b); });
  }
  const auto shape = [&](int r) {
    return std::make_pair(choices.task_starts[starts[r + 1]] - choices.task_starts[starts[r]],
                          starts[r + 1] - starts[r]);
  };
  std::iota(respondents.begin(), respondents.end(), 0);
  std::stable_sort(respondents.begin(), respondents.end(),
                   [&](int a, int b) { return shape(a) > shape(b); });

  for (int first = 0; first < choices.respondents; first += lanes) {
    std::vector<int> most_rivals;
    for (int slot = first; slot < std::min(first + lanes, choices.respondents); ++slot) {
      const int r = respondents[slot];
      const std::size_t count = starts[r + 1] - starts[r];
      most_rivals.resize(std::max(most_rivals.size(), count));
      for (std::size_t t = 0; t < count; ++t) {
        most_rivals[t] = std::max(most_rivals[t], choices.rivals(tasks_[starts[r] + t]));
      }
    }
    for (const int rows : most_rivals) task_rows.push_back(task_rows.back() + rows);
    tile_tasks.push_back(static_cast<Index>(task_rows.size()) - 1);
  }
}

template <class Scalar>
void Tiling::write(const Choices& choices, int tile, Scalar* rivals, Scalar* contrasts) const {
  const int* starts = choices.respondent_starts;
  for (int lane = 0; lane < std::min(lanes_, choices.respondents - tile * lanes_); ++lane) {
    const int r = respondents[tile * lanes_ + lane];
    for (Index t = 0; t < starts[r + 1] - starts[r]; ++t) {
      const int task = tasks_[starts[r] + t];
      rivals[t * lanes_ + lane] = static_cast<Scalar>(choices.rivals(task));
      for (int rival = 0; rival < choices.rivals(task); ++rival) {
        const Index row = task_rows[tile_tasks[tile] + t] - first_row(tile) + rival;
        for (int j = 0; j < choices.k; ++j) {
          contrasts[(row * choices.k + j) * lanes_ + lane] =
              static_cast<Scalar>(choices.contrast(task, rival, j));
        }
      }
    }
  }
}

template void Tiling::write(const Choices&, int, float*, float*) const;
template void Tiling::write(const Choices&, int, double*, double*) const;

}  // namespace gpubayes::hmnl
