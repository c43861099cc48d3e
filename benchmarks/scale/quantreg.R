# One fit of rq.fit.lasso on a Gaussian kernel matrix. Writes the seconds, then the coefficients.
suppressMessages(library(quantreg))
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(arguments[1], header = FALSE))
settings <- as.numeric(arguments[2:4])  # bandwidth, quantile, lam
n <- nrow(data)
gram <- exp(-as.matrix(dist(data[, -ncol(data)]))^2 / (2 * settings[1]^2))
penalties <- c(0, rep(2 * n * settings[3], n))
seconds <- system.time(
  fit <- rq.fit.lasso(cbind(1, gram), data[, ncol(data)], tau = settings[2], lambda = penalties)
)[["elapsed"]]
writeLines(sprintf("%.17g", c(seconds, fit$coefficients)), arguments[5])
