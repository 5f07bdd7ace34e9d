#include "array/ode/table.h"

#include <future>
#include <utility>

#include "array/vector/transfer.h"

namespace gpubayes::ode {
namespace {

using vec::Type;

// The device has these for as long as a batch is under way.
struct Batch {
  Range units{};
  Job job{};
  std::vector<Column> results;
  std::vector<vec::Array> arrays;
};

class TableSolver {
 public:
  TableSolver(const vec::Context& context, const System& system, const Timetable& timetable,
              const Table& table, const KernelCache& cache)
      : context_(context),
        timetable_(timetable),
        table_(table),
        solver_(context.queue(), system, cache),
        signals_(context.allocate(Type::kDouble, kSignals)) {
    const U64 zeros[kSignals] = {};
    context.queue().upload(signal(0), zeros, sizeof(zeros));
    context.queue().wait();
  }

  std::vector<double> run(const CheckInterrupt& check_interrupt) {
    std::vector<double> statuses;
    Batch batch = load(0), earlier;
    for (;;) {
      std::future<U64> solving = std::async(std::launch::async, [&] { return solve(batch); });
      Batch later;
      try {
        unload(std::exchange(earlier, {}));
        later = load(batch.units.end());
        constexpr std::chrono::milliseconds kBetweenLooks{50};
        while (solving.wait_for(kBetweenLooks) != std::future_status::ready) check_interrupt();
        if (later.units.count > 0) check_interrupt();
      } catch (...) {
        const U64 stop = 1;
        const Settings& settings = context_.settings();
        Queue beside(settings, context_.on_gpu() ? make_gpu_stream(settings.gpu) : nullptr);
        beside.upload(signal(kStop), &stop, sizeof(stop));
        beside.wait();
        throw;
      }
      if (const U64 failures = solving.get(); failures > std::exchange(failures_, failures)) {
        statuses.resize(timetable_.units);
        vec::download(span(batch.job.statuses, batch.units.count),
                      span(statuses.data() + batch.units.begin, batch.units.count),
                      context_.settings());
      }
      if (later.units.count == 0) break;
      earlier = std::exchange(batch, std::move(later));
    }
    unload(batch);
    return statuses;
  }

 private:
  enum Signal { kStop, kFailures, kSignals };

  static vec::Span span(const void* values, Index count) {
    return {const_cast<void*>(values), Type::kDouble, count};
  }
  U64* signal(int number) const { return static_cast<U64*>(signals_.span.data) + number; }
  bool is_staged(const TableColumn& column) const {
    return context_.on_gpu() && !column.is_resident;
  }

  // With shared times this counts the rows of those units, and otherwise it gives them.
  Range rows_of(Range units) const {
    if (timetable_.shares_times()) {
      return {units.begin, units.count * static_cast<Index>(timetable_.times.size())};
    }
    const auto first = static_cast<Index>(timetable_.time_starts[units.begin]);
    return {first, static_cast<Index>(timetable_.time_starts[units.end()]) - first};
  }

  double bytes_of(Range units) const {
    const auto staged = [&](const std::vector<TableColumn>& columns) {
      return std::count_if(columns.begin(), columns.end(),
                           [&](const TableColumn& column) { return is_staged(column); });
    };
    constexpr int kOwnValues = 3;  // A unit has a status, and a start in each list.
    const std::vector<double>& starts = timetable_.event_starts;
    const double events = starts.empty() ? 0 : starts[units.end()] - starts[units.begin];
    const Index per_row = staged(table_.results) + (timetable_.shares_times() ? 0 : 1);
    const Index values =
        units.count * (kOwnValues + staged(table_.parameters)) + rows_of(units).count * per_row;
    return sizeof(double) * (static_cast<double>(values) + kEventFields * events);
  }

  // Two batches are on the device at once, and the pool rounds their sizes up. Small ones overlap
  // their copies best, as long as they have enough units to fill the GPU.
  Range next_units(Index first) const {
    constexpr double kBestBytes = 256e6, kShareOfRoom = 0.2;
    constexpr Index kManyUnits = 65536;
    const auto is_too_large = [&](Range units) {
      const double bytes = bytes_of(units);
      return bytes > kShareOfRoom * free_bytes_ || (bytes > kBestBytes && units.count > kManyUnits);
    };
    Range units{first, timetable_.units - first};
    while (context_.on_gpu() && units.count > 1 && is_too_large(units)) {
      units.count = divide_up(units.count, 2);
    }
    return units;
  }

  double* allocate(Batch& batch, Index count) const {
    return static_cast<double*>(
        batch.arrays.emplace_back(context_.allocate(Type::kDouble, count)).span.data);
  }

  // This is any plain data whose size is a multiple of a double's. Its copy has its own stream.
  template <class T>
  T* send(Batch& batch, const T* values, Index count) const {
    const Index doubles = count * Index{sizeof(T)} / Index{sizeof(double)};
    double* const copy = allocate(batch, doubles);
    if (doubles > 0) vec::upload(span(values, doubles), span(copy, doubles), context_.settings());
    return reinterpret_cast<T*>(copy);
  }

  Batch load(Index first) const {
    Batch batch;
    if (first == timetable_.units) return batch;
    const Range units = batch.units = next_units(first), rows = rows_of(units);
    Job& job = batch.job = timetable_.job(units, [&](const double* values, Index count) {
      return context_.on_gpu() ? send(batch, values, count) : values;
    });
    std::vector<Column> parameters;
    for (const TableColumn& column : table_.parameters) {
      double* const own = column.values + first;
      parameters.push_back({is_staged(column) ? send(batch, own, units.count) : own, 1, 0});
    }
    for (const TableColumn& column : table_.results) {
      batch.results.push_back(
          {is_staged(column) ? allocate(batch, rows.count) : column.values + rows.begin, 1, 0});
    }
    if (!is_staged(table_.results[0])) job.time_stride = timetable_.units;
    job.parameters = send(batch, parameters.data(), static_cast<Index>(parameters.size()));
    job.results = send(batch, batch.results.data(), static_cast<Index>(batch.results.size()));
    job.statuses = allocate(batch, units.count);
    job.failures = signal(kFailures);
    job.stop = signal(kStop);
    return batch;
  }

  // This runs on a thread of its own, so that R's can look for Ctrl-C. Returns the failures so far.
  U64 solve(const Batch& batch) {
    Queue& queue = context_.queue();
    solver_.launch(batch.job, timetable_.stops_per_unit());
    queue.wait();
    U64 failures = 0;
    queue.copy(&failures, signal(kFailures), sizeof(failures));
    queue.wait();
    return failures;
  }

  void unload(const Batch& batch) const {
    const Range rows = batch.results.empty() ? Range{} : rows_of(batch.units);
    for (std::size_t j = 0; j < batch.results.size() && rows.count > 0; ++j) {
      if (!is_staged(table_.results[j])) continue;
      const Index run = timetable_.shares_times() ? batch.units.count : rows.count;
      vec::download_runs(span(batch.results[j].values, rows.count),
                         table_.results[j].values + rows.begin, run, timetable_.units,
                         context_.settings());
    }
  }

  const vec::Context& context_;
  const Timetable& timetable_;
  const Table& table_;
  Solver solver_;
  vec::Array signals_;
  // Some of what is in use may be garbage.
  double free_bytes_ =
      std::max(context_.room() - context_.pool().usage().used, context_.room() / 8);
  U64 failures_ = 0;
};

}  // namespace

std::vector<double> solve_table(const vec::Context& context, const System& system,
                                const Timetable& timetable, const Table& table,
                                const KernelCache& cache, const CheckInterrupt& check_interrupt) {
  return TableSolver(context, system, timetable, table, cache).run(check_interrupt);
}

}  // namespace gpubayes::ode
