// Cuts a job into items, and passes them to an executor in batches of bounded size.
#include "runtime/choice_job.h"

#include <algorithm>
#include <vector>

#include "runtime/parallel.h"
#include "runtime/placement.h"

namespace gpubayes::choice {
namespace {

// The most values in each of a batch's arrays. The CPU's batches stay in the cache.
constexpr double kCpuValues = 1 << 19, kGpuValues = 1 << 21;
// A batch has four large arrays, and its items and weights can each take as much again or more.
constexpr double kArrays = 8;

// How many respondents an item sums. The shape alone decides, which fixes the order of additions.
int slice_size(const Job& job) {
  if (job.answerers != nullptr) return 1;
  return static_cast<int>(std::clamp<Index>((1 << 16) / (Index{job.draws} * job.k), 1, 64));
}

int widest_task(const Job& job) {
  int widest = 0;
  for (int t = 0; t < job.tasks; ++t) {
    widest = std::max(widest, job.task_starts[t + 1] - job.task_starts[t]);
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
  Batcher(const Job& job, const Settings& settings)
      : job_(job), workspace_(executor_for(settings.device).workspace(settings)) {
    const bool gpu = settings.device == Device::kGpu;
    const int pack = gpu ? 1 : workspace_->lanes(Precision::kDouble);
    const double values =
        gpu ? std::min(kGpuValues, settings.memory_limit / sizeof(double) / kArrays) : kCpuValues;
    stride_ = round_up(job.draws, pack);

    // There is always room for one item, so a limit too low for that is reported by the allocation.
    const auto room = [&](Index size, int least, double needed) {
      const double fitting = std::max<double>(values / static_cast<double>(size), least);
      return static_cast<int>(std::min(fitting, needed));
    };
    const Index slices = job.answerers == nullptr ? divide_up(job.respondents, slice_size(job)) : 1;
    most_respondents_ = room(Index{job.draws} * job.k, slice_size(job), job.respondents);
    most_rows_ = room(std::max<Index>(stride_, job.k), widest_task(job),
                      static_cast<double>(slices * job.rows));

    items_there_ = workspace_->allocate<Item>(most_rows_);
    coefficients_ =
        workspace_->allocate<double>(Index{job.draws} * most_respondents_ * job.k + pack);
    weights_ = workspace_->allocate<double>(most_respondents_);
    design_ = workspace_->allocate<double>(Index{most_rows_} * job.k);
    sums_ = workspace_->allocate<double>(stride_ * most_rows_);
    scratch_ = workspace_->allocate<double>(stride_ * most_rows_);
  }

  // False if the batch must be flushed first.
  bool add(int respondent, int count, int task) {
    const int row = job_.task_starts[task], alternatives = job_.task_starts[task + 1] - row;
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
    const Index draws = job_.draws;
    workspace_->send(items_there_, items_);
    send(weights_, job_.weights + respondents_.begin, respondents_.size(), 1, 0);
    send(coefficients_, job_.coefficients + draws * respondents_.begin, draws * respondents_.size(),
         job_.k, draws * job_.respondents);
    send(design_, job_.design + rows_.begin, rows_.size(), job_.k, job_.rows);
    workspace_->run(Batch{items_there_, coefficients_, weights_, design_, sums_, scratch_, stride_,
                          static_cast<int>(items_.size()), job_.draws, respondents_.size(),
                          rows_.size(), job_.k, job_.logged});
    sums_here_.resize(stride_ * outputs_);
    workspace_->download(sums_here_.data(), sums_, sums_here_.size() * sizeof(double));

    for (const Item& item : items_) {
      for (int a = 0; a < item.rows; ++a) {
        const double* from = sums_here_.data() + stride_ * (item.output + a);
        double* to = job_.result + draws * (rows_.begin + item.row + a);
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
      workspace_->upload(to + j * length, from + j * gap, length * sizeof(double));
    }
  }

  const Job& job_;
  std::unique_ptr<Workspace> workspace_;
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

void run(const Job& job, const Settings& settings, const std::function<void()>& pause) {
  std::fill_n(job.result, Index{job.draws} * job.rows, 0.0);
  if (job.utilities() == 0) return;
  Batcher batcher(job, settings);
  const auto add = [&](int respondent, int count, int task) {
    while (!batcher.add(respondent, count, task)) {
      batcher.flush();
      pause();
    }
  };
  if (job.answerers != nullptr) {
    for (int task = 0; task < job.tasks; ++task) add(job.answerers[task], 1, task);
  } else {
    const int slice = slice_size(job);
    for (int first = 0; first < job.respondents; first += slice) {
      const int count = std::min(slice, job.respondents - first);
      for (int task = 0; task < job.tasks; ++task) add(first, count, task);
    }
  }
  batcher.flush();
}

}  // namespace gpubayes::choice
