# Rscript inference.R data.csv quantile... result.txt
# Writes the seconds, the slopes at each quantile, and then their bootstrap standard errors.
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(arguments[1], header = FALSE))
quantiles <- as.numeric(arguments[2:(length(arguments) - 1)])
x <- data[, -ncol(data), drop = FALSE]
y <- data[, ncol(data)]
set.seed(0)
seconds <- system.time(tables <- lapply(quantiles, function(tau) {
  summary(quantreg::rq(y ~ x, tau), se = "boot", R = 400)$coefficients[-1, , drop = FALSE]
}))[["user.self"]]
figures <- do.call(rbind, tables)
writeLines(format(c(seconds, figures[, 1], figures[, 2]), digits = 15), arguments[length(arguments)])
