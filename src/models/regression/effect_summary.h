// EffectSummary reports one grouping factor's effects on the formula's columns, and accumulates
// their means and SDs over the draws.
#pragma once

#include "mcmc/archive.h"
#include "mcmc/chains.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// `effects` is always one factor's entry of a chain group's HostEffects.
class EffectSummary {
 public:
  explicit EffectSummary(const Grouping& grouping) : grouping_(&grouping) {}

  // Writes one chain's effects as a matrix of levels by columns.
  void read(const std::vector<double>& effects, int chain, DetailRow row);
  // Adds one draw from each of the first `chains`.
  void add(const std::vector<double>& effects, int chains);
  void moments(double draws, std::vector<double>& means, std::vector<double>& sds) const;
  void archive(Archive& archive);

 private:
  template <class Visit>
  void each_effect(const std::vector<double>& effects, Visit visit);

  const Grouping* grouping_;
  // The sums are of deviations from the first draw, so that the variance keeps its digits.
  std::vector<double> origin_, sums_, squares_;
  std::vector<double> transformed_;
};

}  // namespace gpubayes::regression
