#include "models/panel/level_coding.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpubayes::panel {
namespace {

// A term of dummies has one more level than columns, and the none alternative may add another.
bool has_few_levels(std::size_t levels, int columns) {
  return levels <= 2 * static_cast<std::size_t>(columns) + 2;
}

// Cuts the columns into runs. A dummy of the same factor adds a pattern or two to a run, where one
// of another factor doubles them.
std::vector<Factor> find_runs(const double* sample, Index rows, int k) {
  constexpr std::size_t kMaxNewPatterns = 2;
  std::vector<Factor> runs;
  std::vector<int> patterns(rows);
  const auto refine = [&](int column) {
    std::map<std::pair<int, double>, int> found;
    for (Index i = 0; i < rows; ++i) {
      const std::pair key(patterns[i], sample[i + column * rows]);
      patterns[i] = found.try_emplace(key, found.size()).first->second;
    }
    return found.size();
  };
  std::size_t count = 0;
  for (int column = 0; column < k; ++column) {
    const std::size_t before = std::exchange(count, refine(column));
    if (column == 0 || count > before + kMaxNewPatterns ||
        !has_few_levels(count, runs.back().columns + 1)) {
      runs.push_back({column, 0, {}});
      std::fill(patterns.begin(), patterns.end(), 0);
      count = refine(column);
    }
    ++runs.back().columns;
  }
  return runs;
}

// This maps the row and column of each nonzero entry of a matrix to its value.
using Entries = std::map<std::pair<int, int>, double>;

template <class Scalar>
SparseMatrix<Scalar> store_sparse(const Entries& entries, int rows, Queue& queue) {
  std::vector<int> starts(rows + 1), columns;
  std::vector<Scalar> values;
  for (const auto& [place, value] : entries) {
    ++starts[place.first + 1];
    columns.push_back(place.second);
    values.push_back(static_cast<Scalar>(value));
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {queue.store(starts), queue.store(columns), queue.store(values)};
}

}  // namespace

const std::vector<double>& Factor::read(DesignRow row, std::vector<double>& pattern) const {
  pattern.resize(columns);
  for (int j = 0; j < columns; ++j) pattern[j] = row[first + j];
  return pattern;
}

LevelCoding::LevelCoding(const Design& design, int rows, int k_, int min_columns) : k(k_) {
  // The sample only decides where the runs end. Their levels come from all of the rows.
  constexpr int kSampledRows = 2000;
  const auto drop = [&](auto unwanted) {
    factors.erase(std::remove_if(factors.begin(), factors.end(), unwanted), factors.end());
  };
  std::vector<int> batch(std::min(rows, kSampledRows));
  if (k > kMaxInRegisters) {
    std::iota(batch.begin(), batch.end(), 0);
    factors = find_runs(design(batch), static_cast<Index>(batch.size()), k);
    drop([&](const Factor& run) { return run.columns < min_columns; });
  }
  std::vector<double> pattern;
  for (Index first = 0, count = 0; first < rows && !factors.empty(); first += count) {
    count = std::min(rows - first, kDesignBatch / k);
    batch.resize(count);
    std::iota(batch.begin(), batch.end(), first);
    const double* values = design(batch);
    for (Factor& factor : factors) {
      for (Index i = 0; i < count; ++i) {
        factor.levels.try_emplace(factor.read({values + i, count}, pattern), factor.levels.size());
      }
    }
    drop(
        [](const Factor& factor) { return !has_few_levels(factor.levels.size(), factor.columns); });
  }
  for (int j = 0; j < k; ++j) {
    const auto has = [j](const Factor& f) { return j >= f.first && j < f.first + f.columns; };
    if (std::none_of(factors.begin(), factors.end(), has)) numerics.push_back(j);
  }
}

// Only differences of levels count, so each column is measured from its median level. That leaves
// the most zeros, and keeps a far origin from rounding the differences.
template <class Scalar>
LevelCodes<Scalar> LevelCoding::store(Queue& queue) const {
  Entries coding, transposed;
  const auto add = [&](int level, int j, double value) {
    if (value != 0) coding[{level, j}] = transposed[{j, level}] = value;
  };
  int levels = 0;
  for (const int j : numerics) add(levels++, j, 1);
  std::vector<int> first_levels;
  for (const Factor& factor : factors) {
    first_levels.push_back(levels);
    for (int j = 0; j < factor.columns; ++j) {
      std::vector<double> values;
      for (const auto& level : factor.levels) values.push_back(level.first[j]);
      std::sort(values.begin(), values.end());
      for (const auto& [pattern, code] : factor.levels) {
        add(levels + code, factor.first + j, pattern[j] - values[values.size() / 2]);
      }
    }
    levels += static_cast<int>(factor.levels.size());
  }
  return {static_cast<int>(numerics.size()),
          static_cast<int>(factors.size()),
          levels,
          queue.store(first_levels),
          nullptr,
          store_sparse<Scalar>(coding, levels, queue),
          store_sparse<Scalar>(transposed, k, queue),
          nullptr};
}

template LevelCodes<float> LevelCoding::store(Queue&) const;
template LevelCodes<double> LevelCoding::store(Queue&) const;

}  // namespace gpubayes::panel
