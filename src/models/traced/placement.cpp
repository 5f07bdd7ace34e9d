// This chooses the device for a traced model, and estimates its memory.
#include <set>

#include "base/error.h"
#include "expr/generate.h"
#include "models/traced/sampler.h"

namespace gpubayes::traced {

Placement choose_placement(const Dynamics& dynamics, Schedule schedule, const Settings& settings) {
  constexpr double kUsualSteps = 10;         // The real number is not known before warm-up.
  constexpr Index kMaxInstructions = 20000;  // These take over a minute to compile.
  const expr::Graph& graph = *dynamics.reported.graph;
  const expr::Layout layout = expr::layout_for(Device::kCpu, graph, schedule.chains);
  const auto programs = schedule_all(graph, dynamics.assignments, layout);
  const expr::Program& model = programs[Dynamics::kEvaluate];
  const Index instructions = model.instructions() + programs[Dynamics::kReport].instructions();
  int longest = 1;
  for (const expr::Pass& pass : model.passes) {
    for (const expr::Stage& stage : pass.stages) longest = std::max(longest, stage.loop.length);
  }
  std::set<const ode::System*> systems;
  for (const expr::Program& program : programs) {
    for (const expr::Pass& pass : program.passes) {
      if (pass.problem) systems.insert(&pass.problem->system_of(pass.first()));
    }
  }
  std::string refusal;
  double compiling = expr::compile_seconds(instructions);
  for (const ode::System* system : systems) {
    refusal = std::max(refusal, ode::gpu_refusal(*system));
    compiling += expr::compile_seconds(system->instructions());
  }
  const double seconds = model.seconds() + programs[Dynamics::kLeapfrog].seconds();
  const expr::Layout on_gpu = expr::gpu_layout(graph, schedule.chains);
  const double latency = expr::gpu_latency(
      expr::schedule(graph, dynamics.assignments[Dynamics::kEvaluate], on_gpu), on_gpu);
  const auto sweeps = static_cast<double>(schedule.sweeps());
  Device device = choose_sampler_device(kUsualSteps * seconds * layout.chains(),
                                        static_cast<double>(longest) * layout.chains(), sweeps,
                                        settings, compiling + kUsualSteps * sweeps * latency);
  if (device == Device::kGpu && settings.device == Device::kAuto &&
      (instructions > kMaxInstructions || !refusal.empty() ||
       !compiler_unavailable_reason().empty())) {
    device = Device::kCpu;
  }
  if (device == Device::kGpu && instructions > kMaxInstructions) {
    throw Error("The model and its gradient have " + std::to_string(instructions) +
                " separate steps, and at most " + std::to_string(kMaxInstructions) +
                " are compiled for the GPU.\n"
                "Write its longest loop with vectors or Reduce(), or use `device = \"cpu\"`.");
  }
  if (device == Device::kGpu && !refusal.empty()) throw Error(refusal);
  constexpr double kHostCopies = 6;  // The host copies positions and reported values.
  const double bytes = sizeof(double) * static_cast<double>(layout.chains());
  const auto data = static_cast<double>(graph.data().size());
  return {device, kHostCopies * bytes * dynamics.reported.length(),
          sizeof(double) * data + bytes * static_cast<double>(doubles_per_chain(programs)),
          kFewerChains};
}

}  // namespace gpubayes::traced
