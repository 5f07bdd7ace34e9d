#include "models/regression/shifts.h"

#include "base/parallel.h"
#include "models/regression/covariance.h"
#include "models/regression/mass.h"

namespace gpubayes::glm {
namespace {

// Which of the grouping's `columns` gives `values` when each level's part is multiplied by
// something, or -1.
int find_mimic(const Grouping& grouping, const double* columns, int rows, const double* values,
               double spread, arma::vec& multipliers) {
  for (int c = 0; c < grouping.width; ++c) {
    const double* z = columns + Index{c} * rows;
    multipliers.zeros(grouping.levels);
    std::vector<bool> known(grouping.levels);
    int row = 0;
    for (; row < rows; ++row) {
      const int level = grouping.level[row] - 1;
      if (!known[level] && z[row] != 0) {
        known[level] = true;
        multipliers[level] = values[row] / z[row];
      }
      const double error = std::abs(values[row] - z[row] * multipliers[level]);
      if (!(error <= 1e-11 * spread + 1e-15 * std::abs(values[row]))) break;
    }
    if (row == rows) return c;
  }
  return -1;
}

// One chain's effects.
struct View {
  View(std::vector<double>& values, int width, int chain)
      : first(values.data() + chain), levels(static_cast<Index>(values.size()) / width / kChains) {}

  double& operator()(Index level, Index column) const {
    return first[(column * levels + level) * kChains];
  }
  // An entry of the precision times the level's effects.
  double pull(const arma::mat& precision, Index level, int column) const {
    double sum = 0;
    for (arma::uword c = 0; c < precision.n_rows; ++c)
      sum += precision.at(c, column) * (*this)(level, c);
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

Shifts::Shifts(const Model& model, int threads) {
  const int count = static_cast<int>(model.groupings.size());
  for (int child = 0; child < count; ++child) {
    find_span(model, child, threads);
    for (int parent = 0; parent < count; ++parent) {
      if (parent != child) find_nests(model, parent, child);
    }
  }
}

void Shifts::find_span(const Model& model, int grouping, int threads) {
  // Past this many, a shift's factorisation would outweigh the rest of a sweep.
  constexpr std::size_t kMostColumns = 128;
  const Grouping& own = model.groupings[grouping];
  std::vector<int> mimics(model.columns);
  std::vector<arma::vec> multipliers(model.columns);
  parallel_for(model.columns, model.rows > 10000 ? threads : 1, [&](Index j) {
    mimics[j] = find_mimic(own, own.formula_z, model.rows, model.column(j), model.spread[j],
                           multipliers[j]);
    if (mimics[j] < 0) multipliers[j].reset();
  });
  Span span{grouping, {}, {}, {}, {}, {}};
  for (int j = 0; j < model.columns && span.columns.size() < kMostColumns; ++j) {
    if (mimics[j] < 0) continue;
    span.columns.push_back(j);
  }
  if (span.columns.empty()) return;
  span.multipliers.set_size(own.levels, span.columns.size());
  span.direction.zeros(model.columns, span.columns.size());
  span.mimics.set_size(own.width, span.columns.size());
  const arma::mat inverse_basis = own.basis.empty() ? arma::mat(arma::eye(own.width, own.width))
                                                    : arma::mat(invert_lower(own.basis.t()).t());
  for (std::size_t s = 0; s < span.columns.size(); ++s) {
    const int j = span.columns[s];
    span.mimics.col(s) = inverse_basis.col(mimics[j]);
    span.multipliers.col(s) = multipliers[j];
    span.direction(j, s) = 1;
    // The column was centred. Where the effects can mimic the intercept too they take up the
    // centre, which keeps the shifts well conditioned. Elsewhere the intercept does.
    if (mimics[0] == mimics[j]) {
      span.multipliers.col(s) -= model.centre[j] * multipliers[0];
    } else if (mimics[0] >= 0 && !own.basis.empty() &&
               arma::all(multipliers[j] == multipliers[0])) {
      span.mimics.col(s) -= model.centre[j] * span.mimics.col(0);
    } else {
      span.direction(0, s) += model.centre[j];
    }
  }
  span.gram = span.multipliers.t() * span.multipliers;
  spans_.push_back(span);
}

void Shifts::find_nests(const Model& model, int parent, int child) {
  const Grouping &above = model.groupings[parent], &below = model.groupings[child];
  std::vector<int> parents(below.levels, -1);
  for (int row = 0; row < model.rows; ++row) {
    int& known = parents[below.level[row] - 1];
    if (known >= 0 && known != above.level[row] - 1) return;
    known = above.level[row] - 1;
  }
  for (int column = 0; column < above.width; ++column) {
    arma::vec multipliers;
    const double* z = above.z + Index{column} * model.rows;
    const int mimic = find_mimic(below, below.z, model.rows, z, 0, multipliers);
    if (mimic >= 0) nests_.push_back({parent, child, column, mimic, parents, multipliers});
  }
}

void Shifts::move(State& state, HostEffects& effects) const {
  for (const Nest& nest : nests_) {
    for (int chain = 0; chain < kChains; ++chain) shift(nest, state, effects, chain);
  }
  for (const Span& span : spans_) shift(span, state, effects[span.grouping]);
}

// Only the priors change, and given their precisions they are normal, so this is a Gibbs draw.
void Shifts::shift(const Span& span, State& state, std::vector<double>& effects) {
  const int width = state.model->groupings[span.grouping].width;
  const Index levels = span.multipliers.n_rows, padded = effects.size() / width / kChains;
  const arma::uword count = span.columns.size();
  arma::cube sums(kChains, width, count);  // of each multiplier times each column's effects
  for (arma::uword s = 0; s < count; ++s) {
    const double* multipliers = span.multipliers.colptr(s);
    for (int c = 0; c < width; ++c) {
      const double* quads = effects.data() + c * padded * kChains;
      double sum[kChains] = {};
      for (Index level = 0; level < levels; ++level) {
        repeat<kChains>([&](int k) { sum[k] += multipliers[level] * quads[level * kChains + k]; });
      }
      std::copy_n(sum, kChains, sums.slice_colptr(s, c));
    }
  }

  arma::mat changes(kChains, count);
  for (int chain = 0; chain < kChains; ++chain) {
    const arma::mat forces = precision_of(state, span.grouping, chain) * span.mimics;
    const arma::mat precision = span.mimics.t() * forces;
    const arma::mat weighted = (span.direction.each_col() % state.draw_precisions(chain)).t();
    arma::mat total = weighted * span.direction;
    arma::vec pull = weighted * (state.location - state.beta.col(chain));
    for (arma::uword s = 0; s < count; ++s) {
      for (int c = 0; c < width; ++c) pull[s] += forces(c, s) * sums(chain, c, s);
      for (arma::uword t = 0; t < count; ++t) {
        total(s, t) += span.gram(s, t) * precision(s, t);
      }
    }
    const arma::mat inverse = invert_lower(steady_root(total));
    const arma::vec change =
        inverse.t() * (inverse * pull + draw_normals(state.streams[chain], count));
    state.beta.col(chain) += span.direction * change;
    changes.row(chain) = change.t();
  }

  for (arma::uword s = 0; s < count; ++s) {
    for (int c = 0; c < width; ++c) {
      if (span.mimics(c, s) == 0) continue;
      double* quads = effects.data() + c * padded * kChains;
      double change[kChains];
      repeat<kChains>([&](int k) { change[k] = span.mimics(c, s) * changes(k, s); });
      for (Index level = 0; level < levels; ++level) {
        const double multiplier = span.multipliers.at(level, s);
        repeat<kChains>([&](int k) { quads[level * kChains + k] -= multiplier * change[k]; });
      }
    }
  }
}

// With child + parent fixed, the children are normal data about the parent's effects. The parent's
// SD moves with those effects integrated out, and they are then drawn.
void Shifts::shift(const Nest& nest, State& state, HostEffects& effects, int chain) {
  const Grouping& grouping = state.model->groupings[nest.parent];
  const View above(effects[nest.parent], grouping.width, chain);
  const View below(effects[nest.child], state.model->groupings[nest.child].width, chain);
  const arma::mat child_precision = precision_of(state, nest.child, chain);
  const arma::mat precision = precision_of(state, nest.parent, chain);
  const double own = precision(nest.column, nest.column);

  // For each parent, the children give its effect v the log likelihood pull v - information v^2
  // / 2. Given its other effects, v is normal about `centre`, and both scale with the SD.
  arma::vec pull(above.levels, arma::fill::zeros), information(above.levels, arma::fill::zeros);
  for (arma::uword level = 0; level < nest.multipliers.n_elem; ++level) {
    const double multiplier = nest.multipliers[level];
    pull[nest.parents[level]] += multiplier * below.pull(child_precision, level, nest.mimic);
    information[nest.parents[level]] +=
        multiplier * multiplier * child_precision(nest.mimic, nest.mimic);
  }
  arma::vec centre(above.levels);
  for (Index level = 0; level < above.levels; ++level) {
    pull[level] += information[level] * above(level, nest.column);
    centre[level] = above(level, nest.column) - above.pull(precision, level, nest.column) / own;
  }

  double* theta = state.theta[nest.parent].colptr(chain);
  const double start = theta[nest.column];
  const auto marginal = [&](double log_sd) {
    theta[nest.column] = log_sd;
    const double stretch = std::exp(log_sd - start), variance = stretch * stretch / own;
    double sum = covariance_density(grouping.blocks, theta, state.log_aux[chain]);
    for (Index level = 0; level < above.levels; ++level) {
      const double mean = stretch * centre[level], slope = pull[level] - information[level] * mean;
      const double ratio = 1 + variance * information[level];
      sum +=
          (mean * (pull[level] + slope) + slope * slope * variance / ratio - std::log(ratio)) / 2;
    }
    return sum;
  };
  Stream<double>& stream = state.streams[chain];
  theta[nest.column] = slice_sample(start, marginal, 6 / std::sqrt(above.levels), stream);

  const double stretch = std::exp(theta[nest.column] - start), prior = own / (stretch * stretch);
  const arma::vec total = information + prior;
  arma::vec change = (pull + prior * stretch * centre) / total +
                     draw_normals(stream, above.levels) / arma::sqrt(total);
  for (Index level = 0; level < above.levels; ++level) {
    change[level] -= above(level, nest.column);
    above(level, nest.column) += change[level];
  }
  for (arma::uword level = 0; level < nest.multipliers.n_elem; ++level) {
    below(level, nest.mimic) -= nest.multipliers[level] * change[nest.parents[level]];
  }
}

}  // namespace gpubayes::glm
