#include "glue/graph.h"

#include "expr/linear_algebra.h"
#include "expr/recurrence.h"
#include "glue/ode.h"

namespace gpubayes::glue {
namespace {

using expr::Code;
using expr::Graph;
using expr::Value;

int length_of(SEXP x) {
  return static_cast<int>(std::min<Index>(Rf_xlength(x), Graph::kMaxElements + 1));
}

// Subtracting this keeps the exponentials of x in range. Subtracting an infinity would give NaN.
Value finite_max(Value x) {
  const Value largest = x.graph->reduce(Code::kMax, x);
  return call("ifelse", call("is.finite", largest), largest, x.graph->constant(0));
}

// This turns positions from 1 into positions from 0.
std::vector<int> from_zero(std::vector<int> positions, int length) {
  for (int& position : positions) {
    if (position < 1 || position > length) throw Error("An index is out of range.");
    --position;
  }
  return positions;
}

using Inputs = const std::vector<Value>&;
using Integers = const std::vector<int>&;

// These nodes are described by integers.
const std::map<std::string, Value (*)(Graph&, Inputs, Integers)>& integer_nodes() {
#define NODE(value)                                                                           \
  []([[maybe_unused]] Graph& graph, [[maybe_unused]] Inputs x, [[maybe_unused]] Integers n) { \
    return value;                                                                             \
  }
  static const std::map<std::string, Value (*)(Graph&, Inputs, Integers)> table = {
      {"state", NODE(graph.state(n.at(0)))},
      {"[", NODE(graph.gather(x.at(0), from_zero(n, x.at(0).length())))},
      {"scatter",
       NODE(graph.scatter(x.at(0), from_zero({n.begin() + 1, n.end()}, n.at(0)), n.at(0)))},
      {"product", NODE(product(x.at(0), x.at(1), n.at(1)))},
      {"chol", NODE(expr::cholesky(x.at(0), n.at(0)))},
      {"backsolve", NODE(triangular_solve(x.at(0), x.at(1), n.at(0), n.at(1) != 0))},
      {"solve", NODE(solve(x.at(0), x.at(1), n.at(0)))},
      {"determinant", NODE(determinant(x.at(0), n.at(0)))},
      {"loop", NODE(graph.recurrence(n.at(0)))},
      {"carry", NODE(carry(x.at(0), x.at(1), n.at(0)))},
      {"step", NODE(step_of(x.at(0), x.at(1), n.at(0), n.at(1), n.at(2)))},
      {"last", NODE(result_of(x.at(0), Code::kLast, n.at(0)))},
      {"history", NODE(result_of(x.at(0), Code::kHistory, n.at(0)))}};
#undef NODE
  return table;
}

Value add_node(Graph& graph, const std::string& name, const std::vector<Value>& inputs, SEXP data) {
  if (const auto found = integer_nodes().find(name); found != integer_nodes().end()) {
    return found->second(graph, inputs, Rcpp::as<std::vector<int>>(data));
  }
  if (name == "end") {
    const auto nexts = inputs.end() - static_cast<Index>(inputs.size() / 2);
    return end_recurrence(inputs.at(0), {inputs.begin() + 1, nexts}, {nexts, inputs.end()});
  }
  if (name == "ode") return add_ode(inputs, data);
  if (name == "data") return graph.vector(REAL_RO(data), length_of(data));
  if (name == "c") return graph.concatenate(inputs);
  if (name == "sum") return sum(inputs.at(0));
  if (name == "level") return finite_max(inputs.at(0));
  if (name == "%*%") {
    return graph.times(
        {graph.intern_data(REAL_RO(data), Rf_xlength(data)), Rf_nrows(data), Rf_ncols(data)},
        inputs.at(0));
  }
  return graph.apply(name, inputs);
}

}  // namespace

KernelCache disk_cache() {
  return {[](const std::string& key) {
            const Rcpp::RawVector bytes = package_function("read_compiled")(key);
            return std::string(bytes.begin(), bytes.end());
          },
          [](const std::string& key, const std::string& binary) {
            package_function("write_compiled")(key, Rcpp::RawVector(binary.begin(), binary.end()));
          }};
}

std::vector<Value> values_of(Graph& graph, SEXP ids) {
  std::vector<Value> values;
  for (const int id : Rcpp::as<std::vector<int>>(ids)) {
    if (id < 0 || id >= static_cast<int>(graph.nodes().size())) {
      throw Error("There is no such node.");
    }
    values.push_back(graph.at(id));
  }
  return values;
}

Graph& graph_of(SEXP handle) { return *Rcpp::XPtr<Graph>(handle); }

traced::Model read_traced_model(Graph& graph, SEXP ids, int chains) {
  graph.set_chains(chains);
  const std::vector<Value> values = values_of(graph, ids);
  const std::vector<Value> results = expr::merge_loops({values.at(1), values.at(2)});
  return {values[0], results[0], results[1]};
}

SEXP graph_new() {
  return guarded([] { return Rcpp::XPtr<Graph>(new Graph); });
}

SEXP graph_add(SEXP handle, SEXP name, SEXP inputs, SEXP data) {
  return guarded([&] {
    return Rf_ScalarInteger(add_node(graph_of(handle), Rcpp::as<std::string>(name),
                                     values_of(graph_of(handle), inputs), data)
                                .id);
  });
}

}  // namespace gpubayes::glue
