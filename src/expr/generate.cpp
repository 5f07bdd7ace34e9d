#include "expr/generate.h"

#include <locale>
#include <sstream>

#include "base/parallel.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

#define GPUBAYES_NAME(Name, name, arity, flags, formula) #Name,
constexpr const char* kFunctors[] = {GPUBAYES_GRAPH_OPERATIONS(GPUBAYES_NAME)};
#undef GPUBAYES_NAME

std::ostream& operator<<(std::ostream& out, Array array) {
  return out << "{" << array.offset << ", " << array.length << "}";
}

std::ostream& write_value(std::ostream& out, const Instruction& step) {
  const char* element = step.stride == 0 ? "" : " + i";
  switch (step.code) {
    case Code::kConstant:
      return out << "bit_cast<double>(" << to_bits(step.value) << "ULL)";
    case Code::kControl:
      return out << "arguments.controls[" << step.operation << "]";
    case Code::kData:
      return out << "t.data(" << step.table << "LL" << element << ")";
    case Code::kLoad:
      return out << "t.at(" << step.array << ", " << step.start << element << ")";
    case Code::kGather:
      return out << "t.at(" << step.array << ", t.index(" << step.table << "LL + i))";
    case Code::kSegment:
      return out << "t.segment(" << step.array << ", " << step.table << ", i)";
    case Code::kRowDot:
    case Code::kColumnDot:
      return out << (step.code == Code::kRowDot ? "t.row_dot(" : "t.column_dot(") << step.array
                 << ", " << step.table << ", " << step.rows << ", " << step.columns << ", i)";
    case Code::kSum:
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

void write_instruction(std::ostream& out, const Instruction& step) {
  if (step.code == Code::kStore) {
    out << "t.at(" << step.array << ", " << step.start << " + i) = r" << step.inputs[0] << ";\n";
  } else {
    write_value(out << "r" << step.result << " = ", step) << ";\n";
  }
}

void write_stage(std::ostream& out, const Stage& stage) {
  const Loop& loop = stage.loop;
  out << "{\nconstexpr Loop loop{" << loop.length << ", " << loop.slice_length << "};\n";
  for (int r = 0; r < loop.registers; ++r) out << "double r" << r << " = 0;\n";
  for (const Instruction& step : stage.code) {
    if (step.code == Code::kMax) out << "r" << step.result << " = -infinity<double>();\n";
  }
  for (int i = 0; i < static_cast<int>(stage.code.size()); ++i) {
    if (i == loop.hoisted) {
      out << "#pragma unroll 1\n"
             "for (int i = t.first(loop); i < loop.end(t.slice()); i += t.kLanes) {\n";
    }
    write_instruction(out, stage.code[i]);
  }
  out << "}\n";
  for (const Instruction& step : stage.code) {
    if (step.code != Code::kSum && step.code != Code::kMax) continue;
    out << "t.reduce<" << (step.code == Code::kMax ? "true" : "false") << ">(" << step.array
        << ", r" << step.result << ");\n";
  }
  out << "}\n__syncthreads();\n";
}

}  // namespace

// A wide chain group makes a warp's loads contiguous, and a narrow one leaves more lanes for the
// elements. Many groups fill the GPU by themselves, so each block can then do a longer loop whole.
Layout gpu_layout(int chains) {
  constexpr int kManyChains = 1024, kManyGroups = 64;
  constexpr int kNarrow = 4, kMedium = 8, kWide = 32;
  constexpr int kShortLoopIterations = 2, kLongLoopIterations = 16;
  const int width = chains >= kManyChains ? kWide : chains > kNarrow ? kMedium : kNarrow;
  const int lanes = kGeneratedThreads / width;
  const auto groups = static_cast<int>(divide_up(chains, width));
  return {width, groups, lanes,
          (groups >= kManyGroups ? kLongLoopIterations : kShortLoopIterations) * lanes};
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
      out << "extern \"C\" __global__ void __launch_bounds__(" << kGeneratedThreads << ") "
          << kernel_name(program, pass) << "(const Arguments arguments) {\nconst Thread<"
          << layout.width << ", " << kGeneratedThreads << "> t{arguments};\n";
      for (const Stage& stage : programs[program].passes[pass].stages) write_stage(out, stage);
      out << "}\n";
    }
  }
  return out.str();
}

}  // namespace gpubayes::expr
