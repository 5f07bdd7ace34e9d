// A solver runs a system on a queue. The CPU interprets it, and the GPU compiles it.
#pragma once

#include "device/queue.h"
#include "expr/ode/interpreter.h"
#include "expr/ode/launch.h"
#include "expr/ode/system.h"

namespace gpubayes::ode {

// These are a job's lists and settings, on the host.
struct Timetable {
  Index units;
  std::vector<double> times, time_starts, events, event_starts, tolerances;
  double max_step, max_steps;
  bool follows_small_states;
  Method method;

  bool shares_times() const { return time_starts.empty(); }
  Index rows() const { return static_cast<Index>(times.size()) * (shares_times() ? units : 1); }
  double stops_per_unit() const;
  // This refuses lists that a kernel could not follow.
  void check(int states) const;

  // This gives the job of those units, but for its columns and signals. place(values, count) must
  // give the values' address on the device.
  using Place = std::function<const double*(const double*, Index)>;
  Job job(Range part, const Place& place) const;
};

// Returns why the GPU cannot take the system, or "" if it can.
std::string gpu_refusal(const System& system);
// The kernel is named "solve". This fills in the launch's constants.
std::string solver_source(const System& system, Launch& launch);

class Solver {
 public:
  // The solver must not outlive the queue or the system.
  Solver(Queue& queue, const System& system, const KernelCache& cache);

  void launch(const Job& job, double stops_per_unit);

 private:
  Queue* queue_;
  const System* system_;
  // Each back end uses two of these.
  Launch launch_{};
  CompiledKernel kernel_;
  Interpret interpret_{};
  Buffer scratch_;
};

}  // namespace gpubayes::ode
