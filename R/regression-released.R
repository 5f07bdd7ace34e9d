# A checkpoint of version 0.5.0 does not say in which order it holds the groups, and that version
# sorted their labels by the session's collation.

# The mean effects in a run were fitted to the residuals of their own levels. If they explain
# the residuals better under another usual order of the labels, they belong to other levels.
# nolint start: object_name_linter, object_length_linter.
#' @export
check_unlabelled_state.regression_spec <- function(spec, run_state, path) {
  model <- spec$inputs
  groups <- spec$record$groups
  weights <- model$weights %||% rep(1, length(model$y))
  simple <- c(model, list(entry = family_of(model), total = sum(weights)))
  target <- linked_response(simple) - (model$offset %||% 0)
  for (g in seq_along(groups)) {
    labels <- groups[[g]]$levels
    means <- run_state$batches[[1]]$averages[[paste0("mean", g)]]
    if (length(means) == 0 || anyNA(means) || !anyNA(suppressWarnings(as.numeric(labels)))) next
    group <- model$groups[[g]]
    effects <- function(order) {
      rowSums(group$z * matrix(means, length(labels))[order(order)[group$level], , drop = FALSE])
    }
    is_better <- function(order) {
      both <- cbind(effects(seq_along(labels)), effects(order))
      slopes <- utils::tail(stats::lm.wfit(cbind(model$x, both), target, weights)$coefficients, 2)
      isTRUE(slopes[2] > slopes[1])
    }
    if (is_better(order(labels, method = "radix")) || is_better(order_labels(labels))) {
      refuse_checkpoint(
        path, "was written in a locale that sorts the levels of `", names(groups)[g],
        "` in another order. To resume it, call Sys.setlocale(\"LC_COLLATE\", ...) with that ",
        "locale, such as \"C\" or \"en_US.UTF-8\""
      )
    }
  }
}
# nolint end
