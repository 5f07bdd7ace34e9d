# Joins the ranks' fits of gpu_hmnl() or gpu_hlm().

join_panel_fits <- function(fits) {
  sorted <- split_order(fits)
  join <- function(pick, along = 1) join_by_unit(lapply(fits, pick), sorted, along)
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
  used <- c(all.vars(whole$coding$terms), all.vars(whole$covariates$terms))
  whole$data <- stack_tables(lapply(fits, function(fit) {
    keys <- setdiff(names(fit$data), used)
    replace(fit$data, keys, lapply(fit$data[keys], as_plain_key))
  }))
  whole$sampler$parts[[1]]$state <- join_panel_states(fits, sorted)
  whole["kept"] <- list(relabel_components(whole))
  with_call_fingerprints(whole, panel_formula_code(whole))
}

# These arrays of Panel::archive() have values for each unit, in each chain or for all chains. The
# "whitener" is the linear model's for each chain, and the logit's for all.
chain_states <- c(
  "beta", "gradient", "log_likelihood", "error_sd", "log_step", "label", "beta_sum", "monitor_sum"
)
common_states <- c("anchor", "curvature_sum", "measured_sum")

join_panel_states <- function(fits, sorted) {
  counts <- split_counts(fits)
  states <- lapply(fits, function(fit) fit$sampler$parts[[1]]$state)
  by_chain <- c(chain_states, if (inherits(fits[[1]], "gpubayes_hlm")) "whitener")
  whole <- states[[1]]
  for (name in intersect(c(chain_states, common_states, "whitener"), names(whole))) {
    chains <- if (name %in% by_chain) fits[[1]]$sampling$chains else 1
    size <- length(whole[[name]]) / counts[1] / chains
    whole[[name]] <- join_padded(lapply(states, `[[`, name), counts, sorted, size)
  }
  # A unit may now be in another bin, so the bins' sums are to be found again.
  replace(whole, "rebuilt", 1)
}
