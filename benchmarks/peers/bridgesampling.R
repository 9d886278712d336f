# Log posteriors of tests/models, for the given posterior draws. Each call returns the ln evidence.
# The hard models are on PyMC's unconstrained scale, with Jacobians, as bridgesampling would take them from Stan.
normal <- function(x, mean = 0, sd = 1) sum(dnorm(x, mean, sd, log = TRUE))
half_normal <- function(x, sd) normal(exp(x), 0, sd) + log(2) + x
half_cauchy <- function(x, scale) sum(dcauchy(exp(x), 0, scale, log = TRUE) + log(2) + x)

intercepts <- function(p, d) {
  u <- p[4:(length(p) - 1)]
  s <- p[length(p)]
  normal(p[1:2], 0, 2) + half_normal(p[3], 1) + normal(u, 0, exp(p[3])) + half_normal(s, 2) +
    normal(d$y, p[1] + p[2] * d$x + u[d$g + 1], exp(s))
}

log_posteriors <- list(
  regression = function(p, d) {
    sigma <- exp(p[1] / 2)
    normal(d$y, d$design %*% p[-1], sigma) + normal(p[-1], 0, sigma) + 3 * log(2) - lgamma(3) - 3 * p[1] - 2 / sigma^2
  },
  funnel = intercepts,
  many_groups = intercepts,
  logistic = function(p, d) {
    z <- p[-(1:3)]
    eta <- p[1] + p[2] * d$x + exp(p[3]) * z[d$g + 1]
    normal(p[1:2], 0, 2) + half_normal(p[3], 1) + normal(z) + sum(d$hit * eta - log1p(exp(eta)))
  },
  slopes = function(p, d) {
    z <- matrix(p[6:65], ncol = 2, byrow = TRUE)[d$g + 1, ]
    second <- sqrt(p[4]^2 + exp(2 * p[5]))
    correlation <- log(0.75 * (1 - (p[4] / second)^2)) + 2 * p[5] - 3 * log(second)
    mean <- p[1] + exp(p[3]) * z[, 1] + (p[2] + p[4] * z[, 1] + exp(p[5]) * z[, 2]) * d$x
    normal(p[1:2], 0, 2) + half_normal(p[3], 1) + half_normal(log(second), 1) + correlation + normal(p[6:65]) +
      half_normal(p[66], 2) + normal(d$y, mean, exp(p[66]))
  },
  crossed = function(p, d) {
    u <- p[4:33]
    v <- p[35:42]
    normal(p[1:2], 0, 2) + half_normal(p[3], 1) + normal(u, 0, exp(p[3])) + half_normal(p[34], 1) +
      normal(v, 0, exp(p[34])) + half_normal(p[43], 2) +
      normal(d$y, p[1] + p[2] * d$x + u[d$g + 1] + v[d$item + 1], exp(p[43]))
  },
  vague = function(p, d) {
    dgamma(exp(-p[1]), 0.001, 0.001, log = TRUE) - p[1] + normal(p[2], 0, 1000) + normal(p[3:14], p[2], exp(p[1] / 2)) +
      sum(dbinom(d$k, d$n, plogis(p[3:14]), log = TRUE))
  },
  horseshoe = function(p, d) {
    normal(p[1:8]) + half_cauchy(p[9:16], 1) + half_cauchy(p[17], 0.3) +
      normal(d$y, d$x %*% (p[1:8] * exp(p[9:16] + p[17])))
  },
  mixture = function(p, d) {
    w <- exp(c(p[1:2], -sum(p[1:2])))
    w <- w / sum(w)
    each <- sapply(1:3, function(k) w[k] * dnorm(d$y, p[2 + k], exp(p[5 + k])))
    log(6) + sum(log(w)) + normal(p[3:5], 0, 10) + normal(p[6:8], 0, 0.7) + sum(log(rowSums(each)))
  },
  smoothing = function(p, d) {
    rate <- plogis(p[1])
    levels <- c(p[2], stats::filter(rate * head(d$y, -1), 1 - rate, "recursive", init = p[2]))
    log(6) + 2 * log(rate * (1 - rate)) + normal(p[2], 0, 2) + half_normal(p[3], 2) + normal(d$y, levels, exp(p[3]))
  }
)

prepare <- function(case) {
  draws <- matrix(readBin(case$draws, "double", file.size(case$draws) / 8), ncol = case$columns, byrow = TRUE)
  colnames(draws) <- paste0("p", seq_len(ncol(draws)))
  upper <- setNames(rep(Inf, ncol(draws)), colnames(draws))
  own <- log_posteriors[[case$model]]
  function() {
    tryCatch(
      bridge_sampler(draws, log_posterior = function(p, data) own(unname(p), data), data = case$data,
                     lb = -upper, ub = upper, method = case$method, silent = TRUE)$logml,
      error = function(failure) NA_real_
    )
  }
}
