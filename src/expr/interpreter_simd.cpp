// The interpreter is compiled for each instruction set. A register holds a block of elements for
// four chains, so that dispatching an instruction costs little beside running it.
#include "device/kernels_begin.h"

#include "expr/block_functions.h"
#include "expr/interpreter.h"
#include "expr/thread_team.h"

namespace gpubayes {
namespace {

using namespace expr;
using namespace simd::chains;
using simd::kBlockFunctions;
using simd::Operator;
using Real = simd::Pack<double>;
constexpr int kChains = kInterpretedChains;

template <int width>
GPUBAYES_FN void add_columns(const double* matrix, Index rows, const PerChain* weights, int count,
                             PerChain* totals) {
  PerChain own[width];
  repeat<width>([&](int j) { own[j] = weights[j]; });
  for (int k = 0; k < count; ++k) {
    PerChain total = totals[k];
    repeat<width>([&](int j) { total += matrix[j * rows + k] * own[j]; });
    totals[k] = total;
  }
}

// This takes a few columns at a time, so that each is read in order.
GPUBAYES_FN void multiply_rows(const double* matrix, Index rows, int columns,
                               const PerChain* weights, int count, PerChain* totals) {
  for (int k = 0; k < count; ++k) totals[k] = PerChain{};
  int j = 0;
  for (; j + 4 <= columns; j += 4) {
    add_columns<4>(matrix + j * rows, rows, weights + j, count, totals);
  }
  for (; j < columns; ++j) add_columns<1>(matrix + j * rows, rows, weights + j, count, totals);
}

void run_matrix_instruction(const Instruction& step, const Arguments& arguments, int group) {
  const auto entries = [&](Array array) {
    return reinterpret_cast<Entry*>(arguments.values(array, group, kChains));
  };
  run_matrix(ThreadTeam(), step.code, step.rows, step.columns, entries(step.array),
             entries(step.second), entries(step.target));
}

struct Interpreter {
  const Arguments& arguments;
  int group, size;  // `size` counts the doubles in a register.
  double* registers;
  int time;  // It is the step of a recurrence.

  PerChain* register_at(int index) const {
    return reinterpret_cast<PerChain*>(registers + Index{index} * size);
  }
  PerChain* array(Array own) const {
    return reinterpret_cast<PerChain*>(arguments.values(own, group, kChains));
  }

  // This runs one instruction on `count` elements, from `first`.
  GPUBAYES_FN void run(const Instruction& step, int first, int count) const {
    const auto doubles = [&](int index) { return registers + Index{index} * size; };
    if (step.code == Code::kOperation) {
      return kBlockFunctions[step.operation](doubles(step.inputs[0]), doubles(step.inputs[1]),
                                             doubles(step.inputs[2]), count * kChains,
                                             doubles(step.result));
    }
    PerChain *const result = register_at(step.result), *const values = array(step.array);
    const PerChain* const input = register_at(step.inputs[0]);
    const int stride = step.stride, start = step.start_at(time), rows = step.rows;
    const auto each = [&](auto body) {
      int k = 0;
      for (; k + 4 <= count; k += 4) {
        repeat<4>([&](int j) { body(result[k + j], k + j, first + k + j); });
      }
      for (; k < count; ++k) body(result[k], k, first + k);
    };
    const auto fill = [&](double value) {
      each([&](PerChain& to, int, int) { to = value - PerChain{}; });
    };
    switch (step.code) {
      case Code::kConstant:
        return fill(step.value);
      case Code::kControl:
        return fill(arguments.controls[step.operation]);
      case Code::kData:
        return each([stride, data = arguments.data + step.table + start](PerChain& to, int, int i) {
          to = data[i * stride] - PerChain{};
        });
      case Code::kLoad:
        return each([&](PerChain& to, int, int i) { to = values[start + i * stride]; });
      case Code::kGather:
        return each([values, table = arguments.indices + step.table](PerChain& to, int, int i) {
          to = values[table[i]];
        });
      case Code::kSegment:
        return each([values, table = arguments.indices + step.table](PerChain& to, int, int i) {
          sum_terms(table[i], table[i + 1], to,
                    [&](PerChain& sum, int k) { sum += values[table[k]]; });
        });
      case Code::kRowDot:
        return multiply_rows(arguments.data + step.table + first, rows, step.columns, values, count,
                             result);
      case Code::kColumnDot:
        return each([&](PerChain& to, int, int i) {
          const Terms terms = column_dot_terms(rows, step.columns, i);
          const double* column = arguments.data + step.table + terms.first;
          sum_terms(terms.begin, terms.end, to,
                    [&](PerChain& sum, int k) { sum += column[k] * values[k]; });
        });
      case Code::kProduct:
        return each([&, others = array(step.second)](PerChain& to, int, int i) {
          const Terms terms = product_terms(step.operation, step.table, rows, step.columns, i);
          const PerChain *a = values + terms.first, *b = others + terms.second;
          sum_terms(terms.begin, terms.end, to, [&](PerChain& sum, int k) { sum += a[k] * b[k]; });
        });
      case Code::kStore:
        return each([&](PerChain&, int k, int i) { values[start + i] = input[k]; });
      case Code::kSum:
        if (step.columns == 0) return each([&](PerChain& sum, int k, int) { sum += input[k]; });
        return each([input, data = arguments.data + step.table](PerChain& sum, int k, int i) {
          sum += data[i] * input[k];
        });
      case Code::kMax:
        return each([&](PerChain& largest, int k, int) {
          largest = input[k] > largest ? input[k] : largest;
        });
      default:
        for (int k = 0; k < count; k += Real::kWidth / kChains) {
          simd::store(
              doubles(step.result) + k * kChains,
              draw<Real>(arguments, step.code == Code::kNormal, group * kChains, first + k));
        }
    }
  }
};

// A step's time goes to dispatching its instructions, so the commonest have a short way here.
void run_scalar_recurrence(const InterpretedStage& stage, const Arguments& arguments, int group,
                           double* registers) {
  Interpreter interpreter{arguments, group, Real::kWidth, registers, 0};
  const Instruction *const body = stage.code + stage.loop.hoisted, *const end = stage.code +
                                                                                stage.instructions;
  for (const Instruction* step = stage.code; step < body; ++step) interpreter.run(*step, 0, 1);
  for (; interpreter.time < stage.repeat.steps; ++interpreter.time) {
    for (const Instruction* step = body; step < end; ++step) {
      PerChain& result = *interpreter.register_at(step->result);
      const PerChain &a = *interpreter.register_at(step->inputs[0]),
                     &b = *interpreter.register_at(step->inputs[1]);
      const auto stored = [&] {
        return interpreter.array(step->array) + step->start_at(interpreter.time);
      };
      const auto is = [&](Operator operation) {
        return step->code == Code::kOperation && step->operation == static_cast<int>(operation);
      };
      if (step->code == Code::kLoad) {
        result = *stored();
      } else if (step->code == Code::kStore) {
        *stored() = a;
      } else if (is(Operator::kAdd)) {
        result = a + b;
      } else if (is(Operator::kMultiply)) {
        result = a * b;
      } else if (is(Operator::kScale)) {
        result = ((a == 0) | (b == 0)) ? PerChain{} : a * b;
      } else if (is(Operator::kSubtract)) {
        result = a - b;
      } else if (is(Operator::kDivide)) {
        result = a / b;
      } else {
        interpreter.run(*step, 0, 1);
      }
    }
  }
}

void run_stage(const InterpretedStage& stage, const Arguments& arguments, int group, int slice,
               double* registers, int time) {
  const Loop& loop = stage.loop;
  const Instruction* code = stage.code;
  const int instructions = stage.instructions;
  if (is_matrix(code->code)) return run_matrix_instruction(*code, arguments, group);
  const int begin = loop.begin(slice), end = loop.end(slice);
  const int block = min(kInterpretedElements, end - begin);
  const int size = (block * kChains + Real::kWidth - 1) / Real::kWidth * Real::kWidth;
  const Interpreter interpreter{arguments, group, size, registers, time};
  const auto each_reduction = [&](auto visit) {
    for (int i = loop.hoisted; i < instructions && loop.length > 1; ++i) {
      if (code[i].code == Code::kSum || code[i].code == Code::kMax) visit(code[i]);
    }
  };

  for (int i = 0; i < loop.hoisted; ++i) interpreter.run(code[i], begin, size / kChains);
  each_reduction([&](const Instruction& step) {
    const double start = step.code == Code::kSum ? 0 : -infinity<double>();
    for (int k = 0; k < block; ++k) interpreter.register_at(step.result)[k] = start - PerChain{};
  });
  for (int first = begin; first < end; first += block) {
    const int count = min(block, end - first);
    for (int i = loop.hoisted; i < instructions; ++i) interpreter.run(code[i], first, count);
  }
  each_reduction([&](const Instruction& step) {
    const PerChain* parts = interpreter.register_at(step.result);
    PerChain total = parts[0];
    for (int k = 1; k < block; ++k) {
      total = step.code == Code::kSum ? total + parts[k] : parts[k] > total ? parts[k] : total;
    }
    interpreter.array(step.array)[slice] = total;
  });
}

}  // namespace

namespace expr {

void run_pieces(const Interpret& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const int groups = kernel.arguments.groups;
  double* registers = kernel.own_registers();
  for (Index piece = begin; piece < end; ++piece) {
    const auto group = static_cast<int>(piece % groups), slice = static_cast<int>(piece / groups);
    for (int first = 0; first < kernel.stage_count; first += kernel.stages[first].repeat.stages) {
      const InterpretedStage* stages = kernel.stages + first;
      if (stages->is_scalar_recurrence) {
        run_scalar_recurrence(*stages, kernel.arguments, group, registers);
        continue;
      }
      for (int time = 0; time < stages->repeat.steps; ++time) {
        for (int s = 0; s < stages->repeat.stages; ++s) {
          run_stage(stages[s], kernel.arguments, group, slice, registers, time);
        }
      }
    }
  }
}

}  // namespace expr

GPUBAYES_KERNEL(expr::Interpret);

}  // namespace gpubayes

#include "device/kernels_end.h"
