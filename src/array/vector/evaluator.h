// The evaluator builds expressions, and decides when to compute and store them.
#pragma once

#include "array/vector/context.h"
#include "array/vector/program.h"

namespace gpubayes::vec {

// These call R, and may throw.
struct Hooks {
  void (*collect)(bool full);
  void (*check_interrupt)();
  void (*warn)(Flags flags);
};

// The vectors that the methods take must be on this evaluator's device.
class Evaluator {
 public:
  // The settings' device is not Device::kAuto.
  Evaluator(const Settings& settings, Hooks hooks);

  const Context& context() const { return context_; }

  // Returns the vector itself, or a copy if it is on another device.
  Vector adopt(const Vector& x) const;

  // These may leave their results pending. The arguments are recycled to the length.
  Vector apply(int operation, std::vector<Argument> arguments, Type type, Index length) const;
  Vector map(const MapCall& call, std::vector<Argument> arguments, Type type) const;
  Vector cast(const Vector& x, Type type) const;
  // The range is within the vector.
  Vector slice(const Vector& x, Range range) const;

  // The range is within the vector, and the value is a scalar or as long as the range.
  Vector replace(const Vector& x, Range range, Argument value, Type type) const;

  // The vector keeps the array from then on.
  Array store(const Vector& x) const;
  // The state is the fold's result.
  Accumulator<double> reduce(const Vector& x, Folding folding) const;

 private:
  // This many elements cost less to compute now than to put off.
  static constexpr Index kMinPendingLength = 1 << 16;

  Vector compute(const Step& step, std::vector<Argument> arguments, Index length) const;
  Vector view(const Vector& x, Range range) const;
  void recycle(Argument& argument, Index length) const;
  void give_warnings(const Vector& x, const Program& program) const;
  void measure(const Vector& x) const;
  bool store_if_room(const Vector& x, double share) const;

  void prepare(const Vector& x, bool stores_rereads) const;
  Program program_of(const Vector& x, bool stores_rereads) const;
  void restore(const Vector& x) const;
  void start_writing(const Vector& x, Span to) const;
  Flags write_silently(const Program& program, Span to, bool waits = true) const;
  void finish(const Program& program, Index length, Flags flags) const;

  Hooks hooks_;
  Context context_;
};

}  // namespace gpubayes::vec
