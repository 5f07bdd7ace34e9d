# Running the Python peers.

# Gives a script's output. R's libraries can shadow Python's; PEER_LIBRARY_PATH replaces them.
python <- function(...) {
  libraries <- Sys.getenv("PEER_LIBRARY_PATH", Sys.getenv("LD_LIBRARY_PATH"))
  variable <- paste0("LD_LIBRARY_PATH=", shQuote(libraries))
  lines <- suppressWarnings(system2("python3", shQuote(c(...)), stdout = TRUE, env = variable))
  if (!is.null(attr(lines, "status"))) stop(..1, " ended with status ", attr(lines, "status"), ".")
  lines
}

# Gives the milliseconds of the named calls of peer_elementwise.py on `n` doubles.
python_peers <- function(names, n) {
  stats::setNames(as.numeric(python("bench/peer_elementwise.py", as.integer(n), names)), names)
}
