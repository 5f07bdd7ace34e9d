// Resident vectors, and the operations on them.
#pragma once

#include <string>
#include <vector>

#include "runtime/pool.h"

namespace gpubayes::vec {

// Never changed once it is filled. Its memory runs on to a multiple of kDrawGroup elements.
struct Array {
  Pool* pool = nullptr;
  Block block;
  Span span{};

  // Into a span on the host, which may be shorter.
  void download(Span to, const Settings& settings) const;
};

// An array, or if it has no block the scalar.
struct Argument {
  Array array;
  double scalar = 0;

  Index length() const { return array.block ? array.span.length : 1; }
  Operand operand() const { return {array.span, scalar}; }
};

struct Computed {
  Array array;
  Flags flags = 0;
};

// The position in kOperations.
int operation_named(const std::string& name);

// Where one call runs. The arrays that its methods take must be there.
class Site {
 public:
  // The settings' device is not Device::kAuto.
  Site(const Settings& settings, Collect collect);

  const Settings& settings() const { return settings_; }
  Pool& pool() const { return *pool_; }

  Array allocate(Type type, Index length) const;
  Array upload(Span from, Type type) const;
  // The array itself, or a copy if it is elsewhere.
  Array adopt(const Array& array) const;
  Array cast(const Array& array, Type type) const;

  // The arguments are recycled to the length.
  Computed apply(int operation, std::vector<Argument> arguments, Type type, Index length) const;
  // The job's columns are not read. pause() is called between parts of a long job, and may throw.
  Computed map(const MapJob& job, std::vector<Argument> arguments, Type type,
               const std::function<void()>& pause) const;

  // The state is the fold's result. Each slice's tally is left as that of all before it.
  Tally<double> reduce(const Array& x, Fold fold, double shift, double scale) const;
  Array scan(const Array& x, Fold fold, bool second) const;
  Array sort(const Array& x) const;
  std::vector<double> count(const Array& x, const Array& breaks, bool inclusive) const;

  Array take(const Array& x, const Array& positions) const;
  Array stride(const Array& x, Index start, Index step, Index length) const;
  // The positions count from 1, ascend and do not repeat.
  Array drop(const Array& x, std::vector<double> positions) const;
  Array select(const Array& x, Array mask) const;

 private:
  Flags run(const Task& task, Index length) const;
  void copy(Operand from, Span to) const;
  void recycle(Argument& argument, Index length) const;
  template <class Scalar>
  Flags map_as(const MapJob& job, const std::vector<Argument>& arguments, Span result,
               const std::function<void()>& pause) const;

  Settings settings_;
  Collect collect_;
  Pool* pool_;
};

}  // namespace gpubayes::vec
