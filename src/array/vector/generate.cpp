// This writes a program as a CUDA kernel, in the terms of fused.cuh.
#include <algorithm>
#include <locale>
#include <set>
#include <sstream>

#include "array/distributions/families.h"
#include "array/vector/bounds.h"
#include "array/vector/fused_kernels.h"
#include "expr/operations.h"

namespace gpubayes::vec {
namespace {

const char* type_name(Type type) {
  return type == Type::kDouble ? "double" : type == Type::kSingle ? "float" : "unsigned char";
}

// This is one pair of draws.
constexpr int kFewestItems = 2;

const char* truth(bool value) { return value ? "true" : "false"; }

class Generator {
 public:
  explicit Generator(const Program& program) : steps_(program.steps()) {
    out_.imbue(std::locale::classic());
  }

  std::string source(const Pass& pass, int items) {
    out_ << "#include \"array/vector/fused.cuh\"\n"
            "using namespace gpubayes;\nusing namespace vec;\n"
            "extern \"C\" __global__ void __launch_bounds__(kBlockThreads) "
            "fused(const __grid_constant__ FusedArguments a) {\nconstexpr int kItems = "
         << items << ";\n";
    each(&Generator::write_invariant);
    if (pass.stores()) {
      out_ << "store_slice<kItems, " << type_name(pass.result.type) << ">(a.pass, ";
    } else {
      out_ << "fold_slice<kItems, Fold(" << static_cast<int>(pass.folding.fold) << ")>(a.pass, "
           << (pass.folding.is_plain() ? "{}, " : "a.pass.folding, ");
    }
    out_ << "[&](const Items<kItems>& items, double* values, Flags* flags) {\n";
    each(&Generator::write_input);
    const bool lacks_scalar = std::any_of(steps_.begin(), steps_.end(), &is_missing_scalar);
    if (items > kFewestItems && !lacks_scalar) write_attempt();
    out_ << "[[maybe_unused]] Flags ignored = 0;\n";
    write_items();
    out_ << "}\n});\n}\n";
    return out_.str();
  }

 private:
  void each(void (Generator::*write)(const Step&, std::size_t)) {
    for (std::size_t s = 0; s < steps_.size(); ++s) (this->*write)(steps_[s], s);
  }

  static int first_parameter(const Step& step) { return step.draws() ? 0 : 1; }
  static const char* real(const Step& step) { return step.in_single ? "float" : "double"; }
  static bool draws_pairs(const Step& step) {
    return step.draws() && (Families::traits[step.formula].flags & kPaired) != 0;
  }
  static std::string family(const Step& step) {
    return std::string("gpubayes::") + kFamilyNames[step.formula] + "<" + real(step) + ">";
  }

  bool has_scalar_parameters(const Step& step) const {
    return std::all_of(step.inputs + first_parameter(step), step.inputs + step.arity,
                       [&](int input) { return steps_[input].kind == Step::kScalar; });
  }

  void write_family(const Step& step, std::size_t s) {
    out_ << "const " << family(step) << " family" << s << "{";
    for (int a = first_parameter(step); a < step.arity; ++a) {
      out_ << real(step) << "(r" << step.inputs[a] << "), ";
    }
    out_ << "};\n";
  }

  // These come before the thread's loop.
  void write_invariant(const Step& step, std::size_t s) {
    if (step.kind == Step::kScalar) {
      out_ << "const double r" << s << " = a.leaves[" << s << "].scalar;\n";
    } else if (step.kind == Step::kMap && has_scalar_parameters(step)) {
      write_family(step, s);
    }
  }

  // These serve all of the thread's items at once.
  void write_input(const Step& step, std::size_t s) {
    if (step.kind == Step::kLoad) {
      out_ << type_name(step.type) << " input" << s << "[kItems];\nitems.read";
    } else if (draws_pairs(step)) {
      out_ << real(step) << " input" << s << "[kItems];\nitems.draw_pairs<" << family(step) << ">";
    } else {
      return;
    }
    out_ << "(a.leaves[" << s << "], input" << s << ");\n";
  }

  // This leaves the loop over the items open.
  void write_items() {
    out_ << "#pragma unroll\nfor (int k = 0; k < kItems; ++k) {\n";
    each(&Generator::write_value);
    out_ << "values[k] = r" << steps_.size() - 1 << ";\n";
  }

  // Telling NA from NaN, and why one arose, takes as many instructions as short formulas do. So the
  // items are first computed without that, and again only if a NaN shows. A NaN passes through
  // most operations, and is looked for only where it could vanish or would warn.
  void write_attempt() {
    out_ << "bool suspect = false;\n";
    exact_ = false;
    write_items();
    exact_ = true;
    std::set<std::size_t> watched{steps_.size() - 1};
    std::string test = "suspect";
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      const Step& step = steps_[s];
      if (can_warn(step)) watched.insert(s);
      if (step.kind == Step::kMap ||
          (step.kind == Step::kApply && (kOperations[step.formula].flags & (kRaw | kTest)) != 0)) {
        watched.insert(step.inputs, step.inputs + step.arity);
      }
      if (step.missing.counts && step.missing.density) {
        test += " | is_fraction(r" + std::to_string(step.inputs[0]) + ")";
      }
    }
    for (const std::size_t s : watched) {
      if (steps_[s].kind != Step::kScalar) test += " | is_nan(r" + std::to_string(s) + ")";
    }
    out_ << "suspect = " << test << ";\n}\nif (__builtin_expect(!suspect, 1)) return;\n";
  }

  void write_value(const Step& step, std::size_t s) {
    if (step.kind == Step::kScalar) return;
    if (step.kind == Step::kMap && !has_scalar_parameters(step)) write_family(step, s);
    out_ << "const double r" << s << " = ";
    if (step.kind == Step::kLoad) {
      out_ << "widen(input" << s << "[k]);\n";
      return;
    }
    out_ << "as_stored<" << type_name(step.type) << ">(";
    const std::string flags = step.warned ? ", ignored)" : ", flags[k])";
    if (step.kind == Step::kApply) {
      out_ << (exact_ ? "evaluate" : "expr::compute")
           << "<operations::" << expr::kFunctors[step.formula] << ">(";
      for (int a = 0; a < kMaxOperands; ++a) {
        out_ << (a > 0 ? ", " : "")
             << (a < step.arity ? "r" + std::to_string(step.inputs[a]) : "0.0");
      }
      out_ << (exact_ ? flags : ")");
    } else if (exact_) {
      out_ << "finish_value({" << truth(step.missing.draws) << ", " << truth(step.missing.counts)
           << ", " << truth(step.missing.density) << "}, ";
      write_distribution(step, s);
      out_ << ", {";
      for (int a = 0; a < step.arity; ++a) out_ << "r" << step.inputs[a] << ", ";
      out_ << "}" << flags;
    } else {
      write_distribution(step, s);
    }
    out_ << ");\n";
  }

  void write_distribution(const Step& step, std::size_t s) {
    if (draws_pairs(step)) {
      out_ << "family" << s << ".from_standard(input" << s << "[k])";
    } else if (step.draws()) {
      out_ << "items.draw<" << real(step) << ">(family" << s << ", a.leaves[" << s << "], k)";
    } else {
      const char* const members[] = {"density", "cdf", "quantile"};
      out_ << "family" << s << "." << members[static_cast<int>(step.function)] << "(" << real(step)
           << "(r" << step.inputs[0] << "), ";
      if (!step.missing.density) out_ << "Tail{" << truth(step.tail.lower) << ", ";
      out_ << truth(step.tail.logged) << (step.missing.density ? ")" : "})");
    }
  }

  const std::vector<Step>& steps_;
  std::ostringstream out_;
  bool exact_ = true;
};

}  // namespace

// A thread hides the wait for memory by loading several elements at once. Long formulas hide it
// by themselves, and are slow to compile and to fetch if they are repeated so often.
std::string fused_source(const Program& program, const Pass& pass) {
  constexpr double kCheapSeconds = 12e-9;
  const bool is_cheap = program.element_seconds() <= kCheapSeconds;
  return Generator(program).source(pass, is_cheap ? 2 * kFewestItems : kFewestItems);
}

}  // namespace gpubayes::vec
