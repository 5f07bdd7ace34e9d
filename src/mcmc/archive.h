// An archive holds a sampler's state as a sequence of named arrays, alike on every back end.
//
// One function of each class lists its fields, and serves both to save and to load them. The names
// and their order are a stored format: see "Stored objects" in docs/architecture.md.
#pragma once

#include <algorithm>
#include <type_traits>

#include "base/error.h"
#include "device/queue.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes {

class Archive {
 public:
  virtual ~Archive() = default;

  virtual bool loading() const = 0;
  // Returns whether all the stored fields have been loaded. An older format may have fewer.
  virtual bool ended() const = 0;

  [[noreturn]] static void refuse(const char* name) {
    throw Error(std::string("The sampler's stored state is damaged, at `") + name + "`.");
  }

  // This returns the memory where that many floats or doubles are to be written or read.
  template <class T>
  T* block(const char* name, Index count) {
    Index stored = count;
    void* values = next(name, stored, is_single<T>);
    if (stored != count) refuse(name);
    return static_cast<T*>(values);
  }

  // A stored integer must not be negative.
  template <class T>
  void number(const char* name, T& value) {
    double& stored = *block<double>(name, 1);
    if (!loading()) stored = static_cast<double>(value);
    if (std::is_integral_v<T> && !(stored >= 0 && stored < 0x1p31)) refuse(name);
    value = static_cast<T>(stored);
  }

  // A vector or matrix takes the stored size if it is empty, and must otherwise match it.
  void vector(const char* name, std::vector<double>& values) {
    auto count = static_cast<Index>(values.size());
    auto* stored = static_cast<double*>(next(name, count, false));
    if (values.empty()) values.resize(count);
    if (count != static_cast<Index>(values.size())) refuse(name);
    exchange(stored, values.data(), count);
  }

  template <class Matrix>
  void matrix(const char* name, Matrix& values) {
    auto rows = values.n_rows, columns = values.n_cols;
    number("rows", rows);
    number("columns", columns);
    const Index count = static_cast<Index>(rows) * columns;
    auto* stored = block<double>(name, count);
    if (values.is_empty()) values.set_size(rows, columns);
    if (rows != values.n_rows || columns != values.n_cols) refuse(name);
    exchange(stored, values.memptr(), count);
  }

  // The values are in the queue's memory.
  void array(const char* name, Queue& queue, double* values, Index count) {
    auto* stored = block<double>(name, count);
    if (loading()) {
      queue.upload(values, stored, count * sizeof(double));
    } else {
      queue.download(stored, values, count * sizeof(double));
    }
  }

 private:
  // When loading, this sets `count` to the stored one.
  virtual void* next(const char* name, Index& count, bool single) = 0;

  void exchange(double* stored, double* own, Index count) const {
    std::copy_n(loading() ? stored : own, count, loading() ? own : stored);
  }
};

}  // namespace gpubayes
