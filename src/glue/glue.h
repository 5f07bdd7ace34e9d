// What the glue files share. They are the only C++ that sees R.
#pragma once

#include <Rcpp/Lightest>

#include "base/error.h"
#include "base/notices.h"
#include "base/settings.h"
#include "gpubayes/math/lanes.h"
#include "mcmc/build.h"

namespace gpubayes::glue {

Rcpp::Function package_function(const char* name);

// Calls the package's R function fail(), warn() or inform().
void signal(const char* function, const std::string& message);

// Shows the notice that was posted, and passes the result on.
SEXP announce(SEXP result);

// Every entry point runs its body in this, so that destructors run before R unwinds.
template <class Body>
SEXP guarded(Body body) {
  BEGIN_RCPP
  std::string message;
  try {
    SEXP result = body();
    return has_notice() ? announce(result) : result;
  } catch (const std::bad_alloc&) {
    message = "There is not enough memory for this call.";
  } catch (const std::exception& error) {
    message = error.what();
  }
  signal("fail", message);
  END_RCPP
}

// Returns an uninitialised vector, on huge pages if it is long. R raises its own error if there is
// no room.
Rcpp::RObject allocate(SEXPTYPE type, Index length);

inline const double* optional_values(SEXP values) {
  return Rf_isNull(values) ? nullptr : REAL_RO(values);
}

// Lets R act on Ctrl-C or a time limit.
void check_interrupt();

// Returns the value as the user would type it, shortened, for messages.
std::string describe(SEXP value);

// Reads and checks the R options. A `device` or `precision` that is not NULL replaces its option.
Settings read_settings(SEXP device = R_NilValue, SEXP precision = R_NilValue);
const char* device_name(Device device);
const char* precision_name(Precision precision);

// Draws 64 bits from R's generator.
U64 draw_key();

// From the list that R's run_part() makes.
struct Plan {
  explicit Plan(const Rcpp::List& plan);

  // A fit's chains may be run in parts. Each has streams of its own.
  U64 key() const { return fit_key + 0x9E3779B97F4A7C15 * static_cast<U64>(first_chain); }

  Rcpp::List list;
  Schedule schedule;
  Settings settings;
  U64 fit_key;
  int first_chain;
};

// Gives a handle, the arrays of draws and details, the device and the precision.
SEXP start_chains(const Plan& plan, const Placement& placement, const MakeSampler& make);

SEXP map(SEXP operation, SEXP family, SEXP arguments, SEXP lower_tail, SEXP logged);
SEXP draw(SEXP family, SEXP n, SEXP parameters, SEXP resident);
SEXP settings(SEXP device, SEXP precision);
SEXP machine();
SEXP load(SEXP forked);
SEXP finish_compiling();
SEXP unload();
SEXP advance_chains(SEXP handle, SEXP seconds);
SEXP chain_state(SEXP handle);
SEXP chain_key(SEXP seed);
SEXP is_tuned();
SEXP usable_memory();
SEXP close_chains(SEXP handle);
SEXP multivariate_call(SEXP name, SEXP call, SEXP attributes);
SEXP choice_probabilities(SEXP coefficients, SEXP weights, SEXP design, SEXP task_starts,
                          SEXP answerers, SEXP logged, SEXP device);
SEXP line_values(SEXP lines, SEXP device);
SEXP rank_lines(SEXP lines, SEXP earlier_best, SEXP earlier_ties, SEXP tolerance, SEXP device);
SEXP diagnose(SEXP draws, SEXP superchains, SEXP device);
SEXP start_hmnl(SEXP choices, SEXP population, SEXP plan);
SEXP start_hlm(SEXP units, SEXP population, SEXP plan);
SEXP reduce_units(SEXP units);
SEXP start_glm(SEXP model, SEXP plan);
SEXP graph_new();
SEXP graph_add(SEXP handle, SEXP name, SEXP inputs, SEXP data);
SEXP graph_evaluate(SEXP graph, SEXP ids, SEXP positions, SEXP device);
SEXP extreme_draws(SEXP draws, SEXP variables);
SEXP density_open(SEXP graph, SEXP ids, SEXP differentiate, SEXP width, SEXP device);
SEXP density_evaluate(SEXP handle, SEXP positions);
SEXP start_sample(SEXP handle, SEXP ids, SEXP options, SEXP plan);
SEXP centred_gram(SEXP x, SEXP centre, SEXP weights);
SEXP column_products(SEXP x, SEXP values);
SEXP join_columns(SEXP columns);
SEXP family_traits(SEXP name);
SEXP family_log_lik(SEXP code, SEXP y, SEXP extra, SEXP etas, SEXP aux);

}  // namespace gpubayes::glue
