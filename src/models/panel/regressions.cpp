#include "models/panel/regressions.h"

#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "models/panel/kernels/linear_layout.h"

namespace gpubayes::panel {
namespace {

// Givens rotations fold a row into the factor.
void add_row(double* factor, double* row, int size) {
  for (int j = 0; j < size; ++j) {
    if (row[j] == 0) continue;
    const double pivot = factor[triangle(j) + j];
    const double length = std::sqrt(pivot * pivot + row[j] * row[j]);
    if (length == 0) continue;
    const double cosine = pivot / length, sine = row[j] / length;
    for (int i = j; i < size; ++i) {
      const double entry = factor[triangle(i) + j];
      factor[triangle(i) + j] = cosine * entry + sine * row[i];
      row[i] = cosine * row[i] - sine * entry;
    }
  }
}

}  // namespace

Reduced reduce_units(const Design& design, int k, const int* starts, int units, int threads) {
  constexpr int kUnitsPerTask = 16;  // This is enough to hide the cost of a thread's task.
  Reduced reduced{std::vector<double>(Index{units} * triangle(k + 1)), std::vector<double>(units)};
  std::vector<double> means(units);
  const Index batch = kDesignBatch / (k + 1);
  for (Index begin = 0; begin < starts[units]; begin += batch) {
    const Index end = std::min<Index>(begin + batch, starts[units]);
    std::vector<int> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    const double* values = design(rows);
    const Index first = std::upper_bound(starts, starts + units, begin) - starts - 1;
    const Index last = std::lower_bound(starts, starts + units, end) - starts;

    parallel_for(divide_up(last - first, kUnitsPerTask), threads, [&](Index task) {
      std::vector<double> row(k + 1);
      const Index from = first + task * kUnitsPerTask;
      for (Index unit = from; unit < std::min(from + kUnitsPerTask, last); ++unit) {
        for (Index r = std::max<Index>(starts[unit], begin);
             r < std::min<Index>(starts[unit + 1], end); ++r) {
          for (int j = 0; j <= k; ++j) row[j] = values[r - begin + j * (end - begin)];
          // This is Welford's update.
          const double gap = row[k] - means[unit];
          means[unit] += gap / static_cast<double>(r - starts[unit] + 1);
          reduced.spreads[unit] += gap * (row[k] - means[unit]);
          add_row(&reduced.factors[unit * triangle(k + 1)], row.data(), k + 1);
        }
      }
    });
  }
  return reduced;
}

std::vector<double> Regressions::sizes() const {
  std::vector<double> result(units);
  for (int unit = 0; unit < units; ++unit) result[unit] = starts[unit + 1] - starts[unit];
  return result;
}

template <class Scalar>
void load(Panel<Scalar>& panel, const Regressions& regressions, int threads) {
  Arguments<Scalar>& args = panel.arguments();
  const LinearLayout layout{args.k};
  const Index lanes = panel.tiling().lanes;
  std::vector<Scalar> data(args.tiles * lanes * layout.size());
  parallel_for(args.tiles, threads, [&](Index tile) {
    for (Index lane = 0; lane < std::min(lanes, regressions.units - tile * lanes); ++lane) {
      const Index unit = panel.tiling().units[tile * lanes + lane];
      const auto set = [&](int entry, double value) {
        data[(tile * layout.size() + entry) * lanes + lane] = static_cast<Scalar>(value);
      };
      const double* factor = regressions.factors + unit * layout.gram_at();
      for (int entry = 0; entry < layout.gram_at(); ++entry) set(entry, factor[entry]);
      for (int i = 0; i < args.k; ++i) {
        double response = factor[triangle(args.k) + i];
        for (int m = i; m < args.k; ++m) {
          response -= regressions.origin[m] * factor[triangle(m) + i];
        }
        set(triangle(args.k) + i, response);
        for (int j = 0; j <= i; ++j) {
          set(layout.gram_at() + triangle(i) + j,
              std::inner_product(factor + triangle(j), factor + triangle(j + 1),
                                 factor + triangle(i), 0.0));
        }
      }
      const int rows = regressions.starts[unit + 1] - regressions.starts[unit];
      set(layout.degrees_at(), regressions.degrees + rows);
      set(layout.squares_at(), regressions.degrees * regressions.scales[unit]);
    }
  });
  args.data = panel.queue().store(data);
}

template void load(Panel<float>&, const Regressions&, int);
template void load(Panel<double>&, const Regressions&, int);

}  // namespace gpubayes::panel
