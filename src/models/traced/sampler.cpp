#include "models/traced/sampler.h"

#include <optional>

#include "base/error.h"
#include "mcmc/build.h"
#include "models/traced/adaptation.h"
#include "models/traced/starts.h"
#include "models/traced/stuck_chains.h"

namespace gpubayes::traced {
namespace {

class HmcSampler final : public Sampler {
 public:
  HmcSampler(Dynamics dynamics, const Options& options, Schedule schedule, const Settings& settings,
             U64 key, const KernelCache& cache)
      : dynamics_(std::move(dynamics)),
        schedule_(schedule),
        compiled_(*dynamics_.reported.graph, dynamics_.assignments, schedule.chains, settings,
                  cache) {
    compiled_.arguments().key = key;
    find_starts(compiled_, dynamics_, options);
    adaptation_.emplace(compiled_, dynamics_, schedule.warmup, options.target_acceptance,
                        options.starts);
  }

  bool sweep(Index number, Deadline deadline) override {
    if (number == schedule_.warmup) {
      compiled_.write(dynamics_.divergences, arma::zeros(1, compiled_.layout().chains()));
    }
    if (next_step_ == 0 && !stuck_test_ && adaptation_->suspects_stuck_chains(number)) {
      stuck_test_.emplace(compiled_, dynamics_);
    }
    // A sweep is one trajectory, or all those of a test for stuck chains.
    do {
      if (!trajectory(number, deadline)) return false;
    } while (stuck_test_ && stuck_test_->record());
    if (stuck_test_) {
      adaptation_->restart_stuck_chains(*stuck_test_);
      stuck_test_.reset();
    }

    const Index sampled = number + 1 - schedule_.warmup;
    if (sampled <= 0) {
      adaptation_->adapt(number);
      return true;
    }
    total_steps_ += steps_;
    ++trajectories_;
    if (sampled % schedule_.thin == 0) {
      compiled_.run(Dynamics::kReport);
      compiled_.read(dynamics_.reported, 0, reported_);
    }
    return true;
  }

  int variables() const override { return dynamics_.reported.length(); }
  void write_draw(double* values) override {
    std::copy_n(reported_.memptr(), Index{variables()} * schedule_.chains, values);
  }

  std::vector<Detail> details() const override { return {}; }
  void read_details(int /*chain*/, const std::vector<DetailRow>& /*rows*/) override {}

  std::map<std::string, std::vector<double>> averages() override {
    const arma::mat divergences = compiled_.read(dynamics_.divergences);
    return {{"divergences", {divergences.begin(), divergences.begin() + schedule_.chains}},
            {"step_size", {adaptation_->step_size()}},
            {"steps", {total_steps_ / trajectories_}}};
  }

  // If a sweep is under way, this stores the state from which it began.
  void archive(Archive& archive) override {
    using Point = Dynamics::Point;
    using Points = StuckChainTest::Points;
    for (const auto& [part, at_origin] : {std::pair{&Point::position, &Points::positions},
                                          {&Point::gradient, &Points::gradients},
                                          {&Point::log_density, &Points::log_densities}}) {
      const arma::mat values =
          stuck_test_ ? compiled_.archive(archive, "point", stuck_test_->origin().*at_origin)
                      : compiled_.archive(archive, "point", dynamics_.current.*part);
      if (archive.loading()) compiled_.write(dynamics_.trial.*part, values);
    }
    compiled_.archive(archive, "divergences", dynamics_.divergences);
    archive.number("total_steps", total_steps_);
    archive.number("trajectories", trajectories_);
    adaptation_->archive(archive);
  }

 private:
  // This returns false if the deadline comes first, and the next call then continues.
  bool trajectory(Index number, Deadline deadline) {
    expr::Arguments& arguments = compiled_.arguments();
    // Sweeps are numbered below 2^31, so the test's epochs are otherwise unused.
    constexpr int kTestEpochs = 64;
    static_assert(StuckChainTest::kTrajectories <= kTestEpochs);
    arguments.epoch = stuck_test_
                          ? ~static_cast<U32>(kTestEpochs * number + stuck_test_->trajectories())
                          : static_cast<U32>(number);
    // Jitter keeps a trajectory from being periodic in any direction. The step size only shrinks,
    // to stay stable, and the length varies by half either way.
    constexpr double kStepJitter = 0.3;
    Stream<double> stream(arguments.key, kHostStream, arguments.epoch);
    const Pair<double> jitter = stream.uniforms();
    const double step_factor = 1 - kStepJitter * jitter.first;
    const double wanted =
        adaptation_->mean_leapfrog_steps(number) * (0.5 + jitter.second) / step_factor;
    steps_ = std::max(1, static_cast<int>(wanted + stream.uniforms().first));
    arguments.controls[Dynamics::kStepSize] = adaptation_->step_size() * step_factor;

    if (next_step_ == 0) compiled_.run(Dynamics::kDrawMomentum);
    while (next_step_ <= steps_) {
      const int step = next_step_++;
      arguments.controls[Dynamics::kKick] = step == 0 || step == steps_ ? 0.5 : 1;
      arguments.controls[Dynamics::kDrift] = step < steps_ ? 1 : 0;
      compiled_.run(adaptation_->has_low_rank() ? Dynamics::kLowRankLeapfrog : Dynamics::kLeapfrog);
      if (step == steps_) break;
      compiled_.run(step + 1 < steps_ ? Dynamics::kGradient : Dynamics::kEvaluate);
      if (Clock::now() >= deadline) return false;
    }
    next_step_ = 0;
    compiled_.run(Dynamics::kAcceptReject);
    return true;
  }

  Dynamics dynamics_;
  Schedule schedule_;
  CompiledGraph compiled_;
  std::optional<Adaptation> adaptation_;
  std::optional<StuckChainTest> stuck_test_;
  arma::mat reported_;
  int steps_ = 0, next_step_ = 0;
  double total_steps_ = 0, trajectories_ = 0;
};

}  // namespace

Placement choose_placement(const Dynamics& dynamics, Schedule schedule, const Settings& settings) {
  constexpr double kUsualSteps = 10;  // The real number is not known before warm-up.
  // NVRTC takes a fixed time and a time for each instruction, so the limit is over a minute.
  constexpr double kCompileSeconds = 1, kInstructionSeconds = 4e-3;
  constexpr Index kMaxInstructions = 20000;
  const expr::Layout layout = expr::layout_for(Device::kCpu, schedule.chains);
  const auto programs = schedule_all(*dynamics.reported.graph, dynamics.assignments, layout);
  const expr::Program& model = programs[Dynamics::kEvaluate];
  const Index instructions = model.instructions() + programs[Dynamics::kReport].instructions();
  int longest = 1;
  for (const expr::Pass& pass : model.passes) {
    for (const expr::Stage& stage : pass.stages) longest = std::max(longest, stage.loop.length);
  }
  const double seconds = model.seconds() + programs[Dynamics::kLeapfrog].seconds();
  Device device = choose_sampler_device(
      kUsualSteps * seconds * layout.chains(), static_cast<double>(longest) * layout.chains(),
      static_cast<double>(schedule.sweeps()), settings,
      kCompileSeconds + kInstructionSeconds * static_cast<double>(instructions));
  if (device == Device::kGpu && settings.device == Device::kAuto &&
      (instructions > kMaxInstructions || !compiler_unavailable_reason().empty())) {
    device = Device::kCpu;
  }
  if (device == Device::kGpu && instructions > kMaxInstructions) {
    throw Error("The model and its gradient have " + std::to_string(instructions) +
                " separate steps, and at most " + std::to_string(kMaxInstructions) +
                " are compiled for the GPU.\n"
                "Write its longest loop as arithmetic on vectors, or use `device = \"cpu\"`.");
  }
  constexpr double kHostCopies = 6;  // The host copies positions and reported values.
  const double bytes = sizeof(double) * static_cast<double>(layout.chains());
  const auto data = static_cast<double>(dynamics.reported.graph->data().size());
  return {device, kHostCopies * bytes * dynamics.reported.length(),
          sizeof(double) * data + bytes * static_cast<double>(doubles_per_chain(programs)),
          kFewerChains};
}

std::unique_ptr<Sampler> make_sampler(const Dynamics& dynamics, const Options& options,
                                      Schedule schedule, const Settings& settings, U64 key,
                                      const KernelCache& cache) {
  return std::make_unique<HmcSampler>(dynamics, options, schedule, settings, key, cache);
}

}  // namespace gpubayes::traced
