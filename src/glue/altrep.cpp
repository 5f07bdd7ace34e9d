// A gpu_vector is an ALTREP double or logical vector, so that code that knows nothing of it still
// reads the right values. Its first datum owns a Handle. Its second is a copy on the host, which is
// made only if such code asks.
#include "glue/vector.h"

#include <R_ext/Altrep.h>

#include "array/vector/transfer.h"

namespace gpubayes::glue {
namespace {

// What saveRDS() stores is list(format version, whether single, plain values).
constexpr int kFormatVersion = 1;

R_altrep_class_t real_class, logical_class;

// The vector is null while only the host has the values.
struct Handle {
  vec::Vector vector;
  vec::Type type;
  Index length;
};

// Returns null for a plain vector, even one to which R has copied the class.
Handle* handle_of(SEXP x) {
  const bool ours = ALTREP(x) != 0 && (R_altrep_inherits(x, real_class) == TRUE ||
                                       R_altrep_inherits(x, logical_class) == TRUE);
  return ours ? static_cast<Handle*>(R_ExternalPtrAddr(R_altrep_data1(x))) : nullptr;
}

// To change a shared vector's attributes, R wraps it in an ALTREP vector of its own.
SEXP unwrap(SEXP x) {
  SEXP inner = x;
  while (ALTREP(inner) != 0 && handle_of(inner) == nullptr) inner = R_altrep_data1(inner);
  const bool same = handle_of(inner) != nullptr && TYPEOF(inner) == TYPEOF(x) &&
                    Rf_xlength(inner) == Rf_xlength(x);
  return same && is_resident(x) ? inner : x;
}

SEXP new_vector(const Handle& handle, SEXP host) {
  return Rcpp::unwindProtect([&] {
    SEXP pointer = PROTECT(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
    R_RegisterCFinalizer(pointer,
                         [](SEXP dead) { delete static_cast<Handle*>(R_ExternalPtrAddr(dead)); });
    R_SetExternalPtrAddr(pointer, new Handle(handle));
    const bool logical = handle.type == vec::Type::kLogical;
    SEXP x = R_new_altrep(logical ? logical_class : real_class, pointer, host);
    UNPROTECT(1);
    return x;
  });
}

vec::Span host_span(SEXP x) {
  // Another package's ALTREP vector may fail to expand.
  const void* data = nullptr;
  Rcpp::unwindProtect([&] {
    data = DATAPTR_RO(x);
    return R_NilValue;
  });
  return {const_cast<void*>(data), Rf_isReal(x) == TRUE ? vec::Type::kDouble : vec::Type::kInteger,
          Rf_xlength(x)};
}

void collect(bool full) { Rcpp::Function("gc", R_BaseEnv)(false, false, full); }

void warn_of(vec::Flags flags) {
  if ((flags & vec::kFraction) != 0) signal("warn", "non-integer x");
  if ((flags & vec::kMadeNa) != 0) signal("warn", "NAs produced");
  if ((flags & vec::kMadeNan) != 0) signal("warn", "NaNs produced");
}

constexpr vec::Hooks kHooks{collect, check_interrupt, warn_of};

Rcpp::RObject plain_copy(SEXP x) {
  const Handle* handle = handle_of(x);
  vec::Array array;
  if (handle != nullptr && Rf_isNull(R_altrep_data2(x)) == TRUE) {
    const vec::Vector vector = handle->vector;
    array = vec::Evaluator(vector->pool->on_device(read_settings()), kHooks).store(vector);
  }
  Rcpp::RObject values = allocate(TYPEOF(x), Rf_xlength(x));
  if (array.buffer) {
    array.download(host_span(values), read_settings());
  } else if (Rf_xlength(x) > 0) {
    vec::convert(host_span(x), host_span(values));
  }
  return values;
}

R_xlen_t length_method(SEXP x) { return handle_of(x)->length; }

void* pointer_method(SEXP x, Rboolean writable) {
  if (Rf_isNull(R_altrep_data2(x)) == TRUE) {
    R_set_altrep_data2(x, guarded([&] { return plain_copy(x); }));
  }
  // R asks for a writable pointer even to read, but data.table writes even to what is shared.
  if (writable == TRUE) handle_of(x)->vector = nullptr;
  return const_cast<void*>(DATAPTR_RO(R_altrep_data2(x)));
}

const void* pointer_if_ready_method(SEXP x) {
  return Rf_isNull(R_altrep_data2(x)) == TRUE ? nullptr : DATAPTR_RO(R_altrep_data2(x));
}

// Returning null leaves the copy to R.
SEXP duplicate_method(SEXP x, Rboolean /*deep*/) {
  if (!handle_of(x)->vector) return nullptr;
  return guarded([&] { return new_vector(*handle_of(x), R_NilValue); });
}

SEXP serialise_method(SEXP x) {
  return guarded([&] {
    const Rcpp::RObject host = R_altrep_data2(x);
    return Rcpp::List::create(kFormatVersion, handle_of(x)->type == vec::Type::kSingle,
                              host.isNULL() ? plain_copy(x) : host);
  });
}

// Nothing is uploaded until it is used, so reading needs no GPU.
SEXP unserialise_method(SEXP /*info*/, SEXP stored) {
  return guarded([&] {
    const Rcpp::List state(stored);
    if (Rcpp::as<int>(state.at(0)) > kFormatVersion) {
      throw Error("This gpu_vector was saved by a later gpubayes.\nUpdate the package to read it.");
    }
    SEXP values = state.at(2);
    const vec::Type type = Rcpp::as<bool>(state.at(1)) ? vec::Type::kSingle : type_of(values);
    return new_vector({{}, type, Rf_xlength(values)}, values);
  });
}

}  // namespace

void register_vector_classes(DllInfo* library) {
  real_class = R_make_altreal_class("gpu_real", "gpubayes", library);
  logical_class = R_make_altlogical_class("gpu_logical", "gpubayes", library);
  for (const R_altrep_class_t kind : {real_class, logical_class}) {
    R_set_altrep_Length_method(kind, length_method);
    R_set_altrep_Duplicate_method(kind, duplicate_method);
    R_set_altrep_Serialized_state_method(kind, serialise_method);
    R_set_altrep_Unserialize_method(kind, unserialise_method);
    R_set_altvec_Dataptr_method(kind, pointer_method);
    R_set_altvec_Dataptr_or_null_method(kind, pointer_if_ready_method);
  }
}

vec::Evaluator open_evaluator(SEXP precision) {
  Settings settings = read_settings(R_NilValue, precision);
  settings.device = prefer_gpu(settings);
  return open_evaluator(settings);
}

vec::Evaluator open_evaluator(const Settings& settings) { return {settings, kHooks}; }

vec::Type type_of(SEXP x) {
  if (const Handle* handle = handle_of(unwrap(x))) return handle->type;
  return Rf_isLogical(x) == TRUE ? vec::Type::kLogical : vec::Type::kDouble;
}

vec::Vector vector_of(const vec::Evaluator& evaluator, SEXP x, vec::Type type) {
  const vec::Context& context = evaluator.context();
  if (Rf_isNull(x) == TRUE) return stored_vector(context.allocate(type, 0));
  check_operand(x);
  x = unwrap(x);
  Handle* handle = handle_of(x);
  if (handle == nullptr) return stored_vector(context.upload(host_span(x), type));
  // This is a copy, since allocating may run finalisers that use this vector.
  vec::Vector held = handle->vector;
  if (!held || held->pool != &context.pool()) {
    const bool on_host = Rf_isNull(R_altrep_data2(x)) == FALSE;
    handle->vector = held =
        on_host ? stored_vector(context.upload(host_span(x), handle->type)) : evaluator.adopt(held);
  }
  return evaluator.cast(held, type);
}

SEXP wrap_vector(const vec::Vector& vector) {
  static SEXP name = [] {
    SEXP made = Rf_mkString("gpu_vector");
    R_PreserveObject(made);
    MARK_NOT_MUTABLE(made);
    return made;
  }();
  const Rcpp::Shield<SEXP> x(new_vector({vector, vector->type, vector->length}, R_NilValue));
  Rf_setAttrib(x, R_ClassSymbol, name);
  return x;
}

SEXP vector_values(SEXP x) {
  return guarded([&] {
    check_operand(x);
    return plain_copy(unwrap(x));
  });
}

SEXP vector_about(SEXP x) {
  return guarded([&] {
    const std::array<const char*, 3> types = {"double", "single", "logical"};
    const Handle* handle = handle_of(unwrap(x));
    const bool placed = handle != nullptr && handle->vector;
    return Rcpp::List::create(
        Rcpp::Named("type") = types[static_cast<int>(type_of(x))],
        Rcpp::Named("pending") = placed && handle->vector->form != vec::Expression::kStored,
        Rcpp::Named("device") =
            device_name(placed ? handle->vector->pool->device() : Device::kCpu));
  });
}

}  // namespace gpubayes::glue
