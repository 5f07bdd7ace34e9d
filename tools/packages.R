# Rscript tools/packages.R missing|install PACKAGE...
# Prints the packages that do not load, or installs those from CRAN.
source("tools/library.R")
arguments <- commandArgs(TRUE)
missing <- function() Filter(function(name) !requireNamespace(name, quietly = TRUE), arguments[-1])

if (arguments[1] == "missing") {
  writeLines(missing())
} else if (length(missing()) > 0) {
  repos <- sub("@CRAN@", "https://cloud.r-project.org", getOption("repos"), fixed = TRUE)
  install.packages(missing(), writable_library(), repos, Ncpus = parallel::detectCores())
  if (length(missing()) > 0) stop("Could not install ", toString(missing()), call. = FALSE)
}
