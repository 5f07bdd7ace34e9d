// These kernels keep a chain group's records: its tick, and the sums of its effects.
#pragma once

#include "models/regression/globals/arguments.h"

namespace gpubayes::regression {

template <class Group>
GPUBAYES_FN void perform(const TickKernel& kernel, Group /*group*/, Index /*piece*/) {
  *kernel.tick = kernel.value;
}

template <class Group>
GPUBAYES_FN void perform(const SummaryKernel& kernel, Group /*group*/, Index level) {
  const Index size = Index{kernel.levels} * kernel.width;
  for (int i = 0; i < kernel.width; ++i) {
    double values[kChains];
    repeat<kChains>([&](int chain) { values[chain] = kernel.effects.at(i, level)[chain]; });
    for (int j = i + 1; kernel.basis != nullptr && j < kernel.width; ++j) {
      const double weight = kernel.basis[i + j * kernel.width];
      repeat<kChains>(
          [&](int chain) { values[chain] += weight * kernel.effects.at(j, level)[chain]; });
    }
    const Index effect = Index{i} * kernel.levels + level;
    const double origin = kernel.first ? values[0] : kernel.origin[effect];
    double sum = 0, square = 0;
    repeat<kChains>([&](int chain) {
      const double deviation = chain < kernel.chains ? values[chain] - origin : 0;
      kernel.reported[chain * size + effect] = values[chain];
      sum += deviation;
      square += deviation * deviation;
    });
    if (kernel.first) kernel.origin[effect] = origin;
    kernel.sums[effect] += sum;
    kernel.squares[effect] += square;
  }
}

}  // namespace gpubayes::regression
