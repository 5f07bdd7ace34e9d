// The interface through which an executor holds resident vectors and works on them.
#pragma once

#include <memory>
#include <variant>

#include "kernels/vector/tasks.h"
#include "runtime/map_job.h"
#include "runtime/settings.h"

namespace gpubayes::vec {

using Task = std::variant<Apply, Take, Settle, Reduce, Scan, Select, Count>;
using Block = std::shared_ptr<char>;

// Every call returns when its work is done. No task is empty.
class Store {
 public:
  virtual ~Store() = default;

  // All of its memory, and how much of that may wait for R's garbage collector.
  virtual double capacity() const = 0;
  virtual double allowance() const = 0;
  // Null if there is no room.
  virtual Block obtain(std::size_t bytes, double limit) = 0;

  // Between the host and the store, converting the values.
  virtual void upload(Span from, Span to, const Settings& settings) = 0;
  virtual void download(Span from, Span to, const Settings& settings) = 0;

  // One for each slice. The host and the kernels can both reach them.
  virtual Tally<double>* tallies() = 0;

  virtual Flags run(const Task& task, int threads) = 0;
  // Returns what Map::run() does. Only the job's family and operation are read.
  virtual bool map(const MapJob& job, const MapBlock<float>& block, int threads) = 0;
  virtual bool map(const MapJob& job, const MapBlock<double>& block, int threads) = 0;

  // Of reals that are not NaN, in ascending order.
  virtual std::size_t sort_scratch(Span from) = 0;
  virtual void sort(Span from, Span to, Span scratch, int threads) = 0;
};

std::unique_ptr<Store> make_cpu_store();
// Call only when gpu_obstacle() is empty.
std::unique_ptr<Store> make_gpu_store(int gpu);

// On the calling thread, between spans of one length on the host.
void convert(Span from, Span to);

}  // namespace gpubayes::vec
