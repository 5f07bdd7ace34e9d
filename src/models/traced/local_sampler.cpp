#include "models/traced/local_sampler.h"

#include "base/error.h"
#include "mcmc/build.h"

namespace gpubayes::traced {
namespace {

// Over more sweeps the chains' times even out better. The ring takes at most 128 MiB, or one slot.
constexpr Index kMaxSlots = 1024, kMaxRingDoubles = Index{1} << 24;
// A wait for the GPU costs a few percent of this time.
constexpr double kSecondsBetweenWaits = 500e-6;
constexpr Index kMaxTicks = 256;

expr::Array array_of(Value state) { return {state.node().table, state.length()}; }

}  // namespace

LocalSampler::LocalSampler(CompiledGraph& compiled, const Dynamics& dynamics)
    : compiled_(&compiled),
      dynamics_(&dynamics),
      pacing_(kSecondsBetweenWaits, compiled.queue().on_gpu() ? kMaxTicks : 1),
      sweeps_done_(compiled.layout().chains()) {
  Queue& queue = compiled.queue();
  const Index chains = compiled.layout().chains();
  const int size = dynamics.trial.position.length();
  memory_.graph = compiled.arguments();
  memory_.width = compiled.layout().width;
  memory_.size = size;
  memory_.position = array_of(dynamics.trial.position);
  memory_.gradient = array_of(dynamics.trial.gradient);
  memory_.log_density = array_of(dynamics.trial.log_density);
  memory_.momentum = array_of(dynamics.momentum);
  memory_.step_factor = array_of(dynamics.step_factor);
  memory_.current = array_of(dynamics.current.position).offset;
  memory_.slots =
      static_cast<int>(std::clamp<Index>(kMaxRingDoubles / memory_.slot_doubles(), 1, kMaxSlots));
  const Index ring = memory_.slots * memory_.slot_doubles(),
              vectors = chains * size * walnuts::kVectors;
  if (!queue.on_gpu()) {
    require_host_memory(sizeof(double) * static_cast<double>(ring + vectors), kFewerChains);
  }
  try {
    memory_.ring = queue.allocate<double>(ring);
    memory_.chains = queue.allocate<walnuts::Chain>(chains);
    memory_.vectors = queue.allocate<double>(vectors);
    memory_.sweeps_done = queue.allocate<int>(chains);
    memory_.sweep_limit = queue.allocate<int>(1);
    trial_positions_ = queue.allocate<double>(chains * size);
  } catch (const NoRoom& error) {
    throw Error(std::string(error.what()) +
                "\nThis posterior needs local steps, which take more memory. " + kFewerChains);
  }
}

void LocalSampler::advance_chains(const walnuts::Tuning& tuning) {
  Queue& queue = compiled_->queue();
  // A warp is quicker than a block until each of its threads has several coordinates.
  constexpr int kMaxWarpSize = 4 * kWarp;
  if (memory_.size <= kMaxWarpSize) return queue.launch(walnuts::Advance<kWarp>{memory_, tuning});
  queue.launch(walnuts::Advance<walnuts::kBlock>{memory_, tuning});
}

void LocalSampler::reread_chains() {
  walnuts::Chain unread{};
  unread.sweep = static_cast<int>(finished_);
  compiled_->queue().send(memory_.chains, std::vector(sweeps_done_.size(), unread));
}

void LocalSampler::restart(const Window& window) {
  Queue& queue = compiled_->queue();
  end_ = window.end;
  finished_ = window.first;
  in_lockstep_ = window.in_lockstep;
  reread_chains();
  double* controls = compiled_->arguments().controls;
  controls[Dynamics::kStepSize] = 1;
  controls[Dynamics::kKick] = 0.5;
  tick_ = queue.record([&] {
    controls[Dynamics::kDrift] = 1;
    compiled_->run(window.leapfrog);
    compiled_->run(Dynamics::kEvaluate);
    controls[Dynamics::kDrift] = 0;
    compiled_->run(window.leapfrog);
    advance_chains(window.tuning);
  });
}

bool LocalSampler::sweep(Index number, Deadline deadline) {
  Queue& queue = compiled_->queue();
  if (finished_ <= number) {
    const auto limit =
        static_cast<int>(std::min(end_, number + (in_lockstep_ ? 1 : memory_.slots)));
    queue.upload(const_cast<int*>(memory_.sweep_limit), &limit, sizeof(limit));
  }
  while (finished_ <= number) {
    for (Index tick = 0; tick < pacing_.batch(); ++tick) queue.replay(tick_);
    queue.download(sweeps_done_.data(), memory_.sweeps_done, sweeps_done_.size() * sizeof(int));
    pacing_.waited();
    finished_ = *std::min_element(sweeps_done_.begin(), sweeps_done_.end());
    if (finished_ <= number && Clock::now() >= deadline) return false;
  }
  queue.copy(compiled_->values(dynamics_->current.position), memory_.slot(number),
             memory_.slot_doubles() * sizeof(double));
  return true;
}

void LocalSampler::report() {
  Queue& queue = compiled_->queue();
  double* trial = compiled_->values(dynamics_->trial.position);
  const std::size_t bytes = sweeps_done_.size() * memory_.size * sizeof(double);
  queue.copy(trial_positions_, trial, bytes);
  queue.copy(trial, compiled_->values(dynamics_->current.position), bytes);
  compiled_->run(Dynamics::kReport);
  queue.copy(trial, trial_positions_, bytes);
}

}  // namespace gpubayes::traced
