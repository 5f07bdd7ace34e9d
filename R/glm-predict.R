#' Predictions of a regression
#'
#' `predict()` gives the posterior of each row's expected response, or of its linear predictor. For
#' a binomial it is the probability of success, and for categories the probability of each. A
#' censored response is predicted as it would be without censoring. For new responses, with their
#' noise, see [simulate()][simulate.gpubayes_glm].
#'
#' A level that is in the fit uses its kept draws. Any other is a new group: in each draw it gets
#' effects from that draw's population, which all its rows share. So its intervals include the
#' variation between groups. These effects follow [set.seed()].
#'
#' A fit of [gpu_glmer()] uses its kept draws whatever `re.form` is, so that draws from different
#' calls can be compared row by row. They pair with [`as.matrix(fit, kept = TRUE)`][gpubayes_fit].
#' A fit of [gpu_glm()] uses every draw. So does one made with `keep = Inf`, or with `keep = 0`,
#' which can predict only new groups or with `re.form = NA`, apart from the means of the linear
#' predictor and of a gaussian response. A summary takes little memory beyond its own, and time in
#' proportion to rows times `draws`.
#'
#' @section Scores:
#' If `newdata` has the response, `summary()` of the predictions gives the root mean square error of
#' the posterior mean (`rmse`) and the mean log posterior predictive density (`log_score`), for rows
#' of known and of new groups apart. Every row counts equally. Scores of the fitted data flatter the
#' model; use rows that were held out, or [`loo::loo()`][loo.gpubayes_fit].
#'
#' For categories, `hit_rate` takes the place of `rmse`: it is the share of rows whose most probable
#' category is the observed one. A censored row's log score is for the probability of its interval,
#' and if there is such a row there is no `rmse`. Only `type = "response"` is scored.
#'
#' @param object The result of [gpu_glmer()] or [gpu_glm()].
#' @param newdata A data frame of the model's variables, by default those that were fitted. The
#'   response may be left out, and so may the grouping factors that `re.form` leaves out.
#' @param re.form The group terms to include: `NULL` for all, `NA` or `~0` for none, or a formula of
#'   some, such as `~ (1 | school)`. The other effects are 0. A term counts in each of `formula`,
#'   `zi` and `dispersion` that has it. Smooths are always included.
#' @param type A string. `residuals()` takes only `"response"`, and `predict()` any of these:
#'   * `"response"`: the expected response, with any extra zeros;
#'   * `"link"`: the linear predictor of `formula`;
#'   * `"conditional"`: the expected response, given that it is not a certain 0;
#'   * `"zi"`: the probability of a certain 0;
#'   * `"dispersion"`: the family's `sigma`, `shape`, `phi` or `reciprocal_dispersion`.
#' @param offset A numeric vector with a value for each row, or one for all, in place of the fit's
#'   offset, which by default is evaluated in `newdata`. If the fit had both an `offset` argument
#'   and an `offset()` in its formula, it replaces only the argument.
#' @param probs A numeric vector of the probabilities whose posterior quantiles are wanted. `NULL`
#'   leaves out the median too, which saves most of the time.
#' @param summary `TRUE` for a table, or `FALSE` for the draws.
#' @param draws A whole number of draws to use, spread evenly, or `NULL` for all.
#' @param allow.new.levels `TRUE`, or `FALSE` to make a new level an error, as it is in lme4.
#' @param ... Empty.
#' @return `predict()` gives a data frame with a row for each row of `newdata`: the posterior mean,
#'   median, SD and quantiles, and the `observed` response if it was given. It has
#'   [methods][predict.gpubayes_hmnl] to print and plot it. With `summary = FALSE`, it gives a
#'   matrix with a row for each draw and a column for each row of `newdata`.
#'
#'   `fitted()` gives a vector of the posterior means for the fitted rows, and `residuals()` the
#'   response less those. A binomial response counts as a proportion. With
#'   `na.action = na.exclude`, both have `NA` for the rows that were dropped. A censored row's
#'   `observed` value and residual are `NA`.
#'
#'   For an ordinal or categorical response, the data frame has a row for each `row` and `category`,
#'   and the draws are an array of draws by rows by categories. `fitted()` gives a matrix with a
#'   column for each category, and `residuals()` takes that from 1 for the observed category and
#'   from 0 for the others. With `type = "link"`, an ordinal response has one value for each row,
#'   without the thresholds, and a categorical one has a value for each category but the first.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' predict(fit, data.frame(Time = 21, Chick = c("1", "2", "unseen")))
#' predict(fit, data.frame(Time = c(0, 21)), re.form = NA)
#' plot(fitted(fit), residuals(fit))
#' @export
predict.gpubayes_glm <- function(object, newdata = NULL, re.form = NULL, type = "response",
                                 offset = NULL, probs = c(0.05, 0.95), summary = TRUE, draws = NULL,
                                 allow.new.levels = TRUE, ...) {
  check_dots_empty(..., .known = names(formals(predict.gpubayes_glm)))
  fit <- open_coded_fit(object)
  type <- check_option(type, "type", prediction_types)
  quantity <- regression_quantity(fit, type)
  probs <- check_probs(probs)
  scored <- check_flag(summary, "summary") && type == "response"
  response <- if (scored) optional_response(fit, newdata)
  scored <- scored && (is.null(newdata) || !is.null(response))
  terms <- read_re_form(fit, re.form, roles = if (scored) fit_roles(fit) else quantity$roles)
  reader <- row_reader(fit, newdata, terms, offset, response, allow.new.levels)
  draws <- regression_draws(fit, draws)
  if (!summary) {
    advice <- "Use `summary = TRUE` or fewer `draws`, or predict part of `newdata` at a time."
    return(fill_quantity(fit, reader, draws, terms, quantity, advice))
  }
  if (!is.null(quantity$categories)) {
    return(
      category_predictions(fit, reader, draws, terms, quantity, probs, scored, is.null(newdata))
    )
  }
  found <- if (only_means(fit, reader, terms, type)) {
    summarise_means(fit, reader, terms, scored)
  } else {
    summarise_rows(fit, reader, draws, terms, quantity$value, probs, scored)
  }
  regression_predictions(fit, reader, found, type, is.null(newdata))
}

# `quantity` is from regression_quantity().
fill_quantity <- function(fit, reader, draws, terms, quantity, advice) {
  value <- function(at, chunk) quantity$value(at)
  fill_linear(fit, reader, draws, terms, value, advice, quantity$categories)
}

# A row that is only read, and not predicted, is counted as this many values of a chunk.
row_read_width <- 100

# Returns whether the answer is linear in effects of which the fit has the means but no draws.
only_means <- function(fit, reader, terms, type) {
  is_linear <- type == "link" || (family_of(fit)$additive && type != "dispersion")
  is.null(fit$kept) && length(terms) > 0 && is_linear &&
    all(unlist(map_chunks(reader$count, row_read_width, function(rows) reader$read(rows)$known)))
}

# Returns a list of the `estimates`, and if `scored` each row's `observed`, `log_score` and `known`.
summarise_rows <- function(fit, reader, draws, terms, value, probs, scored) {
  estimates <- prediction_space(reader$count, length(draws$rows), probs, TRUE)
  scores <- map_linear(fit, reader, draws, terms, function(at, chunk) {
    estimates[chunk$rows, ] <<- prediction_summary(value(at), probs)
    if (scored) score_rows(fit, at, chunk)
  })
  c(list(estimates = estimates), join_chunks(scores))
}

score_rows <- function(fit, at, chunk) {
  log_score <- log_column_means(family_of(fit)$log_lik(chunk, at))
  list(observed = observed_response(chunk), log_score = log_score, known = chunk$known)
}

# A censored row has no one value.
observed_response <- function(rows) {
  replace(rows$y, !exact_rows(rows), NA)
}

# What is linear in the coefficients has its mean at theirs, so one draw of them does for all.
summarise_means <- function(fit, reader, terms, scored) {
  all <- Filter(length, pick_draws(fit, draw_rows(fit), NULL)["basis"])
  all$beta <- draws_at(fit, draw_rows(fit), seq_along(fit$fixed))
  draws <- c(list(rows = 1, kept = 1), lapply(all, function(x) t(colMeans(x))))
  fit$kept$effects <- sapply(names(fit$groups), simplify = FALSE, function(name) {
    means <- fit$groups[[name]]$mean
    array(if (is.null(fit$kept)) means else colMeans(fit$kept$effects[[name]]), c(1, dim(means)))
  })
  found <- join_chunks(map_linear(fit, reader, draws, terms, function(at, chunk) {
    c(
      list(estimates = c(at$eta)),
      if (scored) list(observed = observed_response(chunk), known = chunk$known)
    )
  }))
  found$estimates <- cbind(mean = found$estimates)
  found
}

# Joins a list of lists of vectors into one list of vectors.
join_chunks <- function(chunks) {
  sapply(names(chunks[[1]]), simplify = FALSE, function(name) {
    unlist(lapply(chunks, `[[`, name), use.names = FALSE)
  })
}

regression_predictions <- function(fit, reader, found, type, fitted) {
  observed <- found$observed
  scores <- NULL
  if (!is.null(observed)) {
    names <- c("groups", "rows")
    scores <- error_scores(found$estimates, observed, found$log_score, found$known, names)
    if (length(fit$groups) == 0) scores$groups <- NULL
    if (anyNA(observed)) scores$rmse <- NULL
  }
  is_event <- !is.null(fit$trials) && all(observed %in% 0:1)
  kinds <- c(link = "links", zi = "events", dispersion = "dispersions")
  kind <- if (type %in% names(kinds)) kinds[[type]] else if (is_event) "events" else "means"
  keys <- as_table(list(), reader$count)
  result <- new_predictions(keys, found$estimates, kind, observed, scores, fitted)
  structure(result, row.names = reader$row_names)
}

#' @rdname predict.gpubayes_glm
#' @export
fitted.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_coded_fit(object)
  with_excluded(fit, fitted_means(fit))
}

# Puts back, as NA, the rows that na.exclude() dropped. naresid() needs them to have names.
with_excluded <- function(fit, values) {
  dropped <- fit$coding$na_action
  if (!is.null(dropped) && is.null(names(dropped))) names(dropped) <- unclass(dropped)
  stats::naresid(dropped, values)
}

fitted_means <- function(fit) {
  quantity <- regression_quantity(fit, "response")
  terms <- read_re_form(fit, NULL, roles = quantity$roles)
  reader <- row_reader(fit, NULL, terms)
  if (family_of(fit)$additive) {
    return(
      stats::setNames(c(summarise_means(fit, reader, terms, FALSE)$estimates), row_labels(reader))
    )
  }
  draws <- regression_draws(fit)
  means <- do.call(rbind, map_linear(fit, reader, draws, terms, function(at, chunk) {
    values <- quantity$value(at)
    do.call(cbind, lapply(if (is.list(values)) values else list(values), colMeans))
  }))
  dimnames(means) <- list(row_labels(reader), quantity$categories)
  if (is.null(quantity$categories)) stats::setNames(c(means), rownames(means)) else means
}

#' @rdname predict.gpubayes_glm
#' @export
residuals.gpubayes_glm <- function(object, type = "response", ...) {
  check_dots_empty(..., .known = "type")
  check_option(type, "type", "response")
  fit <- open_coded_fit(object)
  means <- fitted_means(fit)
  observed <- if (is.matrix(means)) col(means) == fit$y else observed_response(fit)
  with_excluded(fit, observed - means)
}
