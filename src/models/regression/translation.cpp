#include "models/regression/translation.h"

#include "models/regression/covariance.h"
#include "models/regression/mass.h"

namespace gpubayes::regression {
namespace {

// This is a view of one chain's effects, by level and column.
struct ChainEffects {
  ChainEffects(std::vector<double>& values, int width, int chain)
      : first(values.data() + chain), levels(static_cast<Index>(values.size()) / width / kChains) {}

  double& operator()(Index level, Index column) const {
    return first[(column * levels + level) * kChains];
  }
  // Returns one entry of the product of the precision and the level's effects.
  double times_precision(const arma::mat& precision, Index level, int column) const {
    double sum = 0;
    for (arma::uword c = 0; c < precision.n_rows; ++c) {
      sum += precision.at(c, column) * (*this)(level, c);
    }
    return sum;
  }

  double* first;
  Index levels;
};

arma::mat precision_of(const State& state, int grouping, int chain) {
  return Covariance(state.model->groupings[grouping].blocks, state.theta[grouping].colptr(chain))
      .precision();
}

}  // namespace

void TranslationMoves::move(State& state, HostEffects& effects) const {
  for (const NestedColumn& nested : nested_) {
    for (int chain = 0; chain < kChains; ++chain) translate(nested, state, effects, chain);
  }
  for (const AliasedColumns& aliased : aliased_) {
    translate(aliased, state, effects[aliased.grouping]);
  }
}

// Only the priors change, and given their precisions they are normal, so this is a Gibbs draw.
void TranslationMoves::translate(const AliasedColumns& aliased, State& state,
                                 std::vector<double>& effects) {
  const int width = state.model->groupings[aliased.grouping].width;
  const Index levels = aliased.multipliers.n_rows, padded = effects.size() / width / kChains;
  const arma::uword count = aliased.columns.size();
  arma::cube sums(kChains, width, count);  // These sum multipliers times effects.
  for (arma::uword s = 0; s < count; ++s) {
    const double* multipliers = aliased.multipliers.colptr(s);
    for (int c = 0; c < width; ++c) {
      const double* interleaved = effects.data() + c * padded * kChains;
      double sum[kChains] = {};
      for (Index level = 0; level < levels; ++level) {
        repeat<kChains>(
            [&](int k) { sum[k] += multipliers[level] * interleaved[level * kChains + k]; });
      }
      std::copy_n(sum, kChains, sums.slice_colptr(s, c));
    }
  }

  arma::mat changes(kChains, count);
  for (int chain = 0; chain < kChains; ++chain) {
    const arma::mat precision_products =
        precision_of(state, aliased.grouping, chain) * aliased.combinations;
    const arma::mat precision = aliased.combinations.t() * precision_products;
    const arma::mat weighted = (aliased.direction.each_col() % state.draw_precisions(chain)).t();
    arma::mat total = weighted * aliased.direction;
    arma::vec linear_term = weighted * (state.location - state.beta.col(chain));
    for (arma::uword s = 0; s < count; ++s) {
      for (int c = 0; c < width; ++c) {
        linear_term[s] += precision_products(c, s) * sums(chain, c, s);
      }
      for (arma::uword t = 0; t < count; ++t) {
        total(s, t) += aliased.gram(s, t) * precision(s, t);
      }
    }
    const arma::mat inverse = invert_lower(jittered_cholesky(total));
    const arma::vec change =
        inverse.t() * (inverse * linear_term + draw_normals(state.streams[chain], count));
    state.beta.col(chain) += aliased.direction * change;
    changes.row(chain) = change.t();
  }

  for (arma::uword s = 0; s < count; ++s) {
    for (int c = 0; c < width; ++c) {
      if (aliased.combinations(c, s) == 0) continue;
      double* interleaved = effects.data() + c * padded * kChains;
      double change[kChains];
      repeat<kChains>([&](int k) { change[k] = aliased.combinations(c, s) * changes(k, s); });
      for (Index level = 0; level < levels; ++level) {
        const double multiplier = aliased.multipliers.at(level, s);
        repeat<kChains>([&](int k) { interleaved[level * kChains + k] -= multiplier * change[k]; });
      }
    }
  }
}

// With child + parent fixed, the children are normal observations of the parent's effects. The
// parent's SD moves with those effects integrated out, and then they are drawn.
void TranslationMoves::translate(const NestedColumn& nested, State& state, HostEffects& effects,
                                 int chain) {
  const Grouping& grouping = state.model->groupings[nested.parent];
  const ChainEffects parent(effects[nested.parent], grouping.width, chain);
  const ChainEffects child(effects[nested.child], state.model->groupings[nested.child].width,
                           chain);
  const arma::mat child_precision = precision_of(state, nested.child, chain);
  const arma::mat precision = precision_of(state, nested.parent, chain);
  const double diagonal = precision(nested.column, nested.column);

  // The children give a parent's effect v the log likelihood
  //   linear_term v - information v^2 / 2.
  // Given the parent's other effects, v is normal about `centre`, which scales with the SD.
  arma::vec linear_term(parent.levels, arma::fill::zeros),
      information(parent.levels, arma::fill::zeros);
  for (arma::uword level = 0; level < nested.multipliers.n_elem; ++level) {
    const double multiplier = nested.multipliers[level];
    linear_term[nested.parents[level]] +=
        multiplier * child.times_precision(child_precision, level, nested.child_column);
    information[nested.parents[level]] +=
        multiplier * multiplier * child_precision(nested.child_column, nested.child_column);
  }
  arma::vec centre(parent.levels);
  for (Index level = 0; level < parent.levels; ++level) {
    linear_term[level] += information[level] * parent(level, nested.column);
    centre[level] = parent(level, nested.column) -
                    parent.times_precision(precision, level, nested.column) / diagonal;
  }

  double* theta = state.theta[nested.parent].colptr(chain);
  const double start = theta[nested.column];
  const auto marginal = [&](double log_sd) {
    theta[nested.column] = log_sd;
    const double sd_ratio = std::exp(log_sd - start), variance = sd_ratio * sd_ratio / diagonal;
    double sum = covariance_log_density(grouping.blocks, theta, state.log_aux[chain]);
    for (Index level = 0; level < parent.levels; ++level) {
      const double mean = sd_ratio * centre[level],
                   gradient = linear_term[level] - information[level] * mean;
      const double ratio = 1 + variance * information[level];
      sum += (mean * (linear_term[level] + gradient) + gradient * gradient * variance / ratio -
              std::log(ratio)) /
             2;
    }
    return sum;
  };
  Stream<double>& stream = state.streams[chain];
  // A log SD has a posterior SD of at least 1 / sqrt(2 levels), and the slice spans several of
  // those.
  constexpr double kSliceWidth = 6;
  theta[nested.column] =
      slice_sample(start, marginal, kSliceWidth / std::sqrt(parent.levels), stream);

  const double sd_ratio = std::exp(theta[nested.column] - start),
               prior = diagonal / (sd_ratio * sd_ratio);
  const arma::vec total = information + prior;
  arma::vec change = (linear_term + prior * sd_ratio * centre) / total +
                     draw_normals(stream, parent.levels) / arma::sqrt(total);
  for (Index level = 0; level < parent.levels; ++level) {
    change[level] -= parent(level, nested.column);
    parent(level, nested.column) += change[level];
  }
  for (arma::uword level = 0; level < nested.multipliers.n_elem; ++level) {
    child(level, nested.child_column) -= nested.multipliers[level] * change[nested.parents[level]];
  }
}

}  // namespace gpubayes::regression
