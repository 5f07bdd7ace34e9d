// A regression's passes over its rows.
//
// A crew is the lanes that do one piece: a pack on the CPU, a warp or a block on the GPU.
//   crew.each(begin, end, body)  calls body(at), where `at` is each lane's item and chain
//   crew.total(quad, value)      stores each chain's sum over the crew
//   crew.split(count, body)      shares out body(a crew, i), which may read what the crew wrote
//   crew.prefetch(from, count)   starts bringing values into the cache
//   Crew::chain(quad)            each lane's chain's value
//
//   at.load(quads), at.store(quads, value), at.gather(quads, indices)
//   at.shared(values)            the item's value, for every chain
//   at.pool(values, rate, value) moves the item's value towards the chains' mean
//   at.inside(value)             0 for lanes past `end`, which need not be a multiple of kTile
#pragma once

#include "models/regression/kernels/families.h"
#include "models/regression/kernels/tasks.h"

namespace gpubayes::glm {

// Column j of the item's tile, to be read with at.shared(), starts j * kTile after this.
template <class T, class At>
GPUBAYES_FN const T* tile_of(const T* tiles, int columns, At at) {
  return tiles + Index{at.item / kTile} * kTile * (columns - 1);
}

// The item's row of the matrix times the quads `vector`.
template <class Crew, class T, class At>
GPUBAYES_FN typename Crew::Real row_product(const T* tiles, int columns, const double* vector,
                                            At at) {
  using Real = typename Crew::Real;
  constexpr int kSums = Crew::kUnroll;
  const T* tile = tile_of(tiles, columns, at);
  const auto add = [&](Real& sum, int j) {
    sum = mul_add(at.shared(tile + j * kTile), Crew::chain(vector + j * kChains), sum);
  };
  Real total(0);
  int j = 0;
  if (columns >= kSums) {
    Real sums[kSums] = {};
    for (; j + kSums <= columns; j += kSums) repeat<kSums>([&](int k) { add(sums[k], j + k); });
    repeat<kSums>([&](int k) { total = total + sums[k]; });
  }
  for (; j < columns; ++j) add(total, j);
  return total;
}

// Each column's product with a vector over one slice. With several `parts`, the matrices and the
// vectors follow one another, and their products are added.
template <class Crew, class T>
GPUBAYES_FN void column_products(Crew crew, const T* tiles, int columns, int parts, Quads vectors,
                                 Slices slices, int slice, Quads sums) {
  constexpr int kGroup = Crew::kUnroll;
  crew.split((columns + kGroup - 1) / kGroup, [&](auto few, int group) {
    using Real = typename Crew::Real;
    const int first = group * kGroup;
    Real totals[kGroup] = {};
    for (int part = 0; part < parts; ++part) {
      const T* matrix = tiles + Index{part} * slices.items * columns + first * kTile;
      few.each(slices.begin(slice), slices.end(slice), [&](auto at) {
        const T* tile = tile_of(matrix, columns, at);
        const Real value = at.load(vectors[part]);
        repeat<kGroup>([&](int k) {
          if (first + k < columns)
            totals[k] = mul_add(at.shared(tile + k * kTile), value, totals[k]);
        });
      });
    }
    repeat<kGroup>([&](int k) {
      if (first + k < columns) few.total(sums.at(first + k, slice), totals[k]);
    });
  });
}

template <class Body>
GPUBAYES_FN void with_values(Tiles tiles, Body body) {
  tiles.floats != nullptr ? body(tiles.floats) : body(tiles.doubles);
}

template <class Crew, class At>
GPUBAYES_FN typename Crew::Real predictor(const Rows& task, At at) {
  typename Crew::Real eta = at.load(task.fixed);
  for (int e = 0; e < task.effect_count; ++e) {
    const Effect effect = task.effects[e];
    const auto value = at.gather(effect.values, effect.level);
    eta = effect.z == nullptr ? eta + value : mul_add(at.shared(effect.z), value, eta);
  }
  return eta;
}

template <class Family, class Crew>
GPUBAYES_FN void score_rows(const Rows& task, Crew crew, int slice) {
  using Real = typename Crew::Real;
  const Auxiliary<Real> aux{Crew::chain(task.parameters), Crew::chain(task.parameters + kChains)};
  Real log_lik(0), aux_slope(0);
  crew.each(task.slices.begin(slice), task.slices.end(slice), [&](auto at) {
    const Real eta = predictor<Crew>(task, at), weight = at.shared(task.weights);
    const RowTerms<Real> row = Family::row(at.shared(task.response), eta, aux);
    at.store(task.scores, weight * row.score);
    if (task.log_liks != nullptr) at.store(task.log_liks, weight * row.log_lik);
    log_lik = mul_add(weight, row.log_lik, log_lik);
    if constexpr (Family::kHasAux) aux_slope = mul_add(weight, row.aux_slope, aux_slope);
    if (task.rate > 0) {
      at.pool(task.mean_curvature, task.rate, weight * row.curvature);
      at.pool(task.mean_response, task.rate, weight * mul_add(row.curvature, eta, row.score));
    }
  });
  crew.total(task.sums.at(Rows::kLogLik, slice), log_lik);
  if constexpr (Family::kHasAux) crew.total(task.sums.at(Rows::kAuxSlope, slice), aux_slope);
}

// A row's reads depend on one another, so they would otherwise wait for memory in turn.
template <class Crew>
GPUBAYES_FN void prefetch_rows(const Rows& task, Crew crew, int begin, int end) {
  const auto fetch = [&](const auto* values, Index per_row) {
    if (values != nullptr) crew.prefetch(values + begin * per_row, (end - begin) * per_row);
  };
  if (task.moved || task.with_gradient) {
    with_values(task.design, [&](const auto* tiles) { fetch(tiles, task.design.columns); });
  }
  task.moved ? fetch(task.offset, 1) : fetch(task.fixed, kChains);
  fetch(task.response, 1);
  fetch(task.weights, 1);
  for (int e = 0; e < task.effect_count; ++e) {
    fetch(task.effects[e].level, 1);
    fetch(task.effects[e].z, 1);
  }
}

template <class Crew>
GPUBAYES_FN void perform_with(const Rows& task, Crew crew, int slice) {
  const int begin = task.slices.begin(slice), end = task.slices.end(slice);
  const int columns = task.design.columns;
  prefetch_rows(task, crew, begin, end);
  if (task.moved) {
    with_values(task.design, [&](const auto* tiles) {
      crew.each(begin, end, [&](auto at) {
        const auto sum = row_product<Crew>(tiles, columns, task.parameters + 2 * kChains, at);
        at.store(task.fixed, task.offset == nullptr ? sum : sum + at.shared(task.offset));
      });
    });
  }
  if (task.family == Rows::kWorking) {
    crew.each(begin, end, [&](auto at) {
      at.store(task.scores, mul_add(-at.shared(task.weights), predictor<Crew>(task, at),
                                    at.shared(task.response)));
    });
  }
  Families::with(task.family,
                 [&](auto family) { score_rows<decltype(family)>(task, crew, slice); });
  if (task.with_gradient) {
    with_values(task.design, [&](const auto* tiles) {
      column_products(crew, tiles, columns, 1, {task.scores, 0}, task.slices, slice,
                      {task.sums[Rows::kGradient], task.sums.items});
    });
  }
}

// Two columns at a time, because a row's score is the costly read.
template <class Crew>
GPUBAYES_FN void perform_with(const Segments& task, Crew crew, int piece) {
  using Real = typename Crew::Real;
  const Range range = task.ranges[piece];
  for (int column = 0; column < task.width; column += 2) {
    const bool paired = column + 1 < task.width && task.z != nullptr;
    const bool with_value = column == 0 && task.log_liks != nullptr;
    const Index skip = Index{column} * task.positions;
    Real first(0), second(0), log_lik(0);
    crew.each(range.begin, range.end, [&](auto at) {
      const Real score = at.inside(at.gather(task.scores, task.rows));
      first = task.z == nullptr ? first + score : mul_add(at.shared(task.z + skip), score, first);
      if (paired) second = mul_add(at.shared(task.z + skip + task.positions), score, second);
      if (with_value) log_lik = log_lik + at.inside(at.gather(task.log_liks, task.rows));
    });
    crew.total(task.sums.at(column, range.target), first);
    if (paired) crew.total(task.sums.at(column + 1, range.target), second);
    if (with_value) crew.total(task.sums.at(task.width, range.target), log_lik);
  }
}

template <class Crew>
GPUBAYES_FN void perform_with(const Totals& task, Crew crew, int piece) {
  const int vector = piece / task.count;
  const Range range = task.ranges[piece % task.count];
  typename Crew::Real sum(0);
  crew.each(range.begin, range.end,
            [&](auto at) { sum = sum + at.inside(at.load(task.from[vector])); });
  crew.total(task.to.at(vector, range.target), sum);
}

}  // namespace gpubayes::glm
