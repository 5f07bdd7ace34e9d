#' Part-worths and attribute importances
#'
#' Gives the utility of every level of every attribute, baselines included, for the population and
#' for each respondent. Levels are reported alike whatever contrasts coded the factors. The
#' contrasts do shape the prior, so fits that differ in them give somewhat different estimates.
#'
#' @section Attributes and levels:
#' A numeric attribute is reported at the values it took in the fitted data. If it took more than
#' 12, a linear one is reported at the ends of its range, and any other, such as `poly(price, 2)`,
#' at 11 even steps. Attributes that interact have no separate part-worths, so they are reported as
#' one, with a level for each combination. Where [choice_data()] found a quantity absent, absence is
#' not a level, and has the average utility of the levels.
#'
#' None rows do not count towards these values. Declare them with `none` in [gpu_hmnl()]. Otherwise
#' they are guessed, with a message, if each task has exactly one row whose attributes are all 0, as
#' in [cameras]. That guess takes a baseline product for none, and misses a none option that some
#' tasks lack.
#'
#' MaxDiff items, and the effects-coded columns that [choice_data()] makes, are reported as the
#' levels of one attribute. Other columns that belong together need `groups`, and a message names
#' those that seem to. Pairs hold only differences, so each attribute is reported at 0 and at its
#' largest difference, unless `at` gives its levels.
#'
#' @section Importances:
#' An attribute's importance to a respondent is the gap between its best and worst level, as a share
#' of the sum of those gaps. It is computed in each kept draw and then averaged, so an attribute on
#' which respondents disagree is important even if its mean part-worths are 0. Importances depend on
#' the levels: a wider range of prices makes price more important.
#'
#' @param fit The result of [gpu_hmnl()] or [gpu_hlm()].
#' @param groups A named list of character vectors. Each gives the columns that are the levels of
#'   one attribute. With 0/1 columns, products with none of them get the level `"(other)"`. With
#'   effects coding, the level that is -1 in all of them is `"(last)"`.
#' @param at A named list of vectors: the levels at which to report some attributes.
#' @param zero A string: what is 0 within each attribute, the `"mean"` of its levels or the
#'   `"first"`. The none option is shifted to match, so that it can be compared with the sum of a
#'   product's part-worths.
#' @param probs A numeric vector of the probabilities whose posterior quantiles are wanted.
#' @return A list of data frames:
#' \describe{
#'   \item{population}{The population's mean part-worth of each level: its posterior mean, median,
#'     SD and quantiles.}
#'   \item{respondents}{Each respondent's posterior means, with a column for each level.}
#'   \item{importances}{Each attribute's importance, averaged over respondents. They sum to 1.}
#'   \item{respondent_importances}{Each respondent's posterior mean importances.}
#' }
#' The last two are `NULL` for a fit made with `keep = 0`.
#' @seealso [wtp()], [choice_shares()]
#' @examples
#' fit <- gpu_hmnl(choice ~ canon + sony + nikon + panasonic + zoom + price,
#'   subset(cameras, id <= 60),
#'   draws = 2000, precision = "single", seed = 1
#' )
#' worths <- part_worths(fit, groups = list(brand = c("canon", "sony", "nikon", "panasonic")))
#' worths
#' plot(worths)
#' plot(worths, type = "importances")
#' @export
part_worths <- function(fit, groups = NULL, at = NULL, zero = c("mean", "first"),
                        probs = c(0.05, 0.95)) {
  fit <- open_panel_fit(fit)
  zero <- match_choice(zero, "zero", c("mean", "first"))
  probs <- check_probs(probs)
  levels <- attribute_levels(fit, groups, at)
  shown <- shift_levels(levels, zero)
  table <- level_table(shown)
  design <- level_design(shown)
  ids <- rownames(fit$coefficients)
  check_size(length(ids), nrow(table), "Pick fewer levels with `at`.")
  individual <- tcrossprod(fit$coefficients, design)
  colnames(individual) <- level_names(table)

  worths <- list(
    population = plain_table(table, draw_summary(tcrossprod(population_means(fit), design), probs)),
    respondents = plain_table(id = ids, individual),
    importances = NULL, respondent_importances = NULL
  )
  if (!is.null(fit$kept)) {
    shares <- importance_draws(need_kept(fit, "Importances need")$coefficients, levels$attributes)
    worths$importances <- plain_table(
      attribute = names(levels$attributes), draw_summary(shares$by_draw, probs)
    )
    worths$respondent_importances <- plain_table(id = ids, shares$by_respondent)
  }
  structure(worths, zero = zero, class = "gpubayes_part_worths")
}

# Shifts each attribute to its chosen `zero`, and appends the none option on the same scale.
shift_levels <- function(levels, zero) {
  attributes <- levels$attributes
  origin <- levels$reference
  for (a in seq_along(attributes)[zero == "mean"]) {
    centre <- colMeans(attributes[[a]]$design)
    attributes[[a]]$design <- sweep(attributes[[a]]$design, 2, centre)
    origin <- origin + centre
  }
  none <- if (!is.null(levels$none)) list(none = list(labels = "", design = levels$none - origin))
  c(attributes, none)
}

# Returns each attribute's share of the utility ranges, averaged over respondents and over draws.
importance_draws <- function(coefficients, attributes) {
  draws <- nrow(coefficients)
  width <- draws * max(dim(level_design(attributes)))
  by_draw <- 0
  pieces <- map_chunks(ncol(coefficients), width, function(respondents) {
    beta <- stack_draws(coefficients, respondents)
    ranges <- vapply(attributes, FUN.VALUE = numeric(nrow(beta)), function(attribute) {
      # The first level is 0 in these, and they leave out the other attributes' coefficients.
      gaps <- sweep(attribute$design, 2, attribute$design[1, ])[-1, , drop = FALSE]
      used <- colSums(gaps != 0) > 0
      own <- beta[, used, drop = FALSE]
      worths <- lapply(seq_len(nrow(gaps)), function(level) c(own %*% gaps[level, used]))
      zero <- list(double(nrow(beta)))
      do.call(pmax, c(zero, worths)) - do.call(pmin, c(zero, worths))
    })
    dim(ranges) <- c(nrow(beta), length(attributes))
    shares <- ranges / rowSums(ranges)
    by_draw <<- by_draw + rowsum(shares, rep_len(seq_len(draws), nrow(shares)))
    colMeans(array(shares, c(draws, length(respondents), length(attributes))))
  })
  by_respondent <- do.call(rbind, pieces)
  colnames(by_respondent) <- names(attributes)
  list(by_draw = by_draw / ncol(coefficients), by_respondent = by_respondent)
}

#' @rdname part_worths
#' @param x The result of `part_worths()`.
#' @param digits A whole number of significant digits.
#' @export
print.gpubayes_part_worths <- function(x, digits = 3, ...) {
  zero <- c(mean = "centred within each attribute", first = "from each attribute's first level")
  writeLines(paste0("Population mean part-worths, ", zero[[attr(x, "zero")]], ":"))
  print_estimates(x$population, digits)
  if (is.null(x$importances)) {
    writeLines(c("", paste("Importances need kept draws.", keep_advice)))
  } else {
    writeLines(c("", "Importances, averaged over respondents:"))
    print_estimates(x$importances, digits)
  }
  writeLines(c("", "$respondents has each respondent's part-worths."))
  invisible(x)
}

#' @rdname part_worths
#' @param type A string. `"levels"` draws the population's part-worths and `"importances"` the
#'   importances, with posterior intervals. `"respondents"` draws how part-worths vary between
#'   respondents.
#' @param col A colour.
#' @param ... For `plot()`, arguments for the plot's frame, such as `main` and `xlim`.
#' @export
plot.gpubayes_part_worths <- function(x, type = c("levels", "importances", "respondents"),
                                      col = "steelblue4", ...) {
  type <- match_choice(type, "type", c("levels", "importances", "respondents"))
  labels <- level_names(x$population)
  if (type == "levels") {
    plot_estimates(x$population, labels, "Mean part-worth", col, x$population$attribute, ...)
  } else if (type == "respondents") {
    worths <- as.matrix(x$respondents[-1])
    plot_spread(worths, labels, "Part-worth", col, x$population$attribute, ...)
  } else if (is.null(x$importances)) {
    fail("Importances need draws of individual coefficients, but the fit kept none.\n", keep_advice)
  } else {
    table <- x$importances[order(-x$importances$mean), ]
    plot_estimates(table, table$attribute, "Importance", col, NULL, ...)
  }
  invisible(x)
}
