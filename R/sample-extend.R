# A fit keeps what its `generated` names, but not what that reaches otherwise, such as an option or
# a file. So an extension first checks that it still gives the same quantities.

# Returns the values of `generated` at the stored arguments from a fixed seed, or the error.
generated_fingerprint <- function(callable, sizes) {
  keeping_seed({
    set.seed(1, "Mersenne-Twister", "Inversion", "Rejection")
    try_generated(callable$fun, callable$arguments, sizes)
  })
}

refuse_changed_generated <- function(fit) {
  model <- fit$sampler$model
  stored <- model$generated$fingerprint
  now <- if (!is.null(stored)) generated_fingerprint(stored_callable(model), model$generated$sizes)
  changed <- !is.null(stored) && !(is.numeric(now) && all(agreement(now, stored)))
  if (changed || keeping_seed(contradicts_draws(fit))) {
    fail(
      "`generated` no longer gives the quantities that the fit holds.\n",
      "A function, a variable or a setting that it uses has changed or is missing."
    )
  }
}

# `generated` is tried at this many draws, and if it is random with this many seeds at each. More
# would catch rarer changes, but each is a call of the user's function.
generated_checks <- 8

# If it draws random numbers, a value counts only if it is the same from several seeds, and differs
# from the fit's at every draw that is tried.
contradicts_draws <- function(fit) {
  model <- fit$sampler$model
  generated <- model$generated
  at <- generated_at(model, stored_callable(model))
  sampled <- seq_len(sum(model$sizes))
  is_random <- FALSE
  differences <- lapply(thin_rows(draw_count(fit), generated_checks), function(draw) {
    stored <- c(draws_at(fit, draw, seq_along(model$variables)))
    before <- current_seed()
    first <- at(stored[sampled])
    is_random <<- is_random || !identical(before, current_seed())
    if (!is.numeric(first)) {
      return(rep(!all(is.na(stored[-sampled])), length(generated$variables)))
    }
    differs <- !agreement(first, stored[-sampled]) & !all(is.na(stored[-sampled]))
    for (i in seq_len(if (is_random) generated_checks else 0)) {
      again <- if (any(differs)) at(stored[sampled])
      if (is.numeric(again)) differs <- differs & agreement(again, first)
    }
    differs
  })
  any(Reduce(if (is_random) `&` else `|`, differences))
}
