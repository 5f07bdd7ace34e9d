// R's side of a resident vector.
#pragma once

#include "array/vector/evaluator.h"
#include "glue/glue.h"

namespace gpubayes::glue {

// Returns the evaluator on the device that the options now choose.
vec::Evaluator open_evaluator(SEXP precision = R_NilValue);
// The settings' device is not Device::kAuto.
vec::Evaluator open_evaluator(const Settings& settings);

inline bool is_resident(SEXP x) { return Rf_inherits(x, "gpu_vector") == TRUE; }
// Returns the type in which `x` is stored, or for a plain vector would be.
vec::Type type_of(SEXP x);
// Returns single if there are resident reals among the arguments and all are single, and
// `otherwise` if there are none.
vec::Type real_type(SEXP arguments, vec::Type otherwise);

// Refuses all but numbers and logicals with no other class or dimensions.
void check_operand(SEXP x);
// Returns the values of any such vector, on the evaluator's device.
vec::Vector vector_of(const vec::Evaluator& evaluator, SEXP x, vec::Type type);
inline vec::Vector vector_of(const vec::Evaluator& evaluator, SEXP x) {
  return vector_of(evaluator, x, type_of(x));
}
std::vector<vec::Argument> arguments_of(const vec::Evaluator& evaluator, SEXP list);

SEXP wrap_vector(const vec::Vector& vector);

void register_vector_classes(DllInfo* library);

SEXP vector_values(SEXP x);
SEXP vector_about(SEXP x);
SEXP vector_make(SEXP x, SEXP precision);
SEXP vector_apply(SEXP name, SEXP operands);
SEXP vector_reduce(SEXP x, SEXP name, SEXP shift, SEXP scale);
SEXP vector_scan(SEXP x, SEXP name);
SEXP vector_sort(SEXP x);
SEXP vector_take(SEXP x, SEXP positions);
SEXP vector_drop(SEXP x, SEXP positions);
SEXP vector_stride(SEXP x, SEXP start, SEXP step, SEXP length);
SEXP index_range(SEXP positions, SEXP length);
SEXP vector_replace(SEXP operands, SEXP start, SEXP length);
SEXP vector_select(SEXP x, SEXP mask);
SEXP vector_count(SEXP x, SEXP breaks, SEXP right);
SEXP vector_memory(SEXP release);

}  // namespace gpubayes::glue
