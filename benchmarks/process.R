# quantreg's whole linear process. Writes the seconds, then the coefficients at each given level.
suppressMessages(library(quantreg))
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(arguments[1], header = FALSE))
levels <- as.numeric(arguments[2:(length(arguments) - 1)])
X <- data[, -ncol(data)]
y <- data[, ncol(data)]
seconds <- system.time(fit <- rq(y ~ X, tau = -1))[["elapsed"]]
coefficients <- fit$sol[-(1:3), findInterval(levels, fit$sol[1, ])]
writeLines(sprintf("%.17g", c(seconds, coefficients)), arguments[length(arguments)])
