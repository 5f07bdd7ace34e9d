# This file handles numeric attributes that do not apply to some concepts, and concepts to which no
# attribute applies.
#
# An absent quantity is given the mean of its levels. It then has their average utility, as an
# absent factor has, and moves with them if the quantity gets another origin.

# Returns the name of the first factor in `profiles` whose level determines which rows are `absent`.
deciding_factor <- function(absent, profiles) {
  decides <- function(x) (is.factor(x) || is.character(x)) && !any(x[absent] %in% x[!absent])
  if (any(absent) && !all(absent)) Find(function(name) decides(profiles[[name]]), names(profiles))
}

# Describes a quantity that is NA in `profiles` where it is absent: its `levels`, the `value` that
# stands for absence and, if a factor determines absence, its name `by` and its levels `at`.
absence_record <- function(name, profiles) {
  absent <- is.na(profiles[[name]])
  levels <- sort(unique(profiles[[name]]))
  by <- deciding_factor(absent, profiles)
  at <- if (!is.null(by)) sort(as.character(unique(profiles[[by]][absent])), method = "radix")
  record <- list(levels = levels, value = mean(levels), by = by, at = at)
  when <- if (is.null(by)) "sometimes absent" else paste("absent", describe_absence(record))
  inform(
    "`", name, "` is ", when,
    ". Those rows hold ", enumerate(format_quantities(record$value, levels)),
    ", the mean of its levels, so that absence has their average utility."
  )
  record
}

describe_absence <- function(record) {
  paste0("where `", record$by, "` is ", enumerate(record$at, "\"", last = "or"))
}

# Tests whether the `zeros` of a quantity can only be placeholders. If a factor sets those rows
# apart, its coefficients absorb whatever number stands there, so the choices say nothing about that
# number.
is_placeholder <- function(x, zeros, profiles) {
  any(zeros) && length(unique(x[!zeros])) > 1 && !is.null(deciding_factor(zeros, profiles))
}

# Fills in the absent quantities of a long table, and adds their `rows` to the `records`.
with_absences <- function(long, records, none) {
  for (name in names(records)) {
    rows <- which(is.na(long[[name]]) & !none)
    long[[name]][rows] <- records[[name]]$value
    attr(long, "coded")$absent[[name]]$rows <- rows
  }
  long
}

# Finds the rows of a design that are a none option, written as a concept in which every attribute
# is absent. Such a concept could also be a product without any of the features, so it must be in
# every task, or be the only kind that lacks one of the attributes. `zeros` has each attribute's
# rows of 0, `coded` says which attributes hold level codes, and `task` numbers each row's task.
none_concepts <- function(zeros, coded, task) {
  empty <- Reduce(`&`, zeros)
  counts <- tabulate(task[empty], max(task))
  alone <- vapply(zeros[coded], identical, logical(1), empty)
  empty & (length(zeros) > 1 && any(coded) && all(counts <= 1) && (all(counts == 1) || any(alone)))
}

# Builds the `tasks` of long_table() from the answers `pick` to these `sets` of decode_concepts(). A
# none concept goes after the others.
concept_tasks <- function(concepts, sets, pick, none) {
  size <- concepts$size[sets]
  place <- concepts$none_place[sets]
  listed <- !is.na(place)
  pick <- ifelse(listed & pick == place, size + 1L, pick - (listed & pick > place))
  data.frame(first = concepts$first[sets], size, none = none | listed, pick)
}
