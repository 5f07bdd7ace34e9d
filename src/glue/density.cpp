// This keeps a traced model compiled, so that R can evaluate it many times.
#include "device/cost_model.h"
#include "glue/graph.h"

namespace gpubayes::glue {
namespace {

// It evaluates the model's reported values, and then any gradient, at `width` points at a time.
class Density {
 public:
  Density(expr::Graph graph, SEXP ids, bool differentiate, int width, const Settings& settings)
      : graph_(std::move(graph)) {
    const traced::Model model = read_traced_model(graph_, ids, width);
    std::vector<expr::Value> values{model.reported};
    if (differentiate) values.push_back(gradient(model.log_density, model.position));
    for (const expr::Value value : values) {
      results_.push_back({graph_.state(value.length()), value});
      rows_ += value.length();
    }
    position_ = model.position;
    compiled_ = std::make_unique<traced::CompiledGraph>(
        graph_, std::vector<traced::Assignments>{results_}, width, settings, disk_cache());
  }
  Density(const Density&) = delete;  // Its values point to its own graph.
  Density& operator=(const Density&) = delete;

  Rcpp::NumericMatrix evaluate(const Rcpp::NumericMatrix& positions) {
    if (positions.nrow() != position_.length()) throw Error("A point has the wrong length.");
    const int count = positions.ncol(), width = compiled_->layout().chains();
    Rcpp::NumericMatrix result(rows_, count);
    arma::mat points(position_.length(), width, arma::fill::zeros);
    for (Index first = 0; first < count; first += width) {
      if (first > 0) check_interrupt();
      const Index taken = std::min<Index>(width, count - first);
      std::copy_n(positions.begin() + first * positions.nrow(), taken * positions.nrow(),
                  points.begin());
      compiled_->write(position_, points);
      compiled_->run(0);
      double* block = result.begin() + first * rows_;
      for (const expr::Assignment& own : results_) {
        const arma::mat values = compiled_->read(own.state);
        for (Index k = 0; k < taken; ++k) {
          std::copy_n(values.colptr(k), values.n_rows, block + k * rows_);
        }
        block += values.n_rows;
      }
    }
    return result;
  }

 private:
  expr::Graph graph_;
  expr::Value position_;
  traced::Assignments results_;
  int rows_ = 0;
  std::unique_ptr<traced::CompiledGraph> compiled_;
};

}  // namespace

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
