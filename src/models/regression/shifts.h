// Moves that leave every linear predictor as it is, and so need no data: a coefficient against the
// effects that can mimic it, and a parent's effects against those of the levels nested in it.
#pragma once

#include "models/regression/state.h"

namespace gpubayes::glm {

// Each grouping's effects on the host: [column][level][chain], with the padded levels.
using HostEffects = std::vector<std::vector<double>>;

class Shifts {
 public:
  // Finds the moves that the design allows.
  Shifts(const Model& model, int threads);

  void move(State& state, HostEffects& effects) const;

 private:
  // NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw

  // Column `columns[s]` of x is z times column s of `mimics`, times a multiplier for each level.
  struct Span {
    int grouping;
    std::vector<int> columns;
    arma::mat mimics;             // width by s
    arma::mat multipliers, gram;  // levels by s; its cross product
    arma::mat direction;          // the change in the coefficients, for each s
  };

  // The parent's `column` of z is the child's column `mimic` times a multiplier for each of the
  // child's levels, which have one parent each.
  struct Nest {
    int parent, child, column, mimic;
    std::vector<int> parents;
    arma::vec multipliers;
  };

  // NOLINTEND(bugprone-exception-escape)

  void find_span(const Model& model, int grouping, int threads);
  void find_nests(const Model& model, int parent, int child);
  static void shift(const Span& span, State& state, std::vector<double>& effects);
  static void shift(const Nest& nest, State& state, HostEffects& effects, int chain);

  std::vector<Span> spans_;
  std::vector<Nest> nests_;
};

}  // namespace gpubayes::glm
