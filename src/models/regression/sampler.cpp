#include "models/regression/sampler.h"

#include "models/regression/chain_group.h"
#include "models/regression/effect_summary.h"

namespace gpubayes::regression {
namespace {

class RegressionSampler final : public Sampler {
 public:
  RegressionSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : model_(model),
        schedule_(schedule),
        queue_(settings),
        data_(model_, queue_, settings),
        translations_(model_, settings.threads) {
    for (const Grouping& grouping : model_.groupings) summaries_.emplace_back(grouping);
    for (int first = 0; first < schedule.chains; first += kChains) {
      chain_groups_.emplace_back(model_, data_, translations_, queue_, schedule.warmup,
                                 settings.threads, key, first / kChains);
    }
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    const Index sampled = number + 1 - schedule_.warmup;
    int remaining = schedule_.chains;
    for (ChainGroup& chain_group : chain_groups_) {
      chain_group.sweep(number);
      if (sampled > 0 && sampled % schedule_.thin == 0) {
        accumulate(chain_group, std::min(remaining, kChains));
      }
      remaining -= kChains;
    }
    return true;
  }

  int variables() const override {
    int count = model_.columns + static_cast<int>(log_scales(chain_groups_[0].state(), 0).size());
    for (const Grouping& grouping : model_.groupings) count += count_parameters(grouping.blocks);
    return count;
  }

  void write_draw(double* values) override {
    for (int chain = 0; chain < schedule_.chains; ++chain) {
      write_variables(chain, values + Index{chain} * variables());
    }
  }

  void write_variables(int chain, double* values) const {
    const State& state = chain_groups_[chain / kChains].state();
    const int lane = chain % kChains;
    for (int j = 0; j < model_.columns; ++j) *values++ = state.beta(j, lane);
    for (const double log_scale : log_scales(state, lane)) *values++ = std::exp(log_scale);
    for (std::size_t g = 0; g < state.theta.size(); ++g) {
      Covariance(model_.groupings[g].blocks, state.theta[g].colptr(lane))
          .write_sds_and_correlations(model_.groupings[g].basis, values);
      values += state.theta[g].n_rows;
    }
  }

  std::vector<Detail> details() const override {
    std::vector<Detail> result;
    for (const Grouping& grouping : model_.groupings) {
      result.push_back({"effects", {grouping.levels, grouping.width}});
    }
    return result;
  }

  void read_details(int chain, const std::vector<DetailRow>& rows) override {
    for (std::size_t g = 0; g < rows.size(); ++g) {
      summaries_[g].read(chain_groups_[chain / kChains].effects()[g], chain % kChains, rows[g]);
    }
  }

  std::map<std::string, std::vector<double>> averages() override {
    std::map<std::string, std::vector<double>> result;
    for (std::size_t g = 0; g < summaries_.size(); ++g) {
      const std::string number = std::to_string(g + 1);
      summaries_[g].moments(summarised_draws_, result["mean" + number], result["sd" + number]);
    }
    return result;
  }

  void archive(Archive& archive) override {
    for (ChainGroup& chain_group : chain_groups_) chain_group.archive(archive);
    archive.number("tallied", summarised_draws_);
    if (summarised_draws_ == 0) return;
    for (EffectSummary& summary : summaries_) summary.archive(archive);
  }

 private:
  std::vector<double> log_scales(const State& state, int lane) const {
    std::vector<double> result;
    if (model_.family.has_aux) result.push_back(state.log_aux[lane]);
    if (model_.any_prior(Prior::kHorseshoe)) {
      result.push_back(state.log_global[lane]);
      if (model_.has_free_slab()) result.push_back(state.log_slab[lane]);
    }
    return result;
  }

  void accumulate(const ChainGroup& chain_group, int chains) {
    summarised_draws_ += chains;
    for (std::size_t g = 0; g < summaries_.size(); ++g) {
      summaries_[g].add(chain_group.effects()[g], chains);
    }
  }

  Model model_;
  Schedule schedule_;
  Queue queue_;
  DeviceData data_;
  TranslationMoves translations_;
  std::deque<ChainGroup> chain_groups_;
  std::vector<EffectSummary> summaries_;
  double summarised_draws_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key) {
  return std::make_unique<RegressionSampler>(model, schedule, settings, key);
}

}  // namespace gpubayes::regression
