#' Willingness to pay
#'
#' The rise in price that would leave a respondent indifferent to a change of level: the gain in
#' utility, divided by minus the price coefficient. It is in the units of the price column. Each
#' level is compared with its attribute's first, and a linear quantity is valued per unit.
#'
#' A price coefficient near 0 makes the ratio arbitrarily large, so the ratio may have no mean, and
#' only medians and quantiles are given. There is a warning of class `gpubayes_price_sign` if a
#' respondent's price coefficient is positive, or under 1% of the typical size, in more than 5% of
#' draws. A fit with `signs = c(price = -1)` keeps it negative.
#'
#' This is a respondent's valuation, and not the premium that a market with competitors would bear.
#' For that, use [choice_shares()].
#'
#' @inheritParams part_worths
#' @inheritSection part_worths Attributes and levels
#' @param price A string: the column of prices, by default `price` in upper or lower case. It must
#'   be one linear term of the formula.
#' @return A list of data frames, with the posterior median and quantiles for each level:
#' \describe{
#'   \item{population}{The median over respondents, which is taken within each kept draw.}
#'   \item{respondents}{Each respondent's own willingness to pay.}
#' }
#' For a fit made with `keep = 0`, `population` is for the population's mean coefficients, and
#' `respondents` is `NULL`.
#' @examples
#' few <- transform(subset(cameras, id <= 60), none = price == 0)
#' fit <- gpu_hmnl(choice ~ zoom + wifi + price, few,
#'   none = "none", signs = c(price = -1), draws = 3000, precision = "single", seed = 1
#' )
#' values <- wtp(fit)
#' values
#' plot(values)
#' head(values$respondents)
#' @export
wtp <- function(fit, price = "price", groups = NULL, at = NULL, probs = c(0.05, 0.95)) {
  fit <- open_panel_fit(fit)
  probs <- check_probs(probs)
  if (missing(price)) {
    found <- grep("^price$", unlist(term_columns(fit$coding)), ignore.case = TRUE, value = TRUE)
    if (length(unique(found)) == 1) price <- found[1]
  }
  column <- price_coefficient(fit$coding, price)
  changes <- level_changes(fit, price, groups, at)
  table <- level_table(changes)
  design <- level_design(changes)
  values <- list(population = NULL, respondents = NULL)
  if (is.null(fit$kept)) {
    means <- population_means(fit)
    warn_of_price(means[, column, drop = FALSE], fit, column)
    draws <- tcrossprod(means, design) / -means[, column]
  } else {
    ids <- rownames(fit$coefficients)
    check_size(length(ids), nrow(table) * (4 + length(probs)), "Pick fewer levels with `at`.")
    ratios <- individual_ratios(fit, design, column, probs)
    draws <- ratios$medians
    rows <- rep(seq_len(nrow(table)), length(ids))
    values$respondents <- plain_table(
      id = rep(ids, each = nrow(table)), lapply(table, `[`, rows), ratios$quantiles
    )
  }
  values$population <- plain_table(table, quantile_summary(draws, probs))
  structure(values, price = price, class = "gpubayes_wtp")
}

# Returns the index of the price's coefficient.
price_coefficient <- function(coding, price) {
  check_column_name(price, "price")
  terms <- term_columns(coding)
  labels <- attr(coding$terms, "term.labels")
  if (!price %in% labels) check_attributes(price, unique(unlist(terms)), "price")
  uses <- labels[labels == price | vapply(terms, is.element, logical(1), el = price)]
  column <- match(deparse1(as.name(price), backtick = TRUE), coding$names)
  if (length(uses) != 1 || is.na(column) || !is_linear(coding, price)) {
    fail(
      "Willingness to pay needs price as one linear term, but the formula has ",
      if (is.null(coding$levels[[price]])) enumerate(uses, "`") else "it as a factor",
      ".\nFit with a numeric price by itself, or compare prices with choice_shares()."
    )
  }
  column
}

# Returns the attributes other than price, with a row of their design for each change from the first
# level.
level_changes <- function(fit, price, groups, at) {
  check_named_list(at, "at", "list(weight = c(1, 2, 3))")
  is_alone <- function(name) {
    identical(Filter(function(term) name %in% term, term_columns(fit$coding)), list(name))
  }
  per_unit <- Filter(
    function(name) is_linear(fit$coding, name) && is_alone(name) && !is_binary_feature(fit, name),
    setdiff(unlist(term_columns(fit$coding)), c(names(at), unlist(groups)))
  )
  attributes <- attribute_levels(fit, groups, at, c(per_unit, price))$attributes
  attributes[[price]] <- NULL
  changes <- Map(attributes, names(attributes), f = function(attribute, name) {
    labels <- paste(attribute$labels[-1], "vs", attribute$labels[1])
    if (name %in% per_unit) labels <- "per unit"
    design <- attribute$design[-1, , drop = FALSE]
    list(labels = labels[seq_len(nrow(design))], design = design)
  })
  if (NROW(level_design(changes)) == 0) {
    fail("There is nothing to pay for: no attribute but `", price, "` has two levels.")
  }
  changes
}

# A feature that a product has or lacks has no units.
is_binary_feature <- function(fit, name) {
  all(fitted_values(fit, name, NULL) %in% c(0, 1, NA))
}

# Returns the `medians` over respondents, as [draws, changes], and the `quantiles` over draws, with
# a row for each change of each respondent.
individual_ratios <- function(fit, design, column, probs) {
  coefficients <- need_kept(fit, "Willingness to pay needs")$coefficients
  size <- dim(coefficients)
  coefficient <- function(j) matrix(coefficients[, , j], size[1])
  prices <- coefficient(column)
  warn_of_price(prices, fit, column)
  medians <- matrix(0, size[1], nrow(design))
  quantiles <- matrix(0, nrow(design) * size[2], 1 + length(probs))
  for (change in seq_len(nrow(design))) {
    gain <- 0 * prices
    for (j in which(design[change, ] != 0)) gain <- gain + design[change, j] * coefficient(j)
    ratios <- gain / -prices
    medians[, change] <- apply(ratios, 1, stats::median)
    found <- do.call(rbind, map_chunks(size[2], size[1], function(respondents) {
      quantile_summary(ratios[, respondents, drop = FALSE], probs)
    }))
    quantiles[seq(change, by = nrow(design), length.out = size[2]), ] <- found
  }
  colnames(quantiles) <- colnames(found)
  list(medians = medians, quantiles = quantiles)
}

# `prices` is [draws, respondents].
warn_of_price <- function(prices, fit, column) {
  near_zero <- 0.01 # At this share of the typical coefficient, the ratio is 100 times too large.
  tolerated <- 0.05 # A greater share of such draws reaches into a 90% interval.
  doubtful <- colMeans(prices >= -near_zero * stats::median(abs(prices)))
  count <- sum(doubtful > tolerated)
  if (count == 0) {
    return(invisible())
  }
  name <- fit$coding$names[column]
  warn(
    "The coefficient of `", name, "` is positive or near 0 in ", signif(100 * mean(doubtful), 2),
    "% of draws",
    if (length(doubtful) > 1) {
      paste(", and often for", big_number(count), "of", big_number(ncol(prices)), "respondents")
    },
    ".\nThere willingness to pay is huge or has the wrong sign, so treat the intervals with care.",
    if (inherits(fit, "gpubayes_hmnl") && !isTRUE(fit$signs[column] < 0)) {
      paste0(" To keep the coefficient negative, fit with `signs = c(", name, " = -1)`.")
    },
    class = "gpubayes_price_sign"
  )
}

#' @rdname wtp
#' @param x The result of `wtp()`.
#' @param digits A whole number of significant digits.
#' @export
print.gpubayes_wtp <- function(x, digits = 3, ...) {
  whose <- if (is.null(x$respondents)) "at the mean coefficients" else "of the median respondent"
  writeLines(paste0("Willingness to pay ", whose, ", in units of `", attr(x, "price"), "`:"))
  per_unit <- x$population$level == "per unit"
  print_estimates(x$population, digits, scales = per_unit * seq_along(per_unit))
  writeLines(c("", if (is.null(x$respondents)) {
    paste("Respondents' own values need kept draws.", keep_advice)
  } else {
    "$respondents has each respondent's values."
  }))
  invisible(x)
}

#' @rdname wtp
#' @param type A string. `"population"` draws posterior intervals, and `"respondents"` how the
#'   respondents' medians vary.
#' @param col A colour.
#' @param ... For `plot()`, arguments for the plot's frame, such as `main` and `xlim`.
#' @export
plot.gpubayes_wtp <- function(x, type = c("population", "respondents"), col = "steelblue4", ...) {
  type <- match_choice(type, "type", c("population", "respondents"))
  labels <- level_names(x$population)
  if (type == "population") {
    plot_estimates(x$population, labels, "Willingness to pay", col, x$population$attribute, ...)
  } else if (is.null(x$respondents)) {
    fail("Respondents' own values need draws, but the fit kept none.\n", keep_advice)
  } else {
    medians <- matrix(x$respondents$median, ncol = length(labels), byrow = TRUE)
    plot_spread(medians, labels, "Willingness to pay", col, x$population$attribute, ...)
  }
  invisible(x)
}
