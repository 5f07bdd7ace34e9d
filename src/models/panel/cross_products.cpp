#include "models/panel/cross_products.h"

#include <algorithm>
#include <numeric>

namespace gpubayes::panel {
namespace {

// More pieces keep more threads busy, but their sums must all be added by one team.
constexpr int kTargetPieces = 256;
// A chunk of fewer tiles would spend most of its time adding up its lanes.
constexpr Index kMinCpuChunk = 32, kMinGpuChunk = 64;
// A GPU thread sums a quarter of a chunk's tiles in the working precision, and this bounds its
// error.
constexpr Index kMaxChunk = 1024;

// Covers the rows from `first` up to `end` of the lower triangle, as far as `columns`.
std::vector<Submatrix> cover_rows(int first, int end, int columns) {
  std::vector<Submatrix> corners;
  for (int row = first; row < end; row += kSubmatrixSide) {
    const int width = std::min(columns, row + kSubmatrixSide);
    for (int column = 0; column < width; column += kSubmatrixSide) corners.push_back({row, column});
  }
  return corners;
}

}  // namespace

CrossProducts::CrossProducts(Dimensions dimensions, int fixed, const Tiling& tiling, Queue& queue)
    : groups_(dimensions.chains * dimensions.components) {
  const Index length = std::clamp<Index>(divide_up(tiling.tiles, divide_up(kTargetPieces, groups_)),
                                         queue.on_gpu() ? kMinGpuChunk : kMinCpuChunk, kMaxChunk);
  std::vector<int> chunk_tiles;
  for (int bin = 0; bin < tiling.bins(); ++bin) {
    first_chunks_.push_back(static_cast<int>(chunk_tiles.size()));
    const Index first = tiling.bin_tiles[bin], tiles = tiling.bin_tiles[bin + 1] - first;
    for (Index chunk = 0, chunks = divide_up(tiles, length); chunk < chunks; ++chunk) {
      chunk_tiles.push_back(static_cast<int>(first + tiles * chunk / chunks));
    }
  }
  first_chunks_.push_back(static_cast<int>(chunk_tiles.size()));
  chunk_tiles.push_back(tiling.tiles);
  chunk_tiles_ = queue.store(chunk_tiles);
  bin_chunks_ = queue.store(first_chunks_);
  chunks_ = first_chunks_.back();
  std::vector<int> counting(first_chunks_.size());
  std::iota(counting.begin(), counting.end(), 0);
  single_chunks_ = queue.store(counting);

  const int inputs = dimensions.inputs(), change = dimensions.features() - 1;
  std::vector<Submatrix> proposed = cover_rows(inputs, change, inputs);
  // Unless the gradient's rows fill their last submatrix, that has the change's row too.
  if (dimensions.k % kSubmatrixSide == 0) proposed.push_back({change, 0});
  covers_ = {Cover{cover_rows(0, change, inputs), nullptr},
             Cover{cover_rows(inputs - dimensions.k, change, inputs), nullptr},
             Cover{proposed, nullptr},
             Cover{{{change, 0}}, nullptr},
             Cover{cover_rows(change - fixed, change, 1), nullptr},
             Cover{cover_rows(change - fixed, change + 1, 1), nullptr}};
  std::size_t largest = 0;
  for (Cover& cover : covers_) {
    cover.on_device = queue.store(cover.corners);
    largest = std::max(largest, cover.corners.size());
  }
  sums_ = queue.allocate<double>(static_cast<Index>(largest) * groups_ *
                                 std::max(chunks_, tiling.bins()) * kSubmatrixSize);
}

ProductSums CrossProducts::sum_over_ranks(ProductSums own, Queue& queue) const {
  const Index size = Index{own.submatrices} * kSubmatrixSize;
  const auto bins = static_cast<Index>(first_chunks_.size()) - 1;
  std::vector<double> chunks(Index{groups_} * chunks_ * size), totals(groups_ * bins * size);
  queue.download(chunks.data(), sums_, chunks.size() * sizeof(double));
  for (Index group = 0; group < groups_; ++group) {
    for (Index bin = 0; bin < bins; ++bin) {
      for (Index chunk = first_chunks_[bin]; chunk < first_chunks_[bin + 1]; ++chunk) {
        for (Index i = 0; i < size; ++i) {
          totals[(group * bins + bin) * size + i] += chunks[(group * chunks_ + chunk) * size + i];
        }
      }
    }
  }
  queue.settings().ranks.sum(totals);
  queue.send(sums_, totals);
  return {sums_, own.corners, single_chunks_, own.submatrices};
}

}  // namespace gpubayes::panel
