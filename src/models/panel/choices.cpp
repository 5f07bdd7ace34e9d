#include "models/panel/choices.h"

#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "models/panel/level_coding.h"

namespace gpubayes::panel {

// This says where each task and row goes. The arrays are those of Arguments.
struct TaskLayout {
  TaskLayout(const Choices& choices, const std::vector<int>& respondents, int lanes)
      : tasks(choices.respondent_starts[choices.respondents]) {
    const int* starts = choices.respondent_starts;
    std::iota(tasks.begin(), tasks.end(), 0);
    const auto larger = [&](int a, int b) {
      return std::make_pair(choices.unchosen(b), a) < std::make_pair(choices.unchosen(a), b);
    };
    for (int first = 0; first < choices.respondents; first += lanes) {
      std::vector<int> max_unchosen;
      for (int slot = first; slot < std::min(first + lanes, choices.respondents); ++slot) {
        const int r = respondents[slot];
        std::sort(tasks.begin() + starts[r], tasks.begin() + starts[r + 1], larger);
        const std::size_t count = starts[r + 1] - starts[r];
        max_unchosen.resize(std::max(max_unchosen.size(), count));
        for (std::size_t t = 0; t < count; ++t) {
          max_unchosen[t] = std::max(max_unchosen[t], choices.unchosen(tasks[starts[r] + t]));
        }
      }
      for (const int rows : max_unchosen) {
        task_rows.push_back(task_rows.back() + rows);
        max_rows = std::max(max_rows, rows);
      }
      tile_tasks.push_back(static_cast<Index>(task_rows.size()) - 1);
    }
  }

  Index first_row(int tile) const { return task_rows[tile_tasks[tile]]; }

  std::vector<int> tasks;  // Each respondent's largest task comes first.
  std::vector<Index> tile_tasks{0}, task_rows{0};
  int max_rows = 1;
};

std::vector<double> Choices::sizes() const {
  std::vector<double> result(respondents);
  for (int r = 0; r < respondents; ++r) {
    const double tasks = respondent_starts[r + 1] - respondent_starts[r];
    result[r] = first_row(r + 1) - first_row(r) - tasks + tasks / (tasks + 1);
  }
  return result;
}

double Choices::weight(int task) const {
  return std::accumulate(counts + task_starts[task], counts + task_starts[task + 1], 0.0);
}

std::vector<double> Choices::weighted_sizes() const {
  if (counts == nullptr) return sizes();
  std::vector<double> result(respondents);
  for (int r = 0; r < respondents; ++r) {
    for (int task = respondent_starts[r]; task < respondent_starts[r + 1]; ++task) {
      result[r] += weight(task) * unchosen(task);
    }
  }
  return result;
}

// These are the arrays that kernels/counts.h reads. They are empty for single choices.
class CountSums {
 public:
  CountSums(const Choices& choices, const TaskLayout& layout, Index lanes, Index k)
      : choices_(choices), lanes_(lanes), k_(k) {
    if (choices.counts == nullptr) return;
    weights_.resize(layout.tile_tasks.back() * lanes);
    contrasts_.resize((layout.tile_tasks.size() - 1) * k * lanes);
  }

  // Adds a task of the unit in `slot`. It has the place `to` in the layout.
  void add(int task, DesignRow chosen, Index slot, Index to) {
    if (weights_.empty()) return;
    weights_[to * lanes_ + slot % lanes_] = choices_.weight(task);
    double* const sums = &contrasts_[slot / lanes_ * k_ * lanes_ + slot % lanes_];
    for (int row = 1; row <= choices_.unchosen(task); ++row) {
      const DesignRow other{chosen.first + row, chosen.stride};
      const double count = choices_.counts[choices_.task_starts[task] + row];
      for (Index j = 0; j < k_; ++j) sums[j * lanes_] += count * (other[j] - chosen[j]);
    }
  }

  template <class Scalar>
  void store(Panel<Scalar>& panel) const {
    if (weights_.empty()) return;
    const auto stored = [&](const std::vector<double>& values) {
      return panel.queue().store(std::vector<Scalar>(values.begin(), values.end()));
    };
    panel.arguments().task_weights = stored(weights_);
    panel.arguments().counted_contrasts = stored(contrasts_);
  }

 private:
  const Choices& choices_;
  Index lanes_, k_;
  std::vector<double> weights_, contrasts_;
};

// Writes one lane of a row of an array [row][column][lane].
template <class T>
static void write_contrasts(DesignRow unchosen, DesignRow chosen, const std::vector<int>& columns,
                            Index row, Index lane, Index lanes, std::vector<T>& array) {
  Index entry = row * static_cast<Index>(columns.size());
  for (const int j : columns)
    array[entry++ * lanes + lane] = static_cast<T>(unchosen[j] - chosen[j]);
}

// Moves those of the `columns` whose contrasts fit in a byte to the result.
static std::vector<int> take_byte_columns(const Choices& choices, Index k,
                                          std::vector<int>& columns) {
  constexpr double kMaxValue = 63;  // A contrast is the difference of two values.
  const auto fits = [](double x) { return std::abs(x) <= kMaxValue && x == static_cast<int>(x); };
  const Index rows = choices.first_row(choices.respondents);
  auto end = columns.end();
  std::vector<int> batch;
  for (Index first = 0; first < rows && end != columns.begin(); first += kDesignBatch / k) {
    const Index count = std::min(rows - first, kDesignBatch / k);
    batch.resize(count);
    std::iota(batch.begin(), batch.end(), first);
    const double* values = choices.design(batch);
    end = std::stable_partition(columns.begin(), end, [&](int j) {
      return std::all_of(values + j * count, values + (j + 1) * count, fits);
    });
  }
  std::vector<int> taken(columns.begin(), end);
  columns.erase(columns.begin(), end);
  std::sort(columns.begin(), columns.end());
  return taken;
}

template <class Scalar>
void load(Panel<Scalar>& panel, const Choices& choices, int threads) {
  Arguments<Scalar>& args = panel.arguments();
  const Index k = args.k, lanes = panel.tiling().lanes;
  const TaskLayout layout(choices, panel.tiling().units, panel.tiling().lanes);
  args.tile_tasks = panel.queue().store(layout.tile_tasks);
  args.task_rows = panel.queue().store(layout.task_rows);
  args.max_task_rows = layout.max_rows;

  // The CPU looks up each lane's level in turn, which takes as long as products with this many
  // columns in all lanes at once.
  constexpr int kMinCpuColumns = 12, kMinGpuColumns = 3;
  const LevelCoding coding(choices.design, choices.first_row(choices.respondents), args.k,
                           panel.queue().on_gpu() ? kMinGpuColumns : kMinCpuColumns);
  const Index factors = coding.factors.size();
  std::vector<int> scalar_columns = coding.numerics, byte_columns;
  if (factors == 0 && !panel.queue().on_gpu() && lanes * sizeof(Scalar) == kByteColumnsPack) {
    byte_columns = take_byte_columns(choices, k, scalar_columns);
  }
  const Index row_values = lanes * static_cast<Index>(scalar_columns.size());
  const Index row_bytes = lanes * static_cast<Index>(byte_columns.size());
  const Index row_codes = 2 * factors * lanes;
  args.data = panel.queue().template allocate<Scalar>(layout.first_row(args.tiles) * row_values);
  if (row_bytes > 0) {
    std::vector<char> is_byte(k);
    for (const int j : byte_columns) is_byte[j] = 1;
    args.byte_columns = {
        static_cast<int>(byte_columns.size()), panel.queue().store(is_byte),
        panel.queue().template allocate<std::int8_t>(layout.first_row(args.tiles) * row_bytes)};
  }
  LevelCodes<Scalar>& stored = args.level_codes;
  if (factors > 0) {
    stored = coding.store<Scalar>(panel.queue());
    stored.codes =
        panel.queue().template allocate<std::uint16_t>(layout.first_row(args.tiles) * row_codes);
    stored.scratch = panel.queue().template allocate<Scalar>(lanes * args.tiles * args.chains *
                                                             stored.scratch_size(layout.max_rows));
  }

  std::vector<Scalar> counts(layout.tile_tasks.back() * lanes), batch;
  std::vector<std::int8_t> bytes;
  std::vector<std::uint16_t> codes;
  CountSums count_sums(choices, layout, lanes, k);
  for (int first = 0, end = 0; first < args.tiles; first = end) {
    std::vector<int> rows;
    std::vector<Index> offsets;  // [slot]: from a row of the design to its place in `rows`
    for (; end < args.tiles && static_cast<Index>(rows.size()) * k < kDesignBatch; ++end) {
      for (Index slot = end * lanes; slot < std::min<Index>((end + 1) * lanes, choices.respondents);
           ++slot) {
        const int r = panel.tiling().units[slot];
        offsets.push_back(static_cast<Index>(rows.size()) - choices.first_row(r));
        for (int row = choices.first_row(r); row < choices.first_row(r + 1); ++row) {
          rows.push_back(row);
        }
      }
    }
    const double* design = choices.design(rows);
    const Index height = rows.size(), base = layout.first_row(first);
    batch.assign((layout.first_row(end) - base) * row_values, 0);
    bytes.assign((layout.first_row(end) - base) * row_bytes, 0);
    codes.assign((layout.first_row(end) - base) * row_codes, 0);

    const auto write = [&](Index slot) {
      const Index lane = slot % lanes, offset = offsets[slot - first * lanes];
      const int* starts = choices.respondent_starts + panel.tiling().units[slot];
      std::vector<double> pattern;
      for (Index t = starts[0], to = layout.tile_tasks[slot / lanes]; t < starts[1]; ++t, ++to) {
        const int task = layout.tasks[t];
        const DesignRow chosen{design + choices.task_starts[task] + offset, height};
        counts[to * lanes + lane] = static_cast<Scalar>(choices.unchosen(task));
        count_sums.add(task, chosen, slot, to);
        for (Index other = 0; other < choices.unchosen(task); ++other) {
          const DesignRow unchosen{chosen.first + 1 + other, height};
          const Index row = layout.task_rows[to] - base + other;
          write_contrasts(unchosen, chosen, scalar_columns, row, lane, lanes, batch);
          write_contrasts(unchosen, chosen, byte_columns, row, lane, lanes, bytes);
          for (Index f = 0; f < factors; ++f) {
            const Factor& factor = coding.factors[f];
            std::uint16_t* pair = &codes[row * row_codes + 2 * (f * lanes + lane)];
            pair[0] = factor.levels.at(factor.read(unchosen, pattern));
            pair[1] =
                other == 0 ? factor.levels.at(factor.read(chosen, pattern)) : pair[1 - row_codes];
          }
        }
      }
    };
    parallel_for(end - first, threads, [&](Index i) {
      const Index slot = (first + i) * lanes;
      for (Index s = slot; s < std::min<Index>(slot + lanes, choices.respondents); ++s) write(s);
    });
    panel.queue().send(args.data + base * row_values, batch);
    panel.queue().send(args.byte_columns.data + base * row_bytes, bytes);
    panel.queue().send(stored.codes + base * row_codes, codes);
  }
  args.unchosen_counts = panel.queue().store(counts);
  count_sums.store(panel);
}

template void load(Panel<float>&, const Choices&, int);
template void load(Panel<double>&, const Choices&, int);

}  // namespace gpubayes::panel
