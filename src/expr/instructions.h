// A scheduled graph is a list of loops over elements. The CPU interprets them, and the GPU compiles
// them.
//
// Chains run in groups of one width. An array's values are [group][element][chain in the group].
#pragma once

#include "gpubayes/random/stream.h"

namespace gpubayes::expr {

// The comments give a node's or an instruction's value for element i.
enum class Code {
  kConstant,
  kControl,    // a number that the host passes to each run
  kData,       // data[table + i], for all chains
  kLoad,       // element start + i of an array
  kGather,     // its element indices[table + i]
  kSegment,    // the sum of its elements t[k], for k from t[i] up to t[i + 1]; t is indices + table
  kRowDot,     // row i of the matrix at data[table], times the array
  kColumnDot,  // part i / columns of its column i % columns, times that part of the array
  kNormal,
  kUniform,
  kOperation,
  kSum,     // the sum over a slice, stored in an array
  kMax,     // the maximum, likewise
  kStore,   // (instructions only) a write to an array
  kState,   // (nodes only) an array that lasts from run to run
  kConcat,  // (nodes only) its inputs, end to end
};

// No thread adds up more terms than this for one element of a kSegment or kColumnDot. Longer sums
// take another step, but spread over more threads.
constexpr int kMaxTerms = 128;

struct Array {
  Index offset;  // It counts the elements of all earlier arrays.
  int length;
};

struct Instruction {
  Code code;
  int operation;          // It is the position in kOperations, or the number of a control.
  int result, inputs[3];  // These are registers.
  Array array;
  int start, stride;  // A stride of 0 repeats one element.
  Index table;
  int rows, columns;
  double value;
};

// A loop is cut into slices, and each slice of each chain group can run by itself.
struct Loop {
  int length, slice_length;
  int registers;
  int hoisted;  // This many instructions come first and are loop-invariant.

  GPUBAYES_FN int slices() const { return (length - 1) / slice_length + 1; }
  GPUBAYES_FN int begin(int slice) const { return slice * slice_length; }
  GPUBAYES_FN int end(int slice) const {
    return begin(slice) + min(slice_length, length - begin(slice));
  }
};

struct Arguments {
  static constexpr int kControls = 3;

  double* memory;
  const double* data;
  const int* indices;
  int groups;
  U32 epoch;
  U64 key;
  double controls[kControls];

  GPUBAYES_FN double* values(Array array, int group, int width) const {
    return memory + (array.offset * groups + Index{group} * array.length) * width;
  }
};

// The lanes run through four chains, and then on to the next elements. The width of a chain group
// does not enter, so both back ends draw the same numbers.
template <class Real>
GPUBAYES_FN Real draw(const Arguments& arguments, bool normal, int chain, int element) {
  const U64 lane = static_cast<U64>(chain / 4) << 40 | (static_cast<U64>(element) * 4 + chain % 4);
  Stream<Real> stream(arguments.key, lane, 2 * arguments.epoch + (normal ? 1 : 0));
  return normal ? stream.normals().first : stream.uniforms().first;
}

}  // namespace gpubayes::expr
