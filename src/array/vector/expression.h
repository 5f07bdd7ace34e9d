// A resident vector is a stored array, or a pending expression of other vectors.
#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "array/vector/step.h"
#include "device/pool.h"

namespace gpubayes::vec {

// An array's memory runs on to a multiple of kDrawGroup elements.
struct Array {
  Pool* pool = nullptr;
  Buffer buffer;
  Span span{};

  // The span is on the host, and may be shorter.
  void download(Span to, const Settings& settings) const;
};

// This is what is known of a vector's values without computing them.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool may_be_missing = true, whole = false;
};

struct Expression;
using Vector = std::shared_ptr<Expression>;

// An argument is its vector, or its scalar if it has none.
struct Argument {
  Vector vector;
  double scalar = 0;
};

// An expression's values never change, but its form may: any can become kStored, and that one
// kOverwritten.
struct Expression {
  enum Form {
    kStored,
    kComputed,  // It is `step` of the arguments, which are at least as long.
    kSlice,     // It is its argument from `start` on.
    // An update in place has given its memory to its argument. It is that vector but for the
    // elements from `start` on, which `array` has.
    kOverwritten,
  };

  Form form = kStored;
  Pool* pool = nullptr;
  Type type = Type::kDouble;
  Index length = 0;

  Array array{};
  Step step{};
  std::vector<Argument> arguments{};
  Index start = 0;

  int reads = 0;  // So many evaluations have used most of it.
  std::optional<Bounds> measured{};
  // These count the updates in place that led to it, and the elements that they saved.
  int updates = 0;
  Index saved = 0;

  double bytes() const { return static_cast<double>(length) * static_cast<double>(size_of(type)); }
  // Tells whether it is one step from stored arrays, or is stored itself.
  bool is_shallow() const {
    const auto is_ready = [](const Argument& a) { return !a.vector || a.vector->form == kStored; };
    return form != kOverwritten && std::all_of(arguments.begin(), arguments.end(), is_ready);
  }
  void become(const Array& stored) {
    form = kStored;
    array = stored;
    arguments = std::vector<Argument>();
  }
};

inline Vector stored_vector(const Array& array) {
  return std::make_shared<Expression>(
      Expression{Expression::kStored, array.pool, array.span.type, array.span.length, array});
}

}  // namespace gpubayes::vec
