#include "mcmc/chains.h"

#include <algorithm>

#include "base/parallel.h"

namespace gpubayes {

Chains::Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, Storage storage, int threads)
    : sampler_(std::move(sampler)),
      schedule_(schedule),
      storage_(std::move(storage)),
      threads_(threads),
      series_(Index{sampler_->variables()} * schedule.chains),
      batch_(std::clamp<Index>((Index{1} << 21) / std::max<Index>(series_, 1), 1, 16)),
      waiting_(batch_ * series_),
      done_(schedule.done) {}

void Chains::advance(double seconds) {
  const Deadline deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (done_ < schedule_.sweeps() && sampler_->sweep(done_, deadline)) {
    const Index sampled = ++done_ - schedule_.warmup;
    if (sampled > 0 && sampled % schedule_.thin == 0) keep();
    if (Clock::now() >= deadline) break;
  }
  flush();
}

void Chains::keep() {
  const Index variables = sampler_->variables();
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    sampler_->read_variables(chain, &waiting_[(kept_ - written_) * series_ + chain * variables]);
  }
  if (++kept_ - written_ == batch_) flush();
  if (detailed_ < storage_.detailed.size() && storage_.detailed[detailed_] == kept_) keep_details();
}

// One draw's values lie far apart in the result, so several are written together.
void Chains::flush() {
  constexpr Index kShare = 2048;
  const Index variables = sampler_->variables(), count = kept_ - written_;
  if (count == 0) return;
  parallel_step(divide_up(series_, kShare), threads_, [&](Index task) {
    for (Index i = task * kShare; i < std::min(series_, (task + 1) * kShare); ++i) {
      const Index series = i % variables * schedule_.chains + i / variables;
      double* to = storage_.draws + series * schedule_.draws + written_;
      for (Index k = 0; k < count; ++k) to[k] = waiting_[k * series_ + i];
    }
  });
  written_ = kept_;
}

void Chains::keep_details() {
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
