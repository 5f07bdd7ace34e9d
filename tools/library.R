# The library that install.packages() would use, made without asking if it is the user's own.
writable_library <- function() {
  if (file.access(.libPaths()[1], 2) != 0) {
    personal <- path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1])
    dir.create(personal, showWarnings = FALSE, recursive = TRUE)
    .libPaths(c(personal, .libPaths()))
  }
  .libPaths()[1]
}
