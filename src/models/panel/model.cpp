#include "models/panel/model.h"

#include <numeric>

#include "mcmc/build.h"

namespace gpubayes::panel {
namespace {

Placement measure(const Model& model, Shape shape, const std::vector<double>& sizes, Device device,
                  Precision precision) {
  constexpr double kCopies = 8;  // of a component's moments, as maps, sums and their staging
  constexpr double kLanes = 32;
  const double k = shape.k, chains = shape.chains, scalar = precision == Precision::kSingle ? 4 : 8;
  const double units = static_cast<double>(sizes.size()) + kLanes;
  const bool linear = model.likelihood() == Likelihood::kLinear;
  const double data = linear ? units * (chains + 3) * k * k / 2
                             : k * std::accumulate(sizes.begin(), sizes.end(), units * k);
  const double moments =
      8 * kCopies * chains * shape.components * shape.features() * shape.inputs();
  const double saved = scalar * units * (chains * (4 * k + 6) + k * k / 2 * (linear ? chains : 1));
  return {device, moments + saved, scalar * (data + units * chains * (6 * k + 9)),
          std::string("Lower `chains`") + (shape.components > 1 ? " or `components`" : "") +
              (linear || scalar == 4 ? "." : ", or use `precision = \"single\"`.")};
}

}  // namespace

Likelihood Model::likelihood() const {
  return std::holds_alternative<Choices>(data) ? Likelihood::kLogit : Likelihood::kLinear;
}

Shape Model::shape(int chains) const {
  return {prior.k, prior.regressors, static_cast<int>(prior.concentration.size()), chains};
}

std::vector<double> Model::sizes() const {
  return std::visit([](const auto& held) { return held.sizes(); }, data);
}

Placement place(const Model& model, Schedule schedule, const Settings& settings) {
  // Nanoseconds of one AVX2 core in a pass: the contrasts, and then the k by k algebra.
  const std::vector<double> sizes = model.sizes();
  const double k = model.prior.k, units = static_cast<double>(sizes.size());
  const bool logit = model.likelihood() == Likelihood::kLogit;
  const double rows = logit ? std::accumulate(sizes.begin(), sizes.end(), 0.0) : units * k;
  const double pass = rows * (3 + 0.3 * k) + units * 0.45 * k * k;
  // The GPU waits for the largest unit. Out of registers its threads mostly wait for memory, so it
  // takes more of them to fill it.
  const double busy = logit ? rows / *std::max_element(sizes.begin(), sizes.end()) : units;
  const double threads = busy * schedule.chains / (logit && k <= kMostInRegisters ? 1 : 6);
  const Device device =
      place_sampler(1e-9 * pass * (leapfrog_steps(model.prior.k) + 3) * schedule.chains, threads,
                    static_cast<double>(schedule.sweeps()), settings);
  return measure(model, model.shape(schedule.chains), sizes, device, settings.precision);
}

}  // namespace gpubayes::panel
