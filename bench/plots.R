# The figures of docs/figures/.
library(ggplot2)

colours <- c(GPU = "#D9730D", CPU = "#2B6A9B", stats = "grey45")

plain_theme <- theme_minimal(base_size = 11) +
  theme(
    panel.grid.minor = element_blank(), legend.position = "top", legend.justification = "left",
    legend.margin = margin(), plot.title.position = "plot",
    plot.caption.position = "plot", plot.caption = element_text(hjust = 0, colour = "grey30"),
    strip.text = element_text(face = "bold", hjust = 0, size = 11)
  )

save_plot <- function(name, plot, height) {
  drawn <- tempfile(fileext = ".png")
  ggsave(drawn, plot, width = 8.5, height = height, dpi = 130, bg = "white")
  # Without its graphics libraries, R only warns.
  if (!file.exists(drawn)) {
    stop("This R cannot draw PNG files.\nMake the report on another machine.", call. = FALSE)
  }
  file.copy(drawn, output_path(file.path("docs/figures", name)), overwrite = TRUE)
}

# Gives the GPU's model, or else the family of the CPU.
short_machine <- function(rows) {
  gpu <- sub("^NVIDIA ", "", sub(" \\d+GB.*", "", rows$gpu))
  ifelse(is.na(gpu), sub(".*(Xeon|EPYC|Ryzen).*", "\\1", rows$cpu), gpu)
}

headline <- function(label, peer, gain, rows) {
  machines <- paste(unique(short_machine(rows)), collapse = " vs ")
  data.frame(
    label = sprintf("%s (%s)", label, machines), peer, gain,
    device = if (is.na(rows$gpu[1])) "CPU" else "GPU"
  )
}

# Compares the best row of each side on one set of data, leaving out our single precision. It
# gives nothing if either run had not converged.
sampler_headline <- function(label, data, ...) {
  rows <- results(...)
  rows <- rows[rows$data == data & !is.na(rows$rate), ]
  rows <- rows[order(-rows$rate), ]
  ours <- rows$sampler == "gpubayes"
  double <- (rows[["precision"]] %||% "double") == "double"
  later <- (rows[["call"]] %||% "later") %in% c("later", "less compiling")
  pair <- rows[c(which(ours & double & later)[1], which(!ours & later)[1]), ]
  gain <- pair$rate[1] / pair$rate[2]
  if (!any(is_unconverged(pair$rhat))) headline(label, pair$sampler[2], gain, pair)
}

call_headline <- function(label, job, column, value) {
  rows <- results(job)
  row <- rows[match(value, rows[[column]]), ]
  headline(label, row$peer, row$gain, row)
}

headlines <- function() {
  functions <- results("distributions_cpu")
  fused <- results("fused_gpu")
  fused <- fused[fused$work == "Sum of log dnorm", ]
  samplers <- rbind(
    sampler_headline("Conjoint, 10,000 respondents", "Conjoint", "hmnl_gpu", "hmnl_gibbs"),
    sampler_headline("Crossed logistic, 1M rows", "Purchases", "glmer_purchases", "glmer_numpyro"),
    sampler_headline("Logistic, 1M rows by 100", "Tall", "glm_tall", "glm_numpyro"),
    sampler_headline(
      "Gaussian process in plain R", "Gaussian process", "sample_process", "sample_process_numpyro"
    ),
    sampler_headline(
      "1,000 intercepts in plain R", "Intercepts", "sample_intercepts", "sample_intercepts_numpyro"
    ),
    sampler_headline("Mixed model, sleepstudy", "sleepstudy", "glmer_cpu", "glmer_rstanarm"),
    sampler_headline("Conjoint, cameras", "cameras", "hmnl_cpu", "hmnl_bayesm")
  )
  calls <- rbind(
    call_headline("qgamma, copies included", "distributions_calls", "name", "qgamma"),
    call_headline("dnorm, copies included", "dnorm_calls", "peer", "stats"),
    call_headline("qgamma, kernel alone", "distributions_kernels", "name", "qgamma(2.5)"),
    headline("Sum of log dnorm, resident", "JAX", fused$jax_ms / fused$ms, fused),
    call_headline("cumsum, resident", "vector_gpu", "call", "cumsum(v)"),
    call_headline("A million ODEs, resident", "ode_gpu", "work", "Resident"),
    headline(
      paste(nrow(functions), "functions, geometric mean"), "stats", geometric_mean(functions$gain),
      functions
    )
  )
  rbind(
    cbind(samplers, kind = "Samplers: effective draws a second"),
    cbind(calls, kind = "Functions: values a second")
  )
}

plot_speed <- function(rows) {
  rows$label <- factor(rows$label, rev(rows$label))
  rows$kind <- factor(rows$kind, unique(rows$kind))
  rows$device <- factor(rows$device, c("GPU", "CPU"))
  rows$text <- paste(times(signif(rows$gain, 2)), rows$peer)
  devices <- c("GPU", "One CPU thread")
  ggplot(rows, aes(gain, label, colour = device, shape = device)) +
    geom_vline(xintercept = 1, colour = "grey30") +
    geom_segment(aes(xend = 1, yend = label), show.legend = FALSE) +
    geom_point(size = 2.8) +
    geom_text(
      aes(pmax(gain, 1), label = text),
      hjust = 0, nudge_x = 0.12, size = 3.3, colour = "grey10"
    ) +
    facet_wrap(~kind, ncol = 1, scales = "free_y") +
    scale_x_log10(breaks = 10^(0:4), labels = times, expand = expansion(add = c(0.15, 2.3))) +
    scale_colour_manual(NULL, values = colours, labels = devices) +
    scale_shape_manual(NULL, values = c(16, 15), labels = devices) +
    plain_theme +
    theme(panel.grid.major.y = element_blank()) +
    labs(
      title = "Speed of gpubayes over other packages",
      x = "Times as fast (log scale)", y = NULL,
      caption = "stats, bayesm and rstanarm use one CPU thread; the others use the GPU."
    )
}

plot_crossover <- function(rows) {
  callers <- c(stats = "stats_seconds", CPU = "cpu_seconds", GPU = "gpu_seconds")
  long <- map_rows(function(caller, column) {
    data.frame(rows[c("name", "n")], caller, seconds = rows[[column]])
  }, names(callers), callers)
  long$caller <- factor(long$caller, names(callers))
  labels <- c("stats", paste0("CPU, ", rows$threads[1], " threads"), short_machine(rows[1, ]))
  titles <- c(dnorm = "dnorm, a cheap function", qgamma = "qgamma, a costly one")
  as_power <- function(n) parse(text = paste0("10^", log10(n)))
  durations <- c("1 us", "10 us", "100 us", "1 ms", "10 ms", "100 ms", "1 s")
  ggplot(stats::na.omit(long), aes(n, seconds, colour = caller, shape = caller)) +
    geom_line() +
    geom_point(size = 1.8) +
    facet_wrap(~name, labeller = as_labeller(titles)) +
    scale_x_log10(breaks = 10^seq(0, 8, 2), labels = as_power) +
    scale_y_log10(breaks = 10^(-6:0), labels = durations) +
    scale_colour_manual(NULL, values = colours, labels = labels) +
    scale_shape_manual(NULL, values = c(17, 15, 16), labels = labels) +
    plain_theme +
    labs(title = "Where the GPU starts to win", x = "Length", y = "Time, R vector to R vector")
}
