// Starting values for a mixture. From arbitrary ones, a chain often puts two clusters of units in
// one component and never separates them.
#pragma once

#include "models/panel/population/component.h"

namespace gpubayes::panel {

// Returns a component for each k-means cluster of some units' coefficients, k by units. Distances
// are measured in units of `sd`.
Population cluster_population(const PriorMatrices& prior, const arma::mat& beta,
                              const arma::vec& sd, Stream<double> stream);

}  // namespace gpubayes::panel
