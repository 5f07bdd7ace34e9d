// Cuts a call into items, and passes them to a device in batches of bounded size.
#include "models/panel/choice/call.h"

#include <algorithm>
#include <vector>

#include "device/cost_model.h"
#include "device/queue.h"
#include "models/panel/choice/batch.h"

namespace gpubayes::choice {
namespace {

// The most values in each of a batch's arrays. The CPU's batches stay in the cache.
constexpr double kCpuValues = 1 << 19, kGpuValues = 1 << 21;
// A batch has four large arrays, and its items and weights can each take as much again or more.
constexpr double kArrays = 8;

// How many respondents an item sums. The shape alone decides, which fixes the order of additions.
int slice_size(const Call& call) {
  if (call.answerers != nullptr) return 1;
  return static_cast<int>(std::clamp<Index>((1 << 16) / (Index{call.draws} * call.k), 1, 64));
}

int widest_task(const Call& call) {
  int widest = 0;
  for (int t = 0; t < call.tasks; ++t) {
    widest = std::max(widest, call.task_starts[t + 1] - call.task_starts[t]);
  }
  return widest;
}

// The smallest interval that holds all it was given.
struct Span {
  int begin = 0, end = 0;

  int size() const { return end - begin; }
  Span with(int first, int count) const {
    if (size() == 0) return {first, first + count};
    return {std::min(begin, first), std::max(end, first + count)};
  }
};

class Batcher {
 public:
  Batcher(const Call& call, const Settings& settings)
      : call_(call), queue_(std::make_unique<Queue>(settings)) {
    const bool gpu = settings.device == Device::kGpu;
    const int pack = queue_->lanes(Precision::kDouble);
    const double values =
        gpu ? std::min(kGpuValues, settings.memory_limit / sizeof(double) / kArrays) : kCpuValues;
    stride_ = round_up(call.draws, pack);

    // There is always room for one item, so a limit too low for that is reported by the allocation.
    const auto room = [&](Index size, int least, double needed) {
      const double fitting = std::max<double>(values / static_cast<double>(size), least);
      return static_cast<int>(std::min(fitting, needed));
    };
    const Index slices =
        call.answerers == nullptr ? divide_up(call.respondents, slice_size(call)) : 1;
    most_respondents_ = room(Index{call.draws} * call.k, slice_size(call), call.respondents);
    most_rows_ = room(std::max<Index>(stride_, call.k), widest_task(call),
                      static_cast<double>(slices * call.rows));

    items_there_ = queue_->allocate<Item>(most_rows_);
    coefficients_ = queue_->allocate<double>(Index{call.draws} * most_respondents_ * call.k + pack);
    weights_ = queue_->allocate<double>(most_respondents_);
    design_ = queue_->allocate<double>(Index{most_rows_} * call.k);
    sums_ = queue_->allocate<double>(stride_ * most_rows_);
    scratch_ = queue_->allocate<double>(stride_ * most_rows_);
  }

  // False if the batch must be flushed first.
  bool add(int respondent, int count, int task) {
    const int row = call_.task_starts[task], alternatives = call_.task_starts[task + 1] - row;
    const Span respondents = respondents_.with(respondent, count);
    const Span rows = rows_.with(row, alternatives);
    if (respondents.size() > most_respondents_) return false;
    if (std::max(rows.size(), outputs_ + alternatives) > most_rows_) return false;
    items_.push_back({respondent, count, row, alternatives, outputs_});
    respondents_ = respondents;
    rows_ = rows;
    outputs_ += alternatives;
    return true;
  }

  // Computes the batch, and adds its sums to the result in the order of its items.
  void flush() {
    for (Item& item : items_) {
      item.respondent -= respondents_.begin;
      item.row -= rows_.begin;
    }
    const Index draws = call_.draws;
    queue_->send(items_there_, items_);
    send(weights_, call_.weights + respondents_.begin, respondents_.size(), 1, 0);
    send(coefficients_, call_.coefficients + draws * respondents_.begin,
         draws * respondents_.size(), call_.k, draws * call_.respondents);
    send(design_, call_.design + rows_.begin, rows_.size(), call_.k, call_.rows);
    queue_->launch(Batch{items_there_, coefficients_, weights_, design_, sums_, scratch_, stride_,
                         static_cast<int>(items_.size()), call_.draws, respondents_.size(),
                         rows_.size(), call_.k, call_.logged,
                         static_cast<int>(stride_) / queue_->lanes(Precision::kDouble)});
    sums_here_.resize(stride_ * outputs_);
    queue_->download(sums_here_.data(), sums_, sums_here_.size() * sizeof(double));

    for (const Item& item : items_) {
      for (int a = 0; a < item.rows; ++a) {
        const double* from = sums_here_.data() + stride_ * (item.output + a);
        double* to = call_.result + draws * (rows_.begin + item.row + a);
        std::transform(from, from + draws, to, to, std::plus<>());
      }
    }
    items_.clear();
    respondents_ = rows_ = Span{};
    outputs_ = 0;
  }

 private:
  // Packs together `length` values from each of the columns, which lie `gap` apart.
  void send(double* to, const double* from, Index length, int columns, Index gap) {
    for (int j = 0; j < columns; ++j) {
      queue_->upload(to + j * length, from + j * gap, length * sizeof(double));
    }
  }

  const Call& call_;
  std::unique_ptr<Queue> queue_;
  Index stride_;
  int most_respondents_, most_rows_;
  Item* items_there_;
  double *coefficients_, *weights_, *design_, *sums_, *scratch_;

  std::vector<Item> items_;
  Span respondents_, rows_;
  int outputs_ = 0;
  std::vector<double> sums_here_;
};

}  // namespace

// The constants are rounded from timings on one core.
Device choose_device(const Call& call, const Settings& settings) {
  constexpr double kQueueSeconds = 2e-3;  // Allocating and freeing take this long, however little.
  const double draws = call.draws;
  return gpubayes::choose_device(
      Work{call.utilities() * 1e-9 * (2 + 0.2 * call.k),
           draws * std::max(call.respondents, call.tasks), kQueueSeconds,
           call.k * (draws * call.respondents + call.rows) + draws * call.rows, Transfer::kSerial},
      settings);
}

void run(const Call& call, const Settings& settings, const std::function<void()>& pause) {
  std::fill_n(call.result, Index{call.draws} * call.rows, 0.0);
  if (call.utilities() == 0) return;
  Batcher batcher(call, settings);
  const auto add = [&](int respondent, int count, int task) {
    while (!batcher.add(respondent, count, task)) {
      batcher.flush();
      pause();
    }
  };
  if (call.answerers != nullptr) {
    for (int task = 0; task < call.tasks; ++task) add(call.answerers[task], 1, task);
  } else {
    const int slice = slice_size(call);
    for (int first = 0; first < call.respondents; first += slice) {
      const int count = std::min(slice, call.respondents - first);
      for (int task = 0; task < call.tasks; ++task) add(first, count, task);
    }
  }
  batcher.flush();
}

}  // namespace gpubayes::choice
