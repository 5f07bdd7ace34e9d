#' A conjoint survey about digital cameras
#'
#' 332 respondents each made 16 choices among four cameras and "none". The fifth row of each task is
#' the none option, whose attributes are all 0.
#'
#' @format A data frame with 26,560 rows, one for each alternative:
#' \describe{
#'   \item{id, task}{The respondent, and the task within the respondent.}
#'   \item{canon, sony, nikon, panasonic}{1 for the camera's brand.}
#'   \item{pixels, zoom}{1 for the higher resolution, and for the stronger zoom.}
#'   \item{video, swivel, wifi}{1 if it records video, has a swivel screen, has wifi.}
#'   \item{price}{In hundreds of US dollars.}
#'   \item{choice}{1 for the chosen alternative.}
#' }
#' @source The `camera` data of Peter Rossi's bayesm package, version 3.1-5 (GPL >= 2), reshaped.
#'   bayesm credits them to Greg Allenby, Jeff Brazell, John Howell and Peter Rossi (2014):
#'   "Economic Valuation of Product Features", *Quantitative Marketing and Economics* 12, 421-456,
#'   and "Valuation of Patented Product Features", *Journal of Law and Economics* 57, 629-663.
#' @examples
#' head(cameras, 10)
"cameras"
