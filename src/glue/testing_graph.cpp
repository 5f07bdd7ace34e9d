// This entry point lets tests check the code generator without a GPU.
#include "expr/generate.h"
#include "glue/graph.h"
#include "glue/testing.h"

namespace gpubayes::glue {

// This returns the sampler's CUDA source once it has compiled, or NULL if there is no compiler.
SEXP graph_source(SEXP handle, SEXP ids, SEXP chains) {
  return guarded([&]() -> SEXP {
    if (!compiler_unavailable_reason().empty()) return R_NilValue;
    const traced::Dynamics dynamics(
        read_traced_model(graph_of(handle), ids, Rcpp::as<int>(chains)));
    const expr::Layout layout = expr::gpu_layout(graph_of(handle), Rcpp::as<int>(chains));
    const std::string source = expr::generate(
        traced::schedule_all(*dynamics.reported.graph, dynamics.assignments, layout), layout);
    constexpr int kAnyArchitecture = 90;
    compile_for_gpu(source, kAnyArchitecture);
    return Rcpp::wrap(source);
  });
}

}  // namespace gpubayes::glue
