// A sweep moves every unit on the device, draws each chain's population on the host from sums
// over its units, and then moves the population and the units together (models/panel/transport.h).
#include "models/panel/sampler.h"

#include <utility>

#include "base/parallel.h"
#include "mcmc/warmup.h"
#include "models/panel/chain.h"
#include "models/panel/segments.h"

namespace gpubayes::panel {
namespace {

template <class Scalar>
class PanelSampler final : public Sampler {
 public:
  PanelSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : prior_(model.prior),
        panel_({model.prior.k, model.prior.regressors,
                static_cast<int>(prior_.concentration.n_elem), schedule.chains},
               model.likelihood(), model.sizes(), model.covariates, settings),
        pass_(panel_.pass()),
        signs_(model.signs),
        origin_(model.origin),
        start_sd_(model.start_sd),
        centring_(model.centring.data(), prior_.k, model.centring.size() / prior_.k),
        recoding_(model.recoding.data(), prior_.k, model.recoding.size() / prior_.k),
        effect_basis_(model.effect_basis.data(), prior_.regressors - 1, prior_.regressors - 1),
        warmup_(schedule.warmup, schedule.chains),
        threads_(settings.threads),
        needs_correction_(schedule.chains, arma::fill::zeros),
        records_(Index{pass_.chains} * pass_.components * pass_.record_size()),
        maps_(Index{pass_.chains} * pass_.components * pass_.bins * pass_.map_size()),
        jumps_(pass_.components > 1 ? maps_.size() / pass_.map_size() * pass_.jump_size() : 0) {
    if (prior_.half_t() && pass_.likelihood == Likelihood::kLogit) {
      corrections_.resize(maps_.size() / pass_.map_size() * triangle(pass_.k));
      stored_corrections_ = panel_.memory().template allocate<Scalar>(corrections_.size());
    }
    std::visit([&](const auto& data) { load(panel_, data, threads_); }, model.data);
    std::vector<Sign<Scalar>> signs;
    for (int j = 0; j < pass_.k; ++j) {
      if (signs_[j] != 0) signs.push_back({j, static_cast<Scalar>(signs_[j])});
    }
    pass_.signs = panel_.memory().store(signs);
    pass_.signed_count = static_cast<int>(signs.size());
    pass_.key = key;
    pass_.steps = leapfrog_steps(pass_.k);
    start(model);
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    const Warmup::Tasks tasks = warmup_.at(number);
    pass_.sweep = static_cast<U32>(number + 1);
    pass_.adaptation = static_cast<Scalar>(tasks.gain);
    pass_.recording = !tasks.adapting;
    recorded_ += pass_.recording ? 1 : 0;

    send_corrections();
    panel_.run(Stage::kUpdate);
    if (pass_.components > 1 && number >= warmup_.pooled_sweeps()) {
      if (number == warmup_.pooled_sweeps() && number > 0) find_segments();
      send(pass_.jumps, jumps_);
      panel_.run(Stage::kLabel);
    }
    move_populations(tasks.gain);

    if (tasks.measure) measure();
    if (tasks.rebuild) rebuild();
    if (tasks.adapting) {
      transport_steps_ = 1;
      for (const Chain& chain : chains_) {
        transport_steps_ = std::max(transport_steps_, chain.steps_wanted());
      }
    }
    return true;
  }

  int variables() const override {
    return described_variables(pass_.k) + pass_.k * (pass_.regressors - 1);
  }
  void read_variables(int chain, double* values) const override {
    describe_population(chains_[chain].population(), signs_, recoding_, values);
    const arma::vec origin = uncentre(origin_);
    for (int j = 0; j < pass_.k; ++j) values[j] += origin[j];
    const arma::mat effects = effects_of(chain);
    std::copy(effects.begin(), effects.end(), values + described_variables(pass_.k));
  }

  std::vector<Detail> details() const override {
    const int k = pass_.k, units = static_cast<int>(panel_.units().size());
    std::vector<Detail> all = {{"coefficients", {units, k}},
                               {"weights", {pass_.components}},
                               {"means", {k, pass_.components}},
                               {"covariances", {k, k, pass_.components}},
                               {"effects", {k, pass_.regressors - 1}}};
    if (pass_.likelihood == Likelihood::kLinear) all.push_back({"sigma", {units}});
    return all;
  }
  void read_details(int chain, const std::vector<DetailRow>& rows) override {
    const Index units = panel_.units().size(), k = pass_.k;
    panel_.read(pass_.current.beta, pass_.k, chain, [&](Index unit, int j, double beta) {
      rows[0][unit + j * units] = signs_[j] == 0 ? origin_[j] + beta : signs_[j] * std::exp(beta);
    });
    recode(rows[0]);
    const auto put = [](const DetailRow& row, Index first, const arma::mat& values) {
      for (const double value : values) row[first++] = value;
    };
    for (int c = 0; c < pass_.components; ++c) {
      const Component& component = chains_[chain].population()[c];
      rows[1][c] = component.weight;
      put(rows[2], c * k, uncentre(origin_ + component.regression.col(0)));
      put(rows[3], c * k * k, uncentre(uncentre(component.covariance).t()));
    }
    put(rows[4], 0, effects_of(chain));
    if (pass_.likelihood == Likelihood::kLinear) {
      panel_.read(pass_.error_sd, 1, chain,
                  [&](Index unit, int, double sd) { rows[5][unit] = sd; });
    }
  }

  std::map<std::string, std::vector<double>> averages() override {
    std::vector<double> coefficients = average(pass_.beta_sum, origin_);
    recode(coefficients.data());
    return {{"coefficients", coefficients}, {"monitor", average(pass_.monitor_sum, {0})}};
  }

  void archive(Archive& archive) override {
    archive.number("recorded", recorded_);
    archive.number("measured", measured_);
    archive.number("rebuilt", rebuilt_);
    archive.number("transport_steps", transport_steps_);
    archive.vector("curvatures", curvatures_);
    archive.vector("records", records_);
    archive.vector("jumps", jumps_);
    if (!corrections_.empty()) archive.matrix("reference_precision", reference_precision_);
    for (Chain& chain : chains_) chain.archive(archive, curvatures_);
    panel_.archive(archive, recorded_ > 0);
    if (!archive.loading()) return;
    send(pass_.records, records_);
    send(pass_.bin_curvature, curvatures_);
    stage_corrections();
  }

 private:
  Stream<double> population_stream(int chain) const {
    return {pass_.key, subsequence(chain, kPopulationSlot), pass_.sweep};
  }

  // `coefficients` are units by k.
  template <class Values>
  void recode(const Values& coefficients) const {
    if (recoding_.empty()) return;
    const Index units = panel_.units().size();
    arma::vec own(pass_.k);
    for (Index unit = 0; unit < units; ++unit) {
      for (int j = 0; j < pass_.k; ++j) own[j] = coefficients[unit + j * units];
      const arma::vec reported = recoding_ * own;
      for (int j = 0; j < pass_.k; ++j) coefficients[unit + j * units] = reported[j];
    }
  }

  arma::mat uncentre(const arma::mat& columns) const {
    return centring_.empty() ? columns : times(centring_, columns);
  }

  arma::mat effects_of(int chain) const {
    if (pass_.regressors == 1) return arma::zeros(pass_.k, 0);
    const arma::mat& regression = chains_[chain].population()[0].regression;
    return uncentre(regression.tail_cols(pass_.regressors - 1) * effect_basis_);
  }

  template <class Body>
  void each_chain(Body body) {
    parallel_step(pass_.chains, threads_, [&](Index chain) { body(static_cast<int>(chain)); });
  }

  void start(const Model& model) {
    for (int chain = 0; chain < pass_.chains; ++chain) {
      Stream<double> stream = population_stream(chain);
      const auto part = [&](std::vector<double>& all) {
        return all.data() + all.size() / pass_.chains * chain;
      };
      chains_.emplace_back(prior_, pass_, pass_.bins,
                           starting_population(prior_, model.start_centre, start_sd_, stream),
                           Staging{part(records_), part(maps_), part(jumps_), part(corrections_)});
    }
    send(pass_.maps, maps_);
    send(pass_.records, records_);
    panel_.run(Stage::kPropose);
    panel_.run(Stage::kAccept);
    measure();
    rebuild();
  }

  void send(const Scalar* to, const std::vector<double>& values) {
    panel_.memory().send(to, std::vector<Scalar>(values.begin(), values.end()));
  }

  // Sums the moments, and then calls body(chain) for all chains at once.
  template <class Body>
  void with_moments(Sums which, Body body) {
    panel_.sum_moments(which);
    each_chain([&](int chain) {
      for (int c = 0; c < pass_.components; ++c) {
        for (int bin = 0; bin < pass_.bins; ++bin) {
          panel_.read_moments(chain * pass_.components + c, bin, chains_[chain].moments(c, bin));
        }
      }
      body(chain);
    });
  }

  void move_populations(double gain) {
    // The regressors and anchors stay as they are until a rebuild or a change of component.
    const bool stale = std::exchange(rebuilt_, false) || pass_.components > 1;
    with_moments(stale ? Sums::kAll : Sums::kMoving, [&](int chain) {
      chains_[chain].begin(transport_steps_, gain, population_stream(chain));
    });
    for (int step = 1; step <= transport_steps_; ++step) {
      send(pass_.maps, maps_);
      panel_.run(Stage::kPropose);
      with_moments(Sums::kProposed, [&](int chain) {
        chains_[chain].step(step == transport_steps_);
        if (step == transport_steps_) stage_correction(chain);
      });
    }
    send(pass_.records, records_);
    panel_.run(Stage::kAccept);
  }

  void find_segments() {
    constexpr double kSample = 4000;
    const auto units = static_cast<double>(panel_.units().size());
    for (int chain = 0; chain < pass_.chains; ++chain) {
      // The sample is random because ids often cycle through groups.
      Stream<double> stream(pass_.key, subsequence(chain, kPopulationSlot - 1));
      std::vector<double> values;
      bool taken = false;
      panel_.read(pass_.current.beta, pass_.k, chain, [&](Index, int j, double beta) {
        if (j == 0) taken = stream.uniforms().first * units < kSample;
        if (taken) values.push_back(beta);
      });
      const arma::mat sample(values.data(), pass_.k, values.size() / pass_.k);
      chains_[chain].restart(cluster_population(prior_, sample, start_sd_, stream));
    }
    send(pass_.records, records_);
  }

  void measure() {
    panel_.run(Stage::kMeasure);
    measured_ += pass_.chains;
    for (Chain& chain : chains_) chain.measure();
  }

  void rebuild() {
    pass_.measure_weight = Scalar(1) / static_cast<Scalar>(std::exchange(measured_, 0));
    curvatures_ = panel_.mean_curvatures();
    send(pass_.bin_curvature, curvatures_);
    if (!corrections_.empty()) send_reference_precision();
    panel_.run(Stage::kMetric);
    if (!corrections_.empty()) send(pass_.records, records_);
    rebuilt_ = true;
    each_chain([&](int chain) { chains_[chain].rebuild(curvatures_); });
    stage_corrections();
  }

  // Gives every record the mean precision, so that all units' masses are built with that one.
  void send_reference_precision() {
    reference_precision_.zeros(pass_.k, pass_.k);
    for (const Chain& chain : chains_) {
      for (const Component& component : chain.population()) {
        reference_precision_ += component.weight / pass_.chains * component.precision;
      }
    }
    std::vector<double> records = records_;
    for (std::size_t first = 0; first < records.size(); first += pass_.record_size()) {
      pack_triangle(reference_precision_, &records[first + pass_.precision_at()]);
    }
    send(pass_.records, records);
  }

  void stage_correction(int chain) {
    if (corrections_.empty()) return;
    needs_correction_[chain] = chains_[chain].stage_corrections(reference_precision_) ? 1 : 0;
  }
  void stage_corrections() {
    each_chain([&](int chain) { stage_correction(chain); });
  }
  void send_corrections() {
    const bool needed = arma::any(needs_correction_);
    if (needed) send(stored_corrections_, corrections_);
    pass_.corrections = needed ? stored_corrections_ : nullptr;
  }

  // The mean over chains and sweeps of an array of sums.
  std::vector<double> average(const double* sums, const arma::vec& origin) {
    const int size = static_cast<int>(origin.n_elem);
    const Index units = panel_.units().size();
    const auto count = static_cast<double>(recorded_ * pass_.chains);
    std::vector<double> result(units * size);
    for (int chain = 0; chain < pass_.chains; ++chain) {
      panel_.read(sums, size, chain,
                  [&](Index unit, int j, double sum) { result[unit + j * units] += sum / count; });
    }
    for (Index i = 0; i < units * size; ++i) result[i] += origin[i / units];
    return result;
  }

  PriorMatrices prior_;
  Panel<Scalar> panel_;
  Pass<Scalar>& pass_;
  std::vector<double> signs_;
  arma::vec origin_, start_sd_;
  arma::mat centring_, recoding_, effect_basis_;
  Warmup warmup_;
  int threads_;
  arma::uvec needs_correction_;  // of each chain
  std::vector<Chain> chains_;
  std::vector<double> records_, maps_, jumps_;  // as in Pass, on their way to the device
  std::vector<double> curvatures_;              // [bin][k][k]
  // The same for a logit under a half-t prior, and otherwise empty.
  std::vector<double> corrections_;
  const Scalar* stored_corrections_ = nullptr;
  arma::mat reference_precision_;
  int transport_steps_ = 1, measured_ = 0;
  bool rebuilt_ = false;
  Index recorded_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key) {
  if (settings.precision == Precision::kSingle) {
    return std::make_unique<PanelSampler<float>>(model, schedule, settings, key);
  }
  return std::make_unique<PanelSampler<double>>(model, schedule, settings, key);
}

}  // namespace gpubayes::panel
