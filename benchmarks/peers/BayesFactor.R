# Each call returns ln BF10, but anovaBF and regressionBF their largest error, and posterior its quantiles.
options(BFprogress = FALSE)

named_call <- function(case) {
  side <- if (is.null(case$lower)) NULL else c(case$lower, 1)
  frame <- as.data.frame(case$table, stringsAsFactors = TRUE)
  switch(case$call,
    correlationBF = function() correlationBF(case$x, case$y, nullInterval = side)@bayesFactor$bf[1],
    meta.ttestBF = function() meta.ttestBF(case$t, case$n, case$n)@bayesFactor$bf,
    posterior = function() quantile(posterior(ttestBF(case$x, case$y), iterations = 1e6)[, "delta"], c(0.025, 0.975)),
    anovaBF = function() max(anovaBF(as.formula(case$formula), frame, whichRandom = "id")@bayesFactor$error),
    regressionBF = function() max(regressionBF(y ~ ., frame)@bayesFactor$error)
  )
}

prepare <- function(case) {
  if (!is.null(case$call)) return(named_call(case))
  if (!is.null(case$frame)) {
    frame <- as.data.frame(case$frame)
    return(function() extractBF(lmBF(as.formula(case$formula), frame), logbf = TRUE)$bf)
  }
  m <- if (is.null(case$m)) 0 else case$m
  side <- if (is.null(case$lower)) NULL else c(case$lower, Inf)
  function() suppressMessages(ttest.tstat(case$t, case$n, m, nullInterval = side, rscale = sqrt(0.5))$bf)
}
