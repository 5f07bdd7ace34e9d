#include "models/panel/chain.h"

#include <numeric>

namespace gpubayes::panel {

Chain::Chain(const PriorMatrices& prior, Shape shape, int bins, Population population,
             Staging staging)
    : prior_(&prior),
      shape_(shape),
      bins_(bins),
      population_(std::move(population)),
      staging_(staging),
      transports_(shape.components, Transport(prior)),
      moments_(shape.components,
               std::vector<arma::mat>(bins, arma::zeros(shape.features(), shape.inputs()))) {
  for (int c = 0; c < shape.components; ++c) stage_record(c, true);
  const arma::mat& regression = population_[0].regression;
  for (Index bin = 0; bin < bins; ++bin) {
    std::copy(regression.begin(), regression.end(), staging.maps + bin * shape.map_size());
  }
}

void Chain::begin(int steps, double gain, Stream<double> stream) {
  const arma::span z(0, shape_.regressors - 1),
      beta(shape_.inputs() - shape_.k, shape_.inputs() - 1);
  std::vector<Moments> moments;
  for (const std::vector<arma::mat>& bins : moments_) {
    const arma::mat sums = std::accumulate(bins.begin() + 1, bins.end(), bins[0]);
    moments.push_back({sums(z, z), sums(beta, z), sums(beta, beta)});
  }
  update_population(population_, *prior_, moments, stream);
  for (int c = 0; c < shape_.components; ++c) {
    transports_[c].begin(population_[c], moments_[c], steps, gain, stream);
    leap(c);
  }
}

void Chain::step(bool last) {
  for (int c = 0; c < shape_.components; ++c) {
    transports_[c].land(moments_[c]);
    if (last) {
      stage_record(c, transports_[c].finish(population_[c]));
      stage_jumps(c);
    } else {
      leap(c);
    }
  }
}

bool Chain::stage_corrections(const arma::mat& reference) {
  // A fixed mass copes with this relative error in the length of any whitened direction.
  constexpr double kTolerated = 0.15;
  const arma::mat identity = arma::eye(shape_.k, shape_.k);
  bool needed = false;
  double* next = staging_.corrections;
  for (const Component& component : population_) {
    for (const arma::mat& curvature : curvatures_) {
      arma::mat built, present, lower = identity;
      if (cholesky(built, curvature + reference) &&
          cholesky(present, curvature + component.precision)) {
        const arma::mat inverse = invert_lower(present);
        lower = times(built, inverse);
        const arma::mat error = times(inverse, built) - identity;
        needed = needed || arma::sum(arma::square(error), 1).max() > kTolerated * kTolerated;
      }
      next = pack_triangle(lower.t(), next);
    }
  }
  return needed;
}

void Chain::restart(Population population) {
  population_ = std::move(population);
  transports_.assign(shape_.components, Transport(*prior_));
  for (int c = 0; c < shape_.components; ++c) {
    stage_record(c, false);
    stage_jumps(c);
  }
}

void Chain::measure() {
  for (int c = 0; c < shape_.components; ++c) transports_[c].measure(population_[c]);
}

void Chain::set_curvatures(const std::vector<double>& curvatures) {
  curvatures_.clear();
  for (Index bin = 0; bin < bins_; ++bin) {
    curvatures_.emplace_back(&curvatures[bin * shape_.k * shape_.k], shape_.k, shape_.k);
  }
}

void Chain::rebuild(const std::vector<double>& curvatures) {
  set_curvatures(curvatures);
  for (int c = 0; c < shape_.components; ++c) {
    transports_[c].rebuild(curvatures_, moments_[c]);
    stage_jumps(c);
  }
}

int Chain::steps_wanted() const {
  int steps = 1;
  for (const Transport& transport : transports_) steps = std::max(steps, transport.steps_wanted());
  return steps;
}

void Chain::archive(Archive& archive, const std::vector<double>& curvatures) {
  set_curvatures(curvatures);
  for (int c = 0; c < shape_.components; ++c) {
    archive.number("weight", population_[c].weight);
    archive.matrix("regression", population_[c].regression);
    archive.matrix("covariance", population_[c].covariance);
    archive.matrix("precision", population_[c].precision);
    for (arma::mat& bin : moments_[c]) archive.matrix("moments", bin);
    transports_[c].archive(archive, curvatures_);
  }
}

void Chain::leap(int component) {
  transports_[component].leap();
  for (Index bin = 0; bin < bins_; ++bin) {
    const arma::mat map = transports_[component].map(bin);
    std::copy(map.begin(), map.end(), staging_.maps + (component * bins_ + bin) * map.n_elem);
  }
}

void Chain::stage_record(int component, bool accepted) {
  const Component& own = population_[component];
  double* record = staging_.records + Index{component} * shape_.record_size();
  pack_triangle(own.precision, std::copy(own.regression.begin(), own.regression.end(), record));
  if (shape_.components > 1) record[shape_.log_scale_at()] = log_scale(own);
  record[shape_.accepted_at()] = accepted ? 1 : 0;
}

void Chain::stage_jumps(int component) {
  if (shape_.components == 1) return;
  const Component& own = population_[component];
  const arma::mat identity = arma::eye(shape_.k, shape_.k);
  const arma::mat linear = arma::join_rows(own.precision * own.regression, identity);
  for (Index bin = 0; bin < bins_; ++bin) {
    double* jump = staging_.jumps + (component * bins_ + bin) * shape_.jump_size();
    Approximation approximation;
    if (approximation.set(curvatures_[bin] + own.precision, linear)) {
      const arma::mat maps =
          arma::join_rows(approximation.to_score(identity), approximation.from_score());
      *std::copy(maps.begin(), maps.end(), jump) = log_determinant(approximation.root);
    } else {
      std::fill_n(jump, shape_.jump_size(), arma::datum::nan);  // so no jump is accepted
    }
  }
}

}  // namespace gpubayes::panel
