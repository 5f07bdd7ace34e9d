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
  kSum,    // the sum over a slice, stored in an array; if `columns` is 1, of x[i] * data[table + i]
  kMax,    // the maximum, likewise
  kStore,  // (instructions only) a write to an array
  kSegmentSum,  // (instructions only) a kSegment of a register; its loop goes segment by segment
  kState,       // (nodes only) an array that lasts from run to run
  kConcat,      // (nodes only) its inputs, end to end
  kProduct,     // a part of an element of A'B, as product_terms() says

  // These are whole matrices, from the algorithms of matrices.h.
  kCholesky,
  kCholeskyAdjoint,
  kForwardSolve,
  kBackSolve,
  kSolve,
  kDeterminant,

  kOde,  // the solution of the differential equations numbered `table`, as ode/node.h says

  // These nodes make up a recurrence, as recurrence.h says.
  kRecurrence,  // its start, whose `rows` are the steps
  kCarry,
  kStep,
  kEnd,
  kLast,     // a carry after the last step
  kHistory,  // a carry before each step and after the last
};

GPUBAYES_FN bool is_matrix(Code code) {
  return code >= Code::kCholesky && code <= Code::kDeterminant;
}

// An elimination works on a copy of its matrix.
GPUBAYES_FN int matrix_scratch(Code code, int rows) {
  return code == Code::kSolve || code == Code::kDeterminant ? rows * rows : 0;
}

// This counts the multiplications and additions, roughly.
GPUBAYES_FN double matrix_operations(Code code, double rows, double columns) {
  if (code == Code::kCholesky) return rows * rows * (rows / 3 + 1);
  if (code == Code::kCholeskyAdjoint) return rows * rows * (2 * rows / 3 + 1);
  if (code == Code::kForwardSolve || code == Code::kBackSolve) return rows * (rows + 2) * columns;
  return 2 * rows * rows * (rows + 2 * columns);
}

// No thread adds up more terms than this for one element of a kSegment or kColumnDot. Longer sums
// take another step, but spread over more threads.
constexpr int kMaxTerms = 128;
// From this length on, sums are added up in the loop that computes their terms, to spare an array.
// A thread then computes all of a segment's terms, so the segments are shorter.
constexpr int kManyTerms = 1 << 14, kMaxComputedTerms = 16;

// A sum's term k, from `begin` up to `end`, has its factors at `first` + k and `second` + k.
struct Terms {
  int begin, end;
  Index first, second;
};

GPUBAYES_FN Terms column_dot_terms(int rows, int columns, int i) {
  const int begin = i / columns * kMaxTerms;
  return {begin, min(rows, begin + kMaxTerms), Index{i % columns} * rows, 0};
}

// A and B have `inner` rows, and the result is `rows` by `columns`. Each of its parts, which follow
// one another, has `terms` of each sum.
GPUBAYES_FN Terms product_terms(int inner, Index terms, int rows, int columns, int i) {
  const int column = i / rows, begin = column / columns * static_cast<int>(terms);
  return {begin, min(inner, begin + static_cast<int>(terms)), Index{i % rows} * inner,
          Index{column % columns} * inner};
}

struct Array {
  Index offset;  // It counts the elements of all earlier arrays.
  int length;
};

struct Instruction {
  Code code;
  int operation;  // It is the position in kOperations, a control's number, or a product's `inner`.
  int result, inputs[3];  // These are registers.
  Array array;
  int start, stride;  // A stride of 0 repeats one element.
  Index table;
  int rows, columns;
  double value;
  Array second{}, target{};  // They are a product's or a matrix's other input, and its result.
  // In a recurrence, each step reads or writes this much further on. A carry with no history has a
  // mask of 1, so it alternates between two places.
  int step_stride = 0, step_mask = -1;

  // A step stores its carries where the next one loads them.
  GPUBAYES_FN int start_at(int step) const {
    return start + ((step + (code == Code::kStore ? 1 : 0)) & step_mask) * step_stride;
  }
};

// This many stages, from the one that has it, run in turn for each of the steps.
struct Repeat {
  int stages = 1, steps = 1;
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
