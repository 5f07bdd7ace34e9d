#include "expr/generate.h"

#include <algorithm>
#include <locale>
#include <set>
#include <sstream>

#include "base/parallel.h"
#include "device/kernel.h"
#include "expr/ode/node.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

constexpr int kThreads = 256;

std::ostream& operator<<(std::ostream& out, Array array) {
  return out << "{" << array.offset << ", " << array.length << "}";
}

// This is the position that an instruction loads or stores, at the step that `time` names.
std::string position(const Instruction& step, const char* time) {
  std::string text = std::to_string(step.start) + (step.stride == 0 ? "" : " + i");
  if (step.step_stride == 0) return text;
  return text + " + ((" + time + (step.code == Code::kStore ? " + 1" : "") + ") & " +
         std::to_string(step.step_mask) + ") * " + std::to_string(step.step_stride);
}

}  // namespace

std::ostream& write_value(std::ostream& out, const Instruction& step, const char* time) {
  switch (step.code) {
    case Code::kConstant:
      return out << "bit_cast<double>(" << to_bits(step.value) << "ULL)";
    case Code::kControl:
      return out << "arguments.controls[" << step.operation << "]";
    case Code::kData:
      return out << "t.data(" << step.table << "LL + " << position(step, time) << ")";
    case Code::kLoad:
      return out << "t.at(" << step.array << ", " << position(step, time) << ")";
    case Code::kGather:
      return out << "t.at(" << step.array << ", t.index(" << step.table << "LL + i))";
    case Code::kSegment:
      return out << "t.segment(" << step.array << ", " << step.table << ", i)";
    case Code::kRowDot:
    case Code::kColumnDot:
      return out << (step.code == Code::kRowDot ? "t.row_dot(" : "t.column_dot(") << step.array
                 << ", " << step.table << ", " << step.rows << ", " << step.columns << ", i)";
    case Code::kProduct:
      return out << "t.product(" << step.array << ", " << step.second << ", " << step.operation
                 << ", " << step.table << ", " << step.rows << ", " << step.columns << ", i)";
    case Code::kSum:
    case Code::kSegmentSum:
      if (step.code == Code::kSum && step.columns == 1) {
        return out << "mul_add(t.data(" << step.table << "LL + i), r" << step.inputs[0] << ", r"
                   << step.result << ")";
      }
      return out << "r" << step.result << " + r" << step.inputs[0];
    case Code::kMax:
      return out << "gpubayes::max(r" << step.result << ", r" << step.inputs[0] << ")";
    case Code::kOperation:
      out << "compute<" << kFunctors[step.operation] << ">(";
      for (int k = 0; k < 3; ++k) {
        const bool used = k < kOperations[step.operation].arity;
        out << (k > 0 ? ", " : "") << (used ? "r" + std::to_string(step.inputs[k]) : "0.0");
      }
      return out << ")";
    default:
      return out << "t.random(" << (step.code == Code::kNormal ? "true" : "false") << ", i)";
  }
}

namespace {

void write_instruction(std::ostream& out, const Instruction& step) {
  if (step.code == Code::kStore) {
    out << "t.at(" << step.array << ", " << position(step, "time") << ") = r" << step.inputs[0]
        << ";\n";
  } else {
    write_value(out << "r" << step.result << " = ", step) << ";\n";
  }
}

// One thread takes all of a chain's steps. Its carries stay in registers, and it loads each step's
// other inputs during the step before.
void write_scalar_recurrence(std::ostream& out, const Stage& stage) {
  const std::vector<Instruction>& code = stage.code;
  const auto count = static_cast<int>(code.size()), hoisted = stage.loop.hoisted;
  std::set<Index> carried;
  out << "if (t.lane() == 0) {\nconstexpr int i = 0;\n";
  for (int r = 0; r < stage.loop.registers; ++r) out << "double r" << r << " = 0;\n";
  for (const Instruction& step : code) {
    if (step.code != Code::kStore) continue;
    carried.insert(step.array.offset);
    out << "double carry" << step.array.offset << " = t.at(" << step.array << ", 0);\n";
  }
  const auto is_carry = [&](const Instruction& step) {
    return step.code == Code::kLoad && carried.count(step.array.offset) != 0;
  };
  const auto is_input = [&](const Instruction& step) {
    return step.step_stride != 0 && step.code != Code::kStore && !is_carry(step);
  };
  for (int k = 0; k < count; ++k) {
    if (k < hoisted) write_instruction(out, code[k]);
    if (is_input(code[k])) write_value(out << "double ahead" << k << " = ", code[k], "0") << ";\n";
  }
  out << "#pragma unroll 1\nfor (int time = 0; time < " << stage.repeat.steps << "; ++time) {\n"
      << "const int next = gpubayes::min(time + 1, " << stage.repeat.steps - 1 << ");\n";
  for (int k = hoisted; k < count; ++k) {
    if (!is_input(code[k])) continue;
    out << "const double now" << k << " = ahead" << k << ";\n";
    write_value(out << "ahead" << k << " = ", code[k], "next") << ";\n";
  }
  for (int k = hoisted; k < count; ++k) {
    const Instruction& step = code[k];
    if (is_input(step)) {
      out << "r" << step.result << " = now" << k << ";\n";
    } else if (is_carry(step)) {
      out << "r" << step.result << " = carry" << step.array.offset << ";\n";
    } else {
      write_instruction(out, step);
    }
    if (step.code == Code::kStore) {
      out << "carry" << step.array.offset << " = r" << step.inputs[0] << ";\n";
    }
  }
  out << "}\n}\n__syncthreads();\n";
}

void write_stage(std::ostream& out, const Stage& stage) {
  const Loop& loop = stage.loop;
  if (const Instruction& step = stage.code[0]; is_matrix(step.code)) {
    out << "t.matrix(Code(" << static_cast<int>(step.code) << "), " << step.rows << ", "
        << step.columns << ", " << step.array << ", " << step.second << ", " << step.target
        << ");\n";
    return;
  }
  out << "{\nconstexpr Loop loop{" << loop.length << ", " << loop.slice_length << "};\n";
  for (int r = 0; r < loop.registers; ++r) out << "double r" << r << " = 0;\n";
  for (const Instruction& step : stage.code) {
    if (step.code == Code::kMax) out << "r" << step.result << " = -infinity<double>();\n";
  }
  const auto body = stage.code.begin() + loop.hoisted;
  for (auto step = stage.code.begin(); step != body; ++step) write_instruction(out, *step);
  const auto is_segment_sum = [](const Instruction& step) {
    return step.code == Code::kSegmentSum;
  };
  const auto segments = std::find_if(body, stage.code.end(), is_segment_sum);
  out << "#pragma unroll 1\n";
  if (segments == stage.code.end()) {
    out << "for (int i = t.first(loop); i < loop.end(t.slice()); i += t.kLanes) {\n";
  } else {
    out << "for (int s = t.slice() * t.kLanes + t.lane(); s < " << segments->array.length
        << "; s += loop.slices() * t.kLanes) {\nconstexpr Index table = " << segments->table
        << ";\n#pragma unroll 1\n"
           "for (int k = t.index(table + s), end = t.index(table + s + 1); k < end; ++k) {\n"
           "const int i = t.index(table + k);\n";
  }
  for (auto step = body; step != stage.code.end(); ++step) write_instruction(out, *step);
  out << "}\n";
  for (auto step = segments; step != stage.code.end(); ++step) {
    if (!is_segment_sum(*step)) continue;
    out << "t.at(" << step->array << ", s) = r" << step->result << ";\nr" << step->result
        << " = 0;\n";
  }
  if (segments != stage.code.end()) out << "}\n";
  for (const Instruction& step : stage.code) {
    if (step.code != Code::kSum && step.code != Code::kMax) continue;
    out << "t.reduce<" << (step.code == Code::kMax ? "true" : "false") << ">(" << step.array
        << ", r" << step.result << ");\n";
  }
  out << "}\n__syncthreads();\n";
}

void write_pass(std::ostream& out, const Pass& pass) {
  for (auto first = pass.stages.begin(); first != pass.stages.end();
       first += first->repeat.stages) {
    if (first->is_scalar_recurrence()) {
      write_scalar_recurrence(out, *first);
      continue;
    }
    out << "#pragma unroll 1\nfor (int time = 0; time < " << first->repeat.steps << "; ++time) {\n";
    for (int s = 0; s < first->repeat.stages; ++s) write_stage(out, first[s]);
    out << "}\n";
  }
}

}  // namespace

// A wide chain group makes a warp's loads contiguous, and a narrow one leaves more lanes for the
// elements. Many groups fill the GPU by themselves, so each block can then do a longer loop whole.
// A matrix is factorised in one block for each group, so it needs narrow ones.
Layout gpu_layout(const Graph& graph, int chains) {
  constexpr int kManyChains = 1024, kManyGroups = 64, kEnoughBlocks = 4096;
  constexpr int kNarrow = 4, kMedium = 8, kWide = 32;
  constexpr int kShortLoopIterations = 2, kLongLoopIterations = 16;
  constexpr int kMaxSmallMatrix = 16;
  const bool factorises = std::any_of(
      graph.nodes().begin(), graph.nodes().end(),
      [](const Node& node) { return is_matrix(node.code) && node.rows > kMaxSmallMatrix; });
  const int width = factorises || chains <= kNarrow ? kNarrow
                    : chains < kManyChains          ? kMedium
                                                    : kWide;
  const int lanes = kThreads / width;
  const auto groups = static_cast<int>(divide_up(chains, width));
  const int slices = std::clamp(kEnoughBlocks / groups, 1, kMaxSlices);
  return {width,  groups,
          lanes,  (groups >= kManyGroups ? kLongLoopIterations : kShortLoopIterations) * lanes,
          slices, true};
}

// One warp takes a scalar recurrence's steps, and idle warps would crowd out other blocks.
int block_threads(const Pass& pass) {
  bool recurs = false;
  for (const Stage& stage : pass.stages) {
    if (stage.loop.length > kMaxSlices || is_matrix(stage.code[0].code) || stage.repeat.stages > 1)
      return kThreads;
    recurs = recurs || stage.is_scalar_recurrence();
  }
  return recurs ? kWarp : kThreads;
}

double gpu_latency(const Program& program, Layout layout) {
  // A thread waits this long for a kernel to start, for memory, and for a dependent instruction.
  constexpr double kLaunch = 3e-6, kMemory = 0.5e-6, kInstruction = 6e-9;
  constexpr double kWaitsPerRow = 4;  // A matrix algorithm takes its rows one after another.
  double seconds = 0;
  for (const Pass& pass : program.passes) {
    seconds += kLaunch;
    if (pass.problem) {
      // A thread takes all of one unit's steps, at about this share of a CPU lane's pace.
      constexpr double kThreadPace = 0.05;
      seconds += pass.seconds / static_cast<double>(pass.problem->timetable().units) / kThreadPace;
      continue;
    }
    for (auto first = pass.stages.begin(); first != pass.stages.end();
         first += first->repeat.stages) {
      for (int s = 0; s < first->repeat.stages; ++s) {
        const Stage& stage = first[s];
        const double waits =
            is_matrix(stage.code[0].code)
                ? kWaitsPerRow * stage.code[0].rows
                : static_cast<double>(divide_up(stage.loop.slice_length, layout.lanes));
        const double wait = stage.is_scalar_recurrence() ? 0 : kMemory;
        seconds += first->repeat.steps * waits *
                   (wait + kInstruction * static_cast<double>(stage.code.size()));
      }
    }
  }
  return seconds;
}

std::string kernel_name(std::size_t program, std::size_t pass) {
  return "program" + std::to_string(program) + "_pass" + std::to_string(pass);
}

std::string generate(const std::vector<Program>& programs, Layout layout) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "#include \"expr/thread.cuh\"\n"
         "using namespace gpubayes;\nusing namespace expr;\nusing namespace vec::operations;\n";
  for (std::size_t program = 0; program < programs.size(); ++program) {
    for (std::size_t pass = 0; pass < programs[program].passes.size(); ++pass) {
      if (programs[program].passes[pass].problem) continue;
      const int threads = block_threads(programs[program].passes[pass]);
      out << "extern \"C\" __global__ void __launch_bounds__(" << threads << ") "
          << kernel_name(program, pass) << "(const Arguments arguments) {\nconst Thread<"
          << layout.width << ", " << threads << "> t{arguments};\n";
      write_pass(out, programs[program].passes[pass]);
      out << "}\n";
    }
  }
  return out.str();
}

}  // namespace gpubayes::expr
