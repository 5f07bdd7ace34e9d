// A sweep moves every respondent on the executor (kernels/hmnl_update.h), and then draws each
// chain's population on the host from sums over its respondents.
#include "mcmc/hmnl.h"

#include "mcmc/hmnl_panel.h"
#include "mcmc/warmup.h"
#include "runtime/placement.h"

namespace gpubayes::hmnl {
namespace {

// The energy error grows as k step^4, so more coefficients need more steps for the same length.
int leapfrog_steps(int k) { return k <= 24 ? 3 : (k <= 64 ? 4 : 5); }

template <class Scalar>
class LogitSampler final : public Sampler {
 public:
  LogitSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : panel_(model.choices, schedule.chains, settings),
        pass_(panel_.pass()),
        prior_(model.prior),
        warmup_(schedule.warmup) {
    pass_.key = key;
    for (int chain = 0; chain < schedule.chains; ++chain) {
      populations_.emplace_back(model.initial_sd, population_stream(chain));
    }
    panel_.set_populations(populations_);
    measure_curvature();
    rebuild_metric();
    panel_.run(Stage::kUpdate);  // with no steps yet, this evaluates the starting point
    pass_.steps = leapfrog_steps(pass_.k);
  }

  void sweep(Index number) override {
    const Warmup::Tasks tasks = warmup_.at(number);
    pass_.sweep = static_cast<U32>(number + 1);
    pass_.adaptation = static_cast<Scalar>(tasks.gain);
    pass_.recording = !tasks.adapting;
    recorded_ += pass_.recording ? 1 : 0;

    panel_.run(Stage::kUpdate);
    const std::vector<Moments>& moments = panel_.moments();
    for (int chain = 0; chain < pass_.chains; ++chain) {
      populations_[chain].update(prior_, moments[chain], population_stream(chain));
    }
    panel_.set_populations(populations_);

    if (tasks.measure) measure_curvature();
    if (tasks.rebuild) rebuild_metric();
  }

  int variables() const override { return Population::variables(pass_.k); }
  void read_variables(int chain, double* values) const override {
    populations_[chain].read_variables(values);
  }

  std::map<std::string, std::vector<double>> averages() override {
    return {{"coefficients", panel_.average(pass_.beta_sum, pass_.k, recorded_)},
            {"acceptance", panel_.average(pass_.accept_sum, 1, recorded_)}};
  }

 private:
  Stream<double> population_stream(int chain) const {
    return {pass_.key, subsequence(chain, kPopulationSlot), pass_.sweep};
  }

  void measure_curvature() {
    panel_.run(Stage::kCurvature);
    hessians_ += pass_.chains;
  }

  void rebuild_metric() {
    pass_.curvature_weight = Scalar(1) / static_cast<Scalar>(hessians_);
    panel_.run(Stage::kMetric);
    hessians_ = 0;
  }

  Panel<Scalar> panel_;
  Pass<Scalar>& pass_;
  PopulationPrior prior_;
  Warmup warmup_;
  std::vector<Population> populations_;
  int hessians_ = 0;
  Index recorded_ = 0;
};

}  // namespace

Device place(const Choices& choices, Schedule schedule, const Settings& settings) {
  // Nanoseconds of one AVX2 core in a leapfrog step: the contrasts, and then the k by k algebra.
  const double k = choices.k, respondents = choices.respondents;
  const double step = static_cast<double>(choices.rows - choices.tasks()) * (3 + 0.3 * k) +
                      respondents * 0.45 * k * k;
  // Out of registers a GPU thread mostly waits for memory, so it takes more of them to fill the
  // GPU.
  const double units = respondents * schedule.chains / (choices.k > kMostInRegisters ? 6 : 1);
  return place_sampler(1e-9 * step * leapfrog_steps(choices.k) * schedule.chains, units,
                       static_cast<double>(schedule.sweeps()), settings);
}

std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key) {
  if (settings.precision == Precision::kSingle) {
    return std::make_unique<LogitSampler<float>>(model, schedule, settings, key);
  }
  return std::make_unique<LogitSampler<double>>(model, schedule, settings, key);
}

}  // namespace gpubayes::hmnl
