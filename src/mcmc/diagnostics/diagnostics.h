// Convergence diagnostics of Vehtari, Gelman, Simpson, Carpenter and Buerkner, "Rank-normalization,
// folding, and localization", Bayesian Analysis 16, 2021. They are computed here because in R they
// would take longer than the sampling.
#pragma once

#include <functional>
#include <vector>

#include "base/settings.h"
#include "mcmc/diagnostics/kernel.h"

namespace gpubayes {

// `values` is a draw by chain by variable array. `between_batches` is called several times a
// second.
std::vector<Diagnostics> diagnose_draws(const double* values, DrawShape shape, Index variables,
                                        Settings settings,
                                        const std::function<void()>& between_batches);

}  // namespace gpubayes
