# Describes a regression's parameters and data, for the methods of other packages.

# Returns a row for each variable of the draws but the smooths' basis coefficients. It has the
# variable's `index` and `name`; its `kind`, which is "fixed", "aux", "sds", "sd" or "cor"; the
# `role` of its predictor; any `group`; and its `term`.
parameter_table <- function(fit) {
  names <- rownames(fit$diagnostics)
  table <- plain_table(
    index = seq_along(names), name = names, kind = "aux", role = "mean", group = NA_character_,
    term = names
  )
  table$kind[seq_along(fit$fixed)] <- "fixed"
  table$kind[table$index > length(fit$fixed) & base_names(names) == "sds"] <- "sds"
  for (predictor in Filter(function(x) x$role != "mean", fit_predictors(fit))) {
    table$role[predictor$fixed] <- predictor$role
    table$term[predictor$fixed] <- without_prefix(fit$fixed[predictor$fixed], fit, predictor$role)
  }
  for (name in names(fit$groups)) {
    role <- group_role(fit, name)
    for (block in covariance_blocks(fit, name)) {
      columns <- fit$groups[[name]]$columns[block$columns]
      pairs <- outer(columns, columns, paste, sep = ".")
      at <- c(block$sd, block$cor)
      table$kind[at] <- rep(c("sd", "cor"), lengths(block[c("sd", "cor")]))
      table$term[at] <- c(columns, pairs[upper.tri(pairs)])
      table[at, c("role", "group")] <- list(role, without_prefix(name, fit, role))
    }
  }
  table[!table$index %in% fit$places[["basis"]], ]
}

# Returns a row for each level and column of each grouping factor. It has the `name`, `role`,
# `group` and `term` as above, the `level`, and the effect's `mean` and `sd` over all draws.
effect_table <- function(fit) {
  as_index <- function(x) make.unique(gsub("[][,[:space:]]", ".", x))
  do.call(rbind, lapply(names(fit$groups), function(name) {
    group <- fit$groups[[name]]
    role <- group_role(fit, name)
    by_column <- function(x) rep(x, each = length(group$levels))
    plain_table(
      name = sprintf(
        "r_%s[%s,%s]", name, as_index(group$levels), by_column(as_index(group$columns))
      ),
      role = role, group = without_prefix(name, fit, role), level = group$levels,
      term = by_column(group$columns), mean = c(group$mean), sd = c(group$sd)
    )
  }))
}

group_role <- function(fit, name) {
  fit_predictors(fit)[[predictor_of(fit$groups[[name]])]]$role
}

# A category's prefix stays, since it is all that tells the mean's predictors apart.
without_prefix <- function(names, fit, role) {
  prefix <- if (role == "mean") "" else predictor_table(family_of(fit), role, NULL)$prefix
  substring(names, nchar(prefix[length(prefix)]) + 1)
}

# Returns the fitted rows of the columns that the model mentions. Value labels become factors.
model_data <- function(fit) {
  coding <- fit$coding
  data <- fit$data
  # The fit may also hold the value of a Surv(), which other packages cannot take as a column.
  if (coding$variables$kinds[[coding$response$name]] == "relative") {
    data[[coding$response$name]] <- NULL
  }
  labelled <- intersect(names(Filter(is_labelled, data)), names(coding$frame))
  data[labelled] <- new_frame(coding, labelled, fit$data, list(table = "data"))
  data
}

# A `package` that sets the columns of the data gets a wrong answer from any of these variables that
# does not follow its own row, as x - ave(x, g) and d$x do not.
refuse_unsettable <- function(fit, variables, package) {
  kinds <- fit$coding$variables$kinds
  for (name in intersect(variables, names(kinds)[kinds != "plain"])) {
    fail(
      package, " cannot set `", name, "`, which is not a function of each row's own columns.\n",
      "Make it a column of `data`, and fit again."
    )
  }
}

# Returns the formula of a role with the response on its left, or NULL.
role_formula <- function(fit, role) {
  side <- if (role == "mean") fit$formula[[3]] else fit[["others"]][[role]]$formula[[2]]
  if (!is.null(side)) `[[<-`(fit$formula, 3, side)
}

formula_bars <- function(formula) {
  addends <- summands(formula[[length(formula)]])
  Filter(is_bar, addends$calls[addends$added])
}
