# Rscript censoring.R data.csv n_train is_forest quantile... result.txt
# The last two columns say whether y is censored, and give y. Fits the first rows, and writes the
# seconds and then each quantile at the other rows.
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(arguments[1], header = FALSE))
train <- seq_len(as.numeric(arguments[2]))
quantiles <- as.numeric(arguments[4:(length(arguments) - 1)])
x <- data[, seq_len(ncol(data) - 2), drop = FALSE]
event <- 1 - data[train, ncol(data) - 1]
y <- data[train, ncol(data)]

forest <- function() {
  times <- unique(quantile(y[event == 1], seq(0, 1, length.out = 200), type = 1))
  fit <- grf::survival_forest(
    x[train, , drop = FALSE], y, event, failure.times = times, num.trees = 500,
    num.threads = 1, compute.oob.predictions = FALSE, seed = 0
  )
  survival <- predict(fit, x[-train, , drop = FALSE], num.threads = 1)$predictions
  sapply(quantiles, function(q) times[pmin(rowSums(survival > 1 - q) + 1, length(times))])
}

log_normal <- function() {
  design <- qr(cbind(1, x[train, , drop = FALSE]))
  kept <- setdiff(design$pivot[seq_len(design$rank)], 1) - 1  # survreg needs full rank
  frame <- data.frame(x[, kept, drop = FALSE])
  fit <- survival::survreg(
    survival::Surv(y, event) ~ ., frame[train, , drop = FALSE], dist = "lognormal"
  )
  predict(fit, frame[-train, , drop = FALSE], type = "quantile", p = quantiles)
}

seconds <- system.time(values <- if (arguments[3] == "1") forest() else log_normal())[["user.self"]]
writeLines(format(c(seconds, values), digits = 15), arguments[length(arguments)])
