// This file finds the translation moves that a design allows.
#include "base/parallel.h"
#include "models/regression/translation.h"

namespace gpubayes::regression {
namespace {

// Returns the first of the factor's `columns` that equals `values` when each level's rows are
// multiplied by some number, and sets those numbers. Returns -1 if there is none.
int find_matching_column(const Grouping& grouping, const double* columns, int rows,
                         const double* values, double column_scale, arma::vec& multipliers) {
  // The tolerances allow for rounding alone, relative to the column's scale and to each value.
  constexpr double kColumnTolerance = 1e-11, kValueTolerance = 1e-15;
  for (int c = 0; c < grouping.width; ++c) {
    const double* z = columns + Index{c} * rows;
    multipliers.zeros(grouping.levels);
    std::vector<bool> known(grouping.levels);
    int row = 0;
    for (; row < rows; ++row) {
      const int level = grouping.level[row] - 1;
      if (!known[level] && z[row] != 0) {
        known[level] = true;
        multipliers[level] = values[row] / z[row];
      }
      const double error = std::abs(values[row] - z[row] * multipliers[level]);
      if (!(error <= kColumnTolerance * column_scale + kValueTolerance * std::abs(values[row]))) {
        break;
      }
    }
    if (row == rows) return c;
  }
  return -1;
}

}  // namespace

TranslationMoves::TranslationMoves(const Model& model, int threads) {
  const int count = static_cast<int>(model.groupings.size());
  for (int child = 0; child < count; ++child) {
    find_aliased(model, child, threads);
    for (int parent = 0; parent < count; ++parent) {
      if (parent != child) find_nested(model, parent, child);
    }
  }
}

void TranslationMoves::find_aliased(const Model& model, int grouping, int threads) {
  // With more columns, the move's Cholesky factorisation would outweigh the rest of a sweep.
  constexpr std::size_t kMaxColumns = 128;
  const Grouping& factor = model.groupings[grouping];
  std::vector<int> matches(model.columns);
  std::vector<arma::vec> multipliers(model.columns);
  parallel_for(model.columns, model.rows > kMinParallelRows ? threads : 1, [&](Index j) {
    matches[j] = find_matching_column(factor, factor.formula_z, model.rows, model.column(j),
                                      model.column_scale[j], multipliers[j]);
    if (matches[j] < 0) multipliers[j].reset();
  });
  AliasedColumns aliased{grouping, {}, {}, {}, {}, {}};
  for (int j = 0; j < model.columns && aliased.columns.size() < kMaxColumns; ++j) {
    if (matches[j] < 0) continue;
    aliased.columns.push_back(j);
  }
  if (aliased.columns.empty()) return;
  aliased.multipliers.set_size(factor.levels, aliased.columns.size());
  aliased.direction.zeros(model.columns, aliased.columns.size());
  aliased.combinations.set_size(factor.width, aliased.columns.size());
  const arma::mat inverse_basis = factor.basis.empty()
                                      ? arma::mat(arma::eye(factor.width, factor.width))
                                      : arma::mat(invert_lower(factor.basis.t()).t());
  for (std::size_t s = 0; s < aliased.columns.size(); ++s) {
    const int j = aliased.columns[s];
    aliased.combinations.col(s) = inverse_basis.col(matches[j]);
    aliased.multipliers.col(s) = multipliers[j];
    aliased.direction(j, s) = 1;
    // The column was centred. If the intercept is aliased with the effects too, they absorb the
    // centre, which keeps the move well conditioned. Otherwise the intercept absorbs it.
    if (matches[0] == matches[j]) {
      aliased.multipliers.col(s) -= model.centre[j] * multipliers[0];
    } else if (matches[0] >= 0 && !factor.basis.empty() &&
               arma::all(multipliers[j] == multipliers[0])) {
      aliased.combinations.col(s) -= model.centre[j] * aliased.combinations.col(0);
    } else {
      aliased.direction(0, s) += model.centre[j];
    }
  }
  aliased.gram = aliased.multipliers.t() * aliased.multipliers;
  aliased_.push_back(aliased);
}

void TranslationMoves::find_nested(const Model& model, int parent, int child) {
  const Grouping &outer = model.groupings[parent], &inner = model.groupings[child];
  std::vector<int> parents(inner.levels, -1);
  for (int row = 0; row < model.rows; ++row) {
    int& known = parents[inner.level[row] - 1];
    if (known >= 0 && known != outer.level[row] - 1) return;
    known = outer.level[row] - 1;
  }
  for (int column = 0; column < outer.width; ++column) {
    arma::vec multipliers;
    const double* z = outer.z + Index{column} * model.rows;
    const int child_column = find_matching_column(inner, inner.z, model.rows, z, 0, multipliers);
    if (child_column >= 0) {
      nested_.push_back({parent, child, column, child_column, parents, multipliers});
    }
  }
}

}  // namespace gpubayes::regression
