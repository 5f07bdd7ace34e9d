// Reads the arguments of the d, p, q and r functions.
#pragma once

#include "array/distributions/call.h"
#include "glue/glue.h"

namespace gpubayes::glue {

// The letter is "d", "p", "q" or "r".
Operation read_operation(SEXP letter);
Index read_count(SEXP n);
bool any_resident(SEXP arguments);

// `arguments` is a named list. The call's length is the longest argument's, or 0 if any is empty.
// The columns of resident arguments have only a length.
MapCall read_call(Operation operation, SEXP family, SEXP arguments);

// Returns the options, with the device and the precision that the call will use.
Settings settings_for(const MapCall& call);

}  // namespace gpubayes::glue
