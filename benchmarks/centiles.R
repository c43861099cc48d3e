# Rscript centiles.R data.csv n_train knots quantile... result.txt
# Fits qgam to the first rows, and writes the seconds and then each quantile at the other rows.
suppressMessages(library(qgam))
arguments <- commandArgs(trailingOnly = TRUE)
data <- setNames(read.csv(arguments[1], header = FALSE), c("x", "y"))
train <- seq_len(as.numeric(arguments[2]))
knots <- as.numeric(arguments[3])
quantiles <- as.numeric(arguments[4:(length(arguments) - 1)])
# An adaptive smooth for the quantile and a smooth for the spread, as in qgam's own examples.
formulas <- list(eval(bquote(y ~ s(x, k = .(knots), bs = "ad"))), ~ s(x))
seconds <- system.time(invisible(capture.output({
  fits <- mqgam(formulas, data = data[train, ], qu = quantiles)
  values <- sapply(quantiles, function(q) qdo(fits, q, predict, newdata = data[-train, ]))
})))[["user.self"]]
writeLines(format(c(seconds, values), digits = 15), arguments[length(arguments)])
