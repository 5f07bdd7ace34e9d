# Writes man/ and NAMESPACE from the roxygen comments, without compiling.
roxygen2::roxygenise(load_code = function(path) {
  code <- suppressMessages(roxygen2::load_source(path))
  for (file in dir(file.path(path, "data"), full.names = TRUE)) load(file, code)
  code
})
