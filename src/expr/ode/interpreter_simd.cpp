// The CPU has a unit in each lane of a pack, and interprets the system for all of them at once.
#include "device/kernels_begin.h"

#include "expr/block_functions.h"
#include "expr/ode/integrator.h"
#include "expr/ode/interpreter.h"

namespace gpubayes::ode {
namespace {

using Units = simd::Pack<double>;

__attribute__((noinline)) void run_routine(const Interpret::Routine& routine, Units* all_registers,
                                           const Units* const* sources, Units* results) {
  using simd::Operator;
  Units* const registers = all_registers + routine.offset;
  const expr::Instruction* const end = routine.code + routine.instructions;
  for (const expr::Instruction* step = routine.code + routine.constants; step < end; ++step) {
    Units& result = registers[step->result];
    const Units &a = registers[step->inputs[0]], &b = registers[step->inputs[1]];
    const auto operation = static_cast<Operator>(step->operation);
    if (step->code == expr::Code::kLoad) {
      result = sources[step->operation][step->start];
    } else if (step->code == expr::Code::kStore) {
      results[step->start] = a;
    } else if (operation == Operator::kMultiply) {
      result = a * b;
    } else if (operation == Operator::kAdd) {
      result = a + b;
    } else if (operation == Operator::kSubtract) {
      result = a - b;
    } else {
      const auto doubles = [](const Units& x) { return reinterpret_cast<const double*>(&x); };
      simd::kBlockFunctions[step->operation](doubles(a), doubles(b),
                                             doubles(registers[step->inputs[2]]), Units::kWidth,
                                             reinterpret_cast<double*>(&result));
    }
  }
}

struct InterpretedSystem {
  const Interpret& kernel;
  Units* registers;

  GPUBAYES_FN Form form() const { return kernel.form; }
  template <Part part>
  GPUBAYES_FN void run(Units time, const Units* variables, const Units* parameters,
                       Units* results) const {
    const Units* const sources[] = {&time, variables, parameters};
    run_routine(kernel.parts[part], registers, sources, results);
  }
  template <class Body>
  GPUBAYES_FN static void each(int begin, int end, Body body) {
    for (int i = begin; i < end; ++i) body(i);
  }
  // NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it
  static void count_failure(U64* counter) { __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }
};

using OwnLane = Lane<InterpretedSystem, Units>;

template <class Stepper>
GPUBAYES_FLATTEN __attribute__((noinline)) void advance(
    Integrator<Stepper, InterpretedSystem, Units>& integrator, const Job& job) {
  if (any(integrator.has_status(kRunning))) integrator.step();
  if (job.stop != nullptr && __atomic_load_n(job.stop, __ATOMIC_RELAXED) != 0) {
    integrator.set_status(integrator.has_status(kRunning), kStopped);
  }
}

template <class Stepper>
GPUBAYES_FLATTEN __attribute__((noinline)) void settle(
    Integrator<Stepper, InterpretedSystem, Units>& integrator) {
  integrator.settle();
}

}  // namespace

// A unit that turns stiff moves to a lane of a second integrator, which runs when it is full.
void run_pieces(const Interpret& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const Job& job = kernel.job;
  const InterpretedSystem system{kernel, reinterpret_cast<Units*>(kernel.own_scratch())};
  for (const Interpret::Routine& routine : kernel.parts) {
    for (int k = 0; k < routine.constants; ++k) {
      system.registers[routine.offset + routine.code[k].result] = Units(routine.code[k].value);
    }
  }
  Units* const memory = system.registers + kernel.registers;
  Integrator<Fehlberg, InterpretedSystem, Units> usual(system, job, memory);
  Integrator<Rosenbrock, InterpretedSystem, Units> stiff(
      system, job, memory + integrator_size<Fehlberg>(kernel.form));
  const auto advance_stiff = [&] {
    advance(stiff, job);
    settle(stiff);
  };
  Index next = begin * Interpret::kPieceSolves;
  const Index last = min(end * Interpret::kPieceSolves, job.solves());
  while (next < last || any(!usual.has_status(kSolved))) {
    usual.each_lane(usual.has_status(kSolved), [&](OwnLane empty) {
      if (next < last) empty.take(next++);
    });
    settle(usual);
    usual.each_lane(usual.has_status(kStiff), [&](OwnLane leaving) {
      while (!any(stiff.has_status(kSolved))) advance_stiff();
      int number = 0;
      while (stiff.lane(number)[kStatus] != kSolved) ++number;
      stiff.adopt(stiff.lane(number), leaving);
      leaving[kStatus] = kSolved;
    });
    advance(usual, job);
  }
  while (any(stiff.has_status(kRunning))) advance_stiff();
}

}  // namespace gpubayes::ode

namespace gpubayes {
GPUBAYES_KERNEL(ode::Interpret);
}

#include "device/kernels_end.h"
