// TranslationMoves leave the linear predictors unchanged, so they need little or no data. One moves
// coefficients against the random effects that are aliased with them. The other moves a parent
// factor's effects against those of the levels that are nested in it, or nearly so.
#pragma once

#include "models/regression/likelihood.h"
#include "models/regression/state.h"
#include "models/regression/translation_search.h"

namespace gpubayes::regression {

class TranslationMoves {
 public:
  TranslationMoves(const Translations& translations, State& state, const DeviceData& data,
                   Likelihood& likelihood, Queue& queue);

  // Sums the curvature of the crossing rows from the rows' weights.
  void rebuild(const std::vector<double>& weights);
  void launch();

 private:
  struct Aliased {
    SliceSums sums;
    AliasedKernel draw;
    EffectsKernel effects;
  };
  struct Nested {
    const Nesting* nesting;
    NestedKernel move;
    EffectsKernel children;
  };

  const Model* model_;
  Likelihood* likelihood_;
  Queue* queue_;
  std::vector<Aliased> aliased_;
  std::vector<Nested> nested_;
};

}  // namespace gpubayes::regression
