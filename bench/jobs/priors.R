# gpu_hmnl's default prior beside an inverse Wishart, on simulated studies whose truth is known.

# Each task has 3 alternatives, with a price and factors of those numbers of `levels`. A factor's
# part-worths have SDs near `sd`, and all share a common part that gives them that `correlation`.
# With `rare`, a feature that nobody cares about is on 3% of the alternatives.
simulate_study <- function(respondents, levels, sd, correlation, rare = FALSE, tasks = 16) {
  data <- expand.grid(alternative = 1:3, task = seq_len(tasks), id = seq_len(respondents))[3:2]
  for (a in seq_along(levels)) {
    data[[paste0("a", a)]] <- factor(sample(LETTERS[seq_len(levels[a])], nrow(data), TRUE))
  }
  data$price <- sample(1:5, nrow(data), TRUE)
  if (rare) data$rare <- rbinom(nrow(data), 1, 0.03)
  x <- model.matrix(~ . - id - task, data)[, -1]
  k <- ncol(x)
  size <- c(price = 0.3, rare = 0)[colnames(x)]
  size[is.na(size)] <- 1
  mean <- rnorm(k, 0, 0.8) * size
  sds <- sd * runif(k, 0.5, 1.5) * size
  term <- attr(model.matrix(~ . - id - task, data[1:2, ]), "assign")[-1]
  within <- (outer(term, term, "==") + diag(k)) / 2
  cholesky <- chol(correlation + (1 - correlation) * within)
  beta <- t(mean + sds * t(matrix(rnorm(respondents * k), ncol = k) %*% cholesky))
  utility <- matrix(rowSums(x * beta[data$id, ]) - log(rexp(nrow(x))), ncol = 3, byrow = TRUE)
  data$choice <- rep(max.col(utility, "first"), each = 3) == 1:3
  structure(data, truth = list(mean = mean, sd = sds, beta = beta))
}

studies <- list(
  "60 respondents, 8 coefficients" = function() simulate_study(60, c(4, 3, 2, 2), 1, 0.2),
  "300 respondents, 8 coefficients" = function() simulate_study(300, c(4, 3, 2, 2), 1, 0.2),
  "The same, with little variation" = function() simulate_study(300, c(4, 3, 2, 2), 0.3, 0.2),
  "The same, with much, correlated" = function() simulate_study(300, c(4, 3, 2, 2), 2.5, 0.7),
  "The same, and a rare feature" = function() simulate_study(300, c(4, 3, 2, 2), 1, 0.2, TRUE),
  "300 respondents, 25 coefficients" = function() simulate_study(300, rep(5, 6), 1, 0.2),
  "150 respondents, 40 attributes" = function() simulate_study(150, rep(2, 39), 0.5, 0.2)
)

# This prior's mean moves utilities by about 1 in each direction in which alternatives differ.
scaled_inverse_wishart <- function(data) {
  x <- model.matrix(choice ~ . - id - task, data)[, -1]
  is_chosen <- data$choice == 1
  task <- paste(data$id, data$task)
  differences <- (x - x[which(is_chosen)[match(task, task[is_chosen])], ])[!is_chosen, ]
  covariance <- unname(chol2inv(chol(crossprod(differences) / nrow(differences))))
  prior_bayesm(Amu = 0.05, nu = ncol(x) + 3, V = 2 * covariance)
}

# Gives the shares of 90% intervals that hold the truth, and the scores of the last 4 tasks.
score_prior <- function(data, prior) {
  truth <- attr(data, "truth")
  fitted <- data[data$task <= 12, ]
  prior <- prior(fitted)
  run <- timed_fit(
    fit <- gpu_hmnl(choice ~ ., fitted, prior = prior, draws = scaled(2000), seed = 1),
    function(fit) fit$headline
  )
  covers <- function(draws, truth) {
    bounds <- apply(matrix(draws, ncol = length(truth)), 2, stats::quantile, c(0.05, 0.95))
    mean(bounds[1, ] <= truth & truth <= bounds[2, ])
  }
  k <- length(truth$mean)
  varies <- truth$sd > 0
  scores <- summary(predict(fit, data[data$task > 12, ], probs = NULL))
  c(
    means = covers(run$draws[, , seq_len(k)], truth$mean),
    sds = covers(run$draws[, , k + which(varies)], truth$sd[varies]),
    respondents = covers(fit$kept$coefficients[, , varies], c(truth$beta[, varies])),
    hit_rate = scores$hit_rate[1], log_score = scores$log_score[1], rate = score("", run)$rate
  )
}

compare_priors <- function(priors, replications) {
  old <- gpu_options(device = "cpu", threads = 1)
  on.exit(gpu_options(old))
  map_rows(function(study, name) {
    results <- parallel::mclapply(seq_len(replications), function(seed) {
      set.seed(seed)
      data <- study()
      vapply(priors, score_prior, double(6), data = data)
    }, mc.cores = old$threads)
    means <- t(apply(simplify2array(results), 1:2, mean))
    data.frame(data = name, prior = names(priors), means, row.names = NULL)
  }, studies, names(studies))
}

priors <- list(Default = function(data) NULL, "Inverse Wishart" = scaled_inverse_wishart)

time_priors <- function(data, name) {
  map_rows(function(prior, label) {
    prior <- prior(data)
    fit <- function() gpu_hmnl(choice ~ ., data, prior = prior, device = "gpu", seed = 1)
    cbind(score(name, timed_fit(fit(), function(fit) fit$headline)), prior = label)
  }, priors, names(priors))
}

list(
  hmnl_prior = job("large", 240, run = function() compare_priors(priors, scaled(16, 2))),
  hmnl_prior_gpu = job("gpu", 20, "GPU", function() {
    data <- list(cameras = cameras, Conjoint = conjoint_workload(scaled(10000)))
    map_rows(time_priors, data, names(data))
  })
)
