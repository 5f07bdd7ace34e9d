// Registers the entry points. R sees each as C_<name>. This is not in glue/ because R CMD check
// wants a source file in src/ itself.
#include <R_ext/Visibility.h>

#include "glue/files.h"
#include "glue/ode.h"
#include "glue/ranks.h"
#include "glue/testing.h"
#include "glue/vector.h"

namespace {

template <class... Arguments>
R_CallMethodDef entry(const char* name, SEXP (*function)(Arguments...)) {
  return {name, reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(function)),
          sizeof...(Arguments)};
}

}  // namespace

extern "C" attribute_visible void R_init_gpubayes(DllInfo* library) {
  namespace glue = gpubayes::glue;
  static const R_CallMethodDef entries[] = {
      entry("map", glue::map),
      entry("draw", glue::draw),
      entry("settings", glue::settings),
      entry("machine", glue::machine),
      entry("load", glue::load),
      entry("finish_compiling", glue::finish_compiling),
      entry("unload", glue::unload),
      entry("advance_chains", glue::advance_chains),
      entry("chain_state", glue::chain_state),
      entry("chain_key", glue::chain_key),
      entry("start_ranks", glue::start_ranks),
      entry("gather_bytes", glue::gather_bytes),
      entry("sum_over_ranks", glue::sum_over_ranks),
      entry("abort_ranks", glue::abort_ranks),
      entry("rank_traffic", glue::rank_traffic),
      entry("is_tuned", glue::is_tuned),
      entry("usable_memory", glue::usable_memory),
      entry("write_file", glue::write_file),
      entry("verify_file", glue::verify_file),
      entry("lock_file", glue::lock_file),
      entry("unlock_file", glue::unlock_file),
      entry("close_chains", glue::close_chains),
      entry("multivariate", glue::multivariate_call),
      entry("choice_probabilities", glue::choice_probabilities),
      entry("line_values", glue::line_values),
      entry("rank_lines", glue::rank_lines),
      entry("diagnose", glue::diagnose),
      entry("start_hlm", glue::start_hlm),
      entry("reduce_units", glue::reduce_units),
      entry("start_hmnl", glue::start_hmnl),
      entry("start_glm", glue::start_glm),
      entry("graph_new", glue::graph_new),
      entry("graph_add", glue::graph_add),
      entry("graph_evaluate", glue::graph_evaluate),
      entry("extreme_draws", glue::extreme_draws),
      entry("density_open", glue::density_open),
      entry("density_evaluate", glue::density_evaluate),
      entry("start_sample", glue::start_sample),
      entry("ode_solve", glue::ode_solve),
      entry("centred_gram", glue::centred_gram),
      entry("column_products", glue::column_products),
      entry("join_columns", glue::join_columns),
      entry("family_traits", glue::family_traits),
      entry("family_log_lik", glue::family_log_lik),
      entry("vector_make", glue::vector_make),
      entry("vector_values", glue::vector_values),
      entry("vector_about", glue::vector_about),
      entry("vector_apply", glue::vector_apply),
      entry("vector_reduce", glue::vector_reduce),
      entry("vector_scan", glue::vector_scan),
      entry("vector_sort", glue::vector_sort),
      entry("vector_take", glue::vector_take),
      entry("vector_drop", glue::vector_drop),
      entry("vector_stride", glue::vector_stride),
      entry("index_range", glue::index_range),
      entry("vector_replace", glue::vector_replace),
      entry("vector_select", glue::vector_select),
      entry("vector_count", glue::vector_count),
      entry("vector_memory", glue::vector_memory),
      // Only tests and benchmarks call the rest.
      entry("inject_fault", glue::inject_fault),
      entry("cgroup_limits", glue::cgroup_limits),
      entry("replay_rotation", glue::replay_rotation),
      entry("graph_source", glue::graph_source),
      entry("compile_at_once", glue::compile_at_once),
      entry("vector_source", glue::vector_source),
      entry("ode_source", glue::ode_source),
      entry("kernel_seconds", glue::kernel_seconds),
      {nullptr, nullptr, 0}};
  glue::register_vector_classes(library);
  R_registerRoutines(library, nullptr, entries, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
