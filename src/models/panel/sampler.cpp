// A sweep moves every unit on the device, draws each chain's population on the host from sums
// over its units, and then moves the population and the units together (models/panel/transport.h).
#include "models/panel/sampler.h"

#include <utility>

#include "base/parallel.h"
#include "mcmc/warmup.h"
#include "models/panel/chain.h"
#include "models/panel/clustering.h"
#include "models/panel/cross_products.h"
#include "models/panel/report.h"

namespace gpubayes::panel {
namespace {

template <class Scalar>
class PanelSampler final : public Sampler {
 public:
  PanelSampler(const Model& model, Schedule schedule, const Settings& settings, U64 key)
      : prior_(model.prior),
        report_(model),
        likelihood_(model.likelihood()),
        panel_(model.dimensions(schedule.chains), likelihood_, model.sizes(), model.covariates,
               settings),
        args_(panel_.arguments()),
        cross_products_(args_, panel_.tiling(), panel_.queue()),
        start_sd_(model.start_sd),
        warmup_(schedule.warmup, schedule.chains),
        threads_(settings.threads),
        needs_correction_(schedule.chains, arma::fill::zeros),
        parameters_(Index{args_.chains} * args_.components * args_.parameters_size()),
        transport_maps_(Index{args_.chains} * args_.components * args_.bins * args_.map_size()),
        switch_maps_(args_.components > 1
                         ? transport_maps_.size() / args_.map_size() * args_.switch_size()
                         : 0) {
    if (prior_.half_t() && uses_hamiltonian(likelihood_)) {
      corrections_.resize(transport_maps_.size() / args_.map_size() * triangle(args_.k));
      device_corrections_ = panel_.queue().template allocate<Scalar>(corrections_.size());
    }
    std::visit([&](const auto& data) { load(panel_, data, threads_); }, model.data);
    std::vector<Sign<Scalar>> signs;
    for (int j = 0; j < args_.k; ++j) {
      if (model.signs[j] != 0) signs.push_back({j, static_cast<Scalar>(model.signs[j])});
    }
    args_.signs = panel_.queue().store(signs);
    args_.signed_count = static_cast<int>(signs.size());
    args_.key = key;
    args_.leapfrog_steps = leapfrog_steps(args_.k);
    start(model);
  }

  bool sweep(Index number, Deadline /*deadline*/) override {
    const Warmup::Tasks tasks = warmup_.at(number);
    args_.sweep = static_cast<U32>(number + 1);
    args_.gain = static_cast<Scalar>(tasks.gain);
    args_.after_warmup = !tasks.adapting;
    sweeps_after_warmup_ += args_.after_warmup ? 1 : 0;

    send_corrections();
    panel_.template launch<UpdateUnits>();
    if (args_.components > 1 && number >= warmup_.pooled_sweeps()) {
      if (number == warmup_.pooled_sweeps() && number > 0) start_components();
      send(args_.switch_maps, switch_maps_);
      panel_.template launch<UpdateLabels>();
    }
    move_populations(tasks.gain);

    if (tasks.measure) add_to_window();
    if (tasks.rebuild) end_window();
    if (tasks.adapting) {
      transport_steps_ = 1;
      for (const Chain& chain : chains_) {
        transport_steps_ = std::max(transport_steps_, chain.steps_needed());
      }
    }
    return true;
  }

  int variables() const override { return report_.variables(); }
  void read_variables(int chain, double* values) const override {
    report_.write_variables(chains_[chain].population(), values);
  }

  std::vector<Detail> details() const override {
    return report_.details(static_cast<int>(panel_.tiling().unit_count()));
  }
  void read_details(int chain, const std::vector<DetailRow>& rows) override {
    const Index units = panel_.tiling().unit_count();
    panel_.read(args_.current.beta, args_.k, chain, [&](Index unit, int j, double beta) {
      rows[Report::kCoefficients][unit + j * units] = report_.coefficient(j, beta);
    });
    report_.recode(rows[Report::kCoefficients], units);
    report_.write_details(chains_[chain].population(), rows);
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
    archive.vector("curvatures", curvatures_);
    archive.vector("records", parameters_);
    archive.vector("jumps", switch_maps_);
    if (!corrections_.empty()) archive.matrix("reference_precision", reference_precision_);
    for (Chain& chain : chains_) chain.archive(archive, curvatures_);
    panel_.archive(archive, sweeps_after_warmup_ > 0);
    if (!archive.loading()) return;
    send(args_.parameters, parameters_);
    send(args_.bin_curvature, curvatures_);
    write_corrections();
  }

 private:
  Stream<double> population_stream(int chain) const {
    return {args_.key, subsequence(chain, kPopulationSlot), args_.sweep};
  }

  template <class Body>
  void each_chain(Body body) {
    parallel_step(args_.chains, threads_, [&](Index chain) { body(static_cast<int>(chain)); });
  }

  void start(const Model& model) {
    for (int chain = 0; chain < args_.chains; ++chain) {
      Stream<double> stream = population_stream(chain);
      const auto part = [&](std::vector<double>& all) {
        return all.data() + all.size() / args_.chains * chain;
      };
      chains_.emplace_back(prior_, args_, args_.bins,
                           starting_population(prior_, model.start_centre, start_sd_, stream),
                           KernelInputs{part(parameters_), part(transport_maps_),
                                        part(switch_maps_), part(corrections_)});
    }
    send(args_.transport_maps, transport_maps_);
    send(args_.parameters, parameters_);
    panel_.template launch<ProposeTransport>();
    panel_.template launch<AcceptTransport>();
    add_to_window();
    end_window();
  }

  void send(const Scalar* to, const std::vector<double>& values) {
    panel_.queue().send(to, std::vector<Scalar>(values.begin(), values.end()));
  }

  // Sums the cross-products, and then calls body(chain) for all chains at once.
  template <class Body>
  void with_cross_products(Products which, Body body) {
    cross_products_.sum(which, args_, panel_.queue());
    each_chain([&](int chain) {
      for (int c = 0; c < args_.components; ++c) {
        for (int bin = 0; bin < args_.bins; ++bin) {
          cross_products_.read(chain, c, bin, chains_[chain].cross_products(c, bin));
        }
      }
      body(chain);
    });
  }

  void move_populations(double gain) {
    // The regressors and linear terms change only when a window ends, or in a mixture.
    const bool stale = std::exchange(window_ended_, false) || args_.components > 1;
    with_cross_products(stale ? Products::kAll : Products::kMoving, [&](int chain) {
      chains_[chain].update_and_propose(transport_steps_, gain, population_stream(chain));
    });
    for (int step = 1; step <= transport_steps_; ++step) {
      send(args_.transport_maps, transport_maps_);
      panel_.template launch<ProposeTransport>();
      with_cross_products(Products::kProposed, [&](int chain) {
        chains_[chain].end_step(step == transport_steps_);
        if (step == transport_steps_) write_correction(chain);
      });
    }
    send(args_.parameters, parameters_);
    panel_.template launch<AcceptTransport>();
  }

  void start_components() {
    // A sample of about this size finds any sizeable cluster, and bounds the time of k-means.
    constexpr double kClusteredUnits = 4000;
    const auto units = static_cast<double>(panel_.tiling().unit_count());
    for (int chain = 0; chain < args_.chains; ++chain) {
      // The sample is random because ids often cycle through groups.
      Stream<double> stream(args_.key, subsequence(chain, kClusteringSlot));
      std::vector<double> values;
      bool taken = false;
      panel_.read(args_.current.beta, args_.k, chain, [&](Index, int j, double beta) {
        if (j == 0) taken = stream.uniforms().first * units < kClusteredUnits;
        if (taken) values.push_back(beta);
      });
      const arma::mat sample(values.data(), args_.k, values.size() / args_.k);
      chains_[chain].restart(cluster_population(prior_, sample, start_sd_, stream));
    }
    send(args_.parameters, parameters_);
  }

  void add_to_window() {
    panel_.template launch<AddToWindow>();
    window_states_ += args_.chains;
    for (Chain& chain : chains_) chain.add_to_window();
  }

  void end_window() {
    args_.window_weight = Scalar(1) / static_cast<Scalar>(std::exchange(window_states_, 0));
    curvatures_ = panel_.mean_curvatures();
    send(args_.bin_curvature, curvatures_);
    if (!corrections_.empty()) send_reference_precision();
    panel_.template launch<EndWindow>();
    if (!corrections_.empty()) send(args_.parameters, parameters_);
    window_ended_ = true;
    each_chain([&](int chain) { chains_[chain].end_window(curvatures_); });
    write_corrections();
  }

  // Gives every component the mean precision, so that all mass matrices are built with that one.
  void send_reference_precision() {
    reference_precision_.zeros(args_.k, args_.k);
    for (const Chain& chain : chains_) {
      for (const Component& component : chain.population()) {
        reference_precision_ += component.weight / args_.chains * component.precision;
      }
    }
    std::vector<double> parameters = parameters_;
    for (std::size_t first = 0; first < parameters.size(); first += args_.parameters_size()) {
      pack_triangle(reference_precision_, &parameters[first + args_.precision_at()]);
    }
    send(args_.parameters, parameters);
  }

  void write_correction(int chain) {
    if (corrections_.empty()) return;
    needs_correction_[chain] = chains_[chain].write_corrections(reference_precision_) ? 1 : 0;
  }
  void write_corrections() {
    each_chain([&](int chain) { write_correction(chain); });
  }
  void send_corrections() {
    const bool needed = arma::any(needs_correction_);
    if (needed) send(device_corrections_, corrections_);
    args_.corrections = needed ? device_corrections_ : nullptr;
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

  PriorMatrices prior_;
  Report report_;
  LikelihoodKind likelihood_;
  Panel<Scalar> panel_;
  Arguments<Scalar>& args_;
  CrossProducts cross_products_;
  arma::vec start_sd_;
  Warmup warmup_;
  int threads_;
  arma::uvec needs_correction_;  // [chain]
  std::vector<Chain> chains_;
  // These are the host's copies of arrays in Arguments. The corrections are empty unless the units
  // have mass matrices and the prior is half-t.
  std::vector<double> parameters_, transport_maps_, switch_maps_, curvatures_, corrections_;
  const Scalar* device_corrections_ = nullptr;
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
