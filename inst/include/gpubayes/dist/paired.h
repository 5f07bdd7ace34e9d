#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/random/stream.h"

namespace gpubayes {

// These base classes give a kPaired distribution the members that it needs beside from_standard().

template <class Family, class Real>
struct FromUniform {
  GPUBAYES_FN static Pair<Real> standard(Stream<Real>& stream) { return stream.uniforms(); }
  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    return static_cast<const Family&>(*this).from_standard(standard(stream).first);
  }
};

template <class Family, class Real>
struct FromNormal {
  GPUBAYES_FN static Pair<Real> standard(Stream<Real>& stream) { return stream.normals(); }
  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    return static_cast<const Family&>(*this).from_standard(standard(stream).first);
  }
};

}  // namespace gpubayes
