# Compares two installations of the package: whether each case gives the same bits, and its time.
#
#   Rscript bench/compare.R OLD_LIBRARY NEW_LIBRARY cpu|gpu [PATTERN]
#
# Each installation has a process of its own, and they take turns, so that a change in the machine's
# speed reaches both. Build both with one compiler. The status is 1 if any values differ.

source("bench/common.R")
arguments <- commandArgs(trailingOnly = TRUE)
if (!length(arguments) %in% 3:4) stop("Name two libraries, a device, and optionally a pattern.")
pattern <- if (length(arguments) == 4) arguments[4] else "."

# glibc then keeps freed memory, so that neither process meets page faults that the other is spared.
Sys.setenv(MALLOC_MMAP_THRESHOLD_ = 2^25, MALLOC_TRIM_THRESHOLD_ = "1000000000")

start_process <- function(library, device) {
  process <- callr::r_session$new()
  case_names <- process$run(args = list(library, device), function(library, device) {
    library(gpubayes, lib.loc = library)
    gpu_options(device = device)
    source("bench/common.R")
    source("bench/compare-cases.R")
    names(get("cases"))
  })
  list(run = process$run, case_names = case_names)
}

compare_case <- function(name, processes) {
  in_both <- function(step, order = 1:2) {
    results <- lapply(processes[order], function(process) {
      process$run(function(step, name) get(step)(name), list(step, name))
    })
    results[order]
  }
  hashes <- in_both("prepare_case")
  turns <- vapply(seq_len(setting("BENCH_TURNS", 7)), FUN.VALUE = numeric(2), function(turn) {
    unlist(in_both("time_case", if (turn %% 2 == 1) 1:2 else 2:1))
  })
  # Other work on the machine only adds time, so the least is the steadiest estimate.
  ms <- 1e3 * apply(turns, 1, min)
  same <- identical(hashes[[1]], hashes[[2]])
  cat(sprintf(
    "%-26s %-7s %9.2f %9.2f %7.2f\n", name, if (same) "same" else "DIFFER", ms[1], ms[2],
    ms[2] / ms[1]
  ))
  data.frame(same, ratio = ms[2] / ms[1])
}

processes <- lapply(arguments[1:2], start_process, device = arguments[3])
chosen <- grep(pattern, processes[[1]]$case_names, value = TRUE)
if (length(chosen) == 0) stop("No case matches ", pattern, ".")
cat(sprintf("%-26s %-7s %9s %9s %7s\n", "case", "values", "old ms", "new ms", "new/old"))
rows <- map_rows(compare_case, chosen, list(processes))
cat(sprintf(
  "%d of %d cases are the same. New/old is %.2f to %.2f, with a geometric mean of %.3f.\n",
  sum(rows$same), nrow(rows), min(rows$ratio), max(rows$ratio), exp(mean(log(rows$ratio)))
))
quit(status = !all(rows$same))
