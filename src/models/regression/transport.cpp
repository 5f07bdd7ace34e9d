#include "models/regression/transport.h"

namespace gpubayes::regression {

namespace {

// With about one row for each level, gaussian data determine only sigma^2 + sd^2, which is a thin
// curved ridge. The shear to log sqrt(sigma^2 + sd^2) and log(sd / sigma) straightens it, and has a
// Jacobian of 1.
bool needs_shear(const Model& model, const Grouping& grouping, const Ranks& ranks) {
  // Below this, most levels have one row.
  constexpr double kMaxRowsPerLevel = 1.5;
  return model.family.quadratic && model.family.auxiliaries > 0 && grouping.width == 1 &&
         model.all_rows < kMaxRowsPerLevel * grouping.all_levels &&
         !ranks.any(!all_ones(grouping.z, model.rows));
}

// A mixture, a Student t or a dispersion's predictor need not be log-concave in the coefficients.
// This gives the likelihood's part of their negated Hessian the absolute values of its eigenvalues.
arma::mat make_concave(const arma::mat& hessian, const arma::vec& prior_precisions) {
  const arma::vec sizes = arma::sqrt(arma::abs(hessian.diag()) + prior_precisions);
  const arma::mat units = sizes * sizes.t(), prior = arma::diagmat(prior_precisions);
  const arma::mat scaled = arma::symmatl((hessian - prior) / units);
  arma::vec values;
  arma::mat vectors;
  if (!scaled.is_finite() || !arma::eig_sym(values, vectors, scaled)) return hessian;
  return vectors * arma::diagmat(arma::abs(values)) * vectors.t() % units + prior;
}

}  // namespace

TransportMove::TransportMove(State& state, Likelihood& likelihood, Effects* effects,
                             bool with_coefficients, Queue& queue)
    : state_(&state), likelihood_(&likelihood), effects_(effects), queue_(&queue), kernel_{} {
  const Model& model = *state.model;
  static_cast<GlobalMove&>(kernel_) = state.new_move();
  kernel_.grouping = effects == nullptr ? -1 : effects->index();
  kernel_.columns = with_coefficients ? model.columns : 0;
  kernel_.aux = model.family.auxiliaries;
  if (effects != nullptr) {
    const Grouping& grouping = model.groupings[kernel_.grouping];
    kernel_.levels = effects->arrays().all_levels;
    kernel_.thetas = grouping.prior.parameters;
    kernel_.first_coupled = effects->arrays().first_coupled;
    kernel_.coupled = effects->arrays().coupling.columns;
    kernel_.sheared = needs_shear(model, grouping, likelihood.ranks());
    kernel_.level_parameters = effects->arrays().parameters;
    kernel_.level_sums = effects->totals();
  }
  const int rows = kernel_.columns + kernel_.aux + kernel_.thetas;
  for (dense::Matrix* matrix : {&kernel_.position, &kernel_.gradient, &kernel_.next,
                                &kernel_.next_gradient, &kernel_.momentum, &kernel_.work}) {
    *matrix = allocate_matrix(queue, rows, kChains);
  }
  kernel_.whitening = allocate_matrix(queue, rows, rows);
  kernel_.whitening_transposed = allocate_matrix(queue, rows, rows);
  kernel_.chains = queue.allocate<TransportKernel::Chain>(kChains);
  kernel_.row_parameters = likelihood.arrays().parameters;
  kernel_.row_sums = likelihood.totals();
  kernel_.accept_prob = state.on_device(state.layout.accept_probs) + kernel_.grouping + 1;
  hessians_.zeros(rows, rows);
}

void TransportMove::move(Adaptation adaptation, int stretch) {
  const Pair<double> uniforms = state_->streams[0].uniforms();
  TrajectoryTuner::Plan plan = tuner_.plan(uniforms.first);
  // The length is random, so that no direction comes back to where it began each time.
  plan.steps *= 1 + static_cast<int>(uniforms.second * (2 * stretch - 1));
  Recording& recording = recordings_[plan.steps];
  if (recording.steps.empty()) recording = queue_->record([&] { launch_move(plan.steps); });
  state_->tick(adaptation, plan.step_size);
  queue_->replay(recording);
}

void TransportMove::adapt(double gain) {
  tuner_.adapt(state_->on_host(state_->layout.accept_probs)[kernel_.grouping + 1], gain);
}

void TransportMove::launch_move(int steps) {
  using Stage = TransportKernel::Stage;
  begin(true);
  // Each launch does what was waiting for the last pass, and then prepares the next pass.
  unsigned waiting = Stage::kAdopt | Stage::kDrawMomentum;
  for (int step = 1; step <= steps; ++step) {
    launch(Stage::kEvaluate | waiting | Stage::kDrift);
    pass();
    waiting = step < steps ? Stage::kKick : Stage::kEndTrajectory;
  }

  // A poorly determined log SD has a long left tail, along which short trajectories only diffuse. A
  // shape or a dispersion has such a tail on its right, if its prior is that of an SD's inverse
  // square. So these get extra Metropolis steps if their own SD is above kMinMarginalSd; below
  // that, they are close to normal. Each step costs one pass over the rows.
  constexpr double kMinMarginalSd = 0.2;
  constexpr int kMetropolisSteps = 2;
  // The proposal's scale is several SDs, so as to reach the tail, but at most a factor of e^2.
  constexpr double kScaleInSds = 4, kMaxScale = 2;
  const int first_theta = kernel_.columns + kernel_.aux;
  const int end = first_theta + (effects_ == nullptr ? 0 : effects_->arrays().width);
  const std::vector<Prior>& aux_priors = state_->model->aux_priors;
  for (int row = kernel_.columns, skipped = row; row < end; ++row) {
    if (row < first_theta && aux_priors[row - kernel_.columns].kind != Prior::kInverseSqrt) {
      ++skipped;
      continue;
    }
    for (int step = 0; step < kMetropolisSteps && marginal_sds_[row] > kMinMarginalSd; ++step) {
      kernel_.row = row;
      kernel_.proposal = (row - skipped) * kMetropolisSteps + step;
      kernel_.proposal_scale = std::min(kScaleInSds * marginal_sds_[row], kMaxScale);
      launch(Stage::kEvaluate | waiting | Stage::kPropose);
      pass();
      waiting = Stage::kTestProposal;
    }
  }
  finish(Stage::kEvaluate | waiting);
}

// Starts the move at the globals, and makes the pass that evaluates them.
void TransportMove::begin(bool update_effects) {
  launch(TransportKernel::kStart);
  if (effects_ == nullptr) return pass();
  const bool quadratic = state_->model->family.quadratic;
  effects_->prepare();
  if (update_effects && !quadratic) effects_->update();
  effects_->start_transport(update_effects && quadratic);
}

// Maps the effects to the next point, and computes the sums that its density needs.
void TransportMove::pass() {
  if (effects_ == nullptr) {
    return likelihood_->pass(RowKernel::kTotals |
                             (kernel_.columns > 0 ? RowKernel::kWithGradient : 0U));
  }
  effects_->apply_transport();
  effects_->evaluate();
}

void TransportMove::finish(unsigned stages) {
  launch(stages | TransportKernel::kFinish);
  if (effects_ != nullptr) effects_->apply_transport();
}

void TransportMove::launch(unsigned stages) {
  kernel_.stages = stages;
  queue_->launch(kernel_);
}

void TransportMove::accumulate_curvature(bool greedy) {
  // The forward differences take this step, relative to the scale of each coordinate.
  constexpr double kStep = 1e-3;
  State& state = *state_;
  state.tick({0, greedy});
  begin(false);
  launch(TransportKernel::kEvaluate | TransportKernel::kAdopt);
  const auto download = [&](dense::Matrix matrix) {
    return download_matrix(*queue_, matrix.first, size(), kChains);
  };
  const arma::mat position = download(kernel_.position), gradient = download(kernel_.gradient);
  const double noise = 1 / std::sqrt(state.globals.scale(arma::mean(state.log_aux)));
  const arma::mat precisions = state.mean_precisions();
  arma::mat hessian(size(), size());
  for (int i = 0; i < size(); ++i) {
    const bool is_coefficient = i < kernel_.columns;
    const double step = kStep * (is_coefficient ? noise / state.model->column_scale[i] : 1);
    arma::mat next = position;
    next.row(i) += step;
    send_matrix(*queue_, kernel_.next, next);
    launch(0);
    pass();
    launch(TransportKernel::kEvaluate);
    hessian.col(i) = arma::mean(gradient - download(kernel_.next_gradient), 1) / step;
    // The log density of a t is convex in its tails, so its mean precision replaces its curvature.
    if (is_coefficient && state.globals.is_marginal_t(i)) {
      const arma::rowvec slope = precisions.row(i) % (state.beta.row(i) - state.location[i]);
      hessian(i, i) +=
          2 * arma::mean(arma::square(slope)) / (state.model->coefficient_priors[i].df + 1);
    }
    // Far from the mode, this keeps a scale from changing by much more than a factor of e.
    if (greedy && !is_coefficient) hessian(i, i) += arma::abs(gradient.row(i)).max();
  }
  finish(0);
  state.download();
  if (!hessian.is_finite() && accumulated_ > 0) return;
  hessians_ += (hessian + hessian.t()) / 2;
  ++accumulated_;
}

// The log density need not be concave in the parameters other than the coefficients. So the
// eigenvalues of their Schur complement are made positive, and no less than the curvature of a
// typical prior.
void TransportMove::rebuild() {
  constexpr double kMinCurvature = 0.5;
  const int columns = kernel_.columns, others = size() - columns;
  arma::mat mass = hessians_ / accumulated_;
  hessians_.zeros();
  accumulated_ = 0;
  const arma::span first(0, columns - 1), rest(columns, size() - 1);
  if (columns > 0 && !state_->model->family.plain) {
    mass(first, first) = make_concave(mass(first, first), arma::mean(state_->mean_precisions(), 1));
  }
  arma::mat explained(others, others, arma::fill::zeros), vectors;
  if (columns > 0 && others > 0) {
    const arma::mat cross = invert_lower(jittered_cholesky(mass(first, first))) * mass(first, rest);
    explained = cross.t() * cross;
  }
  arma::vec values;
  if (others > 0 && mass.is_finite() &&
      arma::eig_sym(values, vectors, arma::symmatl(mass(rest, rest) - explained))) {
    values = arma::clamp(arma::abs(values), kMinCurvature, arma::datum::inf);
    mass(rest, rest) = explained + vectors * arma::diagmat(values) * vectors.t();
  }
  mass_.set(mass);
  adopt_mass_matrix();
}

// The marginal SDs decide which Metropolis steps a recording has.
void TransportMove::adopt_mass_matrix() {
  send_matrix(*queue_, kernel_.whitening, mass_.whitening());
  send_matrix(*queue_, kernel_.whitening_transposed, mass_.whitening().t());
  marginal_sds_ = mass_.marginal_sds();
  recordings_.clear();
}

void TransportMove::archive(Archive& archive) {
  archive.number("measured", accumulated_);
  archive.matrix("hessians", hessians_);
  tuner_.archive(archive);
  mass_.archive(archive);
  if (!archive.loading()) return;
  if (arma::size(mass_.whitening()) != arma::size(hessians_)) Archive::refuse("inverse_root");
  adopt_mass_matrix();
}

}  // namespace gpubayes::regression
