# Fit kernlab's kqr once, and write its seconds, intercept and coefficients.
# Usage: Rscript squared_norm.R data.csv bandwidth quantile lam result.txt
suppressMessages(library(kernlab))
arguments <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(read.csv(arguments[1], header = FALSE))
bandwidth <- as.numeric(arguments[2])
quantile <- as.numeric(arguments[3])
lam <- as.numeric(arguments[4])
y <- table[, ncol(table)]

# Given a kernel matrix, kqr rescales nothing. Building that matrix is not timed.
K <- kernelMatrix(rbfdot(sigma = 0.5 / bandwidth^2), table[, -ncol(table)])
seconds <- system.time(fit <- kqr(K, y, tau = quantile, C = 1 / (2 * length(y) * lam)))
result <- c(seconds[["elapsed"]], -b(fit), alpha(fit))
writeLines(format(result, digits = 17), arguments[5])
