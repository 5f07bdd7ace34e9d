// This moves one chain's effects of a parent factor against those of the levels nested in it.
//
// With child + parent fixed, the children are normal observations of the parent's effects. They
// give a change d in one of those the log likelihood
//   linear_term d - information d^2 / 2.
// If the nesting is exact, no linear predictor changes. Otherwise only the crossing rows' do.
#pragma once

#include "mcmc/slice.h"
#include "models/regression/globals/arguments.h"
#include "models/regression/globals/scratch.h"

namespace gpubayes::regression {

// This is a cursor, as in kernels/rows.h, for one chain of one row.
struct ChainRow {
  Index row;
  int chain;

  GPUBAYES_FN double gather(const double* interleaved, const int* indices) const {
    return interleaved[Index{indices[row]} * kChains + chain];
  }
  GPUBAYES_FN double broadcast(const double* values) const { return values[row]; }
};

template <class Team>
class NestedMove {
 public:
  GPUBAYES_FN NestedMove(const NestedKernel& kernel, int chain, Scratch& scratch)
      : kernel_(kernel),
        nested_(kernel.nested),
        crossings_(kernel.nested.crossings),
        prior_(kernel.globals.priors.covariances[nested_.parent]),
        scratch_(scratch),
        chain_(chain),
        levels_(static_cast<int>(kernel.effects.items)) {}

  GPUBAYES_FN void run() const {
    const Globals& globals = kernel_.globals;
    Team::each(2, [&](int i) {
      const int g = i == 0 ? nested_.parent : nested_.child;
      scratch_.covariances[i].set(globals.priors.covariances[g], globals.theta_of(g, chain_));
    });
    Team::each(levels_, [&](int level) {
      const auto product = [&](int i, int width, int column, ChainVectors vectors) {
        double sum = 0;
        for (int c = 0; c < width; ++c) {
          sum += scratch_.covariances[i].precision(column, c) * vectors.at(c, level)[chain_];
        }
        return sum;
      };
      const int child_width = globals.priors.covariances[nested_.child].width;
      array(kLinearTerms)[level] =
          product(1, child_width, nested_.child_column, kernel_.child_sums);
      array(kPriorTerms)[level] = product(0, prior_.width, nested_.column, kernel_.effects);
    });
    const bool moved = crossings_.count == 0 ? draw_exactly() : follow_trajectory();
    Team::each(levels_, [&](int level) {
      const double change = moved ? array(kChanges)[level] : 0;
      kernel_.changes[Index{level} * kChains + chain_] = change;
      effect(level) += change;
    });
  }

 private:
  enum Purpose { kScalars, kLevels };
  // The chain's memory has these arrays over the parent's levels, and then three over the crossing
  // rows and one over the parts. A prior term is minus the prior's derivative.
  enum Array { kLinearTerms, kPriorTerms, kChanges, kMomentum, kWhitening, kArrays };
  enum RowArray { kStartPredictors, kScores, kLogLiks, kPartSums };

  GPUBAYES_FN double* array(Array which) const {
    return &kernel_.memory(0, chain_) + Index{which} * levels_;
  }
  GPUBAYES_FN double* array(RowArray which) const {
    return array(kArrays) + Index{which} * crossings_.count;
  }
  GPUBAYES_FN double& effect(int level) const {
    return kernel_.effects.at(nested_.column, level)[chain_];
  }
  GPUBAYES_FN double information(int level) const {
    return nested_.squares[level] *
           scratch_.covariances[1].precision(nested_.child_column, nested_.child_column);
  }
  GPUBAYES_FN double prior_precision() const {
    return scratch_.covariances[0].precision(nested_.column, nested_.column);
  }

  // The parent's SD moves with its effects integrated out, and then they are drawn. Given the
  // parent's other effects, each is normal about a mean that scales with the SD.
  GPUBAYES_FN bool draw_exactly() const {
    double* const theta = kernel_.globals.theta_of(nested_.parent, chain_);
    const double start = theta[nested_.column];
    // This is the change that would bring the effect to its prior mean.
    const auto to_mean = [&](int level, double sd_ratio) {
      return (sd_ratio - 1) * effect(level) -
             sd_ratio * array(kPriorTerms)[level] / prior_precision();
    };
    const auto marginal = [&](double log_sd) {
      Team::once([&] {
        for (int k = 0; k < prior_.parameters; ++k) scratch_.theta[k] = theta[k];
        scratch_.theta[nested_.column] = log_sd;
        scratch_.log_prior = prior_.log_density(scratch_.theta, kernel_.globals.log_aux[chain_]);
      });
      const double sd_ratio = Team::exp(log_sd - start);
      const double variance = sd_ratio * sd_ratio / prior_precision();
      return scratch_.log_prior + Team::sum(levels_, [&](int level) {
               const double mean = to_mean(level, sd_ratio), linear = array(kLinearTerms)[level];
               const double gradient = linear - information(level) * mean;
               const double ratio = 1 + variance * information(level);
               return (mean * (linear + gradient) + gradient * gradient * variance / ratio -
                       Team::log(ratio)) /
                      2;
             });
    };
    // A log SD has a posterior SD of at least 1 / sqrt(2 levels), and the slice spans several of
    // those.
    constexpr double kSliceWidth = 6;
    Stream<double> stream = kernel_.stream(0, chain_, kScalars);
    const double log_sd =
        slice_sample(start, marginal, kSliceWidth / sqrt(static_cast<double>(levels_)), stream);
    Team::once([&] { theta[nested_.column] = log_sd; });

    const double sd_ratio = Team::exp(log_sd - start);
    const double precision = prior_precision() / (sd_ratio * sd_ratio);
    Team::each(levels_, [&](int level) {
      const double total = information(level) + precision;
      array(kChanges)[level] =
          (array(kLinearTerms)[level] + precision * to_mean(level, sd_ratio)) / total +
          kernel_.stream(level, chain_, kLevels).normals().first / sqrt(total);
    });
    return true;
  }

  // This is a Hamiltonian transition of all the changes together, with a diagonal mass matrix. The
  // crossing rows link the parents as a graph, so the whitened curvature has no eigenvalue above 2.
  // The energy error then stays bounded if the steps grow as the dimension's fourth root.
  GPUBAYES_FN bool follow_trajectory() const {
    const int steps = 2 + static_cast<int>(sqrt(sqrt(static_cast<double>(levels_))));
    const Pair<double> uniforms = kernel_.stream(0, chain_, kScalars).uniforms();
    const Leapfrog<double> leapfrog(kPi / 2 / steps, uniforms.first);
    const double scale = kernel_.globals.scale(kernel_.globals.log_aux[chain_]);
    double *const changes = array(kChanges), *const momentum = array(kMomentum),
                  *const whitening = array(kWhitening);
    Team::each(levels_, [&](int level) {
      changes[level] = 0;
      momentum[level] = kernel_.stream(level, chain_, kLevels).normals().first;
      whitening[level] =
          1 / sqrt(information(level) + prior_precision() + scale * kernel_.curvatures[level]);
    });
    Team::each(crossings_.count, [&](int i) {
      const ChainRow at{crossings_.rows[i], chain_};
      const RowMatrix& x = kernel_.predictor.design;
      double eta = 0;
      for (int j = 0; j < x.columns; ++j) {
        const Index entry = at.row * x.columns + j;
        eta += (x.floats != nullptr ? x.floats[entry] : x.doubles[entry]) *
               kernel_.globals.beta(j, chain_);
      }
      array(kStartPredictors)[i] = kernel_.predictor.add_to(eta, at);
    });
    // Returns the derivative of the priors' log density, at that share of the level's change.
    const auto prior_gradient = [&](int level, double share) {
      return array(kLinearTerms)[level] - array(kPriorTerms)[level] -
             share * (information(level) + prior_precision()) * changes[level];
    };
    const auto log_joint = [&] {
      return scale * Team::sum(crossings_.count, [&](int i) { return array(kLogLiks)[i]; }) +
             Team::sum(levels_, [&](int level) {
               return prior_gradient(level, 0.5) * changes[level] -
                      momentum[level] * momentum[level] / 2;
             });
    };

    double log_ratio = 0;
    for (int step = 0; step <= steps; ++step) {
      score_crossings();
      if (step == 0) log_ratio = -log_joint();
      const double kick = leapfrog.kick(step == 0 || step == steps);
      Team::each(levels_, [&](int level) {
        double score = 0;
        for (int part = crossings_.part_starts[level]; part < crossings_.part_starts[level + 1];
             ++part) {
          score += array(kPartSums)[part];
        }
        momentum[level] += kick * whitening[level] * (scale * score + prior_gradient(level, 1));
        if (step < steps) changes[level] += leapfrog.drift * whitening[level] * momentum[level];
      });
    }
    return uniforms.second < acceptance_probability(log_ratio + log_joint());
  }

  // Sets the crossing rows' log likelihoods at the changes, and the parts' sums of their scores.
  GPUBAYES_FN void score_crossings() const {
    const double* const changes = array(kChanges);
    double* const scores = array(kScores);
    Team::each(crossings_.count, [&](int i) {
      scores[i] =
          array(kStartPredictors)[i] +
          crossings_.z[i] * (changes[crossings_.parents[i]] - changes[crossings_.main_parents[i]]);
    });
    const double log_aux = kernel_.globals.log_aux[chain_], aux = Team::exp(log_aux);
    Team::each_run(crossings_.count, [&](int i, auto zero) {
      using Real = decltype(zero);
      const Real y = Lanes<Real>::load(crossings_.response + i),
                 eta = Lanes<Real>::load(scores + i);
      const Auxiliary<Real> own{Real(aux), Real(log_aux)};
      RowTerms<Real> row{zero, zero, zero, zero};
      Families::with(kernel_.globals.priors.family.index, [&](auto family) {
        if constexpr (decltype(family)::kPlain) row = family.template row<false>(y, eta, own);
      });
      const Real weight = Lanes<Real>::load(crossings_.weights + i);
      Lanes<Real>::store(scores + i, weight * row.score);
      Lanes<Real>::store(array(kLogLiks) + i, weight * row.log_lik);
    });
    Team::each(crossings_.parts, [&](int part) {
      double sum = 0;
      for (int e = crossings_.entry_starts[part]; e < crossings_.entry_starts[part + 1]; ++e) {
        sum += crossings_.entry_z[e] * scores[crossings_.entries[e]];
      }
      array(kPartSums)[part] = sum;
    });
  }

  const NestedKernel& kernel_;
  const NestedColumn& nested_;
  const Crossings& crossings_;
  const CovariancePrior& prior_;
  Scratch& scratch_;
  int chain_, levels_;
};

template <class Team>
GPUBAYES_FN void run_team(const NestedKernel& kernel, int chain, Scratch& scratch) {
  NestedMove<Team>(kernel, chain, scratch).run();
}

}  // namespace gpubayes::regression
