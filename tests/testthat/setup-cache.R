# Compiled models stay out of the user's own cache.
withr::local_envvar(R_USER_CACHE_DIR = tempfile(), .local_envir = testthat::teardown_env())
