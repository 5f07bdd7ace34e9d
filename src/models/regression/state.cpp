#include "models/regression/state.h"

namespace gpubayes::regression {

StateLayout::StateLayout(const Model& model) {
  dense::RecordLayout record;
  beta = record.add(model.columns, kChains);
  theta = record.add(model.thetas(), kChains);
  log_aux = record.add(kChains, model.family.aux_places());
  for (dense::Field* field : {&log_global, &log_slab}) *field = record.add(1, kChains);
  reported_size = record.size();
  for (dense::Field* field : {&precision, &log_local}) *field = record.add(model.columns, kChains);
  accept_probs = record.add(static_cast<Index>(model.groupings.size()) + 1);
  log_scale_step = record.add(1);
  size = record.size();
}

Globals StateLayout::view(const Priors& priors, double* record) const {
  const dense::Record of{record};
  return {priors,
          of(beta),
          of(theta),
          of(precision),
          of(log_local),
          of(log_aux).first,
          of(log_global).first,
          of(log_slab).first};
}

State::State(const Model& model_, const DeviceData& data, Queue& queue, U64 key, U64 subsequence)
    : model(&model_),
      layout(model_),
      queue_(&queue),
      device_priors_(&data.priors),
      key_(key),
      subsequence_(subsequence),
      record_(layout.size),
      device_record_(queue.allocate<double>(layout.size)),
      tick_(queue.allocate<Tick>(1)),
      location(model->columns),
      globals(layout.view(data.host_priors, record_.data())),
      beta(globals.beta.first, model->columns, kChains, false, true),
      theta(globals.theta.first, model->thetas(), kChains, false, true),
      precision(globals.precision.first, model->columns, kChains, false, true),
      log_local(globals.log_local.first, model->columns, kChains, false, true),
      all_log_aux(globals.log_aux, kChains, model->family.aux_places(), false, true),
      log_aux(globals.log_aux, kChains, false, true),
      log_global(globals.log_global, kChains, false, true),
      log_slab(globals.log_slab, kChains, false, true) {
  // The starting points use an epoch that no sweep reaches.
  begin_sweep(~0U);
  const int columns = model->columns;
  for (int chain = 0; chain < kChains; ++chain) {
    const auto jitter = [&] { return streams[chain].uniforms().first - 0.5; };
    for (int a = 0; a < model->family.auxiliaries; ++a) {
      all_log_aux(chain, a) = model->start[columns + a] + jitter();
    }
    for (int s = 0; s < static_cast<int>(model->smooths.size()); ++s) {
      set_smooth(s, chain, std::log(model->smooths[s].sd_prior.scale) - 1 + jitter());
    }
    if (model->any_prior(Prior::kHorseshoe)) {
      // The global scale starts at about a twentieth of the slab's, which lets the data move the
      // coefficients however small the prior's scale is.
      constexpr double kLogSlabRatio = 3;
      log_slab[chain] = std::log(model->horseshoe.slab_scale);
      log_global[chain] = log_slab[chain] - kLogSlabRatio + 2 * jitter();
    }
    refresh_precisions(chain);
    for (int j = 0; j < columns; ++j) {
      location[j] = model->coefficient_priors[j].location;
      const double information =
          globals.scale(log_aux[chain]) * columns * std::pow(model->column_scale[j], 2);
      beta(j, chain) = model->start[j] + jitter() / std::sqrt(information + precision(j, chain));
    }
    for (const Grouping& grouping : model->groupings) {
      for (int i = 0; i < grouping.prior.parameters; ++i) {
        theta(grouping.prior.first_parameter + i, chain) =
            jitter() + (i < grouping.width ? std::log(grouping.start_sd[i]) : 0);
      }
    }
  }
  // The scale move's first proposals change the size by about 14%.
  *on_host(layout.log_scale_step) = -2;
  upload();
}

void State::begin_sweep(U32 number) {
  epoch = number;
  streams.clear();
  for (int chain = 0; chain < kChains; ++chain) {
    streams.emplace_back(key_, subsequence_ + chain, epoch);
  }
}

void State::tick(Adaptation adaptation, double step_size) {
  const U64 subsequence = subsequence_ + (static_cast<U64>(repetition) << 44);
  queue_->launch(TickKernel{{adaptation, key_, subsequence, epoch, step_size}, tick_});
  moved_ = true;
}

GlobalMove State::new_move() {
  return {layout.view(*device_priors_, device_record_), tick_, moves_++};
}

void State::download() {
  if (moved_) queue_->download(record_.data(), device_record_, record_.size() * sizeof(double));
  moved_ = false;
}

void State::upload() { queue_->send(device_record_, record_); }

arma::vec State::precisions_at(int chain, double at_log_global) const {
  arma::vec result(model->columns);
  for (int j = 0; j < model->columns; ++j) {
    result[j] = globals.precision_at(j, log_local(j, chain), at_log_global, log_slab[chain]);
  }
  return result;
}

void State::set_smooth(int smooth, int chain, double log_sd) {
  const Smooth& own = model->smooths[smooth];
  theta(model->covariance_thetas() + smooth, chain) = log_sd;
  for (int j = own.first; j < own.first + own.columns; ++j) {
    log_local(j, chain) = log_sd;
    globals.refresh_precision(j, chain);
  }
}

void State::refresh_precisions(int chain) {  // NOLINT(readability-make-member-function-const)
  for (int j = 0; j < model->columns; ++j) globals.refresh_precision(j, chain);
}

arma::mat State::mean_precisions() const {
  arma::mat result(arma::size(beta), arma::fill::none);
  for (int chain = 0; chain < kChains; ++chain) {
    for (int j = 0; j < model->columns; ++j) {
      result(j, chain) = globals.mean_precision(j, chain, beta(j, chain));
    }
  }
  return result;
}

arma::rowvec State::coefficient_log_density(const arma::mat& at_beta, arma::mat& gradient) const {
  arma::rowvec sums(kChains, arma::fill::zeros);
  gradient.set_size(arma::size(at_beta));
  for (int chain = 0; chain < kChains; ++chain) {
    for (int j = 0; j < model->columns; ++j) {
      const Pair<double> terms = globals.coefficient_terms(j, chain, at_beta(j, chain));
      sums[chain] += terms.first;
      gradient(j, chain) = terms.second;
    }
  }
  return sums;
}

double State::coefficient_constant(int chain) const {
  double sum = 0;
  for (int j = 0; j < model->columns; ++j) sum += globals.coefficient_constant(j, chain);
  return sum;
}

void State::archive(Archive& archive) {
  archive.matrix("beta", beta);
  archive.matrix("precision", precision);
  archive.matrix("log_local", log_local);
  archive.matrix("log_aux", log_aux);
  archive.matrix("log_global", log_global);
  archive.matrix("log_slab", log_slab);
  for (const Grouping& grouping : model->groupings) {
    auto rows = theta.submat(grouping.prior.first_parameter, 0,
                             arma::size(grouping.prior.parameters, kChains));
    arma::mat own = rows;
    archive.matrix("theta", own);
    rows = own;
  }
  for (int a = 1; a < model->family.auxiliaries; ++a) {
    for (int chain = 0; chain < kChains; ++chain) archive.number("log_aux", all_log_aux(chain, a));
  }
  for (int i = model->covariance_thetas(); i < model->thetas(); ++i) {
    for (int chain = 0; chain < kChains; ++chain) archive.number("theta", theta(i, chain));
  }
}

}  // namespace gpubayes::regression
