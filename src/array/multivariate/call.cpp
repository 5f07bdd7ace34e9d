#include "array/multivariate/call.h"

#include <algorithm>
#include <cmath>

#include "expr/values.h"

namespace gpubayes::multivariate {
namespace {

template <class T, class Convert>
void scatter(const Call& call, Range range, const double* slots, Index stride, T* result,
             Convert convert) {
  const Index size = call.outputs();
  if (call.by_row || size == 1) {
    for (Index s = 0; s < size; ++s) {
      const double* from = slots + s * stride;
      std::transform(from, from + range.count, result + s * call.length + range.begin, convert);
    }
    return;
  }
  for (Index i = 0; i < range.count; ++i) {
    T* to = result + (range.begin + i) * size;
    for (Index s = 0; s < size; ++s) to[s] = convert(slots[s * stride + i]);
  }
}

// Slot s of the range's observation i is slots[s * stride + i].
void load_inputs(const Call& call, Range range, double* slots, Index stride) {
  for (const Table& table : call.tables) {
    if (table.size == 0) continue;
    const Index step = call.by_row ? 1 : table.size,
                slot_step = call.by_row ? table.observations : 1;
    // Each run ends where the table starts again.
    for (Index done = 0; done < range.count;) {
      const Index start = (range.begin + done) % table.observations;
      const Index count = std::min(range.count - done, table.observations - start);
      for (Index s = 0; s < table.size; ++s) {
        const double* from = table.values + start * step + s * slot_step;
        double* to = slots + s * stride + done;
        for (Index i = 0; i < count; ++i) to[i] = from[i * step];
      }
      done += count;
    }
    slots += table.size * stride;
  }
}

void store_outputs(const Call& call, Range range, const double* slots, Index stride) {
  if (call.reals != nullptr) {
    return scatter(call, range, slots, stride, call.reals, [](double value) { return value; });
  }
  scatter(call, range, slots, stride, call.integers, [](double value) {
    return std::isnan(value) ? vec::kNaInteger : static_cast<int>(value);
  });
}

// Calls move(part, slots) on parts of a batch whose observations have `size` values each.
template <class Move>
void move_in_parts(Range batch, Index size, const StagingArea& area, Move move) {
  constexpr Index kPartValues = 1 << 14;  // Fewer values are not worth a thread.
  constexpr Index kCacheLineValues = 8;
  if (size == 0) return;
  auto* const slots = reinterpret_cast<double*>(area.host);
  if (area.threads == 1) return move(batch, slots);
  const Index part = round_up(divide_up(kPartValues, size), kCacheLineValues);
  parallel_for(divide_up(batch.count, part), area.threads, [&](Index p) {
    move(Range{batch.begin + p * part, std::min(part, batch.count - p * part)}, slots + p * part);
  });
}

}  // namespace

Index Call::outputs() const {
  const Index k = model.k;
  switch (model.kind) {
    case Kind::kWishartDraw:
      return k * k;
    case Kind::kStudentDraw:
    case Kind::kDirichletDraw:
    case Kind::kMultinomialDraw:
      return k;
    default:
      return 1;
  }
}

Index Call::slots() const {
  const bool spare_column = model.kind == Kind::kWishartDensity ||
                            model.kind == Kind::kWishartDraw || model.kind == Kind::kDirichletDraw;
  return std::max(inputs(), outputs()) + (spare_column ? model.k : 0);
}

// These times are rounded from bench/jobs/multivariate.R.
double Call::seconds() const {
  const double k = model.k;
  switch (model.kind) {
    case Kind::kStudentDensity:
      return 1e-9 * k * (4 + 0.08 * k);
    case Kind::kStudentDraw:
      return 1e-9 * k * (7 + 0.05 * k);
    case Kind::kWishartDensity:
    case Kind::kWishartDraw:
      return 1e-9 * k * (10 + k * (4 + 0.08 * k));
    case Kind::kDirichletDensity:
      return 1e-9 * k * (model.shared != nullptr ? 6 : 16);
    case Kind::kCategoricalDraw:
      return 1e-9 * (5 + 4 * k);
    case Kind::kSharedCategoricalDraw:
      return 1e-9 * (k < 1000 ? 8 : 20);
    default:
      return 1e-9 * k * 25;
  }
}

Index Call::gpu_batch() const {
  // A usual batch has 16 MiB of values, which is quick to pin. Large observations get up to 256
  // MiB, so that each multiprocessor has a block of threads.
  constexpr Index kUsualValues = 1 << 21, kMaxValues = 1 << 25, kEnoughThreads = 8192;
  const Index enough = std::min(kMaxValues / slots(), kEnoughThreads);
  return std::min(length, std::max({kUsualValues / slots(), enough, Index{1}}));
}

Device choose_device(const Call& call, const Settings& settings) {
  constexpr double kPinningSeconds = 3e-9;  // Each call pins a buffer, at this much for a value.
  constexpr double kBufferSeconds = 1e-3;  // Allocating and freeing take this long, however little.
  const auto length = static_cast<double>(call.length),
             batch = static_cast<double>(call.gpu_batch());
  const auto values = static_cast<double>(call.inputs() + call.outputs());
  return gpubayes::choose_device(
      Work{length * call.seconds(), batch, kBufferSeconds + batch * values * kPinningSeconds,
           length * values, Transfer::kBatched},
      settings);
}

void run(const Call& call, const Settings& settings, const CheckInterrupt& check_interrupt) {
  Queue queue(settings);
  Model model = call.model;
  if (queue.on_gpu() && call.shared_size > 0) {
    auto* shared = queue.allocate<double>(call.shared_size);
    queue.upload(shared, model.shared, call.shared_size * sizeof(double));
    model.shared = shared;
  }
  const int lanes = queue.lanes(Precision::kDouble);
  const Index inputs = call.inputs(), outputs = call.outputs();
  const auto start = [&](Range batch, const StagingArea& area) {
    move_in_parts(batch, inputs, area,
                  [&](Range part, double* slots) { load_inputs(call, part, slots, batch.count); });
    area.to_device(batch.count * inputs * sizeof(double));
    area.queue.launch(Batch{model, reinterpret_cast<double*>(area.device), batch.begin,
                            static_cast<int>(batch.count), lanes});
    area.to_host(batch.count * outputs * sizeof(double));
  };
  const auto finish = [&](Range batch, const StagingArea& area) {
    move_in_parts(batch, outputs, area, [&](Range part, double* slots) {
      store_outputs(call, part, slots, batch.count);
    });
  };
  const Index item_bytes = call.slots() * Index{sizeof(double)};
  const Batching batching{&queue, call.gpu_batch(),
                          std::max(inputs, outputs) * Index{sizeof(double)}};
  stage({call.length, item_bytes, call.seconds(), lanes, lanes, batching}, settings,
        check_interrupt, start, finish);
}

}  // namespace gpubayes::multivariate
