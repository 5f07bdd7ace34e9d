#include "models/traced/sampler.h"

#include <optional>

#include "base/error.h"
#include "mcmc/build.h"
#include "models/traced/mass_survey.h"
#include "models/traced/starts.h"
#include "models/traced/tuner.h"

namespace gpubayes::hmc {
namespace {

class HmcSampler final : public Sampler {
 public:
  HmcSampler(Dynamics dynamics, const Options& options, Schedule schedule, const Settings& settings,
             U64 key, const KernelCache& cache)
      : dynamics_(std::move(dynamics)),
        schedule_(schedule),
        machine_(*dynamics_.reported.graph, dynamics_.recipes, schedule.chains, settings, cache) {
    machine_.arguments().key = key;
    find_starts(machine_, dynamics_, options);
    tuner_.emplace(machine_, dynamics_, schedule.warmup, options.acceptance, options.starts);
  }

  bool sweep(Index number, Deadline deadline) override {
    if (number == schedule_.warmup) {
      machine_.write(dynamics_.divergences, arma::zeros(1, machine_.layout().chains()));
    }
    if (next_step_ == 0 && !survey_ && tuner_->suspects_stuck_chains(number)) {
      survey_.emplace(machine_, dynamics_);
    }
    // A sweep is one trajectory, or all those of a survey.
    do {
      if (!trajectory(number, deadline)) return false;
    } while (survey_ && survey_->record());
    if (survey_) {
      tuner_->restart_stuck_chains(*survey_);
      survey_.reset();
    }

    const Index sampled = number + 1 - schedule_.warmup;
    if (sampled <= 0) {
      tuner_->learn(number);
      return true;
    }
    total_steps_ += steps_;
    ++trajectories_;
    if (sampled % schedule_.thin == 0) {
      machine_.run(Dynamics::kReport);
      machine_.read(dynamics_.reported, 0, reported_);
    }
    return true;
  }

  int variables() const override { return dynamics_.reported.length(); }
  void read_variables(int chain, double* values) const override {
    std::copy_n(reported_.colptr(chain), reported_.n_rows, values);
  }

  std::vector<Detail> details() const override { return {}; }
  void read_details(int /*chain*/, const std::vector<DetailRow>& /*rows*/) override {}

  std::map<std::string, std::vector<double>> averages() override {
    const arma::mat divergences = machine_.read(dynamics_.divergences);
    return {{"divergences", {divergences.begin(), divergences.begin() + schedule_.chains}},
            {"step_size", {tuner_->step()}},
            {"steps", {total_steps_ / trajectories_}}};
  }

  // A sweep that is under way is made again, from where it began.
  void archive(Archive& archive) override {
    using Point = Dynamics::Point;
    using Points = MassSurvey::Points;
    for (const auto& [part, surveyed] : {std::pair{&Point::position, &Points::positions},
                                         {&Point::gradient, &Points::gradients},
                                         {&Point::log_density, &Points::log_densities}}) {
      const arma::mat values = survey_
                                   ? machine_.archive(archive, "point", survey_->origin().*surveyed)
                                   : machine_.archive(archive, "point", dynamics_.current.*part);
      if (archive.loading()) machine_.write(dynamics_.trial.*part, values);
    }
    machine_.archive(archive, "divergences", dynamics_.divergences);
    archive.number("total_steps", total_steps_);
    archive.number("trajectories", trajectories_);
    tuner_->archive(archive);
  }

 private:
  // Gives whether it was finished by the deadline. If not, the next call goes on with it.
  bool trajectory(Index number, Deadline deadline) {
    graph::Arguments& arguments = machine_.arguments();
    // Sweeps are numbered below 2^31, so a survey's epochs are unused.
    arguments.epoch = survey_ ? ~static_cast<U32>(64 * number + survey_->trajectories())
                              : static_cast<U32>(number);
    // Jitter keeps any direction from always coming back to where it began.
    Stream<double> stream(arguments.key, kHostStream, arguments.epoch);
    const Pair<double> jitter = stream.uniforms();
    const double shrink = 1 - 0.3 * jitter.first;
    const double wanted = tuner_->steps(number) * (0.5 + jitter.second) / shrink;
    steps_ = std::max(1, static_cast<int>(wanted + stream.uniforms().first));
    arguments.controls[Dynamics::kStep] = tuner_->step() * shrink;

    if (next_step_ == 0) machine_.run(Dynamics::kLaunch);
    while (next_step_ <= steps_) {
      const int step = next_step_++;
      arguments.controls[Dynamics::kKick] = step == 0 || step == steps_ ? 0.5 : 1;
      arguments.controls[Dynamics::kDrift] = step < steps_ ? 1 : 0;
      machine_.run(tuner_->tilted() ? Dynamics::kTiltedLeap : Dynamics::kLeap);
      if (step < steps_)
        machine_.run(step + 1 < steps_ ? Dynamics::kGradient : Dynamics::kEvaluate);
      if (step < steps_ && Clock::now() >= deadline) return false;
    }
    next_step_ = 0;
    machine_.run(Dynamics::kLand);
    return true;
  }

  Dynamics dynamics_;
  Schedule schedule_;
  Machine machine_;
  std::optional<Tuner> tuner_;
  std::optional<MassSurvey> survey_;
  arma::mat reported_;
  int steps_ = 0, next_step_ = 0;
  double total_steps_ = 0, trajectories_ = 0;
};

}  // namespace

Placement place(const Dynamics& dynamics, Schedule schedule, const Settings& settings) {
  constexpr double kUsualSteps = 10;
  constexpr double kCompileSeconds = 1, kInstructionSeconds = 4e-3;
  constexpr Index kMostInstructions = 20000;
  const graph::Layout layout = graph::layout_for(Device::kCpu, schedule.chains);
  const auto programs = schedule_all(*dynamics.reported.graph, dynamics.recipes, layout);
  const graph::Program& model = programs[Dynamics::kEvaluate];
  const Index instructions = model.instructions() + programs[Dynamics::kReport].instructions();
  int longest = 1;
  for (const graph::Pass& pass : model.passes) {
    for (const graph::Stage& stage : pass.stages) longest = std::max(longest, stage.loop.length);
  }
  const double seconds = model.seconds() + programs[Dynamics::kLeap].seconds();
  Device device = choose_sampler_device(
      kUsualSteps * seconds * layout.chains(), static_cast<double>(longest) * layout.chains(),
      static_cast<double>(schedule.sweeps()), settings,
      kCompileSeconds + kInstructionSeconds * static_cast<double>(instructions));
  if (device == Device::kGpu && settings.device == Device::kAuto &&
      (instructions > kMostInstructions || !compiler_unavailable_reason().empty())) {
    device = Device::kCpu;
  }
  if (device == Device::kGpu && instructions > kMostInstructions) {
    throw Error("The model and its gradient have " + std::to_string(instructions) +
                " separate steps, and at most 20000 are compiled for the GPU.\n"
                "Write its longest loop as arithmetic on vectors, or use `device = \"cpu\"`.");
  }
  constexpr double kHostCopies = 6;  // of the positions and of the values to keep
  const double bytes = 8.0 * layout.chains();
  const auto data = static_cast<double>(dynamics.reported.graph->data().size());
  return {device, kHostCopies * bytes * dynamics.reported.length(),
          8 * data + bytes * static_cast<double>(memory_of(programs)), kFewerChains};
}

std::unique_ptr<Sampler> make_sampler(const Dynamics& dynamics, const Options& options,
                                      Schedule schedule, const Settings& settings, U64 key,
                                      const KernelCache& cache) {
  return std::make_unique<HmcSampler>(dynamics, options, schedule, settings, key, cache);
}

}  // namespace gpubayes::hmc
