# The peers of the tree study. Usage: Rscript tree.R TABLE forest|pruning
arguments <- commandArgs(trailingOnly = TRUE)
cohort <- read.csv(arguments[1], stringsAsFactors = TRUE)
cohort$id <- cohort$simulated <- NULL

if (arguments[2] == "forest") {
  seconds <- system.time(
    forest <- ranger::ranger(
      x = cohort[names(cohort) != "diagnosis"], y = cohort$diagnosis, num.trees = 10000,
      importance = "permutation", num.threads = 2, seed = 1, verbose = FALSE
    )
  )[["elapsed"]]
  answer <- list(importance = as.list(forest$variable.importance), accuracy = 1 - forest$prediction.error)
} else {
  classes <- nlevels(cohort$diagnosis)
  weight <- as.numeric(nrow(cohort) / (classes * table(cohort$diagnosis))[cohort$diagnosis])
  control <- rpart::rpart.control(
    cp = 0, minsplit = 2, minbucket = 1, xval = 10, maxcompete = 0, maxsurrogate = 0
  )
  seconds <- min(replicate(5, system.time(
    tree <<- rpart::rpart(diagnosis ~ ., cohort, weights = weight, control = control)
  )[["elapsed"]]))
  top <- head(tree$cptable, 8)
  answer <- list(leaves = unname(top[, "nsplit"]) + 1)
}
cat(jsonlite::toJSON(c(seconds = seconds, answer), auto_unbox = TRUE, digits = NA))
