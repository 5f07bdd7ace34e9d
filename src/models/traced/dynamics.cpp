#include "models/traced/dynamics.h"

#include "models/traced/metric.h"

namespace gpubayes::hmc {

using graph::Code;

Dynamics::Dynamics(const Model& model) {
  constexpr double kDivergence = 100;  // an error in the energy that only an instability makes
  graph::Graph& graph = *model.position.graph;
  const int size = model.position.length(), rank = Metric::rank(size);
  trial = {model.position, graph.state(size), graph.state(1)};
  current = {graph.state(size), graph.state(size), graph.state(1)};
  for (Value* scalar : {&step_factor, &chance, &divergences}) *scalar = graph.state(1);
  reported = graph.state(model.reported.length());
  const Value momentum = graph.state(size), start = graph.state(1);
  scales = graph.reserve(size);
  directions = {graph.reserve(Index{size} * rank), size, rank};
  stretches = graph.reserve(rank);

  const auto leap = [&](bool tilted) -> std::vector<graph::Assignment> {
    const auto tilt = [&](Value x) {
      if (!tilted) return x;
      const Value along = graph.transpose_times(directions, x);
      return x + graph.times(directions, graph.data_at(stretches, rank) * along);
    };
    const auto step = [&](Control part) {
      return graph.repeat(graph.control(part), size) * graph.control(kStep) * step_factor;
    };
    const Value scale = graph.data_at(scales, size);
    const Value kicked = momentum + step(kKick) * tilt(scale * trial.gradient);
    return {{momentum, kicked},
            {trial.position, trial.position + step(kDrift) * scale * tilt(kicked)}};
  };
  const auto kinetic = [](Value x) { return 0.5 * sum(call("square", x)); };

  const Value fresh = graph.draws(Code::kNormal, size);
  const Value rise = trial.log_density - kinetic(momentum) - start;
  const Value stable = call("&", rise > -kDivergence, call("is.finite", rise));
  const Value odds = call("ifelse", stable, call("exp", rise), graph.constant(-1));
  const Value accepted = graph.draws(Code::kUniform, 1) < odds;
  std::vector<graph::Assignment> land{{chance, odds}, {divergences, divergences + (1 - stable)}};
  for (Value Point::*part : {&Point::position, &Point::gradient, &Point::log_density}) {
    const Value chosen = call("ifelse", accepted, trial.*part, current.*part);
    land.push_back({trial.*part, chosen});
    land.push_back({current.*part, chosen});
  }

  const graph::Assignment slope{trial.gradient, gradient(model.log_density, model.position)};
  recipes = {{{trial.log_density, model.log_density}, slope},
             {slope},
             {{momentum, fresh}, {start, current.log_density - kinetic(fresh)}},
             leap(false),
             leap(true),
             land,
             {{reported, model.reported}}};
}

void put_chains(Machine& machine, const Dynamics& dynamics, const arma::mat& positions) {
  machine.write(dynamics.trial.position, positions);
  machine.write(dynamics.current.position, positions);
  machine.run(Dynamics::kEvaluate);
  machine.write(dynamics.current.gradient, machine.read(dynamics.trial.gradient));
  machine.write(dynamics.current.log_density, machine.read(dynamics.trial.log_density));
}

}  // namespace gpubayes::hmc
