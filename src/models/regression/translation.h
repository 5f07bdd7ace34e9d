// TranslationMoves leave every linear predictor unchanged, so they need no data. One moves
// coefficients against the random effects that are aliased with them. The other moves a parent
// factor's effects against those of the levels nested in it.
#pragma once

#include "models/regression/effects.h"

namespace gpubayes::regression {

class TranslationMoves {
 public:
  // Finds the moves that the design allows; see translation_search.cpp.
  TranslationMoves(const Model& model, int threads);

  void move(State& state, HostEffects& effects) const;

 private:
  // NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw

  // Each of these columns of x lies in the span of a grouping factor's effects. Column `columns[s]`
  // is z times column s of `combinations`, times a multiplier for each level.
  struct AliasedColumns {
    int grouping;
    std::vector<int> columns;
    arma::mat combinations;       // This has a row for each column of z.
    arma::mat multipliers, gram;  // These have a row for each level, and their cross product.
    arma::mat direction;          // Column s is the change in the coefficients.
  };

  // Each of the child's levels has one parent. The parent's `column` of z is the child's
  // `child_column` times a multiplier for each of the child's levels.
  struct NestedColumn {
    int parent, child, column, child_column;
    std::vector<int> parents;
    arma::vec multipliers;
  };

  // NOLINTEND(bugprone-exception-escape)

  void find_aliased(const Model& model, int grouping, int threads);
  void find_nested(const Model& model, int parent, int child);
  static void translate(const AliasedColumns& aliased, State& state, std::vector<double>& effects);
  static void translate(const NestedColumn& nested, State& state, HostEffects& effects, int chain);

  std::vector<AliasedColumns> aliased_;
  std::vector<NestedColumn> nested_;
};

}  // namespace gpubayes::regression
