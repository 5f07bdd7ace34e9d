// A kOde node solves differential equations for each chain and unit of a model. Its input has their
// parameters. Its values are the result's columns end to end, and then, if the node's `columns` is
// 1, their sensitivities in each direction.
#pragma once

#include <optional>

#include "expr/ode/solver.h"

namespace gpubayes::ode {

class Problem {
 public:
  // A parameter's values begin at `start` in the node's input.
  struct Input {
    int start;
    bool is_shared;
  };

  Problem(Equations equations, Timetable timetable, std::vector<Input> inputs,
          std::vector<int> directions);

  const Timetable& timetable() const { return timetable_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  // These are the parameters that vary.
  const std::vector<int>& directions() const { return directions_; }
  // This is the system that a kOde instruction solves.
  const System& system_of(const expr::Instruction& step) const;
  // This is a rough time for one chain on one core.
  double seconds(const expr::Instruction& step) const;

 private:
  Equations equations_;
  Timetable timetable_;
  std::vector<Input> inputs_;
  std::vector<int> directions_;
  mutable std::array<std::optional<System>, 2> systems_;  // Each is made when it is first needed.
};

// Each of the `columns` has a value for each unit.
Value add_solution(const Traced& traced, const Values& columns, Timetable timetable);

// This is the adjoint of the node's input.
Value input_adjoint(Value solution, Value adjoint);

// This runs a kOde instruction on the memory of those arguments.
class NodeSolver {
 public:
  NodeSolver(Queue& queue, std::shared_ptr<const Problem> problem, const expr::Instruction& step,
             const expr::Arguments& arguments, int width, U64* failures, const KernelCache& cache);

  void launch() { solver_.launch(job_, problem_->timetable().stops_per_unit()); }

 private:
  std::shared_ptr<const Problem> problem_;
  Solver solver_;
  Job job_;
};

}  // namespace gpubayes::ode
