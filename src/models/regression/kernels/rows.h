// These kernels sum over the rows or the levels of a regression.
//
// They and the other kernels here are written once, for a thread group whose lanes hold interleaved
// chains: a pack on the CPU (thread_group.h), and a warp or a block on the GPU (thread_group.cuh).
// A group has
//   for_each_item(begin, end, body)  calls body(at), where `at` is each lane's item and chain
//   store_sum(per_chain, value)      stores each chain's sum over the group
//   distribute(count, body)          synchronises, and shares the calls body(subgroup, i) out
//   with_scratch<count>(body)        calls body(memory), with so many doubles for the whole group
//   prefetch, prefetch_rows          start to bring values, or a matrix's rows, into the cache
//   chain_value(per_chain)           returns the value of each lane's chain
//   row_product                      returns a cursor's rows times an interleaved vector
//   row_products                     stores that product for each item of a list of rows
//   column_products                  is described below
// and a cursor `at` has
//   load, store, gather              which read and write interleaved arrays
//   broadcast(values)                returns the item's value in every chain
//   update_mean(means, rate, value)  moves the item's running mean towards the chains' mean
//   masked(value)                    returns 0 in lanes past `end`, for ranges that split a tile
//   rows(list)                       returns a cursor that can gather and broadcast by row
//
// column_products(matrix, columns, list, vectors, parts, sums) synchronises, and stores in sums[j]
// the product of column j's listed rows and a vector over the list's items. With several `parts`,
// the matrices follow one another as the vectors do, and their products are added.
#pragma once

#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

template <class Body>
GPUBAYES_FN void with_values(RowMatrix matrix, Body body) {
  matrix.floats != nullptr ? body(matrix.floats) : body(matrix.doubles);
}

template <class Group>
GPUBAYES_FN void perform_with(const LevelSumKernel& kernel, Group group, int piece) {
  const RowOrder& order = kernel.order;
  const Range range = order.ranges[piece];
  typename Group::Real sum(0);
  group.for_each_item(range.begin, range.end, [&](auto at) {
    const auto value = at.gather(kernel.values, order.rows);
    sum = sum + at.masked(order.z == nullptr ? value : at.broadcast(order.z) * value);
  });
  group.store_sum(kernel.sums + Index{range.target} * kChains, sum);
}

template <class Group>
GPUBAYES_FN void perform_with(const RangeSumKernel& kernel, Group group, int piece) {
  const int vector = piece / kernel.count;
  const Range range = kernel.ranges[piece % kernel.count];
  typename Group::Real sum(0);
  group.for_each_item(range.begin, range.end,
                      [&](auto at) { sum = sum + at.masked(at.load(kernel.from[vector])); });
  group.store_sum(kernel.to.at(vector, range.target), sum);
}

// This applies column_products() to a slice of a matrix that has a row for each level.
template <class Group>
GPUBAYES_FN void level_products(const RowMatrix& matrix, ChainVectors vectors, int parts,
                                Slices slices, int slice, ChainVectors sums) {
  const int first = slices.begin(slice);
  Group::column_products(
      matrix.doubles, matrix.columns, {nullptr, first, slices.end(slice) - first},
      {vectors.at(0, first), vectors.items}, parts, {sums.at(0, slice), sums.items});
}

}  // namespace gpubayes::regression
