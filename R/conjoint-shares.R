#' Market shares of products
#'
#' Offers a set of products to every respondent. Each kept draw gives the respondents' mean choice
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
#'   given `constants = TRUE`, `alternative` is one of the attributes. A quantity that
#'   [choice_data()] found absent from some concepts is `NA` in the products that lack it.
#' @param label A string: the column of `products` that names them. By default it is `product` if
#'   there is one, and otherwise the row names, or numbers within each `scenario`.
#' @param scenario A string: the column of `products` that divides them into separate markets. By
#'   default it is `scenario`, if there is one.
#' @param none `TRUE` or `FALSE`: can respondents choose none of the products? By default they can
#'   if the fit was made with `none`. `TRUE` also serves for data like [cameras], where the none
#'   option is a row of zeros in each task.
#' @param weights A numeric vector with a weight for each respondent, named by id. It may lack names
#'   only if their order is beyond doubt: the data had the respondents in the order of
#'   `rownames(coef(fit))`, and sorting did not put ids such as `"R10"` before `"R2"`.
#' @param subset A vector of the ids of the respondents to use, or a logical vector that is named or
#'   ordered as `weights` is.
#' @param probs A numeric vector of the probabilities whose posterior quantiles are wanted.
#' @param summary `TRUE` for a table, or `FALSE` for the draws.
#' @param device A string that replaces the setting of [gpu_options()] for this call.
#' @return A data frame with a row for each product of each scenario: the posterior mean, median, SD
#'   and quantiles of its share. With `summary = FALSE`, a matrix of draws with a column for each of
#'   those rows. Scenarios share their draws, so differences between columns are valid draws too.
#'   The rows pair with those of `as.matrix(fit, kept = TRUE)`.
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
  fit <- open_panel_fit(fit, "gpubayes_hmnl")
  probs <- check_probs(probs)
  check_flag(summary, "summary")
  if (!is.null(none)) check_flag(none, "none")
  weights <- respondent_weights(fit, weights, subset)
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
    colnames(draws) <- do.call(paste, c(lapply(market$labels, key_labels), sep = ": "))
    return(in_draw_order(draws, fit))
  }
  estimates <- map_chunks(ncol(draws), nrow(draws), function(columns) {
    draw_summary(draws[, columns, drop = FALSE], probs)
  })
  new_answer(
    plain_table(market$labels, do.call(rbind, estimates)), "gpubayes_shares",
    respondents = sum(weights > 0), draws = nrow(draws), scenario = scenario
  )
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
