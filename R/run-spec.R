# A specification is all that run_sampler() knows of a model. A model's function makes one with
# new_spec(), and the model's files hold its methods for the generics here.

# Returns what every fit of a model records about it. `description` is the lines that print() begins
# with, and `headline` the variables that it shows. `fields` is a list of the model's own, and
# `sampler` a list of what only as_spec() needs, with the user's `keep` if there is one.
new_record <- function(description, headline, fields, sampler) {
  c(
    list(format_version = fit_format_version, description = description, headline = headline),
    fields, list(sampler = c(list(format_version = sampler_format_version), sampler))
  )
}

# Returns a specification. Its arguments are these:
#   class, fit_class   the classes of the specification and of its fits
#   record             from new_record(), or from fit_record()
#   inputs             what start_sampler() reads
#   variables          the names of the sampler's draws
#   variable_count     the number of variables after finish_draws()
#   detail_size        the number of unit-level values in a draw that keeps them
#   fingerprint        a fingerprint of the design matrices, or NULL
# The arguments in `...` become fields for the model's own methods. One named
# `fingerprint_variables` replaces `variables` in a checkpoint's fingerprint.
new_spec <- function(class, fit_class, record, inputs, variables, ...,
                     variable_count = length(variables), detail_size = 0, fingerprint = NULL) {
  structure(class = c(class, "gpubayes_spec"), list(
    fit_class = c(fit_class, "gpubayes_fit"), record = with_design_fingerprint(record, fingerprint),
    inputs = inputs, variables = variables, variable_count = variable_count,
    detail_size = detail_size, design_fingerprint = fingerprint, ...
  ))
}

# Only start_sampler() runs on a worker, so no other field is sent there.
spec_for_workers <- function(spec) {
  structure(spec[c("inputs", "variables")], class = class(spec))
}

# Makes a fit's specification again, from the fit's own data.
as_spec <- function(fit) {
  UseMethod("as_spec")
}

# Returns the specification that suits the draws that a run already has.
resumed_spec <- function(spec, run_state) {
  UseMethod("resumed_spec")
}

#' @export
resumed_spec.default <- function(spec, run_state) {
  spec
}

# Starts the C++ sampler for the chains in `plan`. A method may read only `spec$inputs`.
start_sampler <- function(spec, plan) {
  UseMethod("start_sampler")
}

# Returns what a checkpoint must match, as a list with any of the fields that
# fingerprint_mismatch() compares. Its `labels` are a list of the groups' or units' names, in the
# order of the sampler's state.
model_fingerprint <- function(spec) {
  UseMethod("model_fingerprint")
}

# Adds the model's own results to a fit that has its draws.
add_results <- function(spec, fit, run_state) {
  UseMethod("add_results")
}

# Returns a fit's unit-level draws in the form that the sampler gave them to add_results().
stored_details <- function(spec, fit) {
  UseMethod("stored_details")
}

#' @export
stored_details.default <- function(spec, fit) {
  NULL
}

# Turns the sampler's new `draws`, which follow `earlier` ones in each chain, into the fit's.
finish_draws <- function(spec, draws, earlier, seed) {
  UseMethod("finish_draws")
}

#' @export
finish_draws.default <- function(spec, draws, earlier, seed) {
  draws
}

# Returns the model's own warnings at the end of a run.
warn_of_fit <- function(spec, fit) {
  UseMethod("warn_of_fit")
}

#' @export
warn_of_fit.default <- function(spec, fit) {
  invisible()
}

# A checkpoint in format 1 has no `labels` in its fingerprint. A method refuses the checkpoint at
# `path` if its state seems to be in another order.
check_unlabelled_state <- function(spec, run_state, path) {
  UseMethod("check_unlabelled_state")
}

#' @export
check_unlabelled_state.default <- function(spec, run_state, path) {
  invisible()
}
