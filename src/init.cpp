// Registers the entry points. R sees each as C_<name>.
#include <R_ext/Visibility.h>

#include "glue.h"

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
      entry("kernel_seconds", glue::kernel_seconds),
      entry("settings", glue::settings),
      entry("machine", glue::machine),
      entry("load", glue::load),
      entry("unload", glue::unload),
      entry("advance_chains", glue::advance_chains),
      entry("chain_averages", glue::chain_averages),
      entry("close_chains", glue::close_chains),
      entry("multivariate", glue::multivariate_call),
      entry("choice_probabilities", glue::choice_probabilities),
      entry("diagnose", glue::diagnose),
      entry("start_hlm", glue::start_hlm),
      entry("reduce_units", glue::reduce_units),
      entry("start_hmnl", glue::start_hmnl),
      entry("start_glm", glue::start_glm),
      entry("centred_gram", glue::centred_gram),
      {nullptr, nullptr, 0}};
  R_registerRoutines(library, nullptr, entries, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
