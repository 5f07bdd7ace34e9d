// Resident vectors in the host's memory.
#include "runtime/store.h"

#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "cpu/dispatch.h"
#include "cpu/shares.h"
#include "cpu/sort.h"
#include "kernels/vector/elements.h"
#include "kernels/vector/folds.h"
#include "runtime/placement.h"
#include "runtime/process.h"

namespace gpubayes::vec {
namespace {

constexpr double kElementSeconds = 1e-9;  // of the cheapest tasks

// visit(slice, begin, end)
template <class Visit>
void each_slice(Index items, int threads, Visit visit) {
  const Slices slices{items};
  const bool brief = static_cast<double>(items) * kElementSeconds < kTeamSeconds;
  parallel_for(slices.count(), brief ? 1 : threads, [&](Index index) {
    const int slice = static_cast<int>(index);
    visit(slice, slices.begin(slice), slices.end(slice));
  });
}

Flags perform_all(const Apply& task, int threads) {
  const auto kernel = with_isa(chosen_isa(), [](auto set) { return &run_apply<set()>; });
  return share_elements(task.result.length, kElementSeconds, threads,
                        [&](Index begin, Index end) { return kernel(task, begin, end); });
}

// Take and Settle.
template <class ByElement>
Flags perform_all(const ByElement& shared, int threads) {
  return share_elements(shared.result.length, kElementSeconds, threads, [&](Index i, Index end) {
    const ByElement task = shared;  // a copy, which stores cannot alias
    Flags flags = 0;
    for (; i < end; ++i) flags |= perform(task, i);
    return flags;
  });
}

Flags perform_all(const Reduce& task, int threads) {
  const auto kernel = with_isa(chosen_isa(), [](auto set) { return &run_reduce<set()>; });
  each_slice(task.source.length, threads, [&](int slice, Index begin, Index end) {
    task.tallies[slice] = kernel(task, begin, end);
  });
  return 0;
}

Flags perform_all(const Scan& shared, int threads) {
  with_running_fold(shared.fold, [&](auto fold) {
    each_slice(shared.source.length, threads, [&](int slice, Index begin, Index end) {
      const Scan task = shared;
      Tally<double> tally = task.before[slice];
      for (Index i = begin; i < end; ++i) {
        absorb(fold, tally, task.source.get(i));
        task.result.set(i, running_value<decltype(fold)>(tally, task.second));
      }
    });
  });
  return 0;
}

// Listing a block's positions first avoids a branch that cannot be predicted.
Flags perform_all(const Select& shared, int threads) {
  each_slice(shared.mask.length, threads, [&](int slice, Index begin, Index end) {
    const Select task = shared;
    const auto* mask = static_cast<const unsigned char*>(task.mask.data);
    Index next = first_kept(task, slice), chosen[Slices::kStep];
    for (; begin < end; begin += Slices::kStep) {
      int count = 0;
      for (Index i = begin; i < std::min(end, begin + Slices::kStep); ++i) {
        chosen[count] = i;
        count += static_cast<int>(mask[i] != 0);
      }
      for (int k = 0; k < count; ++k) {
        task.result.set(next++, kept(task, chosen[k], widen(mask[chosen[k]])));
      }
    }
  });
  return 0;
}

Flags perform_all(const Count& task, int threads) {
  std::mutex mutex;
  return share_elements(task.source.length, kElementSeconds, threads, [&](Index i, Index end) {
    std::vector<Index> counts(task.breaks.length + 1);
    for (; i < end; ++i) {
      const double x = task.source.get(i);
      counts[count_below(task.breaks, x, task.inclusive)] += static_cast<Index>(!is_nan(x));
    }
    const std::lock_guard<std::mutex> lock(mutex);
    for (std::size_t j = 0; j < counts.size(); ++j) {
      task.counts[j] += static_cast<double>(counts[j]);
    }
    return Flags{0};
  });
}

template <class Scalar>
bool map_all(const MapJob& job, const MapBlock<Scalar>& whole, int threads) {
  const MapKernel<Scalar> kernel = map_kernel_for<Scalar>(chosen_isa(), job);
  return 0 != share_elements(whole.count, element_seconds(job), threads, [&](Index i, Index end) {
           MapBlock<Scalar> block = whole;
           for (const Scalar*& column : block.columns) {
             if (column != nullptr) column += i;
           }
           block.result += i;
           block.first += i;
           block.count = static_cast<int>(end - i);
           return static_cast<unsigned>(kernel(block));
         });
}

class CpuStore final : public Store {
 public:
  double capacity() const override { return capacity_; }
  double allowance() const override { return 256e6; }

  Block obtain(std::size_t bytes, double /*limit*/) override {
    constexpr std::align_val_t kAlignment{64};
    auto* memory = static_cast<char*>(operator new(bytes, kAlignment, std::nothrow));
    if (memory == nullptr) return nullptr;
    advise_huge_pages(memory, bytes);
    return {memory, [](char* freed) { operator delete(freed, kAlignment); }};
  }

  void upload(Span from, Span to, const Settings& settings) override {
    share_elements(from.length, kElementSeconds, settings.threads, [&](Index begin, Index end) {
      convert(from.part(begin, end - begin), to.part(begin, end - begin));
      return Flags{0};
    });
  }
  void download(Span from, Span to, const Settings& settings) override {
    upload(from, to, settings);
  }

  Tally<double>* tallies() override { return tallies_.data(); }

  Flags run(const Task& task, int threads) override {
    return std::visit([&](const auto& held) { return perform_all(held, threads); }, task);
  }
  bool map(const MapJob& job, const MapBlock<float>& block, int threads) override {
    return map_all(job, block, threads);
  }
  bool map(const MapJob& job, const MapBlock<double>& block, int threads) override {
    return map_all(job, block, threads);
  }

  std::size_t sort_scratch(Span from) override { return from.bytes(); }
  void sort(Span from, Span to, Span scratch, int threads) override {
    sort_on_cpu(from, to, scratch.data, usable_threads(threads));
  }

 private:
  double capacity_ = host_memory();
  std::array<Tally<double>, Slices::kMost> tallies_{};
};

}  // namespace

std::unique_ptr<Store> make_cpu_store() { return std::make_unique<CpuStore>(); }

void convert(Span from, Span to) {
  if (from.type == to.type) {
    std::memcpy(to.data, from.data, from.bytes());
  } else {
    with_isa(best_isa(), [&](auto set) { run_convert<set()>(from, to); });
  }
}

}  // namespace gpubayes::vec
