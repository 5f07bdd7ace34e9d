#include "mcmc/chains.h"

#include <algorithm>

#include "base/parallel.h"

namespace gpubayes {
namespace {

// One draw's values lie far apart in the result, so draws are buffered and written together. 16 of
// them fill two cache lines of each variable. The buffer takes at most 16 MiB, or else one draw.
constexpr Index kMaxBufferedDraws = 16, kMaxBufferedValues = Index{1} << 21;

}  // namespace

Chains::Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, Storage storage, int threads)
    : sampler_(std::move(sampler)),
      schedule_(schedule),
      storage_(std::move(storage)),
      threads_(threads),
      values_per_draw_(Index{sampler_->variables()} * schedule.chains),
      buffered_draws_(std::clamp<Index>(kMaxBufferedValues / std::max<Index>(values_per_draw_, 1),
                                        1, kMaxBufferedDraws)),
      buffer_(buffered_draws_ * values_per_draw_),
      done_(schedule.done) {}

void Chains::advance(double seconds) {
  const Deadline deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (done_ < schedule_.sweeps() && sampler_->sweep(done_, deadline)) {
    const Index sampled = ++done_ - schedule_.warmup;
    if (sampled > 0 && sampled % schedule_.thin == 0) store_draw();
    if (Clock::now() >= deadline) break;
  }
  flush();
}

void Chains::store_draw() {
  const Index variables = sampler_->variables();
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    sampler_->read_variables(chain,
                             &buffer_[(kept_ - written_) * values_per_draw_ + chain * variables]);
  }
  if (++kept_ - written_ == buffered_draws_) flush();
  if (detailed_ < storage_.detailed.size() && storage_.detailed[detailed_] == kept_)
    store_details();
}

void Chains::flush() {
  constexpr Index kValuesPerTask = 2048;  // Fewer would not pay for waking a thread.
  const Index variables = sampler_->variables(), count = kept_ - written_;
  if (count == 0) return;
  parallel_step(divide_up(values_per_draw_, kValuesPerTask), threads_, [&](Index task) {
    for (Index i = task * kValuesPerTask;
         i < std::min(values_per_draw_, (task + 1) * kValuesPerTask); ++i) {
      const Index series = i % variables * schedule_.chains + i / variables;
      double* to = storage_.draws + series * schedule_.draws + written_;
      for (Index k = 0; k < count; ++k) to[k] = buffer_[k * values_per_draw_ + i];
    }
  });
  written_ = kept_;
}

void Chains::store_details() {
  const Index stride = static_cast<Index>(storage_.detailed.size()) * schedule_.chains;
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    std::vector<DetailRow> rows;
    rows.reserve(storage_.details.size());
    for (double* array : storage_.details) {
      rows.push_back({array + detailed_ * schedule_.chains + chain, stride});
    }
    sampler_->read_details(chain, rows);
  }
  ++detailed_;
}

}  // namespace gpubayes
