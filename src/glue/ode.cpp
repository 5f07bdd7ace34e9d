#include "glue/ode.h"

#include "array/ode/table.h"
#include "expr/generate.h"
#include "glue/graph.h"
#include "glue/vector.h"

namespace gpubayes::glue {
namespace {

constexpr int kTracedNodes = 4;

// Resident vectors draw the work to their device, if it can take it.
Device choose_ode_device(const ode::System& system, const ode::Timetable& timetable,
                         bool has_resident, const Settings& settings) {
  const auto units = static_cast<double>(timetable.units);
  const Work work{
      units * system.seconds(timetable.stops_per_unit()), units,
      expr::compile_seconds(system.instructions()),
      units * system.form.parameters + static_cast<double>(timetable.rows()) * system.form.columns};
  const bool is_auto = settings.device == Device::kAuto;
  if (is_auto && !gpu_refusal(system).empty()) return Device::kCpu;
  const Device device = has_resident ? prefer_gpu(settings) : choose_device(work, settings);
  return is_auto && device == Device::kGpu && !compiler_unavailable_reason().empty() ? Device::kCpu
                                                                                     : device;
}

// This holds a table's R vectors and resident arrays.
class HeldTable {
 public:
  HeldTable(const vec::Evaluator& evaluator, Index units) : evaluator_(evaluator), units_(units) {}

  const ode::Table& table() const { return table_; }

  void add_parameter(SEXP column, bool stays_resident) {
    if (Rf_xlength(column) != units_) throw Error("A column must have a value for each unit.");
    if (stays_resident) {
      inputs_.push_back(evaluator_.store(vector_of(evaluator_, column, vec::Type::kDouble)));
      table_.parameters.push_back({static_cast<double*>(inputs_.back().span.data), true});
    } else {
      plain_.emplace_back(is_resident(column) ? vector_values(column) : column);
      table_.parameters.push_back({plain_.back().begin(), false});
    }
  }

  // The result has the columns end to end.
  Rcpp::RObject add_plain_results(int columns, Index rows) {
    Rcpp::RObject values = allocate(REALSXP, columns * rows);
    for (int j = 0; j < columns; ++j) table_.results.push_back({REAL(values) + j * rows, false});
    return values;
  }

  // The result is a list of the columns.
  Rcpp::RObject add_resident_results(int columns, Index rows) {
    Rcpp::List vectors(columns);
    for (int j = 0; j < columns; ++j) {
      const vec::Array array = evaluator_.context().allocate(vec::Type::kDouble, rows);
      table_.results.push_back({static_cast<double*>(array.span.data), true});
      vectors[j] = wrap_vector(stored_vector(array));
    }
    return Rcpp::RObject(vectors);
  }

 private:
  const vec::Evaluator& evaluator_;
  Index units_;
  ode::Table table_;
  std::vector<vec::Array> inputs_;
  std::vector<Rcpp::NumericVector> plain_;
};

}  // namespace

ode::Timetable read_timetable(SEXP list) {
  const Rcpp::List fields(list);
  const auto numbers = [&](const char* name) {
    return Rcpp::as<std::vector<double>>(fields[name]);
  };
  return {static_cast<Index>(numbers("units").at(0)),
          numbers("times"),
          numbers("time_starts"),
          numbers("events"),
          numbers("event_starts"),
          numbers("tolerances"),
          fields["max_step"],
          fields["max_steps"],
          fields["follows_small_states"],
          static_cast<ode::Method>(Rcpp::as<int>(fields["method"]))};
}

ode::Traced read_traced(const ode::Values& nodes) {
  return {nodes.at(0), nodes.at(1), nodes.at(2), nodes.at(kTracedNodes - 1)};
}

expr::Value add_ode(const ode::Values& nodes, SEXP timetable) {
  const ode::Traced traced = read_traced(nodes);
  return add_solution(traced, {nodes.begin() + kTracedNodes, nodes.end()},
                      read_timetable(timetable));
}

// Returns the `values`, and the units' `statuses` if any failed. The values are resident if the
// options ask for that, and the work was on the device of resident vectors.
SEXP ode_solve(SEXP handle, SEXP ids, SEXP timetable_list, SEXP column_list, SEXP option_list) {
  return guarded([&] {
    const Rcpp::List columns(column_list), options(option_list);
    const ode::Timetable timetable = read_timetable(timetable_list);
    std::vector<ode::Parameter> parameters;
    const ode::System system =
        make_system(extract_equations(read_traced(values_of(graph_of(handle), ids)), parameters),
                    {}, timetable.method);
    timetable.check(system.form.states);
    const bool wants_resident = options["resident"];
    const bool has_resident =
        wants_resident || std::any_of(columns.begin(), columns.end(), is_resident);
    Settings settings = read_settings(options["device"]);
    settings.precision = Precision::kDouble;
    settings.device = choose_ode_device(system, timetable, has_resident, settings);
    const bool on_vector_device = has_resident && settings.device == prefer_gpu(read_settings());
    const vec::Evaluator evaluator = open_evaluator(settings);
    HeldTable held(evaluator, timetable.units);
    for (const ode::Parameter& parameter : parameters) {
      SEXP column = columns.at(parameter.column);
      held.add_parameter(column, on_vector_device && is_resident(column));
    }
    const Rcpp::RObject values =
        on_vector_device && wants_resident
            ? held.add_resident_results(system.form.columns, timetable.rows())
            : held.add_plain_results(system.form.columns, timetable.rows());
    const std::vector<double> statuses = solve_table(evaluator.context(), system, timetable,
                                                     held.table(), disk_cache(), check_interrupt);
    return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("statuses") = statuses);
  });
}

}  // namespace gpubayes::glue
