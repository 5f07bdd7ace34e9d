#include "expr/ode/system.h"

#include "base/error.h"
#include "expr/ode/switches.h"
#include "expr/ode/tangents.h"

namespace gpubayes::ode {
namespace {

using expr::Code;
using expr::Instruction;

class Builder {
 public:
  Builder(Equations& equations, const std::vector<int>& directions)
      : graph_(equations.graph), time_(graph_.at(equations.time)), states_(at(equations.states)) {
    Values variables = states_;
    for (const int direction : directions) {
      std::map<int, Value>& seeds = seeds_.emplace_back();
      seeds[equations.parameters[direction]] = graph_.constant(1);
      for (const Value state : states_) variables.push_back(seeds[state.id] = graph_.state(1));
    }
    add_loads(kTimeSource, {time_});
    add_loads(kVariableSource, variables);
    add_loads(kParameterSource, at(equations.parameters));
  }

  Values at(const std::vector<int>& ids) const {
    Values values;
    for (const int id : ids) values.push_back(graph_.at(id));
    return values;
  }

  Switches switches(const Values& slopes) const { return find_switches(slopes, time_, states_); }

  Values with_sensitivities(Values values) const {
    const ForwardSweep sweep(values);
    for (const std::map<int, Value>& seeds : seeds_) {
      for (const Value tangent : sweep.tangents(seeds)) values.push_back(tangent);
    }
    return values;
  }

  // The result has no graph where it is 0.
  Values jacobian(const Values& slopes) const {
    const ForwardSweep sweep(slopes);
    const std::size_t columns = states_.size() + 1;
    Values entries(slopes.size() * columns);
    for (std::size_t j = 0; j < columns; ++j) {
      const Value variable = j < states_.size() ? states_[j] : time_;
      const Values column = sweep.tangents({{variable.id, graph_.constant(1)}});
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        if (!column[i].is(0)) entries[i * columns + j] = column[i];
      }
    }
    return entries;
  }

  // Each result is stored as soon as it is known, which frees its register.
  expr::Stage compile(const Values& results) const {
    std::multimap<int, int> stores;
    Values wanted;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (results[k].graph == nullptr) continue;
      stores.emplace(results[k].id, static_cast<int>(k));
      wanted.push_back(results[k]);
    }
    const std::vector<bool> needed = needed_for(graph_, wanted);
    std::vector<Instruction> code;
    std::vector<int> positions(needed.size());
    for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
      if (!needed[id]) continue;
      const expr::Node& node = graph_.nodes()[id];
      Instruction step =
          node.code == Code::kState ? loads_.at(id) : instruction(node.code, node.operation, 0);
      step.value = node.value;
      for (std::size_t k = 0; k < node.inputs.size(); ++k)
        step.inputs[k] = positions[node.inputs[k]];
      positions[id] = static_cast<int>(code.size());
      code.push_back(step);
      for (auto [store, end] = stores.equal_range(id); store != end; ++store) {
        code.push_back(instruction(Code::kStore, 0, store->second));
        code.back().inputs[0] = positions[id];
      }
    }
    return expr::allocate_registers(std::move(code), 1, 1);
  }

 private:
  static Instruction instruction(Code code, int operation, int start) {
    return {code, operation, 0, {}, {}, start, 1, 0, 0, 0, 0};
  }

  void add_loads(Source source, const Values& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      loads_[values[i].id] = instruction(Code::kLoad, source, static_cast<int>(i));
    }
  }

  expr::Graph& graph_;
  Value time_;
  Values states_;
  std::vector<std::map<int, Value>> seeds_;
  std::map<int, Instruction> loads_;
};

}  // namespace

Index System::instructions() const {
  Index count = 0;
  for (const expr::Stage& part : parts) count += static_cast<Index>(part.code.size());
  return count;
}

// The real number of steps is not known before the solve.
double System::seconds(double stops) const {
  constexpr double kUsualSteps = 30, kSlopes = 6, kStepInstructions = 40,
                   kVariableInstructions = 15;
  constexpr double kInstructionSeconds = 0.25e-9;
  const double step = kSlopes * static_cast<double>(parts[kSlope].code.size()) + kStepInstructions +
                      kVariableInstructions * form.variables();
  return kInstructionSeconds * (kUsualSteps + 2 * stops) * step;
}

System make_system(Equations equations, const std::vector<int>& directions, Method method) {
  // This bounds the memory of a stiff unit's matrix.
  constexpr double kMaxEntries = 1e6;
  const auto count = [](const std::vector<int>& all) { return static_cast<int>(all.size()); };
  System system{{count(equations.states), count(directions), count(equations.parameters),
                 count(equations.report), method, false, false, false},
                {}};
  Form& form = system.form;
  if (1.0 * form.states * form.states * (1 + form.directions) > kMaxEntries) {
    throw Error(
        "The equations have " + std::to_string(form.states) + " states and depend on " +
        std::to_string(form.directions) + " values that vary with the parameters.\n" +
        "The square of the first, times one more than the second, may be at most a million.");
  }
  const Builder builder(equations, directions);
  const Values plain_slopes = builder.at(equations.slopes);
  const Values slopes = builder.with_sensitivities(plain_slopes);
  Values start = builder.at(equations.start);
  const Value first_time = start.back();
  start.pop_back();
  start = builder.with_sensitivities(start);
  start.push_back(first_time);
  const Switches switches = builder.switches(plain_slopes);
  form.switches = switches.time_left.graph != nullptr;
  form.states_switch = switches.has_state;
  form.is_forced = switches.is_forced;
  system.parts[kStart] = builder.compile(start);
  system.parts[kSlope] = builder.compile(slopes);
  system.parts[kReport] = builder.compile(builder.with_sensitivities(builder.at(equations.report)));
  if (form.switches) {
    system.parts[kSwitch] = builder.compile(builder.with_sensitivities({switches.time_left}));
  }
  if (method != Method::kFehlberg)
    system.parts[kJacobian] = builder.compile(builder.jacobian(slopes));
  return system;
}

}  // namespace gpubayes::ode
