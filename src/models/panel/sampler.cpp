// A sweep moves every unit and any fixed coefficients, draws each chain's population from sums over
// its units, and then moves the population and the units together (population/transport_density.h,
// and for a mixture population/scale_move.h). After warm-up the host only queues these kernels, and
// collects several draws at a time.
#include "models/panel/sampler.h"

#include <numeric>
#include <utility>

#include "mcmc/warmup.h"
#include "models/panel/cross_products.h"
#include "models/panel/population/clustering.h"
#include "models/panel/population/populations.h"
#include "models/panel/population/transport_tuning.h"
#include "models/panel/report.h"

namespace gpubayes::panel {
namespace {

// The terms' sizes change little from one sweep to the next, so warm-up measures them this seldom.
constexpr Index kSizeSpacing = 2;

// Each rank's units have a key of their own. All ranks make the same draws of the population.
constexpr U64 kRankStride = 0xD1B54A32D192ED03;

// Returns how many sweeps the host may queue before it waits, so that it stays able to stop.
Index count_queued_sweeps(const Model& model, int chains) {
  // In about a tenth of a second, a GPU sweeps over this many values of all chains' data, or does
  // the algebra for this many inputs^2 k.
  constexpr double kQueuedValues = 2e9, kQueuedAlgebra = 3e7, kMaxSweeps = 64;
  const std::vector<double> sizes = model.sizes();
  const double k = model.dimensions(chains).k, inputs = model.dimensions(chains).inputs();
  const double rows =
      std::accumulate(sizes.begin(), sizes.end(), k * static_cast<double>(sizes.size()));
  const double share = rows * k * chains / kQueuedValues + inputs * inputs * k / kQueuedAlgebra;
  return static_cast<Index>(std::clamp(1 / share, 1.0, kMaxSweeps));
}

template <class Scalar>
TileInput tile_input(const Scalar* values) {
  return {const_cast<Scalar*>(values), is_single<Scalar>};
}

// All utilities are to grow by one factor. In WTP space the price's coefficient does that alone.
std::vector<Scaling> scalings(const Transform& transform) {
  std::vector<Scaling> result;
  for (int j = 0; j < static_cast<int>(transform.signs.size()); ++j) {
    const bool is_log = transform.signs[j] != 0 && !transform.is_step(j);
    const bool is_money = transform.price >= 0 && j != transform.price;
    result.push_back(is_money ? Scaling::kUnchanged
                              : (is_log ? Scaling::kShifted : Scaling::kMultiplied));
  }
  return result;
}

template <class Scalar>
std::vector<Sign<Scalar>> list_signs(const Transform& transform) {
  std::vector<Sign<Scalar>> signs;
  for (int j = 0; j < static_cast<int>(transform.signs.size()); ++j) {
    if (transform.signs[j] == 0 || j == transform.price) continue;
    signs.push_back({j, transform.is_step(j), static_cast<Scalar>(transform.signs[j])});
  }
  return signs;
}

template <class Scalar>
class PanelSampler final : public Sampler {
 public:
  PanelSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : ranks_(settings.ranks),
        key_(key),
        prior_(model.prior),
        report_(model),
        likelihood_(model.likelihood()),
        panel_(model.dimensions(schedule.chains), likelihood_, model.sizes(), model.information(),
               model.covariates, settings),
        args_(panel_.arguments()),
        cross_products_(args_, args_.k - model.prior.k, panel_.tiling(), panel_.queue()),
        populations_(prior_, args_, count_bin_units(), panel_.queue()),
        start_sd_(model.start_sd),
        warmup_(schedule.warmup, schedule.chains),
        queued_sweeps_(count_queued_sweeps(model, schedule.chains)) {
    if (prior_.half_t() && uses_hamiltonian(likelihood_)) {
      args_.corrections =
          panel_.queue().template allocate<Scalar>(bin_entries() * args_.correction_size());
    }
    PopulationKernel& kernel = populations_.kernel();
    kernel.parameters = tile_input(args_.parameters);
    kernel.transport_maps = tile_input(args_.transport_maps);
    kernel.switch_maps = tile_input(args_.switch_maps);
    kernel.corrections = tile_input(args_.corrections);
    kernel.scalings = panel_.queue().store(scalings(model.transform));
    kernel.key = key;
    std::visit([&](const auto& data) { load(panel_, data, settings.threads); }, model.data);
    const std::vector<Sign<Scalar>> signs = list_signs<Scalar>(model.transform);
    args_.signs = panel_.queue().store(signs);
    args_.signed_count = static_cast<int>(signs.size());
    args_.price = model.transform.price;
    args_.varying = model.prior.k;
    args_.key = key + kRankStride * static_cast<U64>(ranks_.rank);
    args_.leapfrog_steps = leapfrog_steps(args_.varying);
    start(model);
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    const Warmup::Tasks tasks = warmup_.at(number);
    populations_.kernel().sweep = args_.sweep = static_cast<U32>(number + 1);
    populations_.kernel().gain = tasks.gain;
    args_.gain = static_cast<Scalar>(tasks.gain);
    args_.after_warmup = !tasks.adapting;
    sweeps_after_warmup_ += args_.after_warmup ? 1 : 0;

    panel_.template launch<UpdateUnits>();
    if (args_.components > 1 && number >= warmup_.pooled_sweeps()) {
      if (number == warmup_.pooled_sweeps() && number > 0) start_components();
      panel_.template launch<UpdateLabels>();
    }
    if (args_.varying < args_.k) move_fixed();
    move_populations();
    if (ranks_.is_shared()) check_agreement();

    if (tasks.measure) {
      add_to_window();
    } else if (tasks.adapting && number % kSizeSpacing == 0) {
      populations_.add_to_windows(true);
    }
    if (tasks.rebuild) end_window();
    if (tasks.adapting) transport_steps_ = populations_.steps_needed();
    if ((number + 1) % queued_sweeps_ == 0) panel_.queue().wait();
    return true;
  }

  int variables() const override { return report_.variables(); }
  void write_draw(double* values) override {
    unwritten_draws_.push_back(values);
    if (!populations_.take_snapshot()) finish_draws();
  }
  void finish_draws() override {
    const std::vector<double*> draws = std::exchange(unwritten_draws_, {});
    populations_.visit_snapshots([&](int draw, int chain, const Population& population) {
      report_.write_variables(population, draws[draw] + Index{chain} * variables());
    });
  }

  std::vector<Detail> details() const override {
    return report_.details(static_cast<int>(panel_.tiling().unit_count()));
  }
  void read_details(int chain, const std::vector<DetailRow>& rows) override {
    const Index units = panel_.tiling().unit_count();
    panel_.read(args_.current.beta, args_.k, chain, [&](Index unit, int j, double beta) {
      rows[Report::kCoefficients][unit + j * units] = beta;
    });
    report_.transform(rows[Report::kCoefficients], units);
    report_.recode(rows[Report::kCoefficients], units);
    report_.write_details(populations_.of(chain), rows);
    if (args_.error_sd == nullptr) return;
    panel_.read(args_.error_sd, 1, chain,
                [&](Index unit, int, double sd) { rows[Report::kErrorSds][unit] = sd; });
  }

  std::map<std::string, std::vector<double>> averages() override {
    std::vector<double> coefficients = average(args_.beta_sum, report_.origin());
    report_.recode({coefficients.data(), 1}, panel_.tiling().unit_count());
    return {{"coefficients", coefficients}, {"monitor", average(args_.monitor_sum, {0})}};
  }

  void archive(Archive& archive) override {
    archive.number("recorded", sweeps_after_warmup_);
    archive.number("measured", window_states_);
    archive.number("rebuilt", window_ended_);
    archive.number("transport_steps", transport_steps_);
    if (transport_steps_ < 1 || transport_steps_ > kMaxTransportSteps)
      Archive::refuse("transport_steps");
    archive.vector("curvatures", curvatures_);
    // The stored format has these two, which publish() writes again.
    const Index groups = Index{args_.chains} * args_.components;
    archive_input(archive, "records", args_.parameters, groups * args_.parameters_size());
    archive_input(archive, "jumps", args_.switch_maps,
                  args_.components > 1 ? bin_entries() * args_.switch_size() : 0);
    if (args_.corrections != nullptr) archive.matrix("reference_precision", reference_precision_);
    populations_.archive(archive, curvatures_, reference_precision_);
    panel_.archive(archive, sweeps_after_warmup_ > 0);
    if (!archive.ended()) populations_.archive_momenta(archive);
    if (!archive.loading()) return;
    send(args_.bin_curvature, curvatures_);
    populations_.publish();
  }

 private:
  Index bin_entries() const { return Index{args_.chains} * args_.components * args_.bins; }

  std::vector<double> count_bin_units() const {
    std::vector<double> counts = panel_.tiling().bin_units();
    ranks_.sum(counts);
    return counts;
  }

  void check_agreement() {
    double total = 0;
    for (int chain = 0; chain < args_.chains; ++chain) {
      for (const Component& component : populations_.of(chain)) {
        total += arma::accu(component.regression) + arma::accu(component.covariance);
      }
    }
    ranks_.require_agreement(total);
  }

  void send(const Scalar* to, const std::vector<double>& values) {
    panel_.queue().send(to, std::vector<Scalar>(values.begin(), values.end()));
  }

  void archive_input(Archive& archive, const char* name, const Scalar* input, Index count) {
    auto* stored = archive.block<double>(name, count);
    if (archive.loading() || count == 0) return;
    std::vector<Scalar> values(count);
    panel_.queue().download(values.data(), input, count * sizeof(Scalar));
    std::copy(values.begin(), values.end(), stored);
  }

  // An accepted transport move takes every unit from 0 to its first component's mean.
  void start(const Model& model) {
    std::vector<double> maps(bin_entries() * args_.map_size());
    for (int chain = 0; chain < args_.chains; ++chain) {
      Stream<double> stream(key_, subsequence(chain, kPopulationSlot));
      const Population population =
          starting_population(prior_, model.start_centre, start_sd_, stream);
      populations_.restart(chain, population, true);
      const arma::vec mean = population[0].whole_mean();
      for (int bin = 0; bin < args_.bins; ++bin) {
        const Index entry = Index{chain} * args_.components * args_.bins + bin;
        std::copy(mean.begin(), mean.end(), &maps[entry * args_.map_size()]);
      }
    }
    send(args_.transport_maps, maps);
    populations_.publish();
    panel_.template launch<ProposeTransport>();
    panel_.template launch<AcceptTransport>();
    add_to_window();
    end_window();
  }

  ProductSums sum(Products which) { return cross_products_.sum(which, args_, panel_.queue()); }

  // Only the sweep's last state goes into the sums.
  void accept_within_sweep() {
    const bool after_warmup = std::exchange(args_.after_warmup, false);
    panel_.template launch<AcceptTransport>();
    args_.after_warmup = after_warmup;
  }

  void move_fixed() {
    populations_.move_fixed(sum(Products::kFixed), Stage::kPropose);
    panel_.template launch<ProposeTransport>();
    populations_.move_fixed(sum(Products::kProposedFixed), Stage::kDecide);
    accept_within_sweep();
  }

  void move_populations() {
    // The regressors and linear terms change only when a window ends, or in a mixture.
    const bool stale = std::exchange(window_ended_, false) || args_.components > 1;
    populations_.draw_and_propose(sum(stale ? Products::kAll : Products::kMoving),
                                  transport_steps_);
    for (int step = 1; step <= transport_steps_; ++step) {
      panel_.template launch<ProposeTransport>();
      populations_.end_step(sum(Products::kProposed), step);
    }
    if (args_.components > 1) {
      accept_within_sweep();
      panel_.template launch<ProposeTransport>();
      populations_.end_scale_move(sum(Products::kChange));
    }
    panel_.template launch<AcceptTransport>();
  }

  void start_components() {
    // A sample of about this size finds any sizeable cluster, and bounds the time of k-means.
    constexpr double kClusteredUnits = 4000;
    const std::vector<double> counts = count_bin_units();
    const double units = std::accumulate(counts.begin(), counts.end(), 0.0);
    for (int chain = 0; chain < args_.chains; ++chain) {
      // The sample is random because ids often cycle through groups.
      Stream<double> stream(args_.key, subsequence(chain, kClusteringSlot));
      std::vector<double> values;
      bool taken = false;
      panel_.read(args_.current.beta, args_.k, chain, [&](Index, int j, double beta) {
        if (j == 0) taken = stream.uniforms().first * units < kClusteredUnits;
        if (taken && j < args_.varying) values.push_back(beta);
      });
      if (ranks_.is_shared()) {
        values = ranks_.concatenate(values);
        stream = Stream<double>(key_, subsequence(chain, kClusteringSlot), 1);
      }
      const arma::mat sample(values.data(), prior_.k, values.size() / prior_.k);
      Population population = cluster_population(prior_, sample, start_sd_.head(prior_.k), stream);
      for (Component& component : population) component.fixed = populations_.of(chain)[0].fixed;
      populations_.restart(chain, population, false);
    }
    populations_.publish();
  }

  void add_to_window() {
    panel_.template launch<AddToWindow>();
    window_states_ += args_.chains;
    populations_.add_to_windows(false);
  }

  void end_window() {
    args_.window_weight = Scalar(1) / static_cast<Scalar>(std::exchange(window_states_, 0));
    curvatures_ = panel_.mean_curvatures();
    if (args_.price >= 0) discount_price_curvature();
    send(args_.bin_curvature, curvatures_);
    if (args_.corrections != nullptr) send_reference_precision();
    panel_.template launch<EndWindow>();
    window_ended_ = true;
    populations_.end_windows(curvatures_, reference_precision_);
    populations_.publish();
  }

  // In WTP space, much of a unit's curvature in the price's log is cancelled by a change of its own
  // sums of money. That change differs between units, so the bin's mean cannot show it, and
  // overstates what the data say of the price. Factors from 0.45 to 0.6 mixed alike.
  void discount_price_curvature() {
    constexpr double kFactor = 0.6;
    for (Index bin = 0; bin < args_.bins; ++bin) {
      arma::mat curvature(&curvatures_[bin * args_.k * args_.k], args_.k, args_.k, false, true);
      curvature.row(args_.price) *= kFactor;
      curvature.col(args_.price) *= kFactor;
    }
  }

  // Gives every component the mean precision, so that all mass matrices are built with that one.
  void send_reference_precision() {
    reference_precision_.zeros(prior_.k, prior_.k);
    for (int chain = 0; chain < args_.chains; ++chain) {
      for (const Component& component : populations_.of(chain)) {
        reference_precision_ += component.weight / args_.chains * component.precision;
      }
    }
    const arma::vec packed =
        reference_precision_(arma::trimatu_ind(arma::size(reference_precision_)));
    for (int group = 0; group < args_.chains * args_.components; ++group) {
      send(args_.parameters_of(0, group) + args_.precision_at(), {packed.begin(), packed.end()});
    }
  }

  // Turns an array of sums into means over chains and sweeps, and adds the origin.
  std::vector<double> average(const double* sums, const arma::vec& origin) {
    const int size = static_cast<int>(origin.n_elem);
    const Index units = panel_.tiling().unit_count();
    const auto count = static_cast<double>(sweeps_after_warmup_ * args_.chains);
    std::vector<double> result(units * size);
    for (int chain = 0; chain < args_.chains; ++chain) {
      panel_.read(sums, size, chain,
                  [&](Index unit, int j, double sum) { result[unit + j * units] += sum / count; });
    }
    for (Index i = 0; i < units * size; ++i) result[i] += origin[i / units];
    return result;
  }

  Ranks ranks_;
  U64 key_;
  PriorMatrices prior_;
  Report report_;
  LikelihoodKind likelihood_;
  Panel<Scalar> panel_;
  Arguments<Scalar>& args_;
  CrossProducts cross_products_;
  Populations populations_;
  arma::vec start_sd_;
  Warmup warmup_;
  Index queued_sweeps_;
  std::vector<double*> unwritten_draws_;
  // These are from the last window. The precision is empty unless the mass matrices are corrected.
  std::vector<double> curvatures_;
  arma::mat reference_precision_;
  int transport_steps_ = 1, window_states_ = 0;
  bool window_ended_ = false;
  Index sweeps_after_warmup_ = 0;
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
