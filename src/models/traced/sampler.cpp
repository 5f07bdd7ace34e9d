#include "models/traced/sampler.h"

#include <optional>

#include "models/traced/adaptation.h"
#include "models/traced/draw_reader.h"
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
                  cache),
        reader_(compiled_, dynamics_, schedule.chains, options.keeps_log_density) {
    compiled_.arguments().key = key;
    find_starts(compiled_, dynamics_, options);
    adaptation_.emplace(compiled_, dynamics_, schedule.warmup, options.target_acceptance,
                        options.starts);
  }

  bool sweep(Index number, Deadline deadline) override {
    if (number == schedule_.warmup && !counting_) {
      const arma::mat zeros = arma::zeros(1, compiled_.layout().chains());
      for (const Outcome::Field field : kCounts) compiled_.write(dynamics_.outcome[field], zeros);
      if (compiled_.solves_equations()) compiled_.set_failed_solves(zeros);
      counting_ = true;
    }
    const bool is_local = adaptation_->is_local();
    if (!(is_local ? local_sweep(number, deadline) : shared_sweep(number, deadline))) return false;

    const Index sampled = number + 1 - schedule_.warmup;
    if (sampled <= 0) {
      adaptation_->adapt(number);
      return true;
    }
    adaptation_->watch_tails(number);
    if (!is_local) shared_steps_ += steps_;
    trajectories_ += adaptation_->repeats();
    if (sampled % schedule_.thin != 0) return true;
    if (is_local) {
      local_->report();
    } else {
      compiled_.run(Dynamics::kReport);
    }
    return true;
  }

  int variables() const override { return reader_.variables(); }
  int statistics() const override { return Dynamics::kStatistics; }
  void write_draw(double* values) override { reader_.write(values); }
  void finish_draws() override { reader_.finish(); }

  std::vector<Detail> details() const override { return {}; }
  void read_details(int /*chain*/, const std::vector<DetailRow>& /*rows*/) override {}

  std::map<std::string, std::vector<double>> averages() override {
    const auto of_chains = [&](Outcome::Field field) {
      const arma::mat values = compiled_.read(dynamics_.outcome[field]);
      return std::vector<double>(values.begin(), values.begin() + schedule_.chains);
    };
    const double local_steps = arma::mean(arma::vec(of_chains(Outcome::kLocalSteps)));
    const arma::rowvec steps = arma::exp(adaptation_->sampling_log_steps());
    std::map<std::string, std::vector<double>> found{
        {"divergences", of_chains(Outcome::kDivergences)},
        {"cut_short", of_chains(Outcome::kCutShort)},
        {"step_size", {adaptation_->step_size()}},
        {"chain_step_sizes", {steps.begin(), steps.begin() + schedule_.chains}},
        {"steps", {(shared_steps_ + local_steps) / trajectories_}},
        {"hazard", {static_cast<double>(adaptation_->hazard())}},
        {"missed_tail", {adaptation_->missed_heavy_tail() ? 1.0 : 0.0}},
        {"repeats", {static_cast<double>(adaptation_->repeats())}}};
    if (compiled_.solves_equations()) {
      const arma::mat failed = compiled_.failed_solves();
      found["failed_solves"] = {failed.begin(), failed.begin() + schedule_.chains};
    }
    return found;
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
    compiled_.archive(archive, "divergences", dynamics_.outcome[Outcome::kDivergences]);
    if (compiled_.solves_equations()) {
      const arma::mat failed =
          compiled_.archive(archive, "failed_solves", compiled_.failed_solves());
      if (!arma::all(arma::vectorise(failed >= 0 && failed < 0x1p53)))
        Archive::refuse("failed_solves");
      compiled_.set_failed_solves(failed);
    }
    archive.number("total_steps", shared_steps_);
    archive.number("trajectories", trajectories_);
    adaptation_->archive(archive);
    if (archive.ended()) {
      return compiled_.write(dynamics_.reported_divergences,
                             compiled_.read(dynamics_.outcome[Outcome::kDivergences]));
    }
    compiled_.archive(archive, "reported_divergences", dynamics_.reported_divergences);
    compiled_.archive(archive, "cut_short", dynamics_.outcome[Outcome::kCutShort]);
    compiled_.archive(archive, "local_steps", dynamics_.outcome[Outcome::kLocalSteps]);
    adaptation_->archive_choice(archive);
  }

 private:
  static constexpr Outcome::Field kCounts[] = {Outcome::kDivergences, Outcome::kCutShort,
                                               Outcome::kLocalSteps};

  // This and the next two return false if the deadline comes first. The next call then continues.
  bool local_sweep(Index number, Deadline deadline) {
    if (!local_) local_.emplace(compiled_, dynamics_);
    if (!local_->covers(number))
      local_->restart(adaptation_->begin_window(number, schedule_.sweeps()));
    if (!local_->sweep(number, deadline)) return false;
    if (adaptation_->jumps().empty()) return true;
    adaptation_->jumps().jump(compiled_, dynamics_, number);
    local_->reread_chains();
    return true;
  }

  // A sweep is one trajectory, or all those of a test for stuck chains.
  bool shared_sweep(Index number, Deadline deadline) {
    if (next_step_ == 0 && !stuck_test_ && adaptation_->suspects_stuck_chains(number)) {
      stuck_test_.emplace(compiled_, dynamics_);
    }
    do {
      if (!trajectory(number, deadline)) return false;
    } while (stuck_test_ && stuck_test_->record());
    if (stuck_test_) {
      adaptation_->restart_stuck_chains(*stuck_test_);
      stuck_test_.reset();
    }
    return true;
  }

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
      compiled_.run(adaptation_->leapfrog());
      if (step == steps_) break;
      compiled_.run(step + 1 < steps_ ? Dynamics::kGradient : Dynamics::kEvaluate);
      // A solve may be far slower than its launch, which is all that the clock would see.
      constexpr int kStepsBetweenWaits = 8;
      if (compiled_.solves_equations() && next_step_ % kStepsBetweenWaits == 0)
        compiled_.queue().wait();
      if (Clock::now() >= deadline) return false;
    }
    next_step_ = 0;
    arguments.controls[Dynamics::kSteps] = steps_;
    // This is the depth of the smallest no-U-turn tree with so many steps.
    arguments.controls[Dynamics::kDepth] = std::min(std::ilogb(steps_) + 1, Dynamics::kMaxDepth);
    compiled_.run(Dynamics::kAcceptReject);
    return true;
  }

  Dynamics dynamics_;
  Schedule schedule_;
  CompiledGraph compiled_;
  DrawReader reader_;
  std::optional<Adaptation> adaptation_;
  std::optional<LocalSampler> local_;
  std::optional<StuckChainTest> stuck_test_;
  bool counting_ = false;  // The counts of warm-up have been cleared.
  int steps_ = 0, next_step_ = 0;
  double shared_steps_ = 0, trajectories_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Dynamics& dynamics, const Options& options,
                                      Schedule schedule, const Settings& settings, U64 key,
                                      const KernelCache& cache) {
  return std::make_unique<HmcSampler>(dynamics, options, schedule, settings, key, cache);
}

}  // namespace gpubayes::traced
