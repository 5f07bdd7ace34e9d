#' Group effects and their variation
#'
#' `ranef()` gives each level's departure from the fixed effects, and `VarCorr()` the SDs and
#' correlations of those departures in the population. Both are shaped as in lme4. The generics are
#' those of nlme, which lme4 and rstanarm share, so the order of attaching does not matter.
#'
#' `VarCorr()` has the posterior means of the SDs and correlations, as `summary()` does, and builds
#' the covariance matrices from them. A variance there is thus the square of a mean SD, which is
#' less than the posterior mean of the variance that rstanarm reports.
#'
#' A factor in `zi` or `dispersion` is listed apart, under the prefix of that formula's parameters,
#' as in `zi_site` and `sigma_site`. A categorical response has each factor once for every category
#' but the first. If two terms on a factor share a column, the second is named as in
#' `(Intercept).1`. Smooths are not listed; `summary()` has their SDs.
#'
#' @param object,x The result of [gpu_glmer()]; for `print()` and `as.data.frame()`, of `ranef()` or
#'   `VarCorr()`.
#' @param condVar `TRUE` to include the effects' posterior covariances, or `FALSE`.
#' @param sigma,row.names,optional Not used.
#' @param digits A whole number of significant digits.
#' @param comp A character vector of the columns to print: `"Std.Dev."`, `"Variance"` or both.
#' @param ... Empty, except that `print()` and `as.data.frame()` ignore it.
#' @return `ranef()` gives a list with a data frame of posterior means for each grouping factor.
#'   Its attribute `"postVar"` is an array with a covariance matrix for each level, whose
#'   correlations come from the kept draws (`NA` with `keep = 0`). `as.data.frame()` gives a row for
#'   each effect: its factor `grpvar`, `term`, level `grp`, posterior mean `condval` and posterior
#'   SD `condsd`.
#'
#'   `VarCorr()` gives a list with a covariance matrix for each term, with the attributes `"stddev"`
#'   and `"correlation"`. `as.data.frame()` gives a row for each variance and covariance.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' VarCorr(fit)
#' head(ranef(fit)$Chick)
#' head(as.data.frame(ranef(fit)))
#' @export
ranef.gpubayes_glm <- function(object, condVar = TRUE, ...) { # nolint: object_name_linter.
  check_dots_empty(..., .known = "condVar")
  check_flag(condVar, "condVar")
  fit <- open_grouped(object, "ranef()")
  tables <- sapply(names(fit$groups), simplify = FALSE, function(name) {
    group <- fit$groups[[name]]
    structure(
      lapply(seq_along(group$columns), function(j) unname(group$mean[, j])),
      names = group$columns, class = "data.frame", row.names = group$levels,
      postVar = if (condVar) effect_covariances(group$sd, fit$kept$effects[[name]])
    )
  })
  # The second class lets lme4's dotplot() and qqmath() draw them.
  structure(tables, class = c("gpubayes_ranef", "ranef.mer"))
}

#' @importFrom nlme ranef
#' @export
nlme::ranef

#' @importFrom nlme VarCorr
#' @export
nlme::VarCorr

open_grouped <- function(object, what) {
  fit <- open_fit(object)
  if (length(fit$groups) == 0) {
    fail(what, " needs groups, but this fit of gpu_glm() has none.\nUse gpu_glmer().")
  }
  fit
}

# Returns [q, q, levels] covariances from the effects' [levels, q] SDs and their [draws, levels, q]
# kept draws.
effect_covariances <- function(sd, draws) {
  q <- ncol(sd)
  result <- array(NA_real_, c(q, q, nrow(sd)))
  for (j in seq_len(q)) result[j, j, ] <- sd[, j]^2
  if (q > 1 && NROW(draws) > 1) {
    map_chunks(nrow(sd), nrow(draws) * q, function(levels) {
      units <- lapply(seq_len(q), function(j) {
        x <- t(matrix(draws[, levels, j], nrow(draws)))
        x <- x - rowMeans(x)
        x * (sd[levels, j] / sqrt(rowSums(x^2)))
      })
      for (j in 2:q) {
        for (i in seq_len(j - 1)) {
          result[i, j, levels] <<- result[j, i, levels] <<- rowSums(units[[i]] * units[[j]])
        }
      }
    })
  }
  result
}

#' @rdname ranef.gpubayes_glm
#' @export
print.gpubayes_ranef <- function(x, digits = NULL, ...) {
  print(unclass(x), digits = digits)
  invisible(x)
}

#' @rdname ranef.gpubayes_glm
#' @export
as.data.frame.gpubayes_ranef <- function(x, row.names = NULL, optional = FALSE, ...) {
  gather <- function(fun) unlist(lapply(x, fun), use.names = FALSE)
  terms <- gather(function(table) rep(names(table), each = nrow(table)))
  # Ordered by the first effect, so that a plot of them is sorted.
  levels <- unique(gather(function(table) rownames(table)[order(table[[1]])]))
  table <- plain_table(
    grpvar = rep(names(x), gather(function(table) prod(dim(table)))),
    term = factor(terms, unique(terms)),
    grp = factor(gather(function(table) rep(rownames(table), ncol(table))), levels),
    condval = gather(identity)
  )
  table$condsd <- gather(function(table) {
    variances <- attr(table, "postVar")
    lapply(seq_len(NROW(variances)), function(j) sqrt(variances[j, j, ]))
  })
  table
}

# For each term of a grouping factor, this returns its `columns` among the factor's, and the indices
# in the draws of their `sd` and of their `cor`, which are in the order of upper.tri().
covariance_blocks <- function(fit, name) {
  sizes <- fit$groups[[name]]$blocks
  indices <- covariance_indices(fit)[[match(name, names(fit$groups))]]
  owners <- rep(seq_along(sizes), sizes)
  pair_owners <- rep(seq_along(sizes), choose(sizes, 2))
  lapply(seq_along(sizes), function(block) {
    columns <- which(owners == block)
    list(columns = columns, sd = indices$sd[columns], cor = indices$cor[pair_owners == block])
  })
}

#' @rdname ranef.gpubayes_glm
#' @export
VarCorr.gpubayes_glm <- function(x, sigma = 1, ...) {
  check_dots_empty(...)
  fit <- open_grouped(x, "VarCorr()")
  matrices <- lapply(names(fit$groups), function(name) {
    lapply(covariance_blocks(fit, name), function(block) {
      columns <- fit$groups[[name]]$columns[block$columns]
      sd <- stats::setNames(posterior_means(fit, block$sd), columns)
      upper <- matrix(0, length(sd), length(sd), dimnames = list(columns, columns))
      upper[upper.tri(upper)] <- posterior_means(fit, block$cor)
      correlation <- upper + t(upper) + diag(length(sd))
      structure(correlation * outer(sd, sd), stddev = sd, correlation = correlation)
    })
  })
  structure(
    unlist(matrices, recursive = FALSE),
    names = make.unique(rep(names(fit$groups), lengths(matrices))),
    sc = stats::sigma(fit), useSc = family_of(fit)$real && !is.null(aux_index(fit)),
    class = "gpubayes_varcorr"
  )
}

#' @rdname ranef.gpubayes_glm
#' @export
as.data.frame.gpubayes_varcorr <- function(x, row.names = NULL, optional = FALSE, ...) {
  tables <- lapply(names(x), function(name) {
    covariance <- x[[name]]
    columns <- rownames(covariance)
    pairs <- which(lower.tri(covariance), arr.ind = TRUE)
    plain_table(
      grp = name, var1 = c(columns, columns[pairs[, 2]]),
      var2 = c(rep(NA, length(columns)), columns[pairs[, 1]]),
      vcov = c(diag(covariance), covariance[pairs]),
      sdcor = c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs])
    )
  })
  residual <- if (attr(x, "useSc")) {
    sd <- attr(x, "sc")
    plain_table(grp = "Residual", var1 = NA, var2 = NA, vcov = sd^2, sdcor = sd)
  }
  do.call(rbind, c(tables, list(residual)))
}

#' @rdname ranef.gpubayes_glm
#' @export
print.gpubayes_varcorr <- function(x, digits = 3, comp = "Std.Dev.", ...) {
  digits <- check_count(digits, "digits", most = 22)
  comp <- vapply(comp, check_option, "", "comp", c("Variance", "Std.Dev."))
  table <- as.data.frame(x)
  table <- table[is.na(table$var2), ]
  widest <- max(vapply(x, nrow, integer(1)))
  correlations <- matrix("", nrow(table), widest - 1)
  colnames(correlations) <- c("Corr", character(widest))[seq_len(widest - 1)]
  for (name in names(x)) {
    correlation <- attr(x[[name]], "correlation")
    pairs <- which(lower.tri(correlation), arr.ind = TRUE)
    cells <- cbind(match(name, table$grp) - 1 + pairs[, 1], pairs[, 2])
    correlations[cells] <- sprintf("%5.2f", correlation[pairs])
  }
  sizes <- cbind(
    Variance = format(table$vcov, digits = digits), Std.Dev. = format(table$sdcor, digits = digits)
  )
  shown <- cbind(
    Groups = replace(table$grp, duplicated(table$grp), ""), Name = table$var1,
    sizes[, comp, drop = FALSE], correlations
  )
  rownames(shown) <- character(nrow(shown))
  print(shown, quote = FALSE, na.print = "")
  invisible(x)
}
