#' Draws of a regression's group effects
#'
#' With `group_effects = TRUE`, `as_draws()` and posterior's other `as_draws_*()` functions add each
#' level's departure from the fixed effects. The names are like `r_Chick[7,Time]`, as in brms, so
#' `tidybayes::spread_draws(fit, r_Chick[chick, term])` spreads them. tidybayes splits names at
#' commas, spaces and brackets, so in levels and terms those become dots.
#'
#' A fit has these effects only for its kept draws, by default 1,000. The result then has only those
#' draws of every variable, with their chains, in the order of
#' [`as.matrix(fit, kept = TRUE)`][gpubayes_fit]. tidybayes gets the same draws from a fit, which
#' pair with its predictions. Fit with `keep = Inf` for all of them.
#'
#' @param x,model The result of [gpu_glmer()].
#' @param ... Empty.
#' @param group_effects `TRUE` to add the group effects, or `FALSE`.
#' @return A draws object of the posterior package; from `tidy_draws()`, a tibble.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' draws <- as_draws(fit, group_effects = TRUE)
#' summary(posterior::subset_draws(draws, "r_Chick[7,Time]"))
#' @export
as_draws.gpubayes_glm <- function(x, ..., group_effects = FALSE) {
  check_dots_empty(..., .known = "group_effects")
  if (!check_flag(group_effects, "group_effects")) {
    return(as_draws.gpubayes_fit(x))
  }
  fit <- open_grouped(x, "`group_effects = TRUE`")
  draws <- cbind(as.matrix(fit, kept = TRUE), effect_draws(fit))
  colnames(draws) <- make.unique(colnames(draws))
  chains <- ncol(fit$draws)
  posterior::as_draws_array(
    array(draws, c(nrow(draws) / chains, chains, ncol(draws)), list(NULL, NULL, colnames(draws)))
  )
}

# posterior's default methods would not pass `group_effects` to as_draws().
# nolint start: object_name_linter, object_length_linter.
#' @exportS3Method posterior::as_draws_array gpubayes_glm
as_draws_array.gpubayes_glm <- function(x, ...) as_draws(x, ...)

#' @exportS3Method posterior::as_draws_df gpubayes_glm
as_draws_df.gpubayes_glm <- function(x, ...) posterior::as_draws_df(as_draws(x, ...))

#' @exportS3Method posterior::as_draws_matrix gpubayes_glm
as_draws_matrix.gpubayes_glm <- function(x, ...) posterior::as_draws_matrix(as_draws(x, ...))

#' @exportS3Method posterior::as_draws_list gpubayes_glm
as_draws_list.gpubayes_glm <- function(x, ...) posterior::as_draws_list(as_draws(x, ...))

#' @exportS3Method posterior::as_draws_rvars gpubayes_glm
as_draws_rvars.gpubayes_glm <- function(x, ...) posterior::as_draws_rvars(as_draws(x, ...))

#' @rdname as_draws.gpubayes_glm
#' @exportS3Method tidybayes::tidy_draws
tidy_draws.gpubayes_glmer <- function(model, ...) {
  draws <- as_draws(model, group_effects = !is.null(model$kept))
  structure(
    tidybayes::tidy_draws(posterior::as_draws_df(draws), ...),
    tidybayes_constructors = attr(model, "tidybayes_constructors")
  )
}
# nolint end

# Returns a column for each row of effect_table(), in the order of as.matrix(fit, kept = TRUE).
effect_draws <- function(fit) {
  if (is.null(fit$kept)) refuse_unkept()
  rows <- order(draw_rows(fit))
  draws <- do.call(cbind, lapply(unname(fit$kept$effects), function(effects) {
    matrix(effects, length(rows))[rows, , drop = FALSE]
  }))
  colnames(draws) <- effect_table(fit)$name
  draws
}
