# Writes the saved results into docs/performance.md, docs/figures/ and vignettes/speed.csv.
source("bench/tables.R")
source("bench/plots.R")

machine_columns <- c("gpu", "cpu", "threads", "r", "cuda", "peers", "date")

# Gives the named jobs' rows, or NULL if none has been run. A file under BENCH_OUT is preferred.
results <- function(...) {
  map_rows(function(job) {
    path <- file.path("bench/results", paste0(job, ".csv"))
    if (file.exists(output_path(path))) path <- output_path(path)
    if (!file.exists(path)) {
      return(NULL)
    }
    classes <- stats::setNames(rep("character", length(machine_columns)), machine_columns)
    cbind(job, utils::read.csv(path, na.strings = "", colClasses = classes))
  }, c(...))
}

# The package warns above the same R-hat.
is_unconverged <- function(rhat) !is.na(rhat) & round(rhat, 3) > 1.01

number <- function(x, digits = 3) {
  text <- vapply(signif(x, digits), format, "", digits = digits, big.mark = ",", scientific = FALSE)
  ifelse(is.na(x), NA, text)
}

times <- function(x) ifelse(is.na(x), NA, paste0(number(x), "x"))

power <- function(n) {
  ifelse(
    n >= 1e4 & log10(n) %% 1 == 0, paste0("10^", log10(n)),
    ifelse(n >= 1e4 & log2(n) %% 1 == 0, paste0("2^", log2(n)), number(n, 15))
  )
}

cells <- function(rows, column) {
  x <- rows[[column]] %||% rep(NA, nrow(rows))
  if (column %in% c("chains", "draws", "warmup")) column <- "count"
  text <- switch(if (is.numeric(x)) column else "text",
    text = x,
    count = number(x, 15),
    n = power(x),
    gain = times(ifelse(x < 1, round(x, 2), x)),
    rhat = ifelse(is.na(x), NA, sprintf("%.3f", x)),
    rate = ifelse(is_unconverged(rows$rhat), paste0(number(x), ", not converged"), number(x)),
    number(x)
  )
  ifelse(is.na(text), "", text)
}

markdown_table <- function(rows, columns) {
  line <- function(...) gsub("  +", " ", paste("|", paste(..., sep = " | "), "|"))
  c(
    do.call(line, as.list(names(columns))), paste0(strrep("|---", length(columns)), "|"),
    do.call(line, lapply(unname(columns), cells, rows = rows))
  )
}

source_item <- function(jobs, machine) {
  sprintf("- `Rscript bench/run.R %s`: %s.", paste(jobs, collapse = " "), machine)
}

# Gives a list item for each machine and day, with the command that repeats its jobs.
sources <- function(rows, jobs) {
  rows <- unique(rows[c("job", machine_columns)])
  with_name <- function(name, value) ifelse(is.na(value), NA, paste(name, value))
  parts <- cbind(
    rows$gpu, rows$cpu, ifelse(rows$threads %in% 1, "1 thread", paste(rows$threads, "threads")),
    with_name("R", rows$r), with_name("CUDA", rows$cuda), rows$peers, rows$date
  )
  machines <- apply(parts, 1, function(part) toString(stats::na.omit(part)))
  waiting <- setdiff(jobs, rows$job)
  machines <- c(machines, rep("no saved result", length(waiting)))
  by_machine <- split(c(rows$job, waiting), factor(machines, unique(machines)))
  mapply(source_item, by_machine, names(by_machine))
}

render_table <- function(name) {
  table <- tables[[name]] %||% stop("bench/tables.R has no table called ", name, ".", call. = FALSE)
  rows <- results(table$jobs)
  if (is.null(rows)) {
    return(source_item(table$jobs, "no saved result"))
  }
  shown <- if (length(table$columns) > 0) c(markdown_table(table$shape(rows), table$columns), "")
  c(shown, sources(rows, table$jobs))
}

# Replaces what lies between each "<!-- table NAME -->" and the next "<!-- end -->".
fill_tables <- function(lines) {
  starts <- grep("^<!-- table \\w+ -->$", lines)
  ends <- which(lines == "<!-- end -->")
  if (length(starts) != length(ends) || is.unsorted(rbind(starts, ends))) {
    stop("Each table of docs/performance.md needs a start and an end marker.", call. = FALSE)
  }
  for (i in rev(seq_along(starts))) {
    table <- render_table(strsplit(lines[starts[i]], " ")[[1]][3])
    lines <- c(lines[seq_len(starts[i])], "", table, "", lines[ends[i]:length(lines)])
  }
  lines
}

write_report <- function() {
  page <- fill_tables(readLines("docs/performance.md"))
  writeLines(page, output_path("docs/performance.md"))

  lengths <- results("auto_functions")
  callers <- c("stats", "cpu", "gpu", "auto")
  speed <- stats::setNames(signif(lengths[paste0(callers, "_seconds")], 3), callers)
  speed <- cbind(n = as.double(lengths$n), name = lengths$name, speed)
  utils::write.csv(speed, output_path("vignettes/speed.csv"), row.names = FALSE, quote = FALSE)

  save_plot("speed.png", plot_speed(headlines()), height = 6)
  save_plot("crossover.png", plot_crossover(lengths), height = 4.3)
  cat("Wrote", output_path("docs/performance.md"), "with its figures, and the vignette's table.\n")
}
