// These entry points evaluate a traced model at given points, once or many times.
#include "device/cost_model.h"
#include "glue/graph.h"

namespace gpubayes::glue {
namespace {

// It evaluates the model's reported values at `width` points at a time, and if asked also the log
// density and its gradient.
class Density {
 public:
  Density(expr::Graph graph, SEXP ids, bool differentiate, int width, const Settings& settings)
      : graph_(std::move(graph)) {
    const traced::Model model = read_traced_model(graph_, ids, width);
    add_result("reported", model.reported);
    if (differentiate) {
      add_result("log_density", model.log_density);
      add_result("gradient", gradient(model.log_density, model.position));
    }
    position_ = model.position;
    // A solver's steps may change when it also finds sensitivities, and the reported values must
    // not.
    std::vector<traced::Assignments> programs{results_};
    if (differentiate && graph_.has_problems() && model.reported.id != model.log_density.id) {
      programs = {{results_[0]}, {results_.begin() + 1, results_.end()}};
    }
    programs_ = static_cast<int>(programs.size());
    compiled_ =
        std::make_unique<traced::CompiledGraph>(graph_, programs, width, settings, disk_cache());
  }
  Density(const Density&) = delete;  // Its values point to its own graph.
  Density& operator=(const Density&) = delete;

  // Each result is a matrix, with a column for each column of `positions`.
  Rcpp::List evaluate(const Rcpp::NumericMatrix& positions) {
    if (positions.nrow() != position_.length()) throw Error("A point has the wrong length.");
    const int count = positions.ncol(), width = compiled_->layout().chains();
    std::vector<Rcpp::NumericMatrix> found;
    found.reserve(results_.size());
    for (const expr::Assignment& own : results_) found.emplace_back(own.state.length(), count);
    arma::mat points(position_.length(), width, arma::fill::zeros);
    for (Index first = 0; first < count; first += width) {
      if (first > 0) check_interrupt();
      const Index taken = std::min<Index>(width, count - first);
      std::copy_n(positions.begin() + first * positions.nrow(), taken * positions.nrow(),
                  points.begin());
      compiled_->write(position_, points);
      for (int program = 0; program < programs_; ++program) compiled_->run(program);
      for (std::size_t k = 0; k < results_.size(); ++k) {
        const arma::mat values = compiled_->read(results_[k].state);
        const Index rows = found[k].nrow();
        std::copy_n(values.begin(), taken * rows, found[k].begin() + first * rows);
      }
    }
    Rcpp::List list(found.begin(), found.end());
    list.names() = names_;
    return list;
  }

 private:
  void add_result(const char* name, expr::Value value) {
    names_.emplace_back(name);
    results_.push_back({graph_.state(value.length()), value});
  }

  expr::Graph graph_;
  expr::Value position_;
  traced::Assignments results_;
  int programs_;
  std::vector<std::string> names_;
  std::unique_ptr<traced::CompiledGraph> compiled_;
};

}  // namespace

// With a null `device` it runs where the options say.
SEXP graph_evaluate(SEXP graph, SEXP ids, SEXP positions, SEXP device) {
  return guarded([&] {
    Settings settings = read_settings(device);
    settings.device = prefer_gpu(settings);
    return Density(graph_of(graph), ids, true, Rf_ncols(positions), settings)
        .evaluate(Rcpp::NumericMatrix(positions));
  });
}

// Each call waits for its result, which seldom suits a GPU, so it is used only on request.
SEXP density_open(SEXP graph, SEXP ids, SEXP differentiate, SEXP width, SEXP device) {
  return guarded([&] {
    Settings settings = read_settings(device);
    settings.device = settings.device == Device::kGpu ? prefer_gpu(settings) : Device::kCpu;
    return Rcpp::XPtr<Density>(new Density(graph_of(graph), ids, Rcpp::as<bool>(differentiate),
                                           Rcpp::as<int>(width), settings));
  });
}

// Each column of `positions` is a point. The result is NULL if the handle came from a saved file.
SEXP density_evaluate(SEXP handle, SEXP positions) {
  return guarded([&]() -> SEXP {
    const Rcpp::XPtr<Density> density(handle);
    if (density.get() == nullptr) return R_NilValue;
    return density->evaluate(Rcpp::NumericMatrix(positions));
  });
}

}  // namespace gpubayes::glue
