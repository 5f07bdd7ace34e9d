// These are the types in which a resident vector's values are stored. Kernels see all of them as
// doubles.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes::vec {

// A logical is a byte: 0, 1, or 2 for NA. kInteger is R's own integer or logical, on the host.
enum class Type { kDouble, kSingle, kLogical, kInteger };

template <class Body>
GPUBAYES_FN auto with_type(Type type, Body body) {
  if (type == Type::kDouble) return body(double());
  if (type == Type::kSingle) return body(float());
  if (type == Type::kInteger) return body(int());
  return body(static_cast<unsigned char>(0));
}

GPUBAYES_FN Index size_of(Type type) {
  return type == Type::kDouble ? 8 : type == Type::kLogical ? 1 : 4;
}

// R's NA is the smallest int, or a NaN whose low word is 1954. In float it is the same payload.
constexpr int kNaInteger = -0x7fffffff - 1;
constexpr U32 kNaPayload = 1954, kNaSingle = Format<float>::nan | kNaPayload;

template <class Real>
GPUBAYES_FN Real not_available() {
  return bit_cast<Real>(BitsOf<Real>(Format<double>::infinity | kNaPayload));
}

// Packs compare only as reals, so the low word is put in the mantissa of 1.
template <class Real>
GPUBAYES_FN MaskOf<Real> is_na(Real x) {
  const BitsOf<Real> one = to_bits(Real(1));
  return is_nan(x) && bit_cast<Real>((to_bits(x) & U64{0xffffffff}) | one) ==
                          bit_cast<Real>(one | U64{kNaPayload});
}

GPUBAYES_FN double widen(double x) { return x; }
GPUBAYES_FN double widen(float x) {
  const double wide = x;
  return to_bits(x) == kNaSingle ? not_available<double>() : wide;
}
GPUBAYES_FN double widen(int x) {
  const double wide = x;
  return x == kNaInteger ? not_available<double>() : wide;
}
GPUBAYES_FN double widen(unsigned char x) { return widen(x == 2 ? kNaInteger : int{x}); }

GPUBAYES_FN void narrow(double x, double& to) { to = x; }
GPUBAYES_FN void narrow(double x, float& to) {
  const auto single = static_cast<float>(x);
  to = is_na(x) ? bit_cast<float>(kNaSingle) : single;
}
GPUBAYES_FN void narrow(double x, int& to) { to = is_nan(x) ? kNaInteger : int{x != 0}; }
GPUBAYES_FN void narrow(double x, unsigned char& to) { to = int{x != 0} + int{is_nan(x)}; }

// Flags record what a kernel must warn about. They combine with |.
using Flags = unsigned;
constexpr Flags kMadeNan = 1;   // Operands that were not missing gave a NaN.
constexpr Flags kFraction = 2;  // A count's density was asked for at a fraction.
constexpr Flags kMadeNa = 4;    // A draw failed.

// This rounds a value as storing it would.
template <class Stored>
GPUBAYES_FN double as_stored(double x) {
  return x;
}
template <>
GPUBAYES_FN double as_stored<unsigned char>(double x) {
  return is_nan(x) ? not_available<double>() : x != 0 ? 1 : 0;
}
template <>
GPUBAYES_FN double as_stored<float>(double x) {
  const double rounded = static_cast<float>(x);
  return is_nan(x) ? x : rounded;
}

struct Span {
  void* data;
  Type type;
  Index length;

  GPUBAYES_FN Index bytes() const { return length * size_of(type); }
  GPUBAYES_FN Span part(Index begin, Index count) const {
    return {static_cast<char*>(data) + begin * size_of(type), type, count};
  }
  GPUBAYES_FN double get(Index i) const {
    return with_type(type, [&](auto kind) { return widen(static_cast<decltype(kind)*>(data)[i]); });
  }
  GPUBAYES_FN void set(Index i, double value) const {
    with_type(type, [&](auto kind) { narrow(value, static_cast<decltype(kind)*>(data)[i]); });
  }
};

// An operand is a span, or a scalar if the span has no data.
struct Operand {
  Span span;
  double scalar;

  GPUBAYES_FN bool varies() const { return span.data != nullptr; }
  GPUBAYES_FN double get(Index i) const { return varies() ? span.get(i) : scalar; }
};

}  // namespace gpubayes::vec
