// These functions add matrix operations to a graph. Matrices are stored column by column.
#pragma once

#include "expr/graph.h"

namespace gpubayes::expr {

Value transpose(Value x, int rows);

// This is A'B, for matrices with `inner` rows.
Value cross_product(Value a, Value b, int inner);
// This is A B, where B has `inner` rows.
Value product(Value a, Value b, int inner);

// These two read only the upper triangle of their first argument, which has `size` rows.
Value cholesky(Value a, int size);
Value triangular_solve(Value r, Value b, int size, bool transposed);

Value solve(Value a, Value b, int size);
// This gives the log modulus and the sign.
Value determinant(Value a, int size);

// This gives the adjoint of that input of a product or a matrix node, from the node's own.
Value matrix_adjoint(Value result, Value adjoint, int input);

}  // namespace gpubayes::expr
