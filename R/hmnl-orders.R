# Reads the factors whose part-worths must rise or fall along their levels. The sampler's
# coefficients for such a factor are the steps between neighbouring levels, each with a sign. A step
# is a softplus and not an exponential, so those who would never take a level give it no long tail.

# Returns an entry for each ordered attribute: its `sign`, its levels' `labels`, its `columns` of
# the design, and the `steps` between its levels and its `best` level, as rows of those columns.
read_orders <- function(orders, choices, signs) {
  if (length(orders) == 0) {
    return(NULL)
  }
  if (!is.numeric(orders) || !all(orders %in% c(-1, 1)) || !has_distinct_names(orders)) {
    fail(
      "`orders` must give -1 or 1 for each of some factors, as in `orders = c(price = -1)`, not ",
      describe(orders), "."
    )
  }
  Map(names(orders), orders, f = function(name, sign) {
    found <- ordered_levels(name, choices)
    if (any(signs[found$columns] != 0)) {
      fail("`", name, "` is in both `orders` and `signs`. Give it in one of them.")
    }
    steps <- diff(unname(found$design))
    if (nrow(steps) != ncol(steps) || rcond(steps) < min_slope_rcond) {
      fail("`", name, "` cannot be ordered, because its contrasts leave out some of its levels.")
    }
    best <- unname(found$design[if (sign > 0) nrow(found$design) else 1, ])
    list(sign = sign, labels = found$labels, columns = found$columns, steps = steps, best = best)
  })
}

# Returns the `labels` of an attribute's levels, its `columns`, and the levels' rows of the `design`
# in those columns.
ordered_levels <- function(name, choices) {
  coding <- choices$coding
  terms <- term_columns(coding)
  check_attributes(name, union(unlist(terms), names(coding$coded$levels)), "orders")
  codes <- if (!name %in% unlist(terms)) coding$coded$levels[[name]]
  sources <- names(codes) %||% name
  used <- which(vapply(terms, function(term) any(sources %in% term), NA))
  if (length(used) != length(sources) || any(lengths(terms[used]) > 1)) {
    fail(
      "`", name, "` cannot be ordered, because the formula has it as ",
      enumerate(c(attr(coding$terms, "term.labels")[used], if (length(used) == 0) "nothing"), "`"),
      ".\nAn ordered attribute must be in the formula once, whole, and in no interaction."
    )
  }
  columns <- which(coding$assign %in% used)
  if (!is.null(codes)) {
    design <- as.matrix(codes[unlist(terms[used])])
    return(list(labels = rownames(codes), columns = columns, design = design))
  }
  members <- attr(stats::delete.response(coding$terms), "factors")
  variable <- names(predictors(coding$terms))[members[, used] > 0]
  labels <- coding$levels[[variable]]
  call <- predictors(coding$terms)[[variable]]
  refuse_guessed_order(call, choices$data)
  # A call such as factor(x, levels) has an order of its own.
  is_text <- is.character(choices$data[[name]]) && length(call) < 3
  check_level_order(labels, name, is_text)
  levels <- data.frame(level = factor(labels, labels))
  contrasts <- list(level = coding$contrasts[[variable]])
  design <- stats::model.matrix(~level, levels, contrasts)[, -1, drop = FALSE]
  list(labels = labels, columns = columns, design = design)
}

check_level_order <- function(labels, name, is_text) {
  if (is.null(labels)) {
    fail("`", name, "` is not a factor. For a number, use `signs`.")
  }
  numbers <- level_numbers(labels)
  # Numbers such as "10" and "5" fall only because they were sorted as text.
  is_meant <- if (anyNA(numbers)) {
    !is_text
  } else {
    !is.unsorted(numbers) || !is.unsorted(-numbers) && is.unsorted(order(labels, method = "radix"))
  }
  if (!is_meant) {
    fail(
      "The levels of `", name, "` are in the order ", enumerate(labels, "\"", most = 12),
      ", which may not be the one you mean.\nMake it a factor with its `levels` in order."
    )
  }
}

# Returns `bound`, from bind_interactions(), with the steps of the `orders` as its coefficients.
# `steps` has the number of each coefficient's order, or 0 if it has none.
#
# A none option is normal beside the best level. Those who would never take a worse level then
# differ from the others only in one step, and not in none too. A fixed none option must not
# take up steps that vary.
bind_orders <- function(bound, orders, has_none) {
  bound$steps <- double(length(bound$signs))
  none <- length(bound$signs)
  for (order in orders) {
    check_fixed_together(order$columns, bound$is_fixed, names(bound$signs), "have an order")
    bound$recoding[order$columns, order$columns] <- solve(order$steps)
    if (has_none && (!bound$is_fixed[none] || bound$is_fixed[order$columns[1]])) {
      bound$recoding[none, order$columns] <- order$best %*% solve(order$steps)
    }
    bound$signs[order$columns] <- order$sign
    bound$steps[order$columns] <- max(bound$steps) + 1
  }
  bound
}

describe_orders <- function(orders) {
  chains <- vapply(orders, function(order) {
    paste(order$labels, collapse = if (order$sign > 0) " < " else " > ")
  }, "")
  sprintf("Order of %s: %s", names(orders), chains)
}

warn_of_orders <- function(fit) {
  for (name in names(fit$orders)) {
    order <- fit$orders[[name]]
    ranges <- fit$coefficients[, order$columns, drop = FALSE] %*% colSums(order$steps)
    # Steps cannot reach 0, and what is left of them adds up as the root of their number.
    if (stats::median(abs(ranges)) < 2 * negligible_utility * sqrt(length(order$columns))) {
      warn(
        "Most respondents' part-worths for `", name, "` are pressed together, so the data may ",
        "disagree with its order.\nFit without that order to see.",
        class = "gpubayes_signs"
      )
    }
  }
}
