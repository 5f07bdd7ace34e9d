// These entry points let tests check the code generators without a GPU.
#include "array/vector/fused_kernels.h"
#include "expr/generate.h"
#include "glue/graph.h"
#include "glue/ode.h"
#include "glue/testing.h"
#include "glue/vector.h"

namespace gpubayes::glue {
namespace {

SEXP compiled(const std::string& source) {
  constexpr int kAnyArchitecture = 90;
  compile_for_gpu(source, kAnyArchitecture);
  return Rcpp::wrap(source);
}

}  // namespace

// This returns the sampler's CUDA source once it has compiled, or NULL if there is no compiler.
SEXP graph_source(SEXP handle, SEXP ids, SEXP chains) {
  return guarded([&]() -> SEXP {
    if (!compiler_unavailable_reason().empty()) return R_NilValue;
    const traced::Dynamics dynamics(
        read_traced_model(graph_of(handle), ids, Rcpp::as<int>(chains)));
    const expr::Layout layout = expr::gpu_layout(graph_of(handle), Rcpp::as<int>(chains));
    const std::string source = expr::generate(
        traced::schedule_all(*dynamics.reported.graph, dynamics.assignments, layout), layout);
    return compiled(source);
  });
}

// This also forgets the kernels, so that later calls run step by step if the flag is off.
SEXP compile_at_once(SEXP flag) {
  return guarded([&] {
    vec::release_fused_kernels();
    vec::compiles_at_once = Rcpp::as<bool>(flag) && compiler_unavailable_reason().empty();
    return R_NilValue;
  });
}

// This does the same as graph_source() for the kernel that stores or sums a pending vector.
SEXP vector_source(SEXP x, SEXP stores) {
  return guarded([&]() -> SEXP {
    if (!compiler_unavailable_reason().empty()) return R_NilValue;
    const vec::Vector vector = vector_of(open_evaluator(), x);
    vec::Pass pass{};
    if (Rcpp::as<bool>(stores)) pass.result = {&pass, vector->type, 0};
    return compiled(fused_source(vec::Program(vector), pass));
  });
}

// This does so for ode_solve()'s kernel, or for one with sensitivities in every parameter.
SEXP ode_source(SEXP handle, SEXP ids, SEXP timetable, SEXP differentiate) {
  return guarded([&]() -> SEXP {
    if (!compiler_unavailable_reason().empty()) return R_NilValue;
    std::vector<ode::Parameter> parameters;
    const ode::Equations equations =
        extract_equations(read_traced(values_of(graph_of(handle), ids)), parameters);
    const int directions = Rcpp::as<bool>(differentiate) ? static_cast<int>(parameters.size()) : 0;
    const ode::System system =
        make_system(equations, expr::tabulate(directions, [](int j) { return j; }),
                    read_timetable(timetable).method);
    ode::Launch launch{};
    return compiled(solver_source(system, launch));
  });
}

}  // namespace gpubayes::glue
