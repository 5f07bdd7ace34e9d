// The sampler of the hierarchical multinomial logit.
#pragma once

#include "mcmc/chains.h"
#include "mcmc/choices.h"
#include "mcmc/population.h"
#include "runtime/settings.h"

namespace gpubayes::hmnl {

struct Model {
  Choices choices;
  PopulationPrior prior;
  std::vector<double> initial_sd;
};

Device place(const Choices& choices, Schedule schedule, const Settings& settings);

// `settings.device` must be the result of place(). The sampler copies what it needs of the model.
// Its averages are "coefficients" (respondent by k, column by column) and "acceptance".
std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key);

}  // namespace gpubayes::hmnl
