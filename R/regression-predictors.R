# A regression has a linear predictor for its mean, and may have others for its dispersion and for
# the chance of a certain 0. Those are their roles. A categorical response has the mean's columns
# once for each category but the first.

# Returns the one-sided formulas of the other predictors, named by their roles. `family` is an
# entry.
other_formulas <- function(zi, dispersion, has_se, family) {
  dispersion <- check_side(dispersion, "dispersion")
  if (!is.null(dispersion) && is.null(family$aux)) {
    fail(
      "The ", family$name, " family has no dispersion for `dispersion` to predict.\n",
      "Counts that vary more than a Poisson's have \"negative_binomial\", and successes ",
      "\"beta_binomial\"."
    )
  }
  if (has_se && !family$additive) {
    fail("`se` needs the gaussian or student family, with the identity link.")
  }
  if (has_se && !is.null(dispersion)) {
    fail("`se` fixes each row's sigma, so there can be no `dispersion`.")
  }
  if (is_empty_side(dispersion)) {
    fail("`dispersion = ~0` leaves it no parameter. For a known sigma, give `se`.")
  }
  zi <- check_side(zi, "zi")
  if (is_empty_side(zi) && !is.null(family$zeros)) {
    fail("The ", family$name, " family cannot have `zi = ~0`.\nChoose one with no extra zeros.")
  }
  # A constant dispersion is the family's auxiliary parameter.
  if (identical(dispersion[[2]], 1)) dispersion <- NULL
  if (has_se) dispersion <- stats::as.formula("~ 0", baseenv())
  if (!is.null(family$zeros)) zi <- zi %||% stats::as.formula("~ 1", baseenv())
  Filter(Negate(is.null), list(dispersion = dispersion, zi = if (!is_empty_side(zi)) zi))
}

check_side <- function(formula, name) {
  if (!is.null(formula) && (!inherits(formula, "formula") || length(formula) != 2)) {
    fail("`", name, "` must be a formula with no left side, such as `~ x + (1 | g)`.")
  }
  formula
}

# As in glmmTMB, a `.` in another predictor's formula stands for the terms of the mean's, but for
# its offsets.
with_mean_terms <- function(other, formula) {
  if (!"." %in% all.vars(other)) {
    return(other)
  }
  addends <- summands(formula[[3]])
  own <- summands(other[[2]])
  is_dot <- own$added & vapply(own$calls, identical, NA, quote(.))
  if (sum(is_dot) != sum(all.vars(other, unique = FALSE) == ".")) {
    fail(
      "A `.` in `", deparse1(other), "` can only be added by itself, for the terms of `formula`."
    )
  }
  addends <- lapply(addends, `[`, !vapply(addends$calls, is_offset_call, NA))
  other[[2]] <- sum_of(Map(c, addends, lapply(own, `[`, !is_dot)))
  other
}

is_empty_side <- function(formula) {
  !is.null(formula) && deparse1(formula[[2]]) %in% c("0", "-1")
}

# Returns a table with each predictor's `role`, and the `prefix` of its parameters' names.
predictor_table <- function(family, others, labels) {
  means <- if (identical(family$categories, "unordered")) paste0(labels[-1], "_") else ""
  prefixes <- c(dispersion = paste0(family$aux, "_"), zi = "zi_")[others]
  data.frame(role = c(rep("mean", length(means)), others), prefix = c(means, unname(prefixes)))
}

# Returns the groups of all the `predictors`, from those `by_role`. One that is not in the first
# predictor has the number of its own, and that one's prefix on its name.
join_groups <- function(by_role, predictors) {
  groups <- join_lists(lapply(seq_len(nrow(predictors)), function(k) {
    own <- by_role[[predictors$role[k]]]
    if (k > 1) own <- lapply(own, function(group) `[[<-`(group, c("coding", "predictor"), k))
    stats::setNames(own, paste0(predictors$prefix[k], names(own), recycle0 = TRUE))
  }))
  if (anyDuplicated(names(groups)) > 0) {
    fail(
      "Two grouping factors would be named `", names(groups)[anyDuplicated(names(groups))],
      "`.\nRename one."
    )
  }
  groups
}

# `group` is one of a design, of a coding or of a fit.
predictor_of <- function(group) {
  group[["predictor"]] %||% 1L
}

# Returns a layout's `x`, whether it has an `intercept`, any coded `factor`, and any smooths'
# `basis` with the `sizes` of its blocks.
predictor_columns <- function(layout, frame, count, keys) {
  x <- layout_matrix(layout, frame, count, keys)
  found <- list(x = x, intercept = layout$intercept, factor = layout_factor(layout, frame))
  if (length(layout[["smooths"]]) == 0) {
    return(found)
  }
  smooth <- smooth_columns(layout$smooths, frame)
  found$x <- cbind(x, smooth$fixed)
  found$sizes <- smooth_sizes(layout$smooths)
  found$basis <- if (ncol(smooth$basis) > 0) smooth$basis
  found
}

with_smooths <- function(layout, smooths, frame) {
  if (length(smooths) > 0) {
    if (is_sharded()) {
      fail(
        "The basis of `", smooths[[1]]$label, "` depends on all the rows, and each rank has only ",
        "some.\nUse splines::ns() with `knots` and `Boundary.knots`."
      )
    }
    layout$smooths <- learn_smooths(smooths, frame)
    layout$variables <- union(layout$variables, unlist(lapply(layout$smooths, `[[`, "variables")))
    check_coefficient_names(layout_names(layout))
  }
  layout
}

# Returns the part of a design, or of a chunk of rows, that has the columns for this role.
part_for <- function(design, role) {
  if (role == "mean") design else design$others[[role]]
}

# Returns a fit's predictors. Each has its `role`; the indices in the draws of its `fixed`
# coefficients, with NA for an intercept that thresholds replace; and the positions of its `basis`
# coefficients among all the fit's. A fit from version 0.5.0 has one predictor.
fit_predictors <- function(fit) {
  fit$places[["predictors"]] %||% list(list(role = "mean", fixed = seq_along(fit$fixed)))
}

fit_roles <- function(fit) {
  unique(vapply(fit_predictors(fit), `[[`, "", "role"))
}
