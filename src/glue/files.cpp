#include "glue/files.h"

#include "base/files.h"
#include "base/lock.h"

namespace gpubayes::glue {
namespace {

std::string native_path(SEXP path) {
  const char* text = nullptr;
  Rcpp::unwindProtect([&] {
    text = Rf_translateChar(STRING_ELT(path, 0));
    return R_NilValue;
  });
  return text;
}

void write_bytes(R_outpstream_t stream, void* data, int size) {
  static_cast<Draft*>(stream->data)->write(data, size);
}

void write_char(R_outpstream_t stream, int value) {
  auto byte = static_cast<unsigned char>(value);
  write_bytes(stream, &byte, 1);
}

}  // namespace

// Replaces `path`, by way of `draft`, with the serialised object, the raw `ending` and a checksum.
SEXP write_file(SEXP object, SEXP ending, SEXP path, SEXP draft, SEXP like) {
  return guarded([&] {
    Draft file(native_path(draft), native_path(like));
    Rcpp::unwindProtect([&] {
      R_outpstream_st stream{};
      R_InitOutPStream(&stream, &file, R_pstream_binary_format, 3, write_char, write_bytes, nullptr,
                       R_NilValue);
      R_Serialize(object, &stream);
      return R_NilValue;
    });
    file.write(RAW(ending), Rf_xlength(ending));
    file.commit(native_path(path));
    return R_NilValue;
  });
}

SEXP verify_file(SEXP path) {
  return guarded([&] { return Rf_ScalarLogical(has_valid_checksum(native_path(path)) ? 1 : 0); });
}

// Returns a handle, or NULL if the lock is held. With no `like`, the path is of a file of data.
SEXP lock_file(SEXP path, SEXP like) {
  return guarded([&]() -> SEXP {
    const Rcpp::XPtr<FileLock> lock(new FileLock);
    const bool acquired = Rf_isNull(like) ? lock->acquire_existing(native_path(path))
                                          : lock->acquire(native_path(path), native_path(like));
    return acquired ? static_cast<SEXP>(lock) : R_NilValue;
  });
}

SEXP unlock_file(SEXP handle) {
  return guarded([&] {
    if (!Rf_isNull(handle)) Rcpp::XPtr<FileLock>(handle).release();
    return R_NilValue;
  });
}

}  // namespace gpubayes::glue
