#include "models/regression/effect_summary.h"

#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

// Calls visit(position in a matrix of levels by columns, the four chains' values) for each effect.
template <class Visit>
void EffectSummary::each_effect(const std::vector<double>& effects, Visit visit) {
  const arma::mat& basis = grouping_->basis;
  const std::size_t length = effects.size() / grouping_->width;
  if (!basis.empty()) transformed_ = effects;
  for (arma::uword j = 0; j < basis.n_cols; ++j) {
    for (arma::uword i = 0; i < j; ++i) {
      const double weight = basis(i, j);
      for (std::size_t n = 0; n < length; ++n) {
        transformed_[i * length + n] += weight * effects[j * length + n];
      }
    }
  }
  const double* values = basis.empty() ? effects.data() : transformed_.data();
  const Index levels = grouping_->levels;
  for (Index column = 0; column < grouping_->width; ++column, values += length) {
    for (Index level = 0; level < levels; ++level) {
      visit(column * levels + level, values + level * kChains);
    }
  }
}

void EffectSummary::read(const std::vector<double>& effects, int chain, DetailRow row) {
  each_effect(effects, [&](Index effect, const double* values) { row[effect] = values[chain]; });
}

void EffectSummary::add(const std::vector<double>& effects, int chains) {
  if (origin_.empty()) {
    each_effect(effects,
                [&](Index /*effect*/, const double* values) { origin_.push_back(values[0]); });
    sums_ = squares_ = std::vector<double>(origin_.size());
  }
  each_effect(effects, [&](Index effect, const double* values) {
    double sum = 0, square = 0;
    for (int chain = 0; chain < chains; ++chain) {
      const double deviation = values[chain] - origin_[effect];
      sum += deviation;
      square += deviation * deviation;
    }
    sums_[effect] += sum;
    squares_[effect] += square;
  });
}

void EffectSummary::moments(double draws, std::vector<double>& means,
                            std::vector<double>& sds) const {
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const double mean = sums_[i] / draws;
    means.push_back(origin_[i] + mean);
    sds.push_back(std::sqrt(std::max(squares_[i] - draws * mean * mean, 0.0) / (draws - 1)));
  }
}

void EffectSummary::archive(Archive& archive) {
  for (auto* values : {&origin_, &sums_, &squares_}) {
    values->resize(Index{grouping_->levels} * grouping_->width);
    archive.vector("tally", *values);
  }
}

}  // namespace gpubayes::regression
