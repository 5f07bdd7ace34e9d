# This file subtracts probabilities. Two that are near 1 would cancel, so their complements are
# subtracted instead.

# Records how to compute the complement of the node of `p`, which is thus known to its views too.
with_complement <- function(p, complement) {
  if (!is_data(p)) tracer$complements[[as.character(node_of(p))]] <- complement
  p
}

# Returns whether any of the elements of `x` is the result of a distribution function.
holds_probabilities <- function(x) {
  if (length(tracer$complements) == 0 || is_data(x)) {
    return(FALSE)
  }
  nodes <- if (is.null(x$slots)) x$node else unique(as.integer(x$slots %/% slots_per_node))
  any(vapply(as.character(nodes[!is.na(nodes)]), exists, NA, tracer$complements, inherits = FALSE))
}

# Returns 1 - x, with each probability in `x` computed in its other tail.
complement_of <- function(x) {
  own <- slots_of(x)
  nodes <- as.integer(own %/% slots_per_node)
  slots <- slots_of(elementwise_op("-", 1, x))
  for (at in split(seq_along(nodes), nodes)) {
    node <- nodes[at[1]]
    complement <- tracer$complements[[as.character(node)]]
    if (!is.null(complement)) slots[at] <- own[at] + (node_of(complement()) - node) * slots_per_node
  }
  traced_view(slots)
}

probability_difference <- function(a, b) {
  link <- intersect(intersect(a$origin$name, b$origin$name), names(links))
  difference <- if (length(link) > 0) {
    link_difference(links[[link]], argument_of(a, link), argument_of(b, link))
  } else {
    upper <- elementwise_op("-", complement_of(b), complement_of(a))
    with_shape(select_by(a + b > 1, upper, elementwise_op("-", a, b)), shape_of(a + b))
  }
  cancelled_share <- 1e-9 # Below this, R's own difference has fewer than 7 digits.
  note_tail("cancelled", abs(difference) <= cancelled_share * a)
  difference
}

# Returns F(a) - F(b) for a symmetric F, which is also F(-b) - F(-a). It knows its logarithm.
link_difference <- function(link, a, b) {
  high <- traced_pmin(a, -b)
  low <- traced_pmin(b, -a)
  difference <- elementwise_op("-", link$value(high), link$value(low))
  difference$logarithm <- function() {
    link$log(high) + select_by(low == -Inf, 0, log(-expm1(link$log(low) - link$log(high))))
  }
  difference
}
