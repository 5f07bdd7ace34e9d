#' Market shares of products
#'
#' Puts a set of products to every respondent. Each kept draw gives the respondents' mean choice
#' probabilities, and those draws give the shares and their intervals. The shares at the mean
#' coefficients would be different, because they ignore that tastes vary.
#'
#' The intervals are for the fitted respondents: they do not include the error of taking them as a
#' sample of a market. The work is always in double precision. A number outside the range that was
#' fitted gives a warning of class `gpubayes_extrapolation`.
#'
#' @param fit The result of [gpu_hmnl()].
#' @param products A data frame with a row for each product and a column for each attribute. Or a
#'   list of them, one for each scenario, whose names label the scenarios. If [choice_data()] was
#'   given `constants = TRUE`, `alternative` is one of the attributes.
#' @param label A string: the column of `products` that names them. By default it is `product` if
#'   there is one, and otherwise the row names, or numbers within each `scenario`.
#' @param scenario A string: the column of `products` that divides them into separate markets. By
#'   default it is `scenario`, if there is one.
#' @param none `TRUE` or `FALSE`: can respondents choose none of the products? By default they can
#'   if the fit was made with `none`. `TRUE` also serves for data like [cameras], where the none
#'   option is a row of zeros in each task.
#' @param weights A numeric vector with a weight for each respondent, named by id. Without names it
#'   must be in the order of `rownames(coef(fit))`, which is sorted and may not be that of the data.
#' @param subset A vector of the ids of the respondents to use, or a logical vector that is named or
#'   ordered as `weights` is.
#' @param probs A numeric vector of the probabilities whose posterior quantiles are wanted.
#' @param summary `TRUE` for a table, or `FALSE` for the draws.
#' @param device A string that replaces the setting of [gpu_options()] for this call.
#' @return A data frame with a row for each product of each scenario: the posterior mean, median, SD
#'   and quantiles of its share. With `summary = FALSE`, a matrix of draws with a column for each of
#'   those rows. Scenarios share their draws, so differences between columns are valid draws too.
#' @seealso [part_worths()], [predict.gpubayes_hmnl()]
#' @examples
#' few <- transform(subset(cameras, id <= 60), none = price == 0)
#' fit <- gpu_hmnl(choice ~ zoom + wifi + price, few,
#'   none = "none", draws = 2000, precision = "single", seed = 1
#' )
#' market <- data.frame(
#'   product = c("Basic", "Zoom", "Full"), zoom = c(0, 1, 1), wifi = c(0, 0, 1),
#'   price = c(0.99, 1.49, 1.99)
#' )
#' choice_shares(fit, market)
#'
#' # Demand as the price of Full changes.
#' prices <- seq(0.8, 2.6, by = 0.2)
#' markets <- lapply(prices, function(p) within(market, price[product == "Full"] <- p))
#' plot(choice_shares(fit, setNames(markets, prices)), xlab = "Price of Full")
#' @export
choice_shares <- function(fit, products, label = NULL, scenario = NULL, none = NULL, weights = NULL,
                          subset = NULL, probs = c(0.05, 0.95), summary = TRUE, device = NULL) {
  fit <- open_hierarchy(fit, "gpubayes_hmnl")
  probs <- check_probs(probs)
  check_flag(summary, "summary")
  if (!is.null(none)) check_flag(none, "none")
  weights <- respondent_weights(rownames(fit$coefficients), weights, subset)
  kept <- need_kept(fit, "Shares need")
  market <- read_market(fit, products, label, scenario, none)
  check_size(length(kept$chain), nrow(market$design), "Ask for fewer scenarios at a time.")

  coefficients <- kept$coefficients
  if (any(weights == 0)) coefficients <- coefficients[, weights > 0, , drop = FALSE]
  draws <- choice_probabilities(
    coefficients, market$design, market$starts,
    weights = weights[weights > 0], device = device
  )
  if (!summary) {
    colnames(draws) <- do.call(paste, c(market$labels, sep = ": "))
    return(draws)
  }
  estimates <- map_chunks(ncol(draws), nrow(draws), function(columns) {
    draw_summary(draws[, columns, drop = FALSE], probs)
  })
  new_answer(
    plain_table(market$labels, do.call(rbind, estimates)), "gpubayes_shares",
    respondents = sum(weights > 0), draws = nrow(draws), scenario = scenario
  )
}

# A weight for each of `ids`. They sum to 1.
respondent_weights <- function(ids, weights, subset) {
  chosen <- select_respondents(ids, subset)
  if (is.null(weights)) weights <- rep(1, length(ids))
  if (!is.numeric(weights)) {
    fail("`weights` must be a number for each respondent, not ", describe(weights), ".")
  }
  weights <- replace(as.double(in_id_order(weights, ids, "weights")), !chosen, 0)
  bad <- !is.finite(weights) | weights < 0
  if (any(bad)) {
    fail("`weights` needs a finite number, at least 0, for id ", enumerate(ids[bad], "\""), ".")
  }
  if (all(weights == 0)) {
    fail("`weights` and `subset` leave no respondents.")
  }
  weights / sum(weights)
}

# A value for each of `ids`, which is NA where `x` has names but not that one.
in_id_order <- function(x, ids, name) {
  if (anyDuplicated(names(x)) > 0) {
    fail("`", name, "` names \"", names(x)[anyDuplicated(names(x))], "\" twice.")
  }
  if (is.null(names(x)) && length(x) != length(ids)) {
    fail(
      "`", name, "` has ", big_number(length(x)), " values, but the fit has ",
      big_number(length(ids)), " respondents.\nGive one for each, named by id."
    )
  }
  if (is.null(names(x))) x else x[match_labels(ids, trim_labels(names(x)))]
}

select_respondents <- function(ids, subset) {
  if (is.null(subset)) {
    return(rep(TRUE, length(ids)))
  }
  if (is.logical(subset)) subset <- in_id_order(subset, ids, "subset")
  if (!is.atomic(subset) || anyNA(subset)) {
    fail("`subset` must be ids, or TRUE or FALSE for each respondent, with no missing values.")
  }
  if (is.logical(subset)) {
    return(subset)
  }
  labels <- trim_labels(key_labels(unique(subset)))
  found <- match_labels(labels, ids)
  if (anyNA(found)) {
    fail("`subset` has ", enumerate(labels[is.na(found)], "\""), ", but the fit has no such id.")
  }
  seq_along(ids) %in% found
}

#' @rdname choice_shares
#' @param x The result of `choice_shares()`.
#' @param digits A whole number of significant digits.
#' @export
print.gpubayes_shares <- function(x, digits = 3, ...) {
  writeLines(paste0(
    "Choice shares, averaged over ", counted(attr(x, "respondents"), "respondent"),
    " in each of ", big_number(attr(x, "draws")), " draws:"
  ))
  print_estimates(x, digits)
  invisible(x)
}

#' @rdname choice_shares
#' @param show A character vector of the products to draw; by default, all. Scenarios whose labels
#'   are numbers are drawn as curves.
#' @param col A vector of colours, one for each product.
#' @param ... For `plot()`, arguments for the plot's frame, such as `main` and `xlab`.
#' @export
plot.gpubayes_shares <- function(x, show = NULL, col = NULL, ...) {
  unknown <- setdiff(show, x$product)
  if (length(unknown) > 0) {
    fail("There is no product \"", unknown[1], "\".", did_you_mean(unknown[1], x$product))
  }
  table <- x[is.null(show) | x$product %in% show, ]
  products <- unique(table$product)
  scenarios <- table[["scenario"]]
  if (is.null(col)) {
    real <- products != "none"
    palette <- rep("grey45", length(products))
    palette[real] <- grDevices::hcl.colors(sum(real), "Dark 3")
    col <- if (is.null(scenarios)) "steelblue4" else palette
  }
  col <- rep_len(col, length(products))
  if (is.numeric(scenarios) && length(unique(scenarios)) > 1) {
    plot_curves(table, c(attr(x, "scenario"), "Scenario")[1], col, ...)
  } else {
    labels <- if (is.null(scenarios)) table$product else paste0(scenarios, ": ", table$product)
    plot_estimates(table, labels, "Share", col[match(table$product, products)], scenarios, ...)
  }
  invisible(x)
}
