// This writes a system as a CUDA kernel, in the terms of thread.cuh.
#include "expr/generate.h"

#include <locale>
#include <sstream>

#include "expr/ode/solver.h"

namespace gpubayes::ode {
namespace {

using expr::Code;

// Returns how many of the launch's constants are then in use.
int write_part(std::ostream& out, const expr::Stage& stage, Launch& launch, int constants) {
  for (int r = 0; r < stage.loop.registers; ++r) out << "double r" << r << ";\n";
  for (const expr::Instruction& step : stage.code) {
    if (step.code == Code::kStore) {
      out << "results[" << step.start << "] = r" << step.inputs[0] << ";\n";
      continue;
    }
    out << "r" << step.result << " = ";
    // Derivatives are full of zeros and ones, which the compiler can use.
    const bool is_simple = step.value == 0 || step.value == 1;
    if (step.code == Code::kLoad) {
      const char* const sources[] = {"(&time)", "variables", "parameters"};
      out << sources[step.operation] << "[" << step.start << "]";
    } else if (step.code == Code::kConstant && !is_simple && constants < Launch::kConstants) {
      launch.constants[constants] = step.value;
      out << "constants[" << constants++ << "]";
    } else {
      write_value(out, step);
    }
    out << ";\n";
  }
  return constants;
}

}  // namespace

std::string solver_source(const System& system, Launch& launch) {
  // More would not fit in registers, and seven copies of a long slope are slow to compile.
  constexpr int kMaxUnrolledVariables = 24, kMaxInlinedInstructions = 400;
  const Form form = system.form;
  const bool unrolls = form.variables() <= kMaxUnrolledVariables &&
                       system.parts[kSlope].code.size() <= kMaxInlinedInstructions;
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::boolalpha
      << "#include \"expr/ode/thread.cuh\"\n"
         "using namespace gpubayes;\nusing namespace vec::operations;\nusing expr::compute;\n"
         "struct Generated {\nstatic constexpr ode::Form form() { return {"
      << form.states << ", " << form.directions << ", " << form.parameters << ", " << form.columns
      << ", ode::Method(" << static_cast<int>(form.method) << "), " << form.switches << ", "
      << form.states_switch << ", " << form.is_forced << "}; }\n"
      << "template <int part>\nGPUBAYES_FN static void run(const double* constants, double time, "
         "const double* variables, const double* parameters, double* results) {\n";
  int constants = 0;
  for (int part = 0; part < kParts; ++part) {
    out << "if constexpr (part == " << part << ") {\n";
    constants = write_part(out, system.parts[part], launch, constants);
    out << "}\n";
  }
  out << "}\n};\nextern \"C\" __global__ void __launch_bounds__(ode::kBlockThreads) "
         "solve(const __grid_constant__ ode::Launch launch) {\node::solve_own_unit<Generated, "
      << unrolls << ">(launch);\n}\n";
  return out.str();
}

}  // namespace gpubayes::ode
