# The models of the reference posteriors, each named as its file. tools/rstanarm-references.R
# gives the same calls to rstanarm. None is a gaussian model with weights: there rstanarm 2.21.3
# normalises by sqrt(sigma) and not by sigma, which makes sigma about sqrt(2) times too large.
reference_regressions <- alist(
  cbpp = gpu_glmer(cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial),
  sleepstudy = gpu_glmer(Reaction ~ Days + (Days | Subject), lme4::sleepstudy),
  Dyestuff2 = gpu_glmer(Yield ~ 1 + (1 | Batch), lme4::Dyestuff2),
  Penicillin = gpu_glmer(diameter ~ 1 + (1 | plate) + (1 | sample), lme4::Penicillin),
  Pastes = gpu_glmer(strength ~ 1 + (1 | batch / cask), lme4::Pastes),
  "sleepstudy-uncorrelated" = gpu_glmer(Reaction ~ Days + (Days || Subject), lme4::sleepstudy),
  "sleepstudy-offset" = gpu_glmer(
    Reaction ~ Days + (1 | Subject), lme4::sleepstudy,
    offset = Days^2
  ),
  "cbpp-probit" = gpu_glmer(
    cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial("probit")
  ),
  "cbpp-cloglog" = gpu_glmer(
    cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial("cloglog")
  ),
  "cbpp-weights" = gpu_glmer(
    incidence ~ period + offset(log(size)) + (1 | herd), lme4::cbpp, poisson,
    weights = as.integer(period) / 2
  ),
  "grouseticks-poisson" = gpu_glmer(
    TICKS ~ YEAR + HEIGHT + (1 | BROOD) + (1 | INDEX), lme4::grouseticks, poisson
  ),
  "grouseticks-negative-binomial" = gpu_glmer(
    TICKS ~ YEAR + HEIGHT + (1 | BROOD), lme4::grouseticks, "negative_binomial"
  ),
  cake = gpu_glmer(angle ~ recipe + temp + (1 | replicate), lme4::cake, Gamma("log")),
  Contraception = gpu_glmer(
    use ~ age + urban + (urban | district), mlmRev::Contraception, binomial
  ),
  "mtcars-t" = gpu_glm(
    mpg ~ wt + hp + qsec + am + drat, mtcars,
    prior = prior_student_t(5, 0, 0.2, autoscale = TRUE)
  ),
  "mtcars-laplace" = gpu_glm(mpg ~ ., mtcars, prior = prior_laplace(0, 0.1, autoscale = TRUE)),
  "mtcars-horseshoe" = gpu_glm(
    mpg ~ ., data.frame(mtcars[1], scale(mtcars[-1])),
    prior = prior_horseshoe(global_scale = 0.1)
  ),
  "infert-horseshoe" = gpu_glm(
    case ~ education + scale(age) + parity + induced + spontaneous, infert, binomial,
    prior = prior_horseshoe(global_scale = 0.1)
  )
)

reference_regression <- function(name, ...) {
  as.call(c(as.list(reference_regressions[[name]]), list(...)))
}

# Returns the call with the priors of the reference, or skips the test if its data are missing.
rstanarm_reference_call <- function(name) {
  call <- reference_regression(name, seed = 1)
  parts <- if (is.null(call$prior)) "prior" else "prior_intercept"
  if (startsWith(name, "mtcars")) parts <- c(parts, "prior_aux")
  call[parts] <- list(quote(prior_rstanarm()))
  for (package in intersect(c("lme4", "mlmRev"), all.names(call))) {
    testthat::skip_if_not_installed(package)
  }
  call
}
