# Lays a model's parameters out as one vector, whose elements are the variables of the draws.

# Returns a list of the entries of `values`, which have those named sizes.
split_values <- function(values, sizes) {
  Map(function(size, end) values[end - size + seq_len(size)], sizes, cumsum(sizes))
}

element_names <- function(name, size, dim = NULL) {
  if (size == 1) {
    return(name)
  }
  if (sum(dim > 1) <= 1) {
    return(sprintf("%s[%d]", name, seq_len(size)))
  }
  array_names(name, dim)
}

array_names <- function(name, dim) {
  indices <- arrayInd(seq_len(prod(dim)), dim)
  sprintf("%s[%s]", name, do.call(paste, c(asplit(indices, 2), sep = ",")))
}

parameter_sizes <- function(parameters) {
  vapply(parameters, `[[`, 1, "size")
}

# A declared matrix has both indices in its names, even if it has one column.
parameter_variables <- function(parameters) {
  names_of <- function(name, parameter) {
    if (is.null(parameter$dim)) {
      return(element_names(name, parameter$size))
    }
    array_names(name, parameter$dim)
  }
  unlist(Map(names_of, names(parameters), parameters), FALSE, FALSE)
}

# Returns a named list with each parameter's part of the vector `x`, in its declared shape.
parameter_values <- function(x, parameters) {
  values <- split_values(x, parameter_sizes(parameters))
  Map(function(value, parameter) `dim<-`(value, parameter$dim), values, parameters)
}

# Returns the indices of the elements that their type fixes, or NULL.
constant_elements <- function(parameters) {
  own <- function(parameter, start) {
    is_constant <- constraint_of(parameter)$is_constant
    if (!is.null(is_constant)) start + which(is_constant(.row(parameter$dim), .col(parameter$dim)))
  }
  sizes <- parameter_sizes(parameters)
  unlist(Map(own, parameters, cumsum(sizes) - sizes), use.names = FALSE)
}
