# Names a regression's parameters, and records where each kind is among the draws.

# Returns the `names` of the variables, those that are `fixed` effects, the `indices` of each kind,
# and the `order` that takes the sampler's variables to these. src/models/regression/sampler.h lists
# the sampler's. `design` has only the useful columns.
regression_variables <- function(design, key, horseshoe) {
  family <- regression_families[[key]]
  predictors <- design$predictors
  parts <- lapply(predictors$role, part_for, design = design)
  in_each <- function(fun) {
    Map(paste0, predictors$prefix, lapply(parts, fun), recycle0 = TRUE, USE.NAMES = FALSE)
  }
  fixed <- in_each(column_names)
  blocks <- in_each(function(part) names(part$sizes))
  basis <- Map(function(part, names) {
    sizes <- part$sizes %||% integer()
    sprintf("s[%s,%d]", rep(names, sizes), sequence(sizes))
  }, parts, blocks)
  thresholds <- if (!is.null(design[["anchor"]])) threshold_names(design)
  if (!is.null(thresholds)) fixed[[1]][1] <- thresholds[1]
  covariances <- Map(covariance_names, design$groups, names(design$groups))

  # Each variable has a name, a kind and an owner, first in the sampler's order.
  rows <- function(kind, names, owner = 0) {
    list(
      name = as.character(names), kind = rep(kind, length(names)), owner = rep(owner, length(names))
    )
  }
  pieces <- c(
    join_lists(
      lapply(
        seq_along(parts),
        function(k) list(rows("fixed", fixed[[k]], k), rows("basis", basis[[k]], k))
      )
    ),
    list(
      rows("gap", thresholds[-1]), rows("df", family$df),
      rows("aux", if (is.null(design$others$dispersion)) family$aux),
      rows(
        "scale",
        if (!is.null(horseshoe)) c("global_scale", if (is.finite(horseshoe$slab_df)) "slab_scale")
      )
    ),
    join_lists(
      Map(
        function(own, g) list(rows("sd", own$sd, g), rows("cor", own$cor, g)), covariances,
        seq_along(covariances)
      )
    ),
    list(rows("sds", sprintf("sds[%s]", unlist(blocks))))
  )
  table <- join_chunks(pieces)
  if (length(table$name) == 0) {
    fail("The model has no parameters.\nAdd an intercept or a predictor.")
  }
  ranks <- c(gap = 1, fixed = 2, aux = 3, df = 4, scale = 5, sd = 6, cor = 6, sds = 7, basis = 8)
  ranks <- ranks[table$kind]
  if (!is.null(thresholds)) ranks[1] <- 0
  order <- order(ranks)
  table <- lapply(table, `[`, order)
  list(
    # A predictor may be called sigma, and then it is the predictor that gets the suffix.
    names = rev(make.unique(rev(table$name))),
    fixed = table$name[table$kind %in% c("gap", "fixed")],
    indices = variable_places(table, predictors$role, names(design$groups), length(thresholds)),
    order = order
  )
}

covariance_names <- function(group, name) {
  columns <- colnames(group$z)
  block <- block_of(group)
  pairs <- which(outer(block, block, `==`) & upper.tri(diag(length(block))), arr.ind = TRUE)
  list(
    sd = sprintf("sd[%s,%s]", name, columns),
    cor = sprintf("cor[%s,%s,%s]", name, columns[pairs[, 1]], columns[pairs[, 2]])
  )
}

# `table` has each variable's `kind` and `owner`, in the order of the draws.
variable_places <- function(table, roles, groups, thresholds) {
  find <- function(kind, owner = table$owner) which(table$kind == kind & table$owner == owner)
  basis <- find("basis")
  predictors <- lapply(seq_along(roles), function(k) {
    fixed <- find("fixed", k)
    if (thresholds > 0) fixed[1] <- NA
    list(role = roles[k], fixed = fixed, basis = match(find("basis", k), basis))
  })
  groups <- lapply(stats::setNames(seq_along(groups), groups), function(g) {
    list(sd = find("sd", g), cor = find("cor", g))
  })
  optional <- list(
    aux = find("aux"), df = find("df"), thresholds = seq_len(thresholds), basis = basis
  )
  c(Filter(length, optional), list(groups = groups, predictors = predictors))
}

# These two read the `indices` of regression_variables() from a fit.
aux_index <- function(fit) {
  fit$places[["aux"]]
}

covariance_indices <- function(fit) {
  fit$places$groups
}
