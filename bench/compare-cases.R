# The cases of compare.R, and the two steps that it asks each process to take.
#
# A case is a function that makes its inputs and returns the call to time. Cases use only what the
# help pages document, so that they run on older versions too.

source("bench/workloads.R")

in_single <- function(case) structure(case, precision = "single")

# Distribution functions ---------------------------------------------------------------------------

families <- c(distribution_parameters, list(invgamma = list(3, 2), truncnorm = list(-1, 2, 0, 1)))

call_family <- function(kind, family, x, parameters = families[[family]], ...) {
  do.call(paste0("gpu_", kind, family), c(list(x), parameters, ...))
}

function_case <- function(kind, family) {
  function() {
    n <- scaled(2e5)
    x <- switch(kind, r = n, q = runif(n), as.double(call_family("r", family, n)))
    function() call_family(kind, family, x)
  }
}

# This takes the rare paths, in both tails and on both scales.
extremes_case <- function(family) {
  function() {
    values <- c(-Inf, -800, -1, 0, 1e-310, 1e-200, 1e-9, 0.3, 1, 2, 45, 720, 1e4, 1e300, Inf, NaN)
    pick <- function(...) sample(values, 2000, replace = TRUE)
    x <- pick()
    parameters <- lapply(families[[family]], pick)
    function() {
      one <- function(kind, x, ...) call_family(kind, family, x, parameters, ...)
      flags <- expand.grid(lower.tail = c(TRUE, FALSE), log.p = c(TRUE, FALSE))
      tails <- function(...) c(one("p", x, ...), one("q", x, ...))
      c(one("r", length(x)), one("d", x), one("d", x, log = TRUE), .mapply(tails, flags, NULL))
    }
  }
}

family_cases <- function(family) {
  kinds <- c("d", "p", "q", "r")
  cases <- setNames(lapply(kinds, function_case, family), paste0(kinds, family))
  cases[[paste0("extremes_", family)]] <- extremes_case(family)
  if (!family %in% c("norm", "unif", "exp", "logis", "cauchy")) {
    return(cases)
  }
  c(cases, setNames(lapply(cases, in_single), paste0(names(cases), "_single")))
}

multivariate_cases <- function(name, count, ...) {
  parameters <- list(...)
  draw <- function() do.call(paste0("gpu_r", name), c(scaled(count), parameters))
  density <- function() {
    x <- draw()
    function() do.call(paste0("gpu_d", name), c(list(x), parameters))
  }
  setNames(list(function() draw, density), paste0(c("r", "d"), name))
}

# Resident vectors ---------------------------------------------------------------------------------

vector_case <- function(operation) {
  function() {
    v <- store(gpu_runif(scaled(2e6), resident = TRUE))
    function() store(operation(v))
  }
}

vector_operations <- list(
  vector_sum = sum, vector_var = gpu_var, vector_max = max, vector_cumsum = cumsum,
  vector_add = function(v) v + v, vector_exp = exp, vector_log = log, vector_sort = sort,
  vector_select = function(v) v[v > 0.5], vector_log_sum_exp = gpu_log_sum_exp
)

# Samplers -----------------------------------------------------------------------------------------

# `arguments` is evaluated only when the case is prepared.
fit_case <- function(sampler, arguments, sweeps = 150) {
  function() {
    settings <- list(warmup = scaled(sweeps), draws = scaled(sweeps), seed = 1, progress = FALSE)
    all <- c(arguments, settings)
    function() do.call(sampler, all)
  }
}

hmnl_case <- function(data, ...) fit_case(gpu_hmnl, list(choice ~ ., data, ...))

# The purchases, with a response for each other family.
responses_workload <- function(rows) {
  data <- purchases_workload(rows, products = 50)
  mean <- exp(0.3 * data$price + data$bought + rnorm(50, sd = 0.3)[data$product])
  cbind(data, count = rnbinom(rows, 5, mu = mean), amount = rgamma(rows, 4, 4 / mean))
}

glmer_case <- function(response, family) {
  formula <- reformulate(c("price", "promo", "(1 + price | customer)", "(1 | product)"), response)
  fit_case(gpu_glmer, list(formula, responses_workload(1e4), family), sweeps = 80)
}

sampler_cases <- list(
  hmnl_6 = hmnl_case(shaped_workload(500, 6)),
  hmnl_12 = hmnl_case(conjoint_workload(1000)),
  hmnl_12_single = in_single(hmnl_case(conjoint_workload(1000))),
  hmnl_36 = hmnl_case(shaped_workload(300, 36)),
  hmnl_mixture = hmnl_case(shaped_workload(500, 6, tasks = 6:14, segments = 2), components = 2),
  hmnl_signs = hmnl_case(shaped_workload(500, 6), signs = c(price = -1)),
  hlm = fit_case(gpu_hlm, list(amount ~ price + promo, responses_workload(5e4), id = "customer")),
  glmer_gaussian = glmer_case("amount", gaussian),
  glmer_logit = glmer_case("bought", binomial),
  glmer_probit = glmer_case("bought", binomial("probit")),
  glmer_cloglog = glmer_case("bought", binomial("cloglog")),
  glmer_poisson = glmer_case("count", poisson),
  glmer_negative_binomial = glmer_case("count", "negative_binomial"),
  glmer_gamma = glmer_case("amount", Gamma("log")),
  glm_tall = fit_case(gpu_glm, list(y ~ ., tall_workload(2e4, 40), binomial)),
  glm_horseshoe = fit_case(
    gpu_glm, list(y ~ ., tall_workload(2000, 40), binomial, prior = prior_horseshoe())
  ),
  sample_schools = fit_case(gpu_sample, schools_model(), sweeps = 2000),
  sample_intercepts = fit_case(gpu_sample, intercepts_model(5000, 100))
)

cases <- c(
  do.call(c, lapply(names(families), family_cases)),
  multivariate_cases("mvnorm", 5e4, sigma = diag(10) + 0.5),
  multivariate_cases("mvt", 5e4, sigma = diag(10) + 0.5, df = 4),
  multivariate_cases("dirichlet", 5e4, alpha = 1:6),
  multivariate_cases("multinom", 5e4, size = 50, prob = 1:6),
  multivariate_cases("Wishart", 1e4, df = 8, Sigma = diag(5) + 0.5),
  multivariate_cases("invWishart", 1e4, df = 8, Sigma = diag(5) + 0.5),
  lapply(vector_operations, vector_case),
  sampler_cases
)

# The two steps ------------------------------------------------------------------------------------

prepared <- new.env()

# Makes the case's inputs, and returns a hash of its result.
prepare_case <- function(name) {
  gpu_options(precision = attr(cases[[name]], "precision") %||% "double")
  set.seed(1)
  call <- cases[[name]]()
  prepared$call <- function() suppressMessages(suppressWarnings(call()))
  result <- prepared$call()
  if (inherits(result, "gpubayes_fit")) result <- as_draws(result)
  rlang::hash(as.numeric(unlist(result)))
}

# Returns the least seconds of as many calls as fit in 20 ms.
time_case <- function(name) {
  now <- function() as.numeric(Sys.time())
  gc()
  least <- Inf
  end <- now() + 0.02
  repeat {
    start <- now()
    prepared$call()
    least <- min(least, now() - start)
    if (now() > end) break
  }
  least
}
