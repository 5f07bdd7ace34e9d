// This kernel computes each row's normalised log likelihood under each draw. It runs only on the
// CPU, because copying R's matrices to a GPU and back would take longer than the formulas do.
#pragma once

#include "device/kernel.h"
#include "models/regression/families/family.h"

namespace gpubayes::regression {

// Each row of the data is one piece.
struct LogLikKernel {
  static constexpr LaunchShape kShape{1};

  Family family;
  Index draws, rows;
  const double *y, *extra;    // These have a value for each row, as in RowInputs.
  const double* aux;          // This is a matrix of draws by auxiliary parameters.
  const double* const* etas;  // Each predictor, and the result, is a matrix of draws by rows.
  double* result;

  Index pieces() const { return rows; }
  double seconds() const { return 5e-9 * static_cast<double>(draws * rows); }
};

}  // namespace gpubayes::regression
