#include "models/traced/dynamics.h"

#include "models/traced/inverse_mass.h"

namespace gpubayes::traced {

using expr::Code;

Dynamics::Dynamics(const Model& model) {
  expr::Graph& graph = *model.position.graph;
  const int size = model.position.length(), rank = InverseMass::rank(size);
  trial = {model.position, graph.state(size), graph.state(1)};
  current = {graph.state(size), graph.state(size), graph.state(1)};
  outcome[Outcome::kLogDensity] = current.log_density;
  for (int field = 1; field < Outcome::kCount; ++field) outcome[field] = graph.state(1);
  for (Value* scalar : {&step_factor, &reported_divergences}) *scalar = graph.state(1);
  reported = graph.state(model.reported.length());
  const Value reported_log_density = graph.state(1), energy = graph.state(1),
              packed = graph.state(1);
  momentum = graph.state(size);
  const Value initial_log_joint = graph.state(1), divergences = outcome[Outcome::kDivergences];
  scales = graph.reserve(size);
  directions = {graph.reserve(Index{size} * rank), size, rank};
  excess_scales = graph.reserve(rank);

  const auto leapfrog_step = [&](bool low_rank) -> Assignments {
    const auto apply_low_rank = [&](Value x) {
      if (!low_rank) return x;
      const Value along = graph.transpose_times(directions, x);
      return x + graph.times(directions, graph.data_at(excess_scales, rank) * along);
    };
    const auto duration = [&](Control part) {
      return graph.repeat(graph.control(part), size) * graph.control(kStepSize) * step_factor;
    };
    const Value scale = graph.data_at(scales, size);
    const Value kicked = momentum + duration(kKick) * apply_low_rank(scale * trial.gradient);
    return {{momentum, kicked},
            {trial.position, trial.position + duration(kDrift) * scale * apply_low_rank(kicked)}};
  };
  const auto kinetic_energy = [](Value x) { return 0.5 * sum(call("square", x)); };

  const Value new_momentum = graph.draws(Code::kNormal, size);
  const Value log_joint = trial.log_density - kinetic_energy(momentum);
  const Value log_ratio = log_joint - initial_log_joint;
  const Value stable = call("&", log_ratio > -kDivergentError, call("is.finite", log_ratio));
  const Value ratio = call("ifelse", stable, call("exp", log_ratio), graph.constant(kDivergent));
  const Value accepted = graph.draws(Code::kUniform, 1) < ratio;
  Assignments accept_reject{
      {outcome[Outcome::kEnergy], -call("ifelse", accepted, log_joint, initial_log_joint)},
      {outcome[Outcome::kAcceptance], ratio},
      {outcome[Outcome::kSteps], graph.control(kSteps)},
      {outcome[Outcome::kDepth], graph.control(kDepth)},
      {divergences, divergences + (1 - stable)}};
  for (Value Point::*part : {&Point::position, &Point::gradient, &Point::log_density}) {
    const Value chosen = call("ifelse", accepted, trial.*part, current.*part);
    accept_reject.push_back({trial.*part, chosen});
    accept_reject.push_back({current.*part, chosen});
  }

  const Value acceptance = call("ifelse", outcome[Outcome::kAcceptance] > 1, graph.constant(1),
                                call("pmax", outcome[Outcome::kAcceptance], graph.constant(0)));
  const Assignments report{{reported, model.reported},
                           {reported_log_density, current.log_density},
                           {energy, outcome[Outcome::kEnergy]},
                           {packed, 32 * outcome[Outcome::kSteps] + 2 * outcome[Outcome::kDepth] +
                                        (divergences > reported_divergences) + acceptance / 2},
                           {reported_divergences, divergences}};

  const expr::Assignment new_gradient{trial.gradient, gradient(model.log_density, model.position)};
  assignments = {{{trial.log_density, model.log_density}, new_gradient},
                 {new_gradient},
                 {{momentum, new_momentum},
                  {initial_log_joint, current.log_density - kinetic_energy(new_momentum)}},
                 leapfrog_step(false),
                 leapfrog_step(true),
                 accept_reject,
                 report};
}

void set_positions(CompiledGraph& compiled, const Dynamics& dynamics, const arma::mat& positions) {
  compiled.write(dynamics.trial.position, positions);
  compiled.write(dynamics.current.position, positions);
  compiled.run(Dynamics::kEvaluate);
  compiled.write(dynamics.current.gradient, compiled.read(dynamics.trial.gradient));
  compiled.write(dynamics.current.log_density, compiled.read(dynamics.trial.log_density));
}

}  // namespace gpubayes::traced
