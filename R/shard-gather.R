#' @rdname gpu_shard
#' @export
gpu_gather <- function(fit) {
  with_ranks(TRUE, "cpu", {
    if (!inherits(fit, "gpubayes_fit") || is_sharded() && !is_shard_fit(fit)) {
      fail("`fit` must be this rank's fit of a gpu_shard(), not ", describe(fit), ".")
    }
    check_own_shard(fit)
    agreed(list(fit$draws[nrow(fit$draws), , ], fit$sampler$detailed), "the fit that they gather")
    fits <- from_ranks(fit, to_all = FALSE)
  })
  if (length(fits) > 1) join_fits(fits) else fits[[1]]
}

join_fits <- function(fits) {
  places <- lapply(fits, function(fit) fit$sampler$shard$own)
  sorted <- order(unlist(places))
  # `pick` gives an array of each fit, whose index `along` is the unit.
  join <- function(pick, along = 1) {
    parts <- lapply(fits, pick)
    if (is.null(dim(parts[[1]]))) {
      return(unlist(parts)[sorted])
    }
    labels <- unlist(lapply(parts, function(x) dimnames(x)[[along]]))
    joined <- slice_array(bind_arrays(lapply(parts, unname), along), sorted, along)
    names <- dimnames(parts[[1]])
    structure(joined, dimnames = if (!is.null(names)) replace(names, along, list(labels[sorted])))
  }
  whole <- fits[[1]]
  for (name in intersect(c("coefficients", "acceptance", "sigma"), names(whole))) {
    whole[[name]] <- join(function(fit) fit[[name]])
  }
  for (name in intersect(c("coefficients", "sigma"), names(whole$kept))) {
    whole$kept[[name]] <- join(function(fit) fit$kept[[name]], 2)
  }
  if (length(whole$sampler$model$covariates) > 0) {
    whole$sampler$model$covariates <- join(function(fit) fit$sampler$model$covariates)
  }
  whole$data <- stack_tables(lapply(fits, `[[`, "data"))
  whole$sampler$parts[[1]]$state <- join_states(fits, lengths(places), sorted)
  whole$sampler$shard <- NULL
  whole$description <- utils::head(whole$description, -1)
  whole["kept"] <- list(relabel_components(whole))
  with_call_fingerprints(whole, panel_formula_code(whole))
}

# These arrays of Panel::archive() have values for each unit, in each chain or for all chains. The
# "whitener" is the linear model's for each chain, and the logit's for all.
chain_states <- c(
  "beta", "gradient", "log_likelihood", "error_sd", "log_step", "label", "beta_sum", "monitor_sum"
)
common_states <- c("anchor", "curvature_sum", "measured_sum")

join_states <- function(fits, counts, sorted) {
  states <- lapply(fits, function(fit) fit$sampler$parts[[1]]$state)
  by_chain <- c(chain_states, if (inherits(fits[[1]], "gpubayes_hlm")) "whitener")
  whole <- states[[1]]
  for (name in intersect(c(chain_states, common_states, "whitener"), names(whole))) {
    chains <- if (name %in% by_chain) fits[[1]]$sampling$chains else 1
    parts <- Map(function(state, count) {
      array(state[[name]], c(length(state[[name]]) / count / chains, count, chains))
    }, states, counts)
    whole[[name]] <- c(slice_array(bind_arrays(parts, 2), sorted, 2))
  }
  # A unit may now be in another bin, so the bins' sums are to be found again.
  replace(whole, "rebuilt", 1)
}
