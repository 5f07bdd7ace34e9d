// This does a factor's part of the scale move and of the translations, with the groups of rows.h.
#pragma once

#include "models/regression/kernels/rows.h"

namespace gpubayes::regression {

template <class Group>
GPUBAYES_FN void perform_with(const EffectsKernel& kernel, Group group, int slice) {
  const double* multipliers = kernel.multipliers.doubles;
  const int count = kernel.multipliers.columns;
  for (int c = 0; c < kernel.width; ++c) {
    if (kernel.stage == EffectsKernel::kSumProducts) {
      level_products<Group>(kernel.multipliers, {kernel.effects[c], 0}, 1, kernel.slices, slice,
                            {kernel.sums[Index{c} * count], kernel.sums.items});
      continue;
    }
    group.for_each_item(kernel.slices.begin(slice), kernel.slices.end(slice), [&](auto at) {
      auto effect = at.load(kernel.effects[c]);
      if (kernel.stage == EffectsKernel::kMultiply) {
        effect = effect * Group::chain_value(kernel.values);
      } else if (kernel.stage == EffectsKernel::kSubtractProducts) {
        const double* values = kernel.values + Index{c} * count * kChains;
        effect =
            effect - Group::row_product(multipliers, count, values, at.rows(kernel.slices.all()));
      } else {
        effect = effect - at.broadcast(multipliers) * at.gather(kernel.values, kernel.parents);
      }
      at.store(kernel.effects[c], effect);
    });
  }
}

}  // namespace gpubayes::regression
