// Entry points that read and write the operating system's files.
#pragma once

#include "glue/glue.h"

namespace gpubayes::glue {

SEXP write_file(SEXP object, SEXP ending, SEXP path, SEXP draft, SEXP like);
SEXP verify_file(SEXP path);
SEXP lock_file(SEXP path, SEXP like);
SEXP unlock_file(SEXP handle);

}  // namespace gpubayes::glue
