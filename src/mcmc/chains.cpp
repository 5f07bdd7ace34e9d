#include "mcmc/chains.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"

namespace gpubayes {
namespace {

// One draw's values lie far apart in the result, so draws are buffered and written together. A GPU
// stands idle while they are collected, so that is done seldom. The buffer takes at most 16 MiB, or
// else one draw. The details have a second buffer of that size.
constexpr Index kMaxBufferedDraws = 64, kMaxBufferedValues = Index{1} << 21;

// Writes a buffer's `rows`, each of `size` values, so that value i of row r goes to place(i)[r].
template <class Place>
void write_transposed(const std::vector<double>& buffer, Index rows, Index size, int threads,
                      Place place) {
  constexpr Index kValuesPerTask = 2048;  // Fewer would not pay for waking a thread.
  parallel_step(divide_up(size, kValuesPerTask), threads, [&](Index task) {
    for (Index i = task * kValuesPerTask; i < std::min(size, (task + 1) * kValuesPerTask); ++i) {
      double* to = place(i);
      for (Index row = 0; row < rows; ++row) to[row] = buffer[row * size + i];
    }
  });
}

}  // namespace

Chains::Chains(std::unique_ptr<Sampler> sampler, Schedule schedule, Storage storage,
               const Settings& settings)
    : sampler_(std::move(sampler)),
      schedule_(schedule),
      storage_(std::move(storage)),
      threads_(settings.threads),
      ranks_(settings.ranks),
      values_per_draw_((Index{sampler_->variables()} + sampler_->statistics()) * schedule.chains),
      buffered_draws_(std::clamp<Index>(kMaxBufferedValues / std::max<Index>(values_per_draw_, 1),
                                        1, kMaxBufferedDraws)),
      buffer_(buffered_draws_ * values_per_draw_),
      done_(schedule.done) {
  if (storage_.detailed.empty()) return;
  for (const Detail& detail : sampler_->details()) {
    detail_sizes_.push_back(std::accumulate(detail.extents.begin(), detail.extents.end(), Index{1},
                                            std::multiplies<>()));
  }
  const Index values =
      std::accumulate(detail_sizes_.begin(), detail_sizes_.end(), Index{1}) * schedule.chains;
  buffered_details_ =
      std::min(kMaxBufferedValues / values, divide_up(kMaxBufferedDraws, schedule.chains));
  for (const Index size : detail_sizes_)
    detail_buffers_.emplace_back(buffered_details_ * schedule.chains * size);
}

void Chains::advance(double seconds) {
  const Deadline deadline = Clock::now() + std::chrono::duration<double>(seconds);
  while (done_ < schedule_.sweeps() && sampler_->sweep(done_, deadline)) {
    const Index sampled = ++done_ - schedule_.warmup;
    if (sampled > 0 && sampled % schedule_.thin == 0) store_draw();
    if (ranks_.any(Clock::now() >= deadline)) break;
  }
  flush();
  flush_details();
}

void Chains::store_draw() {
  sampler_->write_draw(&buffer_[(kept_ - written_) * values_per_draw_]);
  if (++kept_ - written_ == buffered_draws_) flush();
  if (detailed_ < static_cast<Index>(storage_.detailed.size()) &&
      storage_.detailed[detailed_] == kept_) {
    store_details();
  }
}

void Chains::flush() {
  if (kept_ == written_) return;
  sampler_->finish_draws();
  const Index variables = sampler_->variables(), each = variables + sampler_->statistics();
  write_transposed(buffer_, kept_ - written_, values_per_draw_, threads_, [&](Index i) {
    const bool is_variable = i % each < variables;
    const Index series = (i % each - (is_variable ? 0 : variables)) * schedule_.chains + i / each;
    return (is_variable ? storage_.draws : storage_.statistics) + series * schedule_.draws +
           written_;
  });
  written_ = kept_;
}

void Chains::store_details() {
  const Index stride = static_cast<Index>(storage_.detailed.size()) * schedule_.chains;
  for (int chain = 0; chain < schedule_.chains; ++chain) {
    const Index row = (detailed_ - written_details_) * schedule_.chains + chain;
    std::vector<DetailRow> rows;
    rows.reserve(storage_.details.size());
    for (std::size_t d = 0; d < storage_.details.size(); ++d) {
      rows.push_back(
          buffered_details_ > 0
              ? DetailRow{detail_buffers_[d].data() + row * detail_sizes_[d], 1}
              : DetailRow{storage_.details[d] + detailed_ * schedule_.chains + chain, stride});
    }
    sampler_->read_details(chain, rows);
  }
  if (++detailed_ - written_details_ == buffered_details_) flush_details();
}

void Chains::flush_details() {
  if (buffered_details_ == 0 || detailed_ == written_details_) return;
  const Index chains = schedule_.chains,
              stride = static_cast<Index>(storage_.detailed.size()) * chains;
  for (std::size_t d = 0; d < storage_.details.size(); ++d) {
    write_transposed(
        detail_buffers_[d], (detailed_ - written_details_) * chains, detail_sizes_[d], threads_,
        [&](Index i) { return storage_.details[d] + written_details_ * chains + i * stride; });
  }
  written_details_ = detailed_;
}

}  // namespace gpubayes
