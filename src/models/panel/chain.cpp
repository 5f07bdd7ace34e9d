#include "models/panel/chain.h"

#include <numeric>

namespace gpubayes::panel {

Chain::Chain(const PriorMatrices& prior, Dimensions dimensions, int bins, Population population,
             KernelInputs inputs)
    : prior_(&prior),
      dimensions_(dimensions),
      bins_(bins),
      population_(std::move(population)),
      inputs_(inputs),
      transports_(dimensions.components, TransportMove(prior)),
      cross_products_(
          dimensions.components,
          std::vector<arma::mat>(bins, arma::zeros(dimensions.features(), dimensions.inputs()))) {
  for (int c = 0; c < dimensions.components; ++c) write_parameters(c, true);
  const arma::mat& regression = population_[0].regression;
  for (Index bin = 0; bin < bins; ++bin) {
    std::copy(regression.begin(), regression.end(),
              inputs.transport_maps + bin * dimensions.map_size());
  }
}

void Chain::update_and_propose(int steps, double gain, Stream<double> stream) {
  const arma::span z(0, dimensions_.regressors - 1),
      beta(dimensions_.inputs() - dimensions_.k, dimensions_.inputs() - 1);
  std::vector<SufficientStatistics> statistics;
  for (const std::vector<arma::mat>& bins : cross_products_) {
    const arma::mat sums = std::accumulate(bins.begin() + 1, bins.end(), bins[0]);
    statistics.push_back({sums(z, z), sums(beta, z), sums(beta, beta)});
  }
  update_population(population_, *prior_, statistics, stream);
  for (int c = 0; c < dimensions_.components; ++c) {
    transports_[c].begin(population_[c], cross_products_[c], steps, gain, stream);
    propose(c);
  }
}

void Chain::end_step(bool last) {
  for (int c = 0; c < dimensions_.components; ++c) {
    transports_[c].kick(cross_products_[c]);
    if (last) {
      write_parameters(c, transports_[c].finish(population_[c]));
      write_switch_maps(c);
    } else {
      propose(c);
    }
  }
}

bool Chain::write_corrections(const arma::mat& reference) {
  // A correction slows the update, so it is skipped while the relative error in the length of every
  // whitened direction is below this.
  constexpr double kMaxMassError = 0.15;
  const arma::mat identity = arma::eye(dimensions_.k, dimensions_.k);
  bool needed = false;
  double* next = inputs_.corrections;
  for (const Component& component : population_) {
    for (const arma::mat& curvature : curvatures_) {
      arma::mat reference_factor, current_factor, lower = identity;
      if (cholesky(reference_factor, curvature + reference) &&
          cholesky(current_factor, curvature + component.precision)) {
        const arma::mat inverse = invert_lower(current_factor);
        lower = times(reference_factor, inverse);
        const arma::mat error = times(inverse, reference_factor) - identity;
        needed = needed || arma::sum(arma::square(error), 1).max() > kMaxMassError * kMaxMassError;
      }
      next = pack_triangle(lower.t(), next);
    }
  }
  return needed;
}

void Chain::restart(Population population) {
  population_ = std::move(population);
  transports_.assign(dimensions_.components, TransportMove(*prior_));
  for (int c = 0; c < dimensions_.components; ++c) {
    write_parameters(c, false);
    write_switch_maps(c);
  }
}

void Chain::add_to_window() {
  for (int c = 0; c < dimensions_.components; ++c) transports_[c].add_to_window(population_[c]);
}

void Chain::set_curvatures(const std::vector<double>& curvatures) {
  curvatures_.clear();
  for (Index bin = 0; bin < bins_; ++bin) {
    curvatures_.emplace_back(&curvatures[bin * dimensions_.k * dimensions_.k], dimensions_.k,
                             dimensions_.k);
  }
}

void Chain::end_window(const std::vector<double>& curvatures) {
  set_curvatures(curvatures);
  for (int c = 0; c < dimensions_.components; ++c) {
    transports_[c].end_window(curvatures_, cross_products_[c]);
    write_switch_maps(c);
  }
}

int Chain::steps_needed() const {
  int steps = 1;
  for (const TransportMove& transport : transports_)
    steps = std::max(steps, transport.steps_needed());
  return steps;
}

void Chain::archive(Archive& archive, const std::vector<double>& curvatures) {
  set_curvatures(curvatures);
  for (int c = 0; c < dimensions_.components; ++c) {
    archive.number("weight", population_[c].weight);
    archive.matrix("regression", population_[c].regression);
    archive.matrix("covariance", population_[c].covariance);
    archive.matrix("precision", population_[c].precision);
    if (!prior_->global_terms.empty()) archive.number("tau", population_[c].tau);
    for (arma::mat& bin : cross_products_[c]) archive.matrix("moments", bin);
    transports_[c].archive(archive, curvatures_);
  }
}

void Chain::propose(int component) {
  transports_[component].drift();
  for (Index bin = 0; bin < bins_; ++bin) {
    const arma::mat map = transports_[component].map(bin);
    std::copy(map.begin(), map.end(),
              inputs_.transport_maps + (component * bins_ + bin) * map.n_elem);
  }
}

void Chain::write_parameters(int component, bool accepted) {
  const Component& current = population_[component];
  double* parameters = inputs_.parameters + Index{component} * dimensions_.parameters_size();
  pack_triangle(current.precision,
                std::copy(current.regression.begin(), current.regression.end(), parameters));
  if (dimensions_.components > 1) parameters[dimensions_.log_constant_at()] = log_constant(current);
  parameters[dimensions_.accepted_at()] = accepted ? 1 : 0;
}

void Chain::write_switch_maps(int component) {
  if (dimensions_.components == 1) return;
  const Component& current = population_[component];
  const arma::mat identity = arma::eye(dimensions_.k, dimensions_.k);
  const arma::mat linear = arma::join_rows(current.precision * current.regression, identity);
  for (Index bin = 0; bin < bins_; ++bin) {
    double* switch_maps =
        inputs_.switch_maps + (component * bins_ + bin) * dimensions_.switch_size();
    ApproximatePosterior posterior;
    if (posterior.set(curvatures_[bin] + current.precision, linear)) {
      const arma::mat maps =
          arma::join_rows(posterior.to_standardised(identity), posterior.from_standardised());
      *std::copy(maps.begin(), maps.end(), switch_maps) = log_determinant(posterior.factor);
    } else {
      // This rejects every switch.
      std::fill_n(switch_maps, dimensions_.switch_size(), arma::datum::nan);
    }
  }
}

}  // namespace gpubayes::panel
