#include "glue/archive.h"

#include <cstring>
#include <deque>

namespace gpubayes::glue {
namespace {

class Saver final : public Archive {
 public:
  bool loading() const override { return false; }
  bool ended() const override { return false; }

  Rcpp::List list() const {
    Rcpp::List result(arrays_.begin(), arrays_.end());
    result.names() = names_;
    return result;
  }

 private:
  void* next(const char* name, Index& count, bool single) override {
    names_.emplace_back(name);
    SEXP array = arrays_.emplace_back(allocate(single ? INTSXP : REALSXP, count));
    return single ? static_cast<void*>(INTEGER(array)) : REAL(array);
  }

  std::vector<std::string> names_;
  std::deque<Rcpp::RObject> arrays_;
};

class Loader final : public Archive {
 public:
  explicit Loader(const Rcpp::List& list) : list_(list), names_(list.names()) {}

  bool loading() const override { return true; }
  bool ended() const override { return place_ == list_.size(); }

 private:
  void* next(const char* name, Index& count, bool single) override {
    if (place_ == list_.size() || std::strcmp(names_[place_], name) != 0) refuse(name);
    SEXP array = list_[place_++];
    if (TYPEOF(array) != (single ? INTSXP : REALSXP)) refuse(name);
    count = Rf_xlength(array);
    return const_cast<void*>(DATAPTR_RO(array));
  }

  Rcpp::List list_;
  Rcpp::CharacterVector names_;
  R_xlen_t place_ = 0;
};

}  // namespace

Rcpp::List save_state(Sampler& sampler) {
  Saver saver;
  sampler.archive(saver);
  return saver.list();
}

void load_state(Sampler& sampler, const Rcpp::List& state) {
  Loader loader(state);
  sampler.archive(loader);
}

}  // namespace gpubayes::glue
