# Computes a regression's linear predictors for each draw.

# Returns the draws that an answer uses: `beta` [draws, p], the smooths' `basis`
# coefficients, any `aux`, `df` and `thresholds`, `chain`, their `rows` in
# pooled_draws() and their indices among the `kept` draws. They are the kept draws if there are any,
# so that all the answers of a fit line up, and in the order of as.matrix(). `count` of them are
# spread evenly.
regression_draws <- function(fit, count = NULL) {
  rows <- draw_rows(fit)
  picked <- order(rows)
  if (!is.null(count)) {
    picked <- picked[thin_rows(length(rows), check_count(count, "draws", most = length(rows)))]
  } else if (!is.null(fit$kept)) {
    warn_of_few_draws(length(rows), "group effects")
  }
  pick_draws(fit, rows[picked], picked)
}

# Returns `count` draws at random, which repeat only if there are too few. `joint` asks for kept
# draws.
random_draws <- function(fit, count, joint) {
  if (!joint) fit["kept"] <- list(NULL)
  rows <- draw_rows(fit)
  picked <- rep_len(sample.int(length(rows), min(count, length(rows))), count)
  pick_draws(fit, rows[picked], picked)
}

pick_draws <- function(fit, rows, kept) {
  of <- function(kind) if (!is.null(fit$places[[kind]])) draws_at(fit, rows, fit$places[[kind]])
  list(
    rows = rows, kept = kept, chain = (rows - 1) %/% nrow(fit$draws) + 1,
    beta = draws_at(fit, rows, seq_along(fit$fixed)), basis = of("basis"), aux = c(of("aux")),
    df = c(of("df")), thresholds = of("thresholds")
  )
}

# Returns the list of fun(at, chunk) for consecutive chunks of the `reader`'s rows. `at` has the
# family's parameters, as families-contract.R describes.
map_linear <- function(fit, reader, draws, terms, fun) {
  linear <- linear_predictor(fit, draws, terms, reader$count)
  map_chunks(reader$count, linear_width(fit, draws, terms), function(rows) {
    chunk <- reader$read(rows)
    fun(linear(chunk), chunk)
  })
}

# Returns the [draws, rows] matrix of fun(at, chunk), filled in place. If there are `categories`,
# that is a list of matrices, and the result is an array with a layer for each.
fill_linear <- function(fit, reader, draws, terms, fun, advice, categories = NULL) {
  layers <- if (!is.null(categories)) length(categories)
  check_size(length(draws$rows), reader$count * as.double(layers %||% 1), advice)
  names <- c(
    list(draw_labels(fit, draws$rows), row_labels(reader)), if (!is.null(layers)) list(categories)
  )
  result <- array(0, c(length(draws$rows), reader$count, layers), dimnames = names)
  map_linear(fit, reader, draws, terms, function(at, chunk) {
    if (is.null(layers)) {
      result[, chunk$rows] <<- fun(at, chunk)
    } else {
      result[, chunk$rows, ] <<- unlist(fun(at, chunk))
    }
    NULL
  })
  result
}

# Returns about how many values a row takes to compute.
linear_width <- function(fit, draws, terms) {
  dense <- min(ncol(draws$beta), length(fit$coding$fixed$names))
  matrices <- max(length(fit_predictors(fit)), length(fit_categories(fit)))
  max(dense, length(draws$rows) * max(matrices, lengths(lapply(terms, `[[`, "columns"))))
}

# Returns a function from a chunk of `count` rows to the family's parameters there. Those of a role
# that the chunk has no columns for are left out.
linear_predictor <- function(fit, draws, terms, count) {
  sources <- lapply(terms, effect_source, fit, draws, count)
  checks <- lapply(terms, covariance_check, fit, draws)
  predictors <- lapply(fit_predictors(fit), function(predictor) {
    beta <- draws$beta[, predictor$fixed, drop = FALSE]
    beta[, is.na(predictor$fixed)] <- 0
    basis <- if (length(predictor[["basis"]]) > 0) draws$basis[, predictor$basis, drop = FALSE]
    list(role = predictor$role, beta = beta, basis = basis)
  })
  roles <- vapply(predictors, `[[`, "", "role")
  family <- family_of(fit)
  is_categorical <- identical(family$categories, "unordered")
  once <- without_repeats()
  function(chunk) {
    etas <- lapply(predictors, function(predictor) {
      part <- part_for(chunk, predictor$role)
      if (!is.null(part)) population_predictor(predictor, part)
    })
    for (i in seq_along(terms)) {
      group <- chunk$groups[[terms[[i]]$group]]
      checks[[i]](group)
      k <- predictor_of(fit$groups[[terms[[i]]$group]])
      etas[[k]] <- add_effects(etas[[k]], sources[[i]](group$level), group$z, terms[[i]]$columns)
    }
    if (family$sign != 0 && any(family$sign * etas[[1]] < 0)) once(warn_of_range(family))
    of <- function(role) if (role %in% roles) etas[[match(role, roles)]]
    list(
      eta = if (is_categorical) etas else etas[[1]], zero = of("zi"), df = draws$df,
      aux = if (is.null(of("dispersion"))) draws$aux else exp(of("dispersion")),
      thresholds = draws$thresholds
    )
  }
}

warn_of_range <- function(family) {
  warn(
    "In some draws of these rows the linear predictor is ",
    if (family$sign > 0) "below" else "above",
    " 0, where the ", family$link_name,
    " link gives no valid mean.\nThe model holds only near the ",
    "fitted rows. Use the ", if (family$sign > 0) "log" else "logit",
    " link to predict beyond them."
  )
}

population_predictor <- function(predictor, part) {
  eta <- combine_columns(predictor$beta, part)
  if (!is.null(predictor$basis)) eta <- eta + tcrossprod(predictor$basis, part$basis)
  if (is.null(part$offset)) eta else eta + along_rows(part$offset, eta)
}

add_effects <- function(eta, effects, z, columns) {
  for (j in seq_along(effects)) {
    own <- z[, columns[j]]
    eta <- eta + if (all(own == 1)) effects[[j]] else effects[[j]] * along_rows(own, eta)
  }
  eta
}

# Returns a function from rows' levels to a [draws, rows] matrix of effects for each column of a
# term. Levels beyond the fit's are drawn from the population, as are all of a term that is
# `redrawn`.
effect_source <- function(term, fit, draws, count) {
  known <- length(fit$groups[[term$group]]$levels)
  fresh <- population_effects(fit, draws, term, known + count)
  kept <- if (!term$redrawn) fit$kept$effects[[term$group]]
  # R takes columns from a matrix several times faster than slices from an array.
  if (!is.null(kept)) dim(kept) <- c(nrow(kept), known * dim(kept)[3])
  function(levels) {
    new <- term$redrawn | levels > known
    if (all(new)) {
      return(fresh(levels))
    }
    if (is.null(kept)) refuse_unkept()
    drawn <- if (any(new)) fresh(levels[new])
    lapply(seq_along(term$columns), function(j) {
      effects <- kept[draws$kept, pmin(levels, known) + known * (term$columns[j] - 1), drop = FALSE]
      if (any(new)) effects[, new] <- drawn[[j]]
      effects
    })
  }
}

refuse_unkept <- function() {
  fail("This needs draws of the group effects, but the fit kept none.\n", keep_advice)
}

# A page has at least this many values, so that seeding is a small share of its cost.
min_page_values <- 100

# Effects drawn from the population, for levels up to `max_level`. A level must have the same
# effects wherever its rows are, and storing them would take memory without bound. So each page of
# levels has its own seed, and is drawn again when it is needed.
population_effects <- function(fit, draws, term, max_level) {
  count <- length(draws$rows)
  q <- length(term$columns)
  size <- ceiling(min_page_values / (count * q))
  seeds <- choleskys <- NULL
  function(levels) {
    if (is.null(seeds)) {
      seeds <<- sample.int(.Machine$integer.max, ceiling(max_level / size))
      choleskys <<- covariance_choleskys(fit, draws$rows, term)
    }
    page <- (levels - 1L) %/% size + 1L
    pages <- unique(page)
    normal <- keeping_seed(vapply(seeds[pages], function(seed) {
      set.seed(seed)
      stats::rnorm(count * q * size)
    }, numeric(count * q * size)))
    dim(normal) <- c(count, q * size * length(pages))
    before <- q * ((match(page, pages) - 1) * size + (levels - 1) %% size)
    units <- lapply(seq_len(q), function(k) normal[, before + k, drop = FALSE])
    lapply(seq_len(q), function(j) {
      Reduce(`+`, lapply(seq_len(j), function(k) choleskys[, j, k] * units[[k]]))
    })
  }
}
