// The entry points by which the ranks of an MPI job work together.
#pragma once

#include "glue/glue.h"

namespace gpubayes::glue {

SEXP start_ranks();
SEXP gather_bytes(SEXP bytes, SEXP to_all);
SEXP sum_over_ranks(SEXP values);
SEXP abort_ranks();
SEXP rank_traffic();

}  // namespace gpubayes::glue
