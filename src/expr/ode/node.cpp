#include "expr/ode/node.h"

#include <algorithm>

namespace gpubayes::ode {
namespace {

std::vector<int> units_of_rows(const Timetable& timetable) {
  const auto units = static_cast<int>(timetable.units);
  std::vector<int> of_rows =
      expr::tabulate(static_cast<int>(timetable.rows()), [&](int row) { return row % units; });
  for (int unit = 0; unit < units && !timetable.shares_times(); ++unit) {
    std::fill(of_rows.begin() + static_cast<Index>(timetable.time_starts[unit]),
              of_rows.begin() + static_cast<Index>(timetable.time_starts[unit + 1]), unit);
  }
  return of_rows;
}

}  // namespace

Problem::Problem(Equations equations, Timetable timetable, std::vector<Input> inputs,
                 std::vector<int> directions)
    : equations_(std::move(equations)),
      timetable_(std::move(timetable)),
      inputs_(std::move(inputs)),
      directions_(std::move(directions)) {}

const System& Problem::system_of(const expr::Instruction& step) const {
  const bool with_sensitivities = step.columns == 1;
  std::optional<System>& own = systems_[with_sensitivities ? 1 : 0];
  if (!own) {
    own = make_system(equations_, with_sensitivities ? directions_ : std::vector<int>(),
                      timetable_.method);
  }
  return *own;
}

double Problem::seconds(const expr::Instruction& step) const {
  return static_cast<double>(timetable_.units) *
         system_of(step).seconds(timetable_.stops_per_unit());
}

Value add_solution(const Traced& traced, const Values& columns, Timetable timetable) {
  expr::Graph& graph = *traced.argument.graph;
  timetable.check(traced.slopes.length());
  std::vector<Parameter> parameters;
  Equations equations = extract_equations(traced, parameters);
  const std::vector<bool> varying = varying_nodes(traced.argument);
  Values pieces{graph.constant(0)};  // The input is then never empty.
  std::vector<Problem::Input> inputs;
  std::vector<int> directions;
  Index start = 1;
  for (const auto& [column, shared] : parameters) {
    const Value values = column < 0 ? shared : columns.at(column);
    if (values.length() != 1 && values.length() != timetable.units) {
      throw Error("A column must have a value for each unit.");
    }
    if (varying[values.id]) directions.push_back(static_cast<int>(inputs.size()));
    inputs.push_back({expr::checked_length(start), values.length() == 1});
    pieces.push_back(values);
    start += values.length();
  }
  const int length = expr::checked_length(timetable.rows() * traced.report.length());
  const Index number = graph.add_problem(std::make_shared<Problem>(
      std::move(equations), std::move(timetable), std::move(inputs), std::move(directions)));
  return graph.add({expr::Code::kOde, length, {graph.concatenate(pieces).id}, 0, number});
}

Value input_adjoint(Value solution, Value adjoint) {
  expr::Graph& graph = *solution.graph;
  expr::Node node = solution.node();
  const Problem& problem = *graph.problem(node.table);
  const int length = node.length, input_length = graph.at(node.inputs[0]).length();
  const auto units = static_cast<int>(problem.timetable().units);
  const std::vector<int> of_rows = units_of_rows(problem.timetable());
  const auto rows = static_cast<int>(of_rows.size());
  const std::vector<int> owners = expr::tabulate(length, [&](int i) { return of_rows[i % rows]; });
  node.columns = 1;
  node.length = expr::checked_length(length * static_cast<Index>(1 + problem.directions().size()));
  const Value differentiated = graph.add(std::move(node));
  Values pieces;
  int filled = 0, block = 0;
  const auto fill_to = [&](int start) {
    if (start > filled) pieces.push_back(graph.repeat(graph.constant(0), start - filled));
  };
  for (const int direction : problem.directions()) {
    const Problem::Input input = problem.inputs()[direction];
    const Value terms =
        call("scale", adjoint, graph.slice(differentiated, ++block * length, length));
    fill_to(input.start);
    pieces.push_back(input.is_shared ? sum(terms) : graph.scatter(terms, owners, units));
    filled = input.start + pieces.back().length();
  }
  fill_to(input_length);
  return graph.concatenate(pieces);
}

NodeSolver::NodeSolver(Queue& queue, std::shared_ptr<const Problem> problem,
                       const expr::Instruction& step, const expr::Arguments& arguments, int width,
                       U64* failures, const KernelCache& cache)
    : problem_(std::move(problem)), solver_(queue, problem_->system_of(step), cache) {
  const Timetable& timetable = problem_->timetable();
  job_ = timetable.job({0, timetable.units}, [&](const double* values, Index count) {
    return queue.store(std::vector<double>(values, values + count));
  });
  const auto column = [&](expr::Array array, Index start, bool is_shared) {
    return Column{arguments.values(array, 0, width) + start * width, is_shared ? 0 : width,
                  Index{array.length} * width};
  };
  std::vector<Column> parameters, results;
  for (const Problem::Input input : problem_->inputs()) {
    parameters.push_back(column(step.array, input.start, input.is_shared));
  }
  for (int j = 0; j < problem_->system_of(step).form.results(); ++j) {
    results.push_back(column(step.target, j * timetable.rows(), false));
  }
  job_.width = width;
  job_.groups = arguments.groups;
  job_.parameters = queue.store(parameters);
  job_.results = queue.store(results);
  job_.failures = failures;
}

}  // namespace gpubayes::ode
