# Fit one peer's lasso, and write its seconds and then its intercepts and coefficients.
# Usage: Rscript lasso.R data.csv peer quantile first_lam last_lam result.txt
# A peer whose name starts with "cv." picks its own penalties, and writes the chosen fit alone.
arguments <- commandArgs(trailingOnly = TRUE)
width <- length(scan(arguments[1], sep = ",", nlines = 1, quiet = TRUE))
table <- matrix(scan(arguments[1], sep = ",", quiet = TRUE), ncol = width, byrow = TRUE)
X <- table[, -width]
y <- table[, width]
peer <- arguments[2]
tau <- as.numeric(arguments[3])
lam <- exp(seq(log(as.numeric(arguments[4])), log(as.numeric(arguments[5])), length.out = 100))
suppressMessages(library(sub("cv.", "", peer, fixed = TRUE), character.only = TRUE))
invisible(loadNamespace("Matrix"))
set.seed(0)

start <- proc.time()[["elapsed"]]
invisible(capture.output(fits <- switch(peer,
  hqreg = hqreg_raw(X, y, method = "quantile", tau = tau, lambda = lam)$beta,
  hdqr = coef(hdqr(X, y, tau, lambda = lam, lam2 = 0, standardize = FALSE)),
  conquer = conquer.reg(X, y, lambda = rev(lam), tau = tau)$coeff[, 100:1],
  cv.hqreg = coef(cv.hqreg(X, y, method = "quantile", tau = tau, nfolds = 5), "lambda.min"),
  cv.hdqr = coef(cv.hdqr(X, y, tau = tau), s = "lambda.min")
)))
seconds <- proc.time()[["elapsed"]] - start
writeLines(sprintf("%.17g", c(seconds, as.matrix(fits))), arguments[6])
