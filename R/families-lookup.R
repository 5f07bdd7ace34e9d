# This file finds the entry of `regression_families` that the user's `family` means.

# Returns the key of a family object, function or name.
regression_family <- function(family) {
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(error) family)
  }
  if (is.character(family) && length(family) == 1 && !is.na(family)) {
    return(family_by_name(family))
  }
  if (!inherits(family, "family")) {
    fail("`family` must be a family or its name, not ", describe(family), ".\n", family_advice())
  }
  keys <- keys_by_link(family$family)
  key <- unname(keys[family$link])
  if (is.na(key)) {
    fail(
      "The ", family$family, " family cannot have the ", family$link, " link.\nIt can have ",
      enumerate(names(keys), "\"", last = "or"), "."
    )
  }
  check_brms_settings(family)
  aux <- regression_families[[key]]$aux
  if (!is.null(aux) && grepl("(", family$family, fixed = TRUE)) {
    inform("The theta of ", family$family, " is ignored: `", aux, "` is estimated.")
  }
  key
}

# A family of brms has further settings, of which only the defaults are fitted here.
check_brms_settings <- function(family) {
  usual <- list(
    link_sigma = "log", link_shape = "log", link_phi = "log", link_zi = "logit", link_hu = "logit",
    threshold = "flexible", refcat = NULL
  )
  for (name in intersect(names(usual), names(Filter(Negate(is.null), unclass(family))))) {
    if (!identical(family[[name]], usual[[name]])) {
      fail(
        "The family's `", name, " = ", describe(family[[name]]), "` cannot be fitted.\n",
        if (name == "refcat") "Put that category first, with relevel()." else "Leave it out."
      )
    }
  }
}

# A key, such as "probit", also serves as a name.
family_by_name <- function(name) {
  key <- tolower(name)
  if (!key %in% names(regression_families)) key <- keys_by_link(name)[[1]]
  note <- regression_families[[key]]$name_note
  if (!is.null(note)) inform(note)
  key
}

# Returns the keys of the entries with this name, named by their links.
keys_by_link <- function(given) {
  fold <- function(x) tolower(gsub("[ .-]", "_", x))
  name <- fold(sub("[(][0-9.e+Inf-]+[)]$", "", trimws(given)))
  found <- Filter(function(entry) name %in% fold(c(entry$name, entry$aliases)), regression_families)
  if (length(found) == 0) {
    known <- fold(vapply(regression_families, `[[`, "", "name"))
    fail("There is no family \"", given, "\".", did_you_mean(name, known), "\n", family_advice())
  }
  stats::setNames(names(found), vapply(found, `[[`, "", "link_name"))
}

family_advice <- function() {
  names <- unique(vapply(regression_families, `[[`, "", "name"))
  paste0("The families are ", enumerate(sub(" ", "_", names), "\"", most = Inf), ".")
}
