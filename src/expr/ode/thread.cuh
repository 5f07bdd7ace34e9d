// A generated kernel calls solve_own_unit(). Each thread has one unit of one chain.
#pragma once

#include "expr/ode/integrator.h"
#include "expr/ode/launch.h"
#include "expr/operations.h"

namespace gpubayes::ode {

// `Generated` has the form() and the parts. Unrolled loops let the variables stay in registers.
template <class Generated, bool unrolls>
struct ThreadSystem {
  const double* constants;

  GPUBAYES_FN static constexpr Form form() { return Generated::form(); }
  template <Part part>
  GPUBAYES_FN void run(double time, const double* variables, const double* parameters,
                       double* results) const {
    if constexpr (unrolls) {
      Generated::template run<part>(constants, time, variables, parameters, results);
    } else {
      run_outlined<part>(constants, time, variables, parameters, results);
    }
  }
  template <class Body>
  GPUBAYES_FN static void each(int begin, int end, Body body) {
    if constexpr (unrolls) {
#pragma unroll
      for (int i = begin; i < end; ++i) body(i);
    } else {
#pragma unroll 1
      for (int i = begin; i < end; ++i) body(i);
    }
  }
  GPUBAYES_FN static void count_failure(U64* counter) { atomicAdd(counter, 1); }

 private:
  template <Part part, class... Arguments>
  __noinline__ static void run_outlined(Arguments... arguments) {
    Generated::template run<part>(arguments...);
  }
};

template <class Running>
GPUBAYES_FN void run_to_end(Running& integrator, const Job& job) {
  constexpr unsigned kStepsBetweenLooks = 256;
#pragma unroll 1
  for (unsigned steps = 0;; ++steps) {
    // A unit is not yet running at its first turn.
    if (steps % kStepsBetweenLooks == 1 && job.stop != nullptr) {
      integrator.set_status(*static_cast<const volatile U64*>(job.stop) != 0, kStopped);
    }
    integrator.settle();
    if (!integrator.has_status(kRunning)) return;
    integrator.step();
  }
}

// This is out of line, so that the units that are never stiff do not pay for its registers.
template <class Generated>
__noinline__ void finish_stiff_unit(const Launch& launch, const double* unit) {
  using System = ThreadSystem<Generated, false>;
  const System system{launch.constants};
  double memory[integrator_size<Rosenbrock>(System::form())];
  Integrator<Rosenbrock, System, double> integrator(system, launch.job, memory);
  integrator.adopt(integrator.lane(0), unit);
  run_to_end(integrator, launch.job);
}

template <class Generated, bool unrolls>
GPUBAYES_FN void solve_own_unit(const Launch& launch) {
  using System = ThreadSystem<Generated, unrolls>;
  constexpr Form kForm = System::form();
  const Index solve = Index{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (solve >= launch.job.solves()) return;
  const System system{launch.constants};
  double memory[integrator_size<Fehlberg>(kForm)];
  Integrator<Fehlberg, System, double> integrator(system, launch.job, memory);
  integrator.lane(0).take(solve);
  run_to_end(integrator, launch.job);
  if constexpr (kForm.method != Method::kFehlberg) {
    if (!integrator.has_status(kStiff)) return;
    double unit[unit_size(kForm)];
    system.each(0, unit_size(kForm), [&](int i) { unit[i] = memory[i]; });
    finish_stiff_unit<Generated>(launch, unit);
  }
}

}  // namespace gpubayes::ode
