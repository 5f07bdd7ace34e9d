// The rows of a logit that has no level codes.
//
// Arguments::data is [row][column][lane]. A pass over it with AVX-512 is bound by memory, so there
// the columns of small whole numbers, such as dummies, are left out of it and stored as bytes.
// Those convert exactly, and so change no result.
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Calls body(j, contrast) for each column in order, where contrast(r) reads row `first + r`.
// Reading several rows at once hides their order from the processor's own prefetcher, so the first
// reader of these `rows` rows sets `prefetches`.
template <int rows, bool prefetches, class Tile, class Size, class Body>
GPUBAYES_FN void each_column(const Tile& tile, Size size, Index first, Body body) {
  const auto visit = [&](int j, auto array, int columns, int column) GPUBAYES_INLINE {
    body(j, [=](int r) GPUBAYES_INLINE { return array[r * columns + column]; });
    if constexpr (prefetches) array.template prefetch<rows>((columns + column) * rows);
  };
  if constexpr (sizeof(typename Tile::Real) == kByteColumnsPack) {
    const ByteColumns& stored = tile.args.byte_columns;
    if (stored.count > 0) {
      const int others = size.size - stored.count;
      const auto bytes = tile.at(stored.data, first, stored.count);
      const auto scalars = tile.at(tile.args.data, first, others);
      int byte = 0, scalar = 0;
      return size.each([&](int j) GPUBAYES_INLINE {
        if (stored.is_byte[j]) {
          visit(j, bytes, stored.count, byte++);
        } else {
          visit(j, scalars, others, scalar++);
        }
      });
    }
  }
  const auto contrasts = tile.at(tile.args.data, first, size.size);
  size.each([&](int j) GPUBAYES_INLINE { visit(j, contrasts, size.size, j); });
}

}  // namespace gpubayes::panel
