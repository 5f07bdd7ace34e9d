#include "models/regression/sampler.h"

#include "models/regression/chain_group.h"
#include "models/regression/cost.h"
#include "models/regression/report.h"

namespace gpubayes::regression {
namespace {

// On the GPU the chain groups run side by side, on up to this many streams. CUDA has so many
// hardware queues by default.
constexpr int kMaxQueues = 8;
constexpr int kMaxQueuedSweeps = 64;

// The host queues few enough sweeps that it soon notices a deadline.
int count_queued_sweeps(const Model& model, Schedule schedule) {
  // A large GPU does this much of one CPU thread's work in about a tenth of a second.
  constexpr double kQueuedSeconds = 10;
  const double seconds =
      repetition_seconds(model) * static_cast<double>(divide_up(schedule.chains, kChains));
  return static_cast<int>(std::clamp<double>(kQueuedSeconds / seconds, 1, kMaxQueuedSweeps));
}

class RegressionSampler final : public Sampler {
 public:
  RegressionSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : model_(model),
        schedule_(schedule),
        data_(model_, queues_.emplace_back(settings), settings),
        translations_(model_, queues_[0], settings.threads),
        layout_(model_),
        max_queued_sweeps_(count_queued_sweeps(model_, schedule)) {
    queues_[0].wait();
    for (int number = 0; number * kChains < schedule.chains; ++number) {
      if (queues_[0].on_gpu() && number > 0 && number < kMaxQueues) queues_.emplace_back(settings);
      chain_groups_.emplace_back(model_, data_, translations_, queues_[number % queues_.size()],
                                 schedule, key, number);
    }
    snapshots_ = queues_[0].allocate_pinned(max_queued_sweeps_ * chain_groups_.size() *
                                            layout_.reported_size * sizeof(double));
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    if (queued_sweeps_ == max_queued_sweeps_) finish_draws();
    ++queued_sweeps_;
    const Index sampled = number + 1 - schedule_.warmup;
    for (ChainGroup& chain_group : chain_groups_) {
      chain_group.start_sweep(number);
      if (sampled > 0 && sampled % schedule_.thin == 0) chain_group.summarise();
    }
    for (ChainGroup& chain_group : chain_groups_) chain_group.finish_sweep(number);
    return true;
  }

  int variables() const override { return count_variables(model_); }

  void write_draw(double* values) override {
    for (std::size_t i = 0; i < chain_groups_.size(); ++i) {
      chain_groups_[i].queue().copy(snapshot(unwritten_draws_.size(), i),
                                    chain_groups_[i].state().on_device(layout_.beta),
                                    layout_.reported_size * sizeof(double));
    }
    for (int chain = 0; model_.factor && chain < schedule_.chains; ++chain) {
      const arma::mat& coefficients = chain_groups_[chain / kChains].level_coefficients();
      write_level_variables(*model_.factor, coefficients.colptr(chain % kChains),
                            values + Index{chain} * variables());
    }
    unwritten_draws_.push_back(values);
  }

  void finish_draws() override {
    for (Queue& queue : queues_) queue.wait();
    for (std::size_t draw = 0; draw < unwritten_draws_.size(); ++draw) {
      for (int chain = 0; chain < schedule_.chains; ++chain) {
        write_variables(model_, layout_.view(data_.host_priors, snapshot(draw, chain / kChains)),
                        chain % kChains, unwritten_draws_[draw] + Index{chain} * variables());
      }
    }
    unwritten_draws_.clear();
    queued_sweeps_ = 0;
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
      chain_groups_[chain / kChains].summary(g).read(chain % kChains, rows[g]);
    }
  }

  std::map<std::string, std::vector<double>> averages() override {
    std::map<std::string, std::vector<double>> result;
    for (std::size_t g = 0; g < model_.groupings.size(); ++g) {
      EffectMoments pooled;
      for (const ChainGroup& chain_group : chain_groups_) {
        chain_group.summary(g).pool(chain_group.summarised_draws(), pooled);
      }
      const arma::vec sds = arma::sqrt(pooled.squares / (pooled.draws - 1));
      result["mean" + std::to_string(g + 1)].assign(pooled.means.begin(), pooled.means.end());
      result["sd" + std::to_string(g + 1)].assign(sds.begin(), sds.end());
    }
    return result;
  }

  // Format 1 has one summary for all chain groups, which the first one takes over.
  void archive(Archive& archive) override {
    for (ChainGroup& chain_group : chain_groups_) chain_group.archive(archive);
    chain_groups_[0].archive_summaries(archive);
    if (archive.ended()) return;
    for (std::size_t i = 1; i < chain_groups_.size(); ++i)
      chain_groups_[i].archive_summaries(archive);
  }

 private:
  double* snapshot(std::size_t draw, std::size_t chain_group) const {
    return reinterpret_cast<double*>(snapshots_.get()) +
           (draw * chain_groups_.size() + chain_group) * layout_.reported_size;
  }

  Model model_;
  Schedule schedule_;
  std::deque<Queue> queues_;
  DeviceData data_;
  Translations translations_;
  StateLayout layout_;
  std::deque<ChainGroup> chain_groups_;
  // Each draw that is still to be written has a copy of every chain group's reported globals.
  Buffer snapshots_;
  std::vector<double*> unwritten_draws_;
  int max_queued_sweeps_, queued_sweeps_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key) {
  return std::make_unique<RegressionSampler>(model, schedule, settings, key);
}

}  // namespace gpubayes::regression
