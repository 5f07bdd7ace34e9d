// The logit's likelihood for a block that shares a tile, and the choice of when blocks do so.
#pragma once

#include "models/panel/kernels/logit.h"
#include "models/panel/kernels/team.cuh"
#include "models/panel/kernels/tile_kernel.h"

namespace gpubayes::panel {

// Replaces a task's utilities by minus their probabilities, and returns its log likelihood. The
// lane has the first `count` of the rows.
template <class Real>
GPUBAYES_TEAM_FN Real weigh_task(LaneArray<Real, kWarp, Real> values, int begin, int end,
                                 Real count, bool with_value) {
  Real shift = 0;
  for (int row = begin; row < end; ++row) shift = max(shift, values[row]);
  Real total = exp(-shift);
  for (int row = begin; row < end; ++row) {
    values.set(row, Real(row - begin) < count ? exp(values[row] - shift) : Real(0));
    total += values[row];
  }
  const Real scale = -1 / total;
  for (int row = begin; row < end; ++row) values.set(row, values[row] * scale);
  return with_value ? -shift - log(total) : Real(0);
}

// For each batch of tasks, the warps share out its rows, then its tasks, then the coefficients.
template <class Likelihood, class Tile, int capacity, class Real>
GPUBAYES_TEAM_FN double log_likelihood(const Tile& tile, TeamExtent<capacity> size, int /*chain*/,
                                       const Real* beta, Real* gradient, bool with_value) {
  static_assert(std::is_same_v<Likelihood, Logit>);
  const Arguments<Real>& args = tile.args;
  const int k = size.size, batch = kTeamRows / args.max_task_rows;
  Real coefficients[capacity];
  size.clear_spare(coefficients);
  size.clear_spare(gradient);
  apply_signs(args, size, beta, coefficients);
  const auto whole = share(size, coefficients);
  const auto values = shared_rows<Real>();
  double value = 0;
  const Index begin = args.tile_tasks[tile.index], end = args.tile_tasks[tile.index + 1];
  for (Index first = begin; first < end; first += batch) {
    const Index last = min(first + batch, end), first_row = args.task_rows[first];
    const auto row_of = [&](Index task) {
      return static_cast<int>(args.task_rows[task] - first_row);
    };
    const int rows = row_of(last);
    const auto contrasts = tile.at(args.data, first_row, k);
    if (first > begin) __syncthreads();
    for (int row = size.warp(); row < rows; row += kTeamWarps) {
      values.set(row, dot_between(
                          0, k, [&](int j) { return contrasts[row * k + j]; }, whole));
    }
    __syncthreads();
    for (Index task = first + size.warp(); task < last; task += kTeamWarps) {
      value += weigh_task(values, row_of(task), row_of(task + 1),
                          tile.at(args.unchosen_counts, task, 1)[0], with_value);
    }
    __syncthreads();
    size.each([&](int slot) {
      const int j = coordinate(size, slot);
      gradient[slot] += dot_between(
          0, rows, [&](int row) { return contrasts[row * k + j]; }, values);
    });
  }
  apply_chain_rule(args, size, coefficients, gradient);
  return with_value ? team_sum(size, value) : 0;
}

// Neighbouring blocks take the same tile, and so share its data in the cache.
template <class Operation, class Scalar, int capacity>
__global__ void __launch_bounds__(kTeamWarps* kWarp)
    team_kernel(const __grid_constant__ TileKernel<Operation, Scalar> kernel) {
  const int block = static_cast<int>(blockIdx.x);
  const TeamExtent<capacity> size{kernel.k,
                                  kernel.scratch + Index{block} * kWarp * kernel.vectors_size()};
  apply(Operation(), TileView<Scalar, kWarp>{kernel, block / kernel.chains, size.lane()}, size,
        block % kernel.chains);
}

template <class Operation, class Scalar>
void launch_teams(const TileKernel<Operation, Scalar>& kernel, cuda::Stream stream) {
  const int slots = static_cast<int>(divide_up(kernel.k, kTeamWarps));
  constexpr int kLongSlots = kMaxOnStack / kTeamWarps, kWideSlots = kMaxCoefficients / kTeamWarps;
  cuda::launch_grid(slots <= 1            ? &team_kernel<Operation, Scalar, 1>
                    : slots <= 4          ? &team_kernel<Operation, Scalar, 4>
                    : slots <= kLongSlots ? &team_kernel<Operation, Scalar, kLongSlots>
                                          : &team_kernel<Operation, Scalar, kWideSlots>,
                    kernel.pieces(), kTeamWarps * kWarp, stream, kernel);
}

template <class Operation, class Scalar>
void launch_logit(const TileKernel<Operation, Scalar>& kernel, cuda::Stream stream) {
  // Past two blocks for each multiprocessor of an H200, a thread for each unit is as fast.
  constexpr Index kMaxTeams = 264;
  const bool threads_suffice = kernel.k <= kMaxInRegisters && kernel.pieces() > kMaxTeams;
  if (threads_suffice || kernel.max_task_rows > kTeamRows)
    return cuda::launch_pieces(kernel, stream);
  launch_teams(kernel, stream);
}

template <class Scalar>
void launch_pieces(const TileKernel<AcceptTransport, Scalar>& kernel, cuda::Stream stream) {
  launch_teams(kernel, stream);
}
template <class Scalar>
void launch_pieces(const TileKernel<UpdateUnits<Logit>, Scalar>& kernel, cuda::Stream stream) {
  launch_logit(kernel, stream);
}
template <class Scalar>
void launch_pieces(const TileKernel<ProposeTransport<Logit>, Scalar>& kernel, cuda::Stream stream) {
  launch_logit(kernel, stream);
}

}  // namespace gpubayes::panel
