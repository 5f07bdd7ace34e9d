#include "models/regression/sampler.h"

#include "mcmc/build.h"
#include "models/regression/quartet.h"

namespace gpubayes::glm {
namespace {

// Sums of one grouping's effects, about the first that was seen, so that the variance keeps its
// digits.
struct Tally {
  std::vector<double> origin, sums, squares;
};

class GlmSampler final : public Sampler {
 public:
  GlmSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : model_(model),
        schedule_(schedule),
        queue_(std::make_unique<Queue>(settings)),
        data_(model_, *queue_, settings),
        shifts_(model_, settings.threads),
        tallies_(model.groupings.size()) {
    for (int first = 0; first < schedule.chains; first += kChains) {
      quartets_.emplace_back(model_, data_, shifts_, *queue_, schedule.warmup, settings.threads,
                             key, first / kChains);
    }
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    const Index sampled = number + 1 - schedule_.warmup;
    int left = schedule_.chains;
    for (Quartet& quartet : quartets_) {
      quartet.sweep(number);
      if (sampled > 0 && sampled % schedule_.thin == 0) add(quartet, std::min(left, kChains));
      left -= kChains;
    }
    return true;
  }

  int variables() const override {
    int count = model_.columns + static_cast<int>(log_scales(quartets_[0].state(), 0).size());
    for (const Grouping& grouping : model_.groupings) count += count_parameters(grouping.blocks);
    return count;
  }

  void read_variables(int chain, double* values) const override {
    const State& state = quartets_[chain / kChains].state();
    const int lane = chain % kChains;
    for (int j = 0; j < model_.columns; ++j) *values++ = state.beta(j, lane);
    for (const double log_scale : log_scales(state, lane)) *values++ = std::exp(log_scale);
    for (std::size_t g = 0; g < state.theta.size(); ++g) {
      Covariance(model_.groupings[g].blocks, state.theta[g].colptr(lane))
          .describe(model_.groupings[g].basis, values);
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
      const double* quads = reported_effects(quartets_[chain / kChains], g);
      each_effect(g, [&](Index effect, Index quad) {
        rows[g][effect] = quads[quad * kChains + chain % kChains];
      });
    }
  }

  std::map<std::string, std::vector<double>> averages() override {
    const double count = tallied_;
    std::map<std::string, std::vector<double>> result;
    for (std::size_t g = 0; g < tallies_.size(); ++g) {
      const Tally& tally = tallies_[g];
      std::vector<double>& means = result["mean" + std::to_string(g + 1)];
      std::vector<double>& sds = result["sd" + std::to_string(g + 1)];
      for (std::size_t i = 0; i < tally.sums.size(); ++i) {
        const double mean = tally.sums[i] / count;
        means.push_back(tally.origin[i] + mean);
        sds.push_back(
            std::sqrt(std::max(tally.squares[i] - count * mean * mean, 0.0) / (count - 1)));
      }
    }
    return result;
  }

  void archive(Archive& archive) override {
    for (Quartet& quartet : quartets_) quartet.archive(archive);
    archive.number("tallied", tallied_);
    for (std::size_t g = 0; g < tallies_.size() && tallied_ > 0; ++g) {
      for (auto* values : {&tallies_[g].origin, &tallies_[g].sums, &tallies_[g].squares}) {
        values->resize(Index{model_.groupings[g].levels} * model_.groupings[g].width);
        archive.vector("tally", *values);
      }
    }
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

  // The quads of the effects of the formula's columns. They last until the next call.
  const double* reported_effects(const Quartet& quartet, std::size_t g) {
    const std::vector<double>& own = quartet.effects()[g];
    const arma::mat& basis = model_.groupings[g].basis;
    if (basis.empty()) return own.data();
    reported_ = own;
    const std::size_t count = own.size() / basis.n_cols;
    for (arma::uword j = 0; j < basis.n_cols; ++j) {
      for (arma::uword i = 0; i < j; ++i) {
        const double weight = basis(i, j);
        for (std::size_t n = 0; n < count; ++n)
          reported_[i * count + n] += weight * own[j * count + n];
      }
    }
    return reported_.data();
  }

  // visit(place in a levels by width matrix, place among the padded quads)
  template <class Visit>
  void each_effect(std::size_t g, Visit visit) const {
    const Index levels = model_.groupings[g].levels, padded = data_.groupings[g].levels.items;
    for (Index c = 0; c < model_.groupings[g].width; ++c) {
      for (Index level = 0; level < levels; ++level) visit(c * levels + level, c * padded + level);
    }
  }

  void add(const Quartet& quartet, int lanes) {
    tallied_ += lanes;
    for (std::size_t g = 0; g < tallies_.size(); ++g) {
      Tally& tally = tallies_[g];
      const double* quads = reported_effects(quartet, g);
      if (tally.origin.empty()) {
        each_effect(g, [&](Index /*effect*/, Index quad) {
          tally.origin.push_back(quads[quad * kChains]);
        });
        tally.sums = tally.squares = std::vector<double>(tally.origin.size());
      }
      each_effect(g, [&](Index effect, Index quad) {
        double sum = 0, square = 0;
        for (int lane = 0; lane < lanes; ++lane) {
          const double deviation = quads[quad * kChains + lane] - tally.origin[effect];
          sum += deviation;
          square += deviation * deviation;
        }
        tally.sums[effect] += sum;
        tally.squares[effect] += square;
      });
    }
  }

  Model model_;
  Schedule schedule_;
  std::unique_ptr<Queue> queue_;
  Data data_;
  Shifts shifts_;
  std::deque<Quartet> quartets_;
  std::vector<Tally> tallies_;
  double tallied_ = 0;
  std::vector<double> reported_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key) {
  return std::make_unique<GlmSampler>(model, schedule, settings, key);
}

}  // namespace gpubayes::glm
