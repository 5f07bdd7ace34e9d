# This file makes the families that treat 0 apart: truncated counts, and mixtures with a certain 0.

# `log_zero(at)` is the log probability of 0 before truncation, and `upper_quantile(p, at)` the
# count that is exceeded with that probability.
truncated_family <- function(name, functor, log_zero, upper_quantile, traits) {
  read <- function(values, weights, name, rows) {
    response <- read_counts(values, weights, name, rows)
    advice <- "A truncated family has no zeros. To model them too, add `zi = ~1`."
    refuse_response(response$y == 0, response$y, name, rows, advice)
    response
  }
  draw <- function(trials, at, mean) {
    pmax(upper_quantile(stats::runif(length(at$eta)) * -expm1(log_zero(at)), at), 1)
  }
  expected <- function(at) {
    positive <- -expm1(log_zero(at))
    ifelse(positive > 0, exp(at$eta) / positive, 1)
  }
  do.call(new_family, c(list(name, "log", functor, read, draw, expected = expected), traits))
}

# Returns the mixture of a certain 0 with `family`, whose key is `base`.
with_zeros <- function(family, name, zeros, base) {
  own <- list(
    name = name, label = paste0(name, " (", family$link_name, ")"), zeros = zeros, base = base,
    aliases = NULL, name_note = NULL, censorable = FALSE,
    read = if (family$discrete) read_counts else read_amounts,
    simulate = function(trials, at) {
      replace(family$simulate(trials, at), stats::rlogis(length(at$zero)) < at$zero, 0)
    },
    expected = function(at) stats::plogis(-at$zero) * family$expected(at)
  )
  replace(family, names(own), own)
}

# Returns the key of the family that a `zi` formula makes of this one.
family_with_zeros <- function(key) {
  family <- regression_families[[key]]
  if (!is.null(family$zeros)) {
    return(key)
  }
  bases <- unlist(lapply(regression_families, `[[`, "base"))
  if (!key %in% bases) {
    fail(
      "The family ", family$label, " cannot have `zi`.\nThose that can are ",
      enumerate(vapply(regression_families[bases], `[[`, "", "label"), most = Inf), "."
    )
  }
  names(bases)[match(key, bases)]
}
