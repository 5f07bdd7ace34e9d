#' Tidy tables of a regression
#'
#' `tidy()` gives a row for each parameter, and `glance()` one for the fit, with the columns of
#' broom.mixed. The generics are those of the generics package, which broom and broom.mixed share.
#'
#' @param x The result of [gpu_glmer()] or [gpu_glm()].
#' @param effects A character vector of any of `"fixed"`, for coefficients and thresholds;
#'   `"ran_pars"`, for SDs, correlations and the family's own parameters; and `"ran_vals"`, for each
#'   level's effects. Intervals and medians of those come from the kept draws.
#' @param conf.int `TRUE` to add central posterior intervals, or `FALSE`.
#' @param conf.level A number between 0 and 1: the probability that each interval holds.
#' @param exponentiate `TRUE` to summarise the exponentials of the fixed effects, or `FALSE`.
#' @param robust `TRUE` for the median and the MAD, or `FALSE` for the mean and the SD.
#' @param conf.method A string: `"quantile"`.
#' @param looic `TRUE` to add the estimates of [`loo::loo()`][loo.gpubayes_fit], or `FALSE`.
#' @param ... Ignored, because packages that make tables pass arguments of their own.
#' @return A data frame, which is a tibble if that package is installed.
#'
#'   `tidy()` has the columns `effect`, `group`, `term`, `estimate` and `std.error`, and as needed
#'   `component` (`"cond"`, `"zi"` or `"disp"`), `level`, `conf.low` and `conf.high`.
#'
#'   `glance()` has `algorithm`, the number of draws `pss`, `nobs`, and `sigma` if there is one.
#' @examplesIf requireNamespace("generics", quietly = TRUE)
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' generics::tidy(fit, conf.int = TRUE)
#' generics::glance(fit)
#' @exportS3Method generics::tidy
# nolint start: object_name_linter.
tidy.gpubayes_glm <- function(x, effects = c("fixed", "ran_pars"), conf.int = FALSE,
                              conf.level = 0.95, exponentiate = FALSE, robust = FALSE,
                              conf.method = "quantile", ...) {
  fit <- open_fit(x)
  effects <- vapply(effects, check_option, "", "effects", c("fixed", "ran_pars", "ran_vals"))
  check_option(conf.method, "conf.method", "quantile")
  check_flag(robust, "robust")
  probs <- if (check_flag(conf.int, "conf.int")) central_probs(conf.level, "conf.level")
  table <- tidy_parameters(fit)
  table <- table[table$effect %in% effects, ]
  draws <- pooled_draws(fit, table$index)
  is_raised <- check_flag(exponentiate, "exponentiate") & table$effect == "fixed"
  draws[, is_raised] <- exp(draws[, is_raised])
  labels <- c("effect", "role", "group", "level", "term")
  table <- cbind(table[labels], tidy_estimates(draws, probs, robust))
  if ("ran_vals" %in% effects && length(fit$groups) > 0) {
    own <- cbind(effect = "ran_vals", effect_table(fit))
    estimates <- own[0]
    if (conf.int || robust) estimates <- tidy_estimates(effect_draws(fit), probs, robust)
    if (!robust) estimates[c("estimate", "std.error")] <- own[c("mean", "sd")]
    table <- rbind(table, cbind(own[labels], estimates))
  }
  table$role <- unname(c(mean = "cond", zi = "zi", dispersion = "disp")[table$role])
  names(table)[2] <- "component"
  if (all(vapply(fit$places[["predictors"]], is_mean_or_empty, NA))) table$component <- NULL
  if (!"ran_vals" %in% effects) table$level <- NULL
  if (all(effects == "fixed")) table$group <- NULL
  as_tidy_table(table)
}

#' @rdname tidy.gpubayes_glm
#' @exportS3Method generics::glance
glance.gpubayes_glm <- function(x, looic = FALSE, ...) {
  fit <- open_fit(x)
  table <- plain_table(algorithm = "sampling", pss = draw_count(fit), nobs = stats::nobs(fit))
  if (!is.null(family_of(fit)$sigma) && !is.null(aux_index(fit))) table$sigma <- stats::sigma(fit)
  if (check_flag(looic, "looic")) {
    table <- cbind(table, t(loo::loo(fit)$estimates[, "Estimate"]))
  }
  as_tidy_table(table)
}
# nolint end

# Known standard errors are a predictor with no coefficients.
is_mean_or_empty <- function(predictor) {
  predictor$role == "mean" || length(predictor$fixed) == 0
}

# Returns parameter_table() with broom.mixed's labels.
tidy_parameters <- function(fit) {
  table <- parameter_table(fit)
  table$effect <- ifelse(table$kind == "fixed", "fixed", "ran_pars")
  table$level <- NA_character_
  is_grouped <- !is.na(table$group)
  table$term[is_grouped] <- paste0(table$kind, "__", table$term)[is_grouped]
  is_sigma <- table$index %in% aux_index(fit) & family_of(fit)$real
  table$group[is_sigma] <- "Residual"
  table$term[is_sigma] <- "sd__Observation"
  table
}

tidy_estimates <- function(draws, probs, robust) {
  summarise <- function(x) {
    c(
      if (robust) c(stats::median(x), stats::mad(x)) else c(mean(x), stats::sd(x)),
      if (!is.null(probs)) stats::quantile(x, probs, names = FALSE)
    )
  }
  names <- c("estimate", "std.error", if (!is.null(probs)) c("conf.low", "conf.high"))
  like <- stats::setNames(double(length(names)), names)
  as.data.frame(t(vapply(seq_len(ncol(draws)), function(j) summarise(draws[, j]), like)))
}

central_probs <- function(level, name) {
  if (!is_number(level) || level <= 0 || level >= 1) {
    fail("`", name, "` must be a number between 0 and 1, such as 0.95, not ", describe(level), ".")
  }
  (1 + c(-level, level)) / 2
}

as_tidy_table <- function(table) {
  rownames(table) <- NULL
  if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(table) else table
}
