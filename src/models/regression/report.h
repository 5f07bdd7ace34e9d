// This turns one chain's globals into the variables that sampler.h lists.
#pragma once

#include "models/regression/globals/globals.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

int count_variables(const Model& model);
void write_variables(const Model& model, const Globals& globals, int chain, double* values);
// Fills the gap that write_variables() leaves for the coded factor, from all its levels'
// `coefficients`.
void write_level_variables(const CodedFactor& factor, const double* coefficients, double* values);

}  // namespace gpubayes::regression
