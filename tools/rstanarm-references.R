# Writes reference posteriors from long runs of rstanarm, on one core. From the package's root:
#
#   Rscript tools/rstanarm-references.R [NAME ...]
#
# The names are those of `reference_regressions`; with none it writes them all.
suppressPackageStartupMessages(library(rstanarm))
source("tests/testthat/helper-regression-references.R")

rstanarm_names <- list(
  gpu_glmer = quote(stan_glmer), gpu_glm = quote(stan_glm), prior_student_t = quote(student_t),
  prior_laplace = quote(laplace), prior_horseshoe = quote(hs)
)

# Draws a chain, fewer where an iteration is slow.
draws_of <- function(name) {
  switch(name,
    "grouseticks-poisson" = 1000,
    "grouseticks-negative-binomial" = ,
    Contraception = 2000,
    "mtcars-horseshoe" = ,
    "infert-horseshoe" = 4000,
    5000
  )
}

# rstanarm reports variances and covariances, as Sigma[group:row,column]; ours are SDs and
# correlations.
group_variables <- function(draws, terms) {
  variables <- list()
  for (term in seq_along(terms)) {
    group <- names(terms)[term]
    columns <- terms[[term]]
    covariance <- function(i, j) {
      draws[, , sprintf("Sigma[%s:%s,%s]", group, columns[j], columns[i])]
    }
    for (j in seq_along(columns)) {
      variables[[sprintf("sd[%s,%s]", group, columns[j])]] <- sqrt(covariance(j, j))
      for (i in seq_len(j - 1)) {
        variables[[sprintf("cor[%s,%s,%s]", group, columns[i], columns[j])]] <-
          covariance(i, j) / sqrt(covariance(i, i) * covariance(j, j))
      }
    }
  }
  variables
}

write_reference <- function(name) {
  call <- reference_regression( # nolint: object_usage_linter.
    name,
    chains = 4, cores = 1, warmup = 500, iter = 500 + draws_of(name), seed = 1, refresh = 0,
    adapt_delta = if (grepl("horseshoe|Pastes", name)) 0.999 else 0.95
  )
  # stan_glm() takes these three in another order.
  call <- match.call(function(formula, data, family, ...) NULL, call)
  call <- do.call(substitute, list(call, rstanarm_names))
  if (identical(call$family, "negative_binomial")) {
    call$family <- quote(neg_binomial_2())
  }
  fit <- eval(call, globalenv())
  draws <- as.array(fit)
  plain <- grep("^(b|Sigma)\\[", dimnames(draws)[[3]], value = TRUE, invert = TRUE)
  variables <- c(asplit(draws[, , plain], 3), group_variables(draws, fit$glmod$reTrms$cnms))
  summaries <- list(
    mean = mean, sd = sd, mcse_mean = posterior::mcse_mean, ess_bulk = posterior::ess_bulk
  )
  table <- data.frame(
    variable = names(variables), lapply(summaries, function(f) signif(sapply(variables, f), 6))
  )
  write.csv(table, sprintf("tests/testthat/reference/%s.csv", name), row.names = FALSE)
  print(rstanarm::prior_summary(fit))
  cat(sprintf(
    "%s: smallest ESS %.0f, largest R-hat %.3f, %d divergences, %.0f s\n", name,
    min(table$ess_bulk), max(sapply(variables, posterior::rhat)),
    rstan::get_num_divergent(fit$stanfit), sum(rstan::get_elapsed_time(fit$stanfit))
  ))
}

wanted <- commandArgs(TRUE)
for (name in if (length(wanted) > 0) wanted else names(reference_regressions)) {
  write_reference(name)
}
