#include "expr/ode/solver.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/process.h"
#include "device/pool.h"
#include "expr/ode/integrator.h"

namespace gpubayes::ode {
namespace {

List list_of(const std::vector<double>& values, const std::vector<double>& starts, int fields,
             Range units, const Timetable::Place& place) {
  const auto size = static_cast<Index>(values.size());
  if (starts.empty()) return {place(values.data(), size), nullptr, size / fields, 0};
  const auto base = static_cast<Index>(starts[units.begin]);
  const Index count = static_cast<Index>(starts[units.end()]) - base;
  return {place(values.data() + base * fields, count * fields),
          place(starts.data() + units.begin, units.count + 1), count, base};
}

bool covers(const std::vector<double>& starts, Index units, std::size_t items) {
  return starts.empty() || (static_cast<Index>(starts.size()) == units + 1 && starts[0] == 0 &&
                            starts.back() == static_cast<double>(items) &&
                            std::is_sorted(starts.begin(), starts.end()));
}

// CUDA sets aside this memory for every thread that the GPU could hold.
Index thread_doubles(Form form) {
  const Index stiff = unit_size(form) + integrator_size<Rosenbrock>(form);
  return integrator_size<Fehlberg>(form) + (form.method == Method::kFehlberg ? 0 : stiff);
}

}  // namespace

double Timetable::stops_per_unit() const {
  const auto each = [&](std::size_t items, const std::vector<double>& starts) {
    return static_cast<double>(items) / static_cast<double>(starts.empty() ? 1 : units);
  };
  return each(times.size(), time_starts) + each(events.size() / kEventFields, event_starts);
}

void Timetable::check(int states) const {
  if (units < 1 || times.empty() || !covers(time_starts, units, times.size()) ||
      !covers(event_starts, units, events.size() / kEventFields) ||
      tolerances.size() != 2 * static_cast<std::size_t>(states)) {
    throw Error("The equations' times, events and tolerances do not fit together.");
  }
}

Job Timetable::job(Range part, const Place& place) const {
  Job job{};
  job.units = job.time_stride = part.count;
  job.width = job.groups = 1;
  job.times = list_of(times, time_starts, 1, part, place);
  job.events = list_of(events, event_starts, kEventFields, part, place);
  job.tolerances = place(tolerances.data(), static_cast<Index>(tolerances.size()));
  job.max_step = max_step;
  job.max_steps = max_steps;
  job.follows_small_states = follows_small_states;
  return job;
}

std::string gpu_refusal(const System& system) {
  constexpr Index kMaxDoubles = 2048, kMaxInstructions = 20000;
  const bool may_be_stiff = system.form.method != Method::kFehlberg;
  const Index doubles = thread_doubles(system.form);
  if (doubles <= kMaxDoubles && system.instructions() <= kMaxInstructions) return "";
  return "These differential equations are too large for the GPU. A unit needs " +
         std::to_string(doubles) + " values and " + std::to_string(system.instructions()) +
         " operations, and may have " + std::to_string(kMaxDoubles) + " and " +
         std::to_string(kMaxInstructions) + ".\nUse `device = \"cpu\"`" +
         (may_be_stiff ? ", or if they are not stiff `method = \"rkf45\"`, which needs fewer."
                       : ".");
}

char* Interpret::own_scratch() const { return scratch + thread_number() * thread_bytes; }

Solver::Solver(Queue& queue, const System& system, const KernelCache& cache)
    : queue_(&queue), system_(&system) {
  if (queue.on_gpu()) {
    if (const std::string refusal = gpu_refusal(system); !refusal.empty()) throw Error(refusal);
    constexpr Index kMuchMemory = 512;
    if (thread_doubles(system.form) > kMuchMemory) Pool::trim_all(Device::kGpu);
    kernel_ = queue.compile(solver_source(system, launch_), {"solve"}, cache)[0];
    return;
  }
  const Form form = interpret_.form = system.form;
  for (int part = 0; part < kParts; ++part) {
    const expr::Stage& stage = system.parts[part];
    interpret_.parts[part] = {stage.code.data(), stage.loop.hoisted,
                              static_cast<int>(stage.code.size()), interpret_.registers};
    interpret_.registers += stage.loop.registers;
  }
  // Most of this is for stiff units, and is not touched unless there are any.
  interpret_.thread_bytes =
      pack_bytes(Isa::kAvx512) *
      (interpret_.registers + integrator_size<Fehlberg>(form) + integrator_size<Rosenbrock>(form));
  scratch_ =
      queue.allocate_pinned(interpret_.thread_bytes * usable_threads(queue.settings().threads));
  interpret_.scratch = scratch_.get();
}

void Solver::launch(const Job& job, double stops_per_unit) {
  if (queue_->on_gpu()) {
    launch_.job = job;
    const auto blocks = static_cast<int>(divide_up(job.solves(), kBlockThreads));
    return queue_->launch(kernel_, {blocks, 1, kBlockThreads}, &launch_);
  }
  interpret_.job = job;
  interpret_.solve_seconds = system_->seconds(stops_per_unit);
  queue_->launch_on_cpu(interpret_);
}

}  // namespace gpubayes::ode
