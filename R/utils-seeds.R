# This file saves and restores the state of R's random number generator.

# Evaluates `code`, and then restores the generator's state.
keeping_seed <- function(code) {
  state <- current_seed()
  on.exit(assign(".Random.seed", state, globalenv())) # nolint: object_name_linter.
  code
}

current_seed <- function() {
  if (!exists(".Random.seed", globalenv(), inherits = FALSE)) stats::runif(1)
  get(".Random.seed", globalenv())
}

# Evaluates `code` from a `seed` of its own, if there is one.
seeded <- function(seed, code) {
  if (is.null(seed)) {
    return(code)
  }
  seed <- check_count(seed, "seed", least = -.Machine$integer.max)
  keeping_seed({
    set.seed(seed)
    code
  })
}
