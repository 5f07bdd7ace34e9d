// The panel's kernels, as the host launches them. compile.h lists them.
#pragma once

#include <type_traits>

#include "device/kernel.h"
#include "models/panel/kernels/arguments.h"
#include "models/panel/kernels/likelihoods.h"

namespace gpubayes::panel {

// An operation is a tag that selects an overload of apply(), which does it to one tile.
struct PerChain {};  // Operations with this base are applied to each chain separately.

// This moves the coefficients, given the population.
template <class Likelihood>
struct UpdateUnits : PerChain {};
// This moves units between components.
template <class Likelihood>
struct UpdateLabels : PerChain {};
// This carries the coefficients along with a proposed population.
template <class Likelihood>
struct ProposeTransport : PerChain {};
// This takes that proposal in the components that accepted it. After warm-up it also adds the
// coefficients to their sums.
struct AcceptTransport : PerChain {};
// This adds all chains' states to the sums of a window of warm-up.
template <class Likelihood>
struct AddToWindow {};
// This turns those sums into a mass matrix and a linear term, and clears them.
template <class Likelihood>
struct EndWindow {};

// A piece is one tile. On the GPU it is also one chain, and neighbouring warps take the same tile.
// On the CPU a piece takes all chains in turn. Either way, the chains share the data in the cache.
template <class Operation, class Scalar>
struct TileKernel : Arguments<Scalar> {
  // Small blocks spread a few hundred tiles evenly over the multiprocessors. Tiles differ in their
  // amounts of data, so a CPU thread takes one at a time.
  static constexpr LaunchShape kShape{128, kWarp, 0, 1};
  static constexpr bool kPerChain = std::is_base_of_v<PerChain, Operation>;

  int pieces_per_tile;

  TileKernel(const Arguments<Scalar>& arguments, bool on_gpu)
      : Arguments<Scalar>(arguments), pieces_per_tile(kPerChain && on_gpu ? this->chains : 1) {}

  GPUBAYES_FN Index pieces() const { return Index{this->tiles} * pieces_per_tile; }
  // This is a typical time, which always wakes a team of threads.
  double seconds() const { return 1e-3; }
};

// The matrix of cross-products is summed in square submatrices, each named by its first row and
// column. A larger side needs fewer loads for each product, and more registers.
struct Submatrix {
  int row, column;
};
constexpr int kSubmatrixSide = 6;
constexpr int kSubmatrixSize = kSubmatrixSide * kSubmatrixSide;

// This sums products of features over the units of each component. The tiles are cut into chunks,
// each within one bin, and a piece is one chunk for one component of one chain.
template <class Scalar>
struct CrossProductKernel : Arguments<Scalar> {
  static constexpr LaunchShape kShape{128, 128, 0, 1};

  int chunks, submatrices;
  const int* chunk_tiles;    // [chunk + 1]: a chunk's first tile
  const Submatrix* corners;  // [submatrix]
  const Scalar* gradient;    // This is that of `current` or of `proposed`.
  double* sums;              // [chain][component][chunk][submatrix][kSubmatrixSize]

  GPUBAYES_FN Index pieces() const { return Index{chunks} * this->chains * this->components; }
  double seconds() const {
    constexpr double kSubmatrixSeconds = 20e-9;  // This is about the time for one tile.
    return kSubmatrixSeconds * this->tiles * this->chains * this->components * submatrices;
  }
  // `group` is chain * components + component.
  GPUBAYES_FN Index sums_at(int group, int chunk, int submatrix) const {
    return ((Index{group} * chunks + chunk) * submatrices + submatrix) * kSubmatrixSize;
  }
};

}  // namespace gpubayes::panel
