#' @rdname predict.gpubayes_hmnl
#' @order 2
#' @export
predict.gpubayes_hlm <- function(object, newdata = NULL, units = NULL, probs = c(0.05, 0.95),
                                 summary = TRUE, ...) {
  check_dots_empty(..., .known = names(formals(predict.gpubayes_hlm)))
  fit <- open_coded_fit(object)
  probs <- check_probs(probs)
  data <- if (is.null(newdata)) fit$data else new_panel_table(fit$coding, newdata)
  rows <- c(new_units(fit$coding, data), list(keys = prediction_keys(fit$coding, data)))
  if (is.null(fit$kept) && isTRUE(summary)) {
    indices <- match_labels(rows$ids, rownames(fit$coefficients))
    if (!anyNA(indices)) {
      return(predict_means(fit, rows, indices, is.null(newdata)))
    }
  }
  draws <- length(need_kept(fit, "These predictions need")$chain)
  result <- prediction_space(nrow(data), draws, probs, summary)
  observed <- log_score <- numeric(nrow(data))

  visit <- function(members, coefficients, indices, z) {
    own <- run_items(rows$unit_starts, members)
    k <- dim(coefficients)[3]
    map_chunks(length(own$items), max(nrow(coefficients), k * max(NCOL(z), 1)), function(chunk) {
      x <- rows$design(own$items[chunk])
      at <- rows$rows[own$items[chunk]]
      owners <- indices[own$owner[chunk]]
      expected <- linear_draws(coefficients, owners, x)
      found <- if (summary) prediction_summary(expected, probs) else t(expected)
      if (summary) {
        response <- if (is.null(z)) {
          list(mean = expected, sd = fit$kept$sigma[, owners, drop = FALSE])
        } else {
          new_unit_response(fit, x[, seq_len(k), drop = FALSE], z[owners, , drop = FALSE])
        }
        found[, "mean"] <- colMeans(response$mean)
        if (rows$answered) {
          observed[at] <<- x[, k + 1]
          log_score[at] <<- log_column_means(log_normal_pdf(x[, k + 1], response$mean, response$sd))
        }
      }
      result[at, ] <<- found
      NULL
    })
  }
  min_draws <- if (summary) min_summary_draws else 1
  known <- visit_respondents(fit, rows$ids, data, units, "units", min_draws, visit)
  if (!summary) {
    return(in_draw_order(t(result), fit))
  }
  row_predictions(result, rows, observed, log_score, known, is.null(newdata))
}

# Returns a [draws, rows] matrix of expected responses. `x` may have further columns after the
# regressors.
linear_draws <- function(coefficients, owners, x) {
  total <- 0
  for (j in seq_len(dim(coefficients)[3])) {
    total <- total + coefficients[, owners, j] * rep(x[, j], each = nrow(coefficients))
  }
  matrix(total, nrow(coefficients))
}

# Returns a [draws, rows] matrix of log densities, for a response in each row.
log_normal_pdf <- function(y, mean, sd) {
  matrix(stats::dnorm(rep(y, each = nrow(mean)), mean, sd, log = TRUE), nrow(mean))
}

# A new unit's response is normal, given a draw of the population and an error variance. Averaging
# such densities has little noise, whereas drawn coefficients would seldom land near the response.
# The error variances are quantiles of their prior, each paired with a kept draw in turn.
new_unit_response <- function(fit, x, z) {
  kept <- fit$kept
  draws <- length(kept$chain)
  # Row by row, the outer product of `a` and `b`, in the order of a matrix's elements.
  products <- function(a, b) {
    a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] *
      b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
  }
  weigh <- function(parameters, by) t(by %*% matrix(parameters, ncol = draws))
  mean <- weigh(kept$means, x)
  if (ncol(z) > 0) mean <- mean + weigh(kept$effects, products(x, z))
  cycle <- rep(seq_len(draws), ceiling(min_summary_draws / draws))
  prior <- fit$error_prior
  errors <- prior$degrees * prior$scale / stats::qchisq(stats::ppoints(cycle), prior$degrees)
  covariances <- matrix(kept$covariances, ncol = draws)
  spreads <- map_chunks(nrow(x), nrow(covariances), function(rows) {
    own <- x[rows, , drop = FALSE]
    t(products(own, own) %*% covariances)
  })
  variance <- do.call(cbind, spreads)[cycle, , drop = FALSE] + errors
  list(mean = mean[cycle, , drop = FALSE], sd = sqrt(variance))
}

# The mean is linear in the coefficients, so their posterior means give it exactly.
predict_means <- function(fit, rows, indices, fitted) {
  k <- ncol(fit$coefficients)
  owners <- rep.int(indices, diff(rows$unit_starts))
  found <- do.call(rbind, map_chunks(length(owners), k, function(positions) {
    x <- rows$design(positions)
    beta <- fit$coefficients[owners[positions], , drop = FALSE]
    cbind(mean = rowSums(x[, seq_len(k), drop = FALSE] * beta), observed = x[, k + 1])
  }))[order(rows$rows), , drop = FALSE]
  known <- rep(TRUE, length(indices))
  row_predictions(found[, "mean", drop = FALSE], rows, found[, "observed"], NULL, known, fitted)
}

row_predictions <- function(estimates, rows, observed, log_score, known, fitted) {
  if (!rows$answered) {
    return(new_predictions(rows$keys, estimates, "means"))
  }
  known <- rep.int(known, diff(rows$unit_starts))[order(rows$rows)]
  scores <- error_scores(estimates, observed, log_score, known, c("units", "rows"))
  new_predictions(rows$keys, estimates, "means", observed, scores, fitted)
}
