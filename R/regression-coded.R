# Chooses the fixed factor that is stored as level codes, and not as columns of the model matrix.
# The fixed layout then describes the other columns, and its field `coded` has the factor's
# `variable`, its columns' `names`, and the number of columns that come `before` them.

# From about this many levels, the codes are the faster on the CPU.
min_coded_levels <- 100

# The coded factor's moves have no local scales, and need all the rows. `priors` are the user's four
# arguments.
allows_coded_factor <- function(priors) {
  !reads_as_released() && !is_sharded() && !any(vapply(priors[1:2], has_local_scales, NA))
}

# The coded factor's moves need a log likelihood that is concave in one unbounded predictor.
takes_coded_factor <- function(family) {
  family$sign == 0 && family$transform == "none" && is.null(family$categories) && is.null(family$df)
}

# Returns the fixed effects' layout, with a coded factor if one of the `candidates` can be one.
learn_fixed_layout <- function(effects, frame, contrasts, rows, candidates) {
  check_width <- check_fixed_width(rows)
  for (name in utils::head(candidates, 1)) {
    # A number stands for the factor, and gives the place and the prefix of its columns.
    stand_in <- replace(frame, name, list(double(rows)))
    others <- contrasts[names(contrasts) != name]
    layout <- learn_layout(effects, stand_in, others, check_width, check_names = identity)
    layout <- with_coded_factor(layout, name, levels(frame[[name]]))
    # With fewer rows, the default priors and the search for redundant columns follow other rules.
    if (2 * length(check_coefficient_names(layout_names(layout))) < rows) {
      return(layout)
    }
  }
  learn_layout(effects, frame, contrasts, check_width)
}

# Returns the names of the factors that could be coded, with the most levels first. `groups` are
# from learn_groups().
coded_candidates <- function(effects, frame, contrasts, groups) {
  terms <- effects$terms
  counts <- vapply(frame[names(predictors(terms))], nlevels, integer(1))
  is_codable <- function(i) {
    x <- frame[[names(counts)[i]]]
    in_terms <- attr(terms, "factors")[i, ] > 0
    contrast <- as.list(contrasts)[[names(counts)[i]]] %||% attr(x, "contrasts") %||%
      getOption("contrasts")[[1 + is.ordered(x)]]
    identical(contrast, "contr.treatment") && identical(attr(terms, "order")[in_terms], 1L) &&
      !any(vapply(groups, contains_levels, NA, x))
  }
  large <- if (attr(terms, "intercept") == 1) which(counts >= min_coded_levels)
  names(counts)[Filter(is_codable, large[order(-counts[large])])]
}

# If each level of `x` lies within one group, only the priors tell the groups' intercepts from its
# coefficients. The transport move follows that ridge, but only for columns of the model matrix.
contains_levels <- function(group, x) {
  has_intercept <- any(vapply(group$coding$layouts, `[[`, NA, "intercept"))
  has_intercept && all(group$level == last_by_level(group$level, as.integer(x))[as.integer(x)])
}

# Returns the value in the last row of each level.
last_by_level <- function(values, level) {
  replace(integer(max(level)), level, values)
}

# Takes the stand-in for the factor out of a layout. As one of the `runs`, model.matrix() never sees
# its levels.
with_coded_factor <- function(layout, name, levels) {
  at <- layout$copied[[name]]
  close_gap <- function(indices) indices - (indices > at)
  layout$coded <- list(
    variable = name, names = paste0(layout$names[at], levels[-1]), before = at - 1L
  )
  layout$names <- layout$names[-at]
  layout$copied <- lapply(layout$copied[names(layout$copied) != name], close_gap)
  layout$to <- close_gap(layout$to)
  layout$runs <- c(layout$runs, name)
  layout
}

# Returns the names of all the columns that a layout stands for.
layout_names <- function(layout) {
  smooth <- unlist(lapply(layout[["smooths"]], `[[`, "fixed"))
  c(append(layout$names, layout$coded$names, layout$coded$before %||% 0), smooth)
}

# Returns the `factor` of a design, as regression-coded-columns.R describes it, or NULL.
layout_factor <- function(layout, frame) {
  coded <- layout$coded
  if (!is.null(coded)) {
    names <- layout_names(layout)
    own <- coded$before + seq_along(coded$names)
    list(
      variable = coded$variable, level = as.integer(frame[[coded$variable]]), names = names,
      columns = c(NA, own), dense = seq_along(names)[-own]
    )
  }
}
