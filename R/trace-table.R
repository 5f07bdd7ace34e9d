# This file pairs each plain function of the language with its override.

# Returns the plain functions that have that name, with or without "gpu_".
plain_functions_named <- function(name) {
  find <- function(name, package) get0(name, asNamespace(package), inherits = FALSE)
  ours <- paste0("gpu_", name)
  found <- list(find(name, "base") %||% find(name, "stats"), find(ours, "gpubayes"))
  Filter(is.function, stats::setNames(found, c(name, ours)))
}

# `kind` is "d" or "p".
family_functions <- function(kind) {
  unlist(lapply(paste0(kind, names(log_densities)), plain_functions_named))
}

density_functions <- function() {
  c(family_functions("d"), unlist(lapply(names(multivariate_densities), plain_functions_named)))
}

language_entry <- function(plain, traced) {
  force(traced)
  override <- function(...) if (any_traced(list(...))) traced(...) else plain(...)
  list(plain = plain, override = structure(override, plain = plain))
}

family_entries <- function(kind, traced) {
  plain <- family_functions(kind)
  families <- sub("^(gpu_)?[dp]", "", names(plain))
  Map(function(fun, family) language_entry(fun, traced(family, fun)), plain, families)
}

# A model may load mvtnorm only as it runs, so these entries look for their function at each use.
mvtnorm_entries <- function() {
  sapply(c("dmvnorm", "dmvt"), function(name) {
    find <- function() if (isNamespaceLoaded("mvtnorm")) getExportedValue("mvtnorm", name) else NA
    entry <- list2env(language_entry(function(...) find()(...), multivariate_densities[[name]]))
    rm("plain", envir = entry)
    makeActiveBinding("plain", find, entry)
    entry
  })
}

language_cache <- new.env(parent = emptyenv())

# Returns the entries' `names`, a `table` that finds an entry by its plain function or its override,
# and the `others`, whose plain functions may yet change.
tracing_language <- function() {
  if (is.null(language_cache$language)) {
    entries <- language_entries()
    table <- utils::hashtab()
    for (entry in rev(entries)) table[[entry$plain]] <- table[[entry$override]] <- entry
    language_cache$language <- list(
      names = names(entries), table = table, others = mvtnorm_entries()
    )
  }
  language_cache$language
}

# Returns a named list with each `plain` function and its `override`.
language_entries <- function() {
  traced <- traced_functions()
  unconditional <- c(unconditional_overrides(), array_functionals())
  plain <- lapply(names(unconditional), function(name) plain_functions_named(name)[[1]])
  c(
    Map(function(override, plain) list(plain = plain, override = override), unconditional, plain),
    do.call(c, lapply(names(traced), function(name) {
      lapply(plain_functions_named(name), language_entry, traced[[name]])
    })),
    family_entries("d", traced_density),
    family_entries("p", traced_probability)
  )
}
