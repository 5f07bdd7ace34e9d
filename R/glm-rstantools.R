#' Methods for rstantools and bayesplot
#'
#' These generics work on fits of [gpu_glmer()] and [gpu_glm()] as on rstanarm's. The methods are
#' registered when rstantools or bayesplot is loaded. Call them as
#' `rstantools::posterior_predict(fit)`, or attach either package or rstanarm.
#'
#' They use the same draws as [predict()][predict.gpubayes_glm], which pair with the rows of
#' [`as.matrix(fit, kept = TRUE)`][gpubayes_fit], and treat new groups and `re.form` as it does.
#' bayesplot's `mcmc_*()` plots take [any fit][gpubayes_fit].
#' rstantools' `posterior_interval()` takes `as.matrix(fit)`, and its `predictive_interval()` the
#' result of `posterior_predict()`.
#'
#' @inheritParams predict.gpubayes_glm
#' @param fun A function to apply to the result, such as `exp`, or `NULL`.
#' @param seed A whole number that seeds this call alone, or `NULL` to follow [set.seed()].
#' @param transform `TRUE` for what `posterior_epred()` gives, or `FALSE`.
#' @param dpar `NULL`, or a string that names one part of the family, as in brms: `"mu"` for the
#'   response without its extra zeros; `"zi"` or `"hu"`; or `"dispersion"` or that parameter's name.
#' @param ... For `pp_check()`, arguments for bayesplot's function, where `group` and `x` may name a
#'   variable of the model. Otherwise empty.
#' @return A matrix with a row for each draw and a column for each row of `newdata`:
#' \describe{
#'   \item{`posterior_predict()`}{New responses. A binomial's are counts of successes.}
#'   \item{`posterior_epred()`}{Expected responses. A binomial's are probabilities.}
#'   \item{`posterior_linpred()`}{Linear predictors.}
#'   \item{`log_lik()`}{Log densities of the response, times the weights if `newdata` is `NULL`.}
#' }
#' `prior_summary()` gives the priors that the fit used, and `pp_check()` a ggplot.
#' @examplesIf requireNamespace("rstantools", quietly = TRUE)
#' fit <- gpu_glm(breaks ~ wool + tension, warpbreaks, family = poisson, seed = 1)
#' rstantools::posterior_predict(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::posterior_epred(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::posterior_linpred(fit, newdata = warpbreaks[1:3, ], draws = 5)
#' rstantools::log_lik(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::prior_summary(fit)
#' @exportS3Method rstantools::posterior_predict
# nolint start: object_name_linter, object_length_linter.
posterior_predict.gpubayes_glm <- function(object, newdata = NULL, draws = NULL, re.form = NULL,
                                           fun = NULL, seed = NULL, offset = NULL, ...) {
  check_dots_empty(..., .known = names(formals(posterior_predict.gpubayes_glm)))
  fit <- with_weights_as_trials(open_coded_fit(object), newdata)
  fun <- match.fun(fun %||% identity)
  terms <- read_re_form(fit, re.form)
  reader <- row_reader(fit, newdata, terms, offset, needed_trials(fit, newdata))
  draws <- regression_draws(fit, draws)
  fun(seeded(seed, simulate_rows(fit, reader, draws, terms, fewer_draws_advice)))
}

fewer_draws_advice <- "Use fewer `draws`, or part of `newdata` at a time."

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::posterior_epred
posterior_epred.gpubayes_glm <- function(object, newdata = NULL, draws = NULL, re.form = NULL,
                                         offset = NULL, dpar = NULL, ...) {
  posterior_linpred.gpubayes_glm(object, TRUE, newdata, draws, re.form, offset, dpar, ...)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.gpubayes_glm <- function(object, transform = FALSE, newdata = NULL, draws = NULL,
                                           re.form = NULL, offset = NULL, dpar = NULL, ...) {
  check_dots_empty(..., .known = names(formals(posterior_linpred.gpubayes_glm)))
  fit <- open_coded_fit(object)
  if (is.data.frame(transform)) {
    fail("The second argument is `transform`. Give the data as `newdata = `.")
  }
  type <- if (is.null(dpar)) "response" else dpar_type(fit, dpar)
  if (!check_flag(transform, "transform") && type %in% c("response", "conditional")) type <- "link"
  quantity <- regression_quantity(fit, type, linked = !transform)
  terms <- read_re_form(fit, re.form, roles = quantity$roles)
  reader <- row_reader(fit, newdata, terms, offset)
  fill_quantity(fit, reader, regression_draws(fit, draws), terms, quantity, fewer_draws_advice)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::log_lik
log_lik.gpubayes_glm <- function(object, newdata = NULL, offset = NULL, draws = NULL, ...) {
  check_dots_empty(..., .known = names(formals(log_lik.gpubayes_glm)))
  fit <- open_coded_fit(object)
  terms <- read_re_form(fit, NULL)
  reader <- row_reader(fit, newdata, terms, offset, needed_response(fit, newdata))
  draws <- regression_draws(fit, draws)
  compute <- function(at, chunk) weighted_log_lik(fit, at, chunk)
  fill_linear(fit, reader, draws, terms, compute, fewer_draws_advice)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::prior_summary
prior_summary.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  open_fit(object)$prior
}

#' @rdname posterior_predict.gpubayes_glm
#' @param plotfun One of bayesplot's `ppc_*()` functions, or its name with or without the prefix.
#' @param nreps A whole number of replicated data sets. The default is 50 for overlaid curves, 8 for
#'   plots with a panel for each, and otherwise up to 1,000.
#' @exportS3Method bayesplot::pp_check
pp_check.gpubayes_glm <- function(object, plotfun = "dens_overlay", nreps = NULL, seed = NULL,
                                  ...) {
  fit <- with_weights_as_trials(open_coded_fit(object))
  name <- if (is.function(plotfun)) "" else ppc_name(plotfun)
  if (!is.function(plotfun)) plotfun <- getExportedValue("bayesplot", name)
  available <- length(draw_rows(fit))
  nreps <- check_count(nreps %||% min(available, usual_replicates(name)), "nreps", most = available)
  y <- response_counts(fit)
  check_size(nreps, length(y), "Use fewer `nreps`, or plot(fit, type = \"predictive\").")
  yrep <- posterior_predict.gpubayes_glm(fit, draws = nreps, seed = seed)
  arguments <- list(...)
  for (role in intersect(c("group", "x"), names(arguments))) {
    given <- arguments[[role]]
    if (is.character(given) && length(given) == 1) {
      arguments[[role]] <- fit$data[[check_columns(given, fit$data)]]
    }
  }
  # The data stay out of the call, which an error would print.
  do.call(function(...) plotfun(y, yrep, ...), arguments)
}
# nolint end

ppc_name <- function(plotfun) {
  if (!is.character(plotfun) || length(plotfun) != 1 || is.na(plotfun)) {
    fail("`plotfun` must be a function of bayesplot or its name, not ", describe(plotfun), ".")
  }
  name <- sub("^(ppc_)?", "ppc_", plotfun)
  known <- grep("^ppc_", getNamespaceExports("bayesplot"), value = TRUE)
  if (!name %in% known) {
    fail("bayesplot has no `", name, "`.", did_you_mean(name, known))
  }
  name
}

usual_replicates <- function(name) {
  panels <- "^ppc_(error_)?(hist|dens|boxplot|freqpoly|scatter|binned)(_grouped)?$"
  if (grepl("overlay", name)) 50 else if (grepl(panels, name)) 8 else 1000
}
