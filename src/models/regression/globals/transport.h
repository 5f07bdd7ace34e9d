// The stages of the transport move that concern the globals. docs/regression.md has the equations.
//
// A launch that moves the next point publishes it as the parameters of the following pass. The
// momentum is whitened, so that it is standard normal.
#pragma once

#include "mcmc/dense/algebra.h"
#include "mcmc/leapfrog.h"
#include "models/regression/globals/arguments.h"
#include "models/regression/globals/scratch.h"

namespace gpubayes::regression {

template <class Team>
class TransportStages {
 public:
  GPUBAYES_FN TransportStages(const TransportKernel& kernel, Scratch& scratch)
      : kernel_(kernel), globals_(kernel.globals), scratch_(scratch) {}

  GPUBAYES_FN void run() const {
    if (has(Stage::kStart)) start();
    if (has(Stage::kEvaluate)) evaluate();
    if (has(Stage::kAdopt)) keep_next([](int /*chain*/) { return true; });
    if (has(Stage::kDrawMomentum)) draw_momentum();
    if (has(Stage::kDrawMomentum | Stage::kKick | Stage::kEndTrajectory)) kick();
    if (has(Stage::kEndTrajectory)) end_trajectory();
    if (has(Stage::kTestProposal)) {
      keep_next([&](int chain) {
        const Chain& own = kernel_.chains[chain];
        return own.uniform < acceptance_probability(own.next_log_density - own.log_density);
      });
    }
    if (has(Stage::kDrift)) drift();
    if (has(Stage::kPropose | Stage::kFinish)) dense::copy(Team(), kernel_.next, kernel_.position);
    if (has(Stage::kPropose)) propose();
    if (kernel_.stages != Stage::kEvaluate) publish();
    if (has(Stage::kFinish)) finish();
  }

 private:
  using Stage = TransportKernel::Stage;
  using Chain = TransportKernel::Chain;
  enum Purpose { kMomentum, kTrajectory, kProposals };

  GPUBAYES_FN bool has(unsigned stages) const { return (kernel_.stages & stages) != 0; }
  GPUBAYES_FN int size() const { return kernel_.next.rows; }
  GPUBAYES_FN int first_theta() const { return kernel_.columns + kernel_.aux; }
  GPUBAYES_FN const CovariancePrior& prior() const {
    return globals_.priors.covariances[kernel_.grouping];
  }
  GPUBAYES_FN const double* next_theta(int chain) const {
    return kernel_.sheared ? &kernel_.chains[chain].log_sd : &kernel_.next(first_theta(), chain);
  }
  // A sheared position has log(sd / sigma), and log(sigma) plus this function of it.
  GPUBAYES_OUTLINE static double shear(double log_ratio) {
    return std::log1p(std::exp(2 * log_ratio)) / 2;
  }

  GPUBAYES_FN void start() const {
    Team::each(size(), kChains, [&](int i, int chain) {
      const double log_aux = globals_.log_aux[chain];
      const double* theta =
          kernel_.thetas > 0 ? globals_.theta_of(kernel_.grouping, chain) : nullptr;
      double& value = kernel_.next(i, chain);
      if (i < kernel_.columns) {
        value = globals_.beta(i, chain);
      } else if (i < first_theta()) {
        value = globals_.log_aux[(i - kernel_.columns) * kChains + chain] +
                (kernel_.sheared ? shear(theta[0] - log_aux) : 0);
      } else {
        value = theta[i - first_theta()] - (kernel_.sheared ? log_aux : 0);
      }
    });
  }

  // One of a chain's threads does its scalars, while the others copy its other parameters.
  GPUBAYES_FN void publish() const {
    const int places = globals_.priors.family.aux_places();
    Team::each(kChains, places + globals_.beta.rows, [&](int chain, int task) {
      if (task == 0) return publish_scalars(chain);
      if (task < places)
        return publish_aux(task, chain, kernel_.next(kernel_.columns + task, chain));
      const int j = task - places, first = RowKernel::first_coefficient(globals_.priors.family);
      const double start = globals_.beta(j, chain);
      const double value = kernel_.columns > 0 ? kernel_.next(j, chain) : start;
      kernel_.row_parameters[(first + j) * kChains + chain] = value;
      if (kernel_.columns == 0 || kernel_.thetas == 0) return;
      kernel_.level_parameters[(1 + triangle(prior().width) + j) * kChains + chain] = value - start;
    });
  }

  GPUBAYES_FN void publish_aux(int a, int chain, double log_aux) const {
    double* const own = kernel_.row_parameters + a * RowKernel::kAuxParameters * kChains + chain;
    own[RowKernel::kAux * kChains] = std::exp(log_aux);
    own[RowKernel::kLogAux * kChains] = log_aux;
  }

  GPUBAYES_FN void publish_scalars(int chain) const {
    Chain& own = kernel_.chains[chain];
    double log_aux = kernel_.aux > 0 ? kernel_.next(kernel_.columns, chain) : 0;
    if (kernel_.sheared) {
      log_aux -= shear(kernel_.next(first_theta(), chain));
      own.log_sd = kernel_.next(first_theta(), chain) + log_aux;
    }
    const double scale = globals_.scale(log_aux);
    own.log_aux = log_aux;
    own.scale = scale;
    publish_aux(0, chain, log_aux);
    if (kernel_.thetas == 0) return;
    Covariance& covariance = scratch_.covariances[chain];
    covariance.set(prior(), next_theta(chain));
    double* to = kernel_.level_parameters + chain;
    *to = scale;
    for (int i = 0; i < prior().width; ++i) {
      for (int j = 0; j <= i; ++j) *(to += kChains) = covariance.precision(i, j);
    }
  }

  GPUBAYES_FN void finish() const {
    Team::each(size(), kChains, [&](int i, int chain) {
      if (i < kernel_.columns) {
        globals_.beta(i, chain) = kernel_.next(i, chain);
      } else if (i < first_theta()) {
        const int a = i - kernel_.columns;
        globals_.log_aux[a * kChains + chain] =
            a == 0 ? kernel_.chains[chain].log_aux : kernel_.next(i, chain);
      } else {
        const int k = i - first_theta();
        globals_.theta_of(kernel_.grouping, chain)[k] = next_theta(chain)[k];
      }
    });
  }

  GPUBAYES_FN int aux_parts() const {
    constexpr int kMaxParts = Scratch::kMaxParts;
    return globals_.priors.responses < kMaxParts ? globals_.priors.responses : kMaxParts;
  }

  GPUBAYES_FN void evaluate() const {
    constexpr int kPoints = Scratch::kPoints;
    if (kernel_.aux > 0) {
      Team::each(kChains, kPoints + aux_parts(), [&](int chain, int task) {
        const double log_aux = kernel_.chains[chain].log_aux;
        if (task < kPoints) {
          scratch_.aux_priors[chain][task] = globals_.aux_log_prior(
              chain, log_aux + (task - 1) * kDifferenceStep, kernel_.grouping);
        } else {
          scratch_.tallied_terms[chain][task - kPoints] =
              globals_.tallied_terms(log_aux, task - kPoints, aux_parts());
        }
      });
    }
    if (kernel_.columns > 0 || kernel_.aux > 1) {
      Team::each(first_theta(), kChains, [&](int i, int chain) {
        if (i < kernel_.columns) return evaluate_coefficient(i, chain);
        if (i > kernel_.columns) evaluate_later_aux(i, chain);
      });
    }
    Team::each(kChains, [&](int chain) { evaluate_scalars(chain); });
  }

  // These two leave the log prior of row i of the position in `work`.
  GPUBAYES_FN void evaluate_coefficient(int i, int chain) const {
    const Pair<double> terms = globals_.coefficient_terms(i, chain, kernel_.next(i, chain));
    const int sum = RowKernel::first_gradient(globals_.priors.family) + i;
    double gradient =
        terms.second + kernel_.chains[chain].scale * kernel_.row_sums[sum * kChains + chain];
    const int coupled = i - kernel_.first_coupled;
    if (coupled >= 0 && coupled < kernel_.coupled) {
      const int first = LevelKernel::kPrecisionGradient + triangle(prior().width);
      gradient += kernel_.level_sums[(first + coupled) * kChains + chain];
    }
    kernel_.work(i, chain) = terms.first;
    kernel_.next_gradient(i, chain) = gradient;
  }

  // Only the rows and its own prior depend on an auxiliary parameter after the first.
  GPUBAYES_FN void evaluate_later_aux(int i, int chain) const {
    const int a = i - kernel_.columns;
    const Prior& own = globals_.priors.aux[a];
    kernel_.work(i, chain) = own.positive_log_density(kernel_.next(i, chain));
    kernel_.next_gradient(i, chain) =
        own.positive_gradient(kernel_.next(i, chain)) +
        kernel_.row_sums[(RowKernel::kAuxScores + a) * kChains + chain];
  }

  GPUBAYES_FN void evaluate_scalars(int chain) const {
    Chain& own = kernel_.chains[chain];
    const auto row_sum = [&](int i) { return own.scale * kernel_.row_sums[i * kChains + chain]; };
    const int power = globals_.priors.family.scale_power;
    double* const theta_gradient = &kernel_.next_gradient(first_theta(), chain);
    double value = row_sum(RowKernel::kLogLik), aux_gradient = power * value;
    for (int i = 0; i < first_theta(); ++i) {
      if (i != kernel_.columns) value += kernel_.work(i, chain);
    }
    if (kernel_.thetas > 0) {
      const double* sums = kernel_.level_sums + chain;
      value += sums[LevelKernel::kValue * kChains] +
               prior().log_density(next_theta(chain), own.log_aux, theta_gradient);
      aux_gradient += power * sums[LevelKernel::kScaleGradient * kChains];
      // decov() depends on the SDs only through their ratios to the auxiliary parameter.
      for (int i = 0; prior().decov && prior().tied && i < prior().width; ++i)
        aux_gradient -= theta_gradient[i];
      Covariance& covariance = scratch_.covariances[chain];
      covariance.set(prior(), next_theta(chain));
      value += covariance.backpropagate(prior(), next_theta(chain),
                                        sums + LevelKernel::kPrecisionGradient * kChains,
                                        kernel_.levels, theta_gradient);
    }
    if (kernel_.aux > 0) {
      for (int part = 0; part < aux_parts(); ++part) {
        value += scratch_.tallied_terms[chain][part].first;
        aux_gradient += scratch_.tallied_terms[chain][part].second;
      }
      const double* const priors = scratch_.aux_priors[chain];
      value += priors[1];
      aux_gradient += row_sum(RowKernel::kAuxScores) + central_difference(priors[0], priors[2]);
      if (kernel_.sheared) {
        aux_gradient += theta_gradient[0];
        theta_gradient[0] -= aux_gradient / (1 + std::exp(-2 * kernel_.next(first_theta(), chain)));
      }
      kernel_.next_gradient(kernel_.columns, chain) = aux_gradient;
    }
    own.next_log_density = value;
  }

  // Makes the next point the current one, in the chains for which accepts(chain) is true.
  template <class Accepts>
  GPUBAYES_FN void keep_next(Accepts accepts) const {
    Team::each(kChains, [&](int chain) {
      Chain& own = kernel_.chains[chain];
      scratch_.accepted[chain] = accepts(chain);
      if (scratch_.accepted[chain]) own.log_density = own.next_log_density;
    });
    Team::each(size(), kChains, [&](int i, int chain) {
      if (!scratch_.accepted[chain]) return;
      kernel_.position(i, chain) = kernel_.next(i, chain);
      kernel_.gradient(i, chain) = kernel_.next_gradient(i, chain);
    });
  }

  GPUBAYES_FN double kinetic_energy(int chain) const {
    double sum = 0;
    for (int i = 0; i < size(); ++i) sum += kernel_.momentum(i, chain) * kernel_.momentum(i, chain);
    return sum / 2;
  }

  GPUBAYES_FN void draw_momentum() const {
    Team::each((size() + 1) / 2, kChains, [&](int pair, int chain) {
      const Pair<double> normals = kernel_.stream(pair, chain, kMomentum).normals();
      kernel_.momentum(2 * pair, chain) = normals.first;
      if (2 * pair + 1 < size()) kernel_.momentum(2 * pair + 1, chain) = normals.second;
    });
    Team::each(kChains, [&](int chain) {
      Chain& own = kernel_.chains[chain];
      const Pair<double> uniforms = kernel_.stream(0, chain, kTrajectory).uniforms();
      const Leapfrog<double> leapfrog(kernel_.tick->step_size, uniforms.first);
      own.half_kick = leapfrog.half_kick;
      own.drift = leapfrog.drift;
      own.uniform = uniforms.second;
      own.initial_log_joint = own.log_density - kinetic_energy(chain);
    });
  }

  GPUBAYES_FN void kick() const {
    Team::multiply(kernel_.work, kernel_.whitening, kernel_.next_gradient);
    Team::each(size(), kChains, [&](int i, int chain) {
      kernel_.momentum(i, chain) +=
          (has(Stage::kKick) ? 2 : 1) * kernel_.chains[chain].half_kick * kernel_.work(i, chain);
    });
  }

  GPUBAYES_FN void drift() const {
    Team::multiply(kernel_.work, kernel_.whitening_transposed, kernel_.momentum);
    Team::each(size(), kChains, [&](int i, int chain) {
      kernel_.next(i, chain) += kernel_.chains[chain].drift * kernel_.work(i, chain);
    });
  }

  GPUBAYES_FN void end_trajectory() const {
    // Greedy warm-up accepts any gain in density. A long trajectory could gain on the effects and
    // still end at a singular covariance. So it may change a scale by a factor of 20 at most, and a
    // correlation by as much on its unconstrained scale.
    constexpr double kMaxGreedyDistance = 3;
    const bool greedy = kernel_.tick->greedy;
    keep_next([&](int chain) {
      const Chain& own = kernel_.chains[chain];
      double accept_prob = kernel_.tick->accept_prob(
          own.next_log_density - kinetic_energy(chain) - own.initial_log_joint,
          own.next_log_density - own.log_density);
      for (int i = kernel_.columns; greedy && i < size(); ++i) {
        const double distance = abs(kernel_.next(i, chain) - kernel_.position(i, chain));
        if (distance > kMaxGreedyDistance) accept_prob = 0;
      }
      scratch_.accept_probs[chain] = accept_prob;
      return own.uniform < accept_prob;
    });
    Team::once([&] {
      double sum = 0;
      for (const double accept_prob : scratch_.accept_probs) sum += accept_prob;
      *kernel_.accept_prob = sum / kChains;
    });
  }

  // The proposal is Laplace, so that some steps are long.
  GPUBAYES_FN void propose() const {
    Team::each(kChains, [&](int chain) {
      Stream<double> stream = kernel_.stream(0, chain, kProposals + kernel_.proposal);
      const Pair<double> uniforms = stream.uniforms();
      kernel_.next(kernel_.row, chain) +=
          kernel_.proposal_scale * std::log(uniforms.first / uniforms.second);
      kernel_.chains[chain].uniform = stream.uniforms().first;
    });
  }

  const TransportKernel& kernel_;
  const Globals& globals_;
  Scratch& scratch_;
};

template <class Team>
GPUBAYES_FN void run_team(const TransportKernel& kernel, int /*piece*/, Scratch& scratch) {
  TransportStages<Team>(kernel, scratch).run();
}

}  // namespace gpubayes::regression
