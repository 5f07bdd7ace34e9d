#include "models/regression/translation_search.h"

#include <limits>

#include "base/parallel.h"

namespace gpubayes::regression {
namespace {

constexpr double kUnknown = -std::numeric_limits<double>::infinity();

// Returns whether `z` times each level's multiplier is `values`. A level's first row sets its
// multiplier, if that is unknown.
bool has_multipliers(const Grouping& grouping, const double* z, int rows, const double* values,
                     double column_scale, arma::vec& multipliers) {
  // The tolerances allow for rounding alone, relative to the column's scale and to each value.
  constexpr double kColumnTolerance = 1e-11, kValueTolerance = 1e-15;
  for (int row = 0; row < rows; ++row) {
    double& multiplier = multipliers[grouping.level[row] - 1];
    if (multiplier == kUnknown && z[row] != 0) multiplier = values[row] / z[row];
    const double error = std::abs(values[row] - (z[row] == 0 ? 0 : z[row] * multiplier));
    if (!(error <= kColumnTolerance * column_scale + kValueTolerance * std::abs(values[row]))) {
      return false;
    }
  }
  return true;
}

// Returns the first of the factor's `columns` that equals `values` on all ranks when each level's
// rows are multiplied by some number, and sets those numbers. Returns -1 if there is none.
int find_matching_column(const Grouping& grouping, const double* columns, int rows,
                         const double* values, double column_scale, const Ranks& ranks,
                         arma::vec& multipliers) {
  for (int c = 0; c < grouping.width; ++c) {
    const auto fails = [&] {
      const double* z = columns + Index{c} * rows;
      return ranks.any(!has_multipliers(grouping, z, rows, values, column_scale, multipliers));
    };
    multipliers.set_size(grouping.levels);
    multipliers.fill(kUnknown);
    if (fails()) continue;
    if (ranks.is_shared() && !grouping.is_split) {
      ranks.maximum(multipliers.memptr(), grouping.levels);
      if (fails()) continue;
    }
    multipliers.replace(kUnknown, 0);
    return c;
  }
  return -1;
}

dense::Matrix store_matrix(Queue& queue, const arma::mat& values) {
  const dense::Matrix matrix =
      allocate_matrix(queue, static_cast<Index>(values.n_rows), static_cast<int>(values.n_cols));
  send_matrix(queue, matrix, values);
  return matrix;
}

// The padded levels get multipliers of 0.
RowMatrix store_multipliers(Queue& queue, const arma::mat& multipliers) {
  const Index levels = static_cast<Index>(multipliers.n_rows);
  const int count = static_cast<int>(multipliers.n_cols);
  std::vector<double> values(round_up(levels, kTile) * count + kTile);
  for (int s = 0; s < count; ++s) {
    for (Index i = 0; i < levels; ++i) values[i * count + s] = multipliers.at(i, s);
  }
  return {queue.store(values), nullptr, count};
}

void find_aliased(const Model& model, int grouping, Queue& queue, int threads,
                  std::vector<AliasedColumns>& found) {
  // With more columns, the move's Cholesky factorisation would outweigh the rest of a sweep.
  constexpr std::size_t kMaxColumns = 128;
  const Grouping& factor = model.groupings[grouping];
  const PredictorColumns& own = model.predictors[factor.predictor];
  // Here j counts from the predictor's first column.
  const double* const centre = model.centre.data() + own.first;
  std::vector<int> matches(own.columns);
  std::vector<arma::vec> multipliers(own.columns);
  // Only one thread may speak to the other ranks.
  const Ranks& ranks = queue.settings().ranks;
  if (model.rows <= kMinParallelRows || ranks.is_shared()) threads = 1;
  parallel_for(own.columns, threads, [&](Index j) {
    matches[j] =
        find_matching_column(factor, factor.formula_z, model.rows, own.x + j * model.rows,
                             model.column_scale[own.first + j] * own.unit, ranks, multipliers[j]);
    if (matches[j] < 0) multipliers[j].reset();
  });
  std::vector<int> columns;
  for (int j = 0; j < own.columns && columns.size() < kMaxColumns; ++j) {
    if (matches[j] >= 0) columns.push_back(j);
  }
  if (columns.empty()) return;
  arma::mat chosen(factor.levels, columns.size()), combinations(factor.width, columns.size());
  std::vector<double> intercept_changes(columns.size());
  const arma::mat inverse_basis = factor.basis.empty()
                                      ? arma::mat(arma::eye(factor.width, factor.width))
                                      : arma::mat(invert_lower(factor.basis.t()).t());
  for (std::size_t s = 0; s < columns.size(); ++s) {
    const int j = columns[s];
    combinations.col(s) = inverse_basis.col(matches[j]);
    chosen.col(s) = multipliers[j];
    // The column was centred. If the intercept is aliased with the effects too, they absorb the
    // centre, which keeps the move well conditioned. Otherwise the intercept absorbs it.
    if (matches[0] == matches[j]) {
      chosen.col(s) -= centre[j] * multipliers[0];
    } else if (matches[0] >= 0 && !factor.basis.empty() &&
               !ranks.any(arma::any(multipliers[j] != multipliers[0]))) {
      combinations.col(s) -= centre[j] * combinations.col(0);
    } else {
      intercept_changes[s] = centre[j];
    }
  }
  for (int& j : columns) j += own.first;
  arma::mat gram = chosen.t() * chosen;
  if (factor.is_split) ranks.sum(gram.memptr(), static_cast<Index>(gram.n_elem));
  found.push_back({grouping, static_cast<int>(columns.size()), own.first, queue.store(columns),
                   queue.store(intercept_changes), store_matrix(queue, combinations),
                   store_matrix(queue, gram), store_multipliers(queue, chosen)});
}

// Returns the parent, from 1, of most of each child level's rows, by Boyer and Moore's majority
// vote. Where no parent has a majority, or the ranks differ, any will do.
std::vector<int> find_main_parents(const Grouping& parent, const Grouping& child, int rows,
                                   const Ranks& ranks) {
  std::vector<int> parents(child.levels, 1), leads(child.levels);
  for (int row = 0; row < rows; ++row) {
    const int level = child.level[row] - 1;
    if (leads[level] == 0) parents[level] = parent.level[row];
    leads[level] += parents[level] == parent.level[row] ? 1 : -1;
  }
  std::vector<double> agreed(parents.begin(), parents.end());
  if (!child.is_split) ranks.maximum(agreed.data(), child.levels);
  return {agreed.begin(), agreed.end()};
}

// `z` is the parent's column.
Crossings store_crossings(const Model& model, const Grouping& parent, const double* z,
                          const Nesting& nesting, Queue& queue) {
  // One thread adds up a part.
  constexpr int kMaxPartLength = 32;
  const int count = static_cast<int>(nesting.crossing_rows.size());
  const int padded = static_cast<int>(round_up(count, kTile));
  std::vector<int> rows(padded), parents(padded), main_parents(padded);
  std::vector<double> own_z(padded), response(padded, 1), weights(padded);
  std::vector<std::vector<int>> lists(round_up(parent.levels, kTile));
  for (int i = 0; i < count; ++i) {
    const int row = rows[i] = nesting.crossing_rows[i];
    lists[parents[i] = parent.level[row] - 1].push_back(i);
    lists[main_parents[i] = nesting.main_parents[i]].push_back(i);
    own_z[i] = z[row];
    response[i] = model.y[row];
    weights[i] = model.weights == nullptr ? 1 : model.weights[row];
  }
  std::vector<int> part_starts{0}, entry_starts, entries;
  std::vector<double> entry_z;
  for (int level = 0; level < static_cast<int>(lists.size()); ++level) {
    for (std::size_t e = 0; e < lists[level].size(); ++e) {
      if (e % kMaxPartLength == 0) entry_starts.push_back(static_cast<int>(entries.size()));
      const int i = entries.emplace_back(lists[level][e]);
      entry_z.push_back(parents[i] == level ? own_z[i] : -own_z[i]);
    }
    part_starts.push_back(static_cast<int>(entry_starts.size()));
  }
  entry_starts.push_back(static_cast<int>(entries.size()));
  return {padded,
          part_starts.back(),
          queue.store(rows),
          queue.store(parents),
          queue.store(main_parents),
          queue.store(own_z),
          queue.store(response),
          queue.store(weights),
          queue.store(part_starts),
          queue.store(entry_starts),
          queue.store(entries),
          queue.store(entry_z)};
}

void find_nested(const Model& model, int parent, int child, Queue& queue,
                 std::vector<Nesting>& found) {
  // Without this move, the autocorrelation time is about the inverse of the share of rows that
  // cross. The share is of those outside the largest parent, as many of which would cross by
  // chance.
  constexpr double kMaxCrossingShare = 0.1;
  const Grouping &outer = model.groupings[parent], &inner = model.groupings[child];
  // One kernel moves all the parents, so each rank needs them all.
  if (outer.predictor != inner.predictor || outer.is_split) return;
  const Ranks& ranks = queue.settings().ranks;
  const std::vector<int> parents = find_main_parents(outer, inner, model.rows, ranks);
  std::vector<int> crossing_rows, main_parents;
  std::vector<int> sizes(outer.levels);
  for (int row = 0; row < model.rows; ++row) {
    ++sizes[outer.level[row] - 1];
    if (parents[inner.level[row] - 1] == outer.level[row]) continue;
    crossing_rows.push_back(row);
    main_parents.push_back(parents[inner.level[row] - 1] - 1);
  }
  // That kernel cannot add other ranks' crossing rows in the middle of its trajectory.
  if (ranks.is_shared() && ranks.any(!crossing_rows.empty())) return;
  const int outside = model.rows - *std::max_element(sizes.begin(), sizes.end());
  if (static_cast<double>(crossing_rows.size()) > kMaxCrossingShare * outside) return;
  // The move scores the crossing rows by a plain family's formula.
  if (!model.family.plain && !crossing_rows.empty()) return;

  for (int column = 0; column < outer.width; ++column) {
    arma::vec multipliers;
    const double* z = outer.z + Index{column} * model.rows;
    const int child_column =
        find_matching_column(inner, inner.z, model.rows, z, 0, ranks, multipliers);
    if (child_column < 0) continue;
    std::vector<double> squares(round_up(outer.levels, kTile));
    for (int level = 0; level < inner.levels; ++level) {
      squares[parents[level] - 1] += multipliers[level] * multipliers[level];
    }
    if (inner.is_split) ranks.sum(squares);
    Nesting nesting{
        {parent, child, column, child_column, queue.store(squares), {}},
        {outer.levels, parents.data(), 1, multipliers.memptr(), inner.levels, kMaxSliceRows, queue},
        store_multipliers(queue, multipliers),
        crossing_rows,
        main_parents};
    if (!crossing_rows.empty()) {
      nesting.column.crossings = store_crossings(model, outer, z, nesting, queue);
    }
    found.push_back(nesting);
  }
}

}  // namespace

Translations::Translations(const Model& model, Queue& queue, int threads) {
  const int count = static_cast<int>(model.groupings.size());
  for (int child = 0; child < count; ++child) {
    find_aliased(model, child, queue, threads, aliased);
    for (int parent = 0; parent < count; ++parent) {
      if (parent != child) find_nested(model, parent, child, queue, nestings);
    }
  }
}

}  // namespace gpubayes::regression
