#include "mcmc/hmc/sampler.h"

#include <optional>

#include "mcmc/hmc/tuner.h"
#include "runtime/error.h"
#include "runtime/placement.h"

namespace gpubayes::hmc {
namespace {

// The executors use the subsequences below this.
constexpr U64 kHostStream = U64{1} << 63;

class HmcSampler final : public Sampler {
 public:
  HmcSampler(Dynamics dynamics, const Options& options, Schedule schedule, const Settings& settings,
             U64 key, const graph::KernelCache& cache)
      : dynamics_(std::move(dynamics)),
        schedule_(schedule),
        machine_(*dynamics_.reported.graph, dynamics_.recipes, schedule.chains, settings, cache) {
    machine_.arguments().key = key;
    find_starts(options);
    tuner_.emplace(machine_, dynamics_, schedule.warmup, options.acceptance, options.starts);
  }

  bool sweep(Index number, Deadline deadline) override {
    graph::Arguments& arguments = machine_.arguments();
    arguments.epoch = static_cast<U32>(number);
    if (number == schedule_.warmup) {
      machine_.write(dynamics_.divergences, arma::zeros(1, machine_.layout().chains()));
    }
    // Jitter keeps any direction from always coming back to where it began.
    Stream<double> stream(arguments.key, kHostStream, arguments.epoch);
    const Pair<double> jitter = stream.uniforms();
    const double shrink = 1 - 0.3 * jitter.first;
    const double wanted = tuner_->steps(number) * (0.5 + jitter.second) / shrink;
    const int steps = std::max(1, static_cast<int>(wanted + stream.uniforms().first));
    arguments.controls[Dynamics::kStep] = tuner_->step() * shrink;

    if (next_step_ == 0) machine_.run(Dynamics::kLaunch);
    while (next_step_ <= steps) {
      const int step = next_step_++;
      arguments.controls[Dynamics::kKick] = step == 0 || step == steps ? 0.5 : 1;
      arguments.controls[Dynamics::kDrift] = step < steps ? 1 : 0;
      machine_.run(tuner_->tilted() ? Dynamics::kTiltedLeap : Dynamics::kLeap);
      if (step < steps) machine_.run(step + 1 < steps ? Dynamics::kGradient : Dynamics::kEvaluate);
      if (step < steps && Clock::now() >= deadline) return false;
    }
    next_step_ = 0;
    machine_.run(Dynamics::kLand);

    const Index sampled = number + 1 - schedule_.warmup;
    if (sampled <= 0) {
      tuner_->learn(number);
      return true;
    }
    total_steps_ += steps;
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

  // A trajectory that is under way leaves `current` as it was, and is made again.
  void archive(Archive& archive) override {
    using Point = Dynamics::Point;
    for (Value Point::*part : {&Point::position, &Point::gradient, &Point::log_density}) {
      const arma::mat values = machine_.archive(archive, "point", dynamics_.current.*part);
      if (archive.loading()) machine_.write(dynamics_.trial.*part, values);
    }
    machine_.archive(archive, "divergences", dynamics_.divergences);
    archive.number("total_steps", total_steps_);
    archive.number("trajectories", trajectories_);
    tuner_->archive(archive);
  }

 private:
  // Uniform on (-2, 2). Where the density is not finite, or so low that a chain would be stuck,
  // ever nearer to a sound place.
  void find_starts(const Options& options) {
    constexpr int kAttempts = 40;
    const arma::vec centre(options.finite);
    arma::mat positions = arma::repmat(centre, 1, machine_.layout().chains());
    put_chains(machine_, dynamics_, positions);
    const double sound = machine_.read(dynamics_.current.log_density, 1)[0];
    const double lowest = sound - 3 * std::abs(sound) - 100 * static_cast<double>(centre.n_elem);
    arma::uvec open = arma::regspace<arma::uvec>(0, positions.n_cols - 1);
    for (int attempt = 0; attempt <= kAttempts && !open.is_empty(); ++attempt) {
      const double freedom = attempt < kAttempts ? std::min(1.0, std::exp2(4 - attempt)) : 0;
      for (const arma::uword chain : open) {
        const U64 start = (options.first_chain + chain) % options.starts;
        Stream<double> stream(options.start_key, kHostStream + 1 + start, attempt);
        for (arma::uword i = 0; i < centre.n_elem; ++i) {
          positions(i, chain) = centre[i] + freedom * (4 * stream.uniforms().first - 2 - centre[i]);
        }
      }
      put_chains(machine_, dynamics_, positions);
      const arma::rowvec heights = machine_.read(dynamics_.current.log_density) +
                                   0 * arma::sum(machine_.read(dynamics_.current.gradient), 0);
      open = arma::find((heights >= lowest && heights < infinity<double>()) == 0);
    }
    if (!open.is_empty()) throw Error("No start with a finite log density was found.");
  }

  Dynamics dynamics_;
  Schedule schedule_;
  Machine machine_;
  std::optional<Tuner> tuner_;
  arma::mat reported_;
  int next_step_ = 0;
  double total_steps_ = 0, trajectories_ = 0;
};

}  // namespace

Placement place(const Dynamics& dynamics, Schedule schedule, const Settings& settings) {
  constexpr double kUsualSteps = 10;
  constexpr double kCompileSeconds = 1, kInstructionSeconds = 4e-3;
  constexpr Index kMostInstructions = 20000;
  Settings on_cpu = settings;
  on_cpu.device = Device::kCpu;
  const graph::Layout layout = cpu_executor().workspace(on_cpu)->layout(schedule.chains);
  const auto programs = schedule_all(*dynamics.reported.graph, dynamics.recipes, layout);
  const graph::Program& model = programs[Dynamics::kEvaluate];
  const Index instructions = model.instructions() + programs[Dynamics::kReport].instructions();
  int longest = 1;
  for (const graph::Pass& pass : model.passes) {
    for (const graph::Stage& stage : pass.stages) longest = std::max(longest, stage.loop.length);
  }
  const double seconds = model.seconds() + programs[Dynamics::kLeap].seconds();
  Device device = place_sampler(
      kUsualSteps * seconds * layout.chains(), static_cast<double>(longest) * layout.chains(),
      static_cast<double>(schedule.sweeps()), settings,
      kCompileSeconds + kInstructionSeconds * static_cast<double>(instructions));
  if (device == Device::kGpu && settings.device == Device::kAuto &&
      (instructions > kMostInstructions || !compiler_obstacle().empty())) {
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
                                      const graph::KernelCache& cache) {
  return std::make_unique<HmcSampler>(dynamics, options, schedule, settings, key, cache);
}

}  // namespace gpubayes::hmc
