#include "models/panel/choices.h"

#include <numeric>

#include "base/parallel.h"

namespace gpubayes::panel {
namespace {

// Where each task and row goes. The arrays are those of Pass.
struct Tiling {
  Tiling(const Choices& choices, const std::vector<int>& respondents, int lanes)
      : tasks(choices.respondent_starts[choices.respondents]) {
    const int* starts = choices.respondent_starts;
    std::iota(tasks.begin(), tasks.end(), 0);
    const auto larger = [&](int a, int b) {
      return std::make_pair(choices.rivals(b), a) < std::make_pair(choices.rivals(a), b);
    };
    for (int first = 0; first < choices.respondents; first += lanes) {
      std::vector<int> most_rivals;
      for (int slot = first; slot < std::min(first + lanes, choices.respondents); ++slot) {
        const int r = respondents[slot];
        std::sort(tasks.begin() + starts[r], tasks.begin() + starts[r + 1], larger);
        const std::size_t count = starts[r + 1] - starts[r];
        most_rivals.resize(std::max(most_rivals.size(), count));
        for (std::size_t t = 0; t < count; ++t) {
          most_rivals[t] = std::max(most_rivals[t], choices.rivals(tasks[starts[r] + t]));
        }
      }
      for (const int rows : most_rivals) task_rows.push_back(task_rows.back() + rows);
      tile_tasks.push_back(static_cast<Index>(task_rows.size()) - 1);
    }
  }

  Index first_row(int tile) const { return task_rows[tile_tasks[tile]]; }

  std::vector<int> tasks;  // each respondent's, largest first
  std::vector<Index> tile_tasks{0}, task_rows{0};
};

}  // namespace

std::vector<double> Choices::sizes() const {
  std::vector<double> result(respondents);
  for (int r = 0; r < respondents; ++r) {
    const double tasks = respondent_starts[r + 1] - respondent_starts[r];
    result[r] = first_row(r + 1) - first_row(r) - tasks + tasks / (tasks + 1);
  }
  return result;
}

template <class Scalar>
void load(Panel<Scalar>& panel, const Choices& choices, int threads) {
  Pass<Scalar>& pass = panel.pass();
  const Index k = pass.k, lanes = panel.lanes();
  const Tiling tiling(choices, panel.units(), panel.lanes());
  pass.tile_tasks = panel.memory().store(tiling.tile_tasks);
  pass.task_rows = panel.memory().store(tiling.task_rows);
  pass.data = panel.memory().template allocate<Scalar>(tiling.first_row(pass.tiles) * k * lanes);

  std::vector<Scalar> rivals(tiling.tile_tasks.back() * lanes), batch;
  for (int first = 0, end = 0; first < pass.tiles; first = end) {
    std::vector<int> rows;
    std::vector<Index> offsets;  // from a row of the design to its place in `rows`, by slot
    for (; end < pass.tiles && static_cast<Index>(rows.size()) * k < kDesignBatch; ++end) {
      for (Index slot = end * lanes; slot < std::min<Index>((end + 1) * lanes, choices.respondents);
           ++slot) {
        const int r = panel.units()[slot];
        offsets.push_back(static_cast<Index>(rows.size()) - choices.first_row(r));
        for (int row = choices.first_row(r); row < choices.first_row(r + 1); ++row) {
          rows.push_back(row);
        }
      }
    }
    const double* design = choices.design(rows);
    const Index height = rows.size(), base = tiling.first_row(first);
    batch.assign((tiling.first_row(end) - base) * k * lanes, 0);

    const auto write = [&](Index slot) {
      const Index lane = slot % lanes, offset = offsets[slot - first * lanes];
      const int* starts = choices.respondent_starts + panel.units()[slot];
      for (Index t = starts[0], to = tiling.tile_tasks[slot / lanes]; t < starts[1]; ++t, ++to) {
        const int task = tiling.tasks[t];
        const double* chosen = design + choices.task_starts[task] + offset;
        rivals[to * lanes + lane] = static_cast<Scalar>(choices.rivals(task));
        for (Index rival = 0; rival < choices.rivals(task); ++rival) {
          Scalar* contrast = &batch[(tiling.task_rows[to] - base + rival) * k * lanes + lane];
          for (Index j = 0; j < k; ++j) {
            contrast[j * lanes] =
                static_cast<Scalar>(chosen[1 + rival + j * height] - chosen[j * height]);
          }
        }
      }
    };
    parallel_for(end - first, threads, [&](Index i) {
      const Index slot = (first + i) * lanes;
      for (Index s = slot; s < std::min<Index>(slot + lanes, choices.respondents); ++s) write(s);
    });
    panel.memory().send(pass.data + base * k * lanes, batch);
  }
  pass.rivals = panel.memory().store(rivals);
}

template void load(Panel<float>&, const Choices&, int);
template void load(Panel<double>&, const Choices&, int);

}  // namespace gpubayes::panel
