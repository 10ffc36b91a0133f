# The threshold search with glm.fit, at its best: grid points between the same two gains are tried
# once, and each outer band is fitted once per threshold. glm.fit has no prior, so the answers come
# from a second, untimed search of every pair with Cupula's prior.
# Usage: Rscript recovery.R job.json

probit <- binomial("probit")

plain <- function(u, y) -suppressWarnings(glm.fit(cbind(1, u), y, family = probit))$deviance / 2

penalised <- function(u, y) {
  signed <- (2 * y - 1) * cbind(1, u)
  loss <- function(b) sum(b^2) / 8 - sum(pnorm(signed %*% b, log.p = TRUE))
  gradient <- function(b) {
    z <- drop(signed %*% b)
    b / 4 - drop(exp(dnorm(z, log = TRUE) - pnorm(z, log.p = TRUE)) %*% signed)
  }
  -nlminb(c(0, 0), loss, gradient)$objective
}

# How much model B's log-likelihood improves on model A's, in one resample.
search <- function(resample, log_likelihood) {
  rows <- job$rows[resample, ]
  rows <- rows[order(job$gain[rows])]
  x <- job$gain[rows]
  y <- job$recovered[rows]
  centres <- job$centres[resample, ]
  spread <- sqrt(mean((x - mean(x))^2))
  band <- function(from, to, centre) {
    if (to - from < 5) return(-Inf)
    log_likelihood((x[(from + 1):to] - centre) / spread, y[(from + 1):to])
  }
  starts <- c(max(mean(centres[1:2]), x[5]), min(mean(centres[2:3]), x[length(x) - 4]))
  cuts <- lapply(starts, function(start) {
    unique(findInterval(round((start + 0.1 * (2 * (0:99) / 99 - 1)) * 1000) / 1000, x))
  })
  low <- sapply(cuts[[1]], function(cut) band(0, cut, centres[1]))
  high <- sapply(cuts[[2]], function(cut) band(cut, length(x), centres[3]))
  best <- -Inf
  for (i in which(is.finite(low))) for (j in which(is.finite(high))) {
    best <- max(best, low[i] + band(cuts[[1]][i], cuts[[2]][j], centres[2]) + high[j])
  }
  best - band(0, length(x), mean(x))
}

job <- jsonlite::fromJSON(commandArgs(TRUE)[1])
resamples <- seq_len(nrow(job$rows))
seconds <- system.time(sapply(resamples, search, plain))[["elapsed"]]
improvements <- sapply(resamples, search, penalised)
cat(jsonlite::toJSON(list(seconds = seconds, improvements = improvements), digits = NA))
