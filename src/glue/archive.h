// R stores a sampler's state as a list. Floats are held as the integers with the same bits.
#pragma once

#include "glue/glue.h"

namespace gpubayes::glue {

Rcpp::List save_state(Sampler& sampler);
void load_state(Sampler& sampler, const Rcpp::List& state);

}  // namespace gpubayes::glue
