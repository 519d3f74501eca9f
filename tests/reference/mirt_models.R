# Writes the mirt_models_*.csv files in this folder. They were made with R mirt 1.46.1.
# Run from the repository's root: Rscript tests/reference/mirt_models.R
# tests/conftest.py (the mirt_case fixture) cuts the same data from the bundled tests.
suppressMessages(library(mirt))
stopifnot(packageVersion("mirt") == "1.46.1")

chosen <- read.csv("data/sat2022_quantitative.csv")[1:2000, 1:14]
key <- read.csv("data/sat2022_quantitative_key.csv")$key[1:14]
binary <- 1 * sweep(as.matrix(chosen), 2, key, "==")
binary[is.na(binary)] <- 0
ordered <- as.matrix(read.csv("data/nat2018.csv")[, c(7:10, 15:22)])
with_gaps <- function(x) replace(x, (7 * row(x) + 3 * col(x)) %% 11 < 2, NA)

prior <- function(...) paste0("F = 1-14\nPRIOR = ", paste0("(1-14, ", c(...), ")", collapse = ", "))
defaults <- prior("a1, norm, 1.5, 1", "d, norm, 0, 3")

# With its own beta prior on guessing ("expbeta"), mirt stops short of the posterior mode: see the
# case 3pl_expbeta. It does reach the mode under a normal prior on logit(g). So each item gets the
# normal prior with Beta(5, 17)'s slope and curvature at its estimate, until the estimates settle.
with_beta <- function(x, model) {
  guess <- rep(0.2, ncol(x))
  for (step in 1:30) {
    curvature <- 20 * guess * (1 - guess)
    centre <- qlogis(guess) + (4 - 20 * guess) / curvature
    own <- sprintf(", (%d, g, norm, %.8f, %.8f)", seq_along(guess), centre, curvature^-0.5)
    full <- paste0(model, paste0(own, collapse = ""))
    before <- guess
    guess <- coef(mirt(x, full, "3PL", TOL = 1e-6, verbose = FALSE), simplify = TRUE)$items[, "g"]
    if (max(abs(guess - before)) < 1e-4) return(full)
  }
  stop("The guessing priors did not settle.")
}

cases <- list(
  rasch = list(binary, 1, "Rasch"),
  rasch_gaps = list(with_gaps(binary), 1, "Rasch"),
  "2pl" = list(binary, 1, "2PL"),
  "2pl_gaps" = list(with_gaps(binary), 1, "2PL"),
  "2pl_priors" = list(binary, prior("a1, lnorm, 0, 0.25", "d, norm, 0, 1"), "2PL"),
  "3pl" = list(binary, with_beta(binary, defaults), "3PL"),
  "3pl_gaps" = list(with_gaps(binary), with_beta(with_gaps(binary), defaults), "3PL"),
  "3pl_lognormal" = list(binary, with_beta(binary, prior("a1, lnorm, 0.2, 0.5")), "3PL"),
  "3pl_expbeta" = list(binary, paste0(defaults, ", (1-14, g, expbeta, 5, 17)"), "3PL"),
  "3pl_logit" = list(binary, paste0(defaults, ", (1-14, g, norm, -1.4, 0.5)"), "3PL"),
  "3pl_no_priors" = list(binary, 1, "3PL"),
  "3pl_fixed" = list(binary, 1, "2PL", guess = 0.2),
  pcm = list(ordered, 1, "Rasch"),
  pcm_gaps = list(with_gaps(ordered), 1, "Rasch"),
  gpc = list(ordered, 1, "gpcm"),
  graded = list(ordered, 1, "graded"),
  graded_gaps = list(with_gaps(ordered), 1, "graded")
)
scored <- c("3pl", "3pl_gaps", "graded", "graded_gaps", "rasch")
diagnosed <- c("rasch", "2pl", "2pl_gaps", "3pl", "gpc", "graded", "graded_gaps")
shown <- 1:30  # the persons whose scores are kept

tables <- list()
keep <- function(table, ...) tables[[table]] <<- rbind(tables[[table]], data.frame(...))

for (case in names(cases)) {
  x <- cases[[case]][[1]]
  settings <- list(SE = TRUE, TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 5000))
  if (grepl("pcm|rasch", case)) settings <- c(settings, quadpts = 101)
  if (grepl("pcm", case)) settings$technical$theta_lim <- c(-10, 10)
  fit <- do.call(mirt, c(cases[[case]], settings))
  estimates <- coef(fit, printSE = TRUE)
  variance <- estimates$GroupPars[, "COV_11"]
  keep("fits", case, log_likelihood = extract.mirt(fit, "logLik"),
       converged = extract.mirt(fit, "converged"), variance = variance[1], variance_se = variance[2])
  for (item in colnames(x)) {
    own <- estimates[[item]]
    own <- own[, grepl("^(a1|d|d[1-9]|logit\\(g\\))$", colnames(own)), drop = FALSE]
    own <- own[, is.finite(own[1, ]) & own[1, ] > -900, drop = FALSE]
    keep("parameters", case, item, parameter = colnames(own), estimate = own[1, ], se = own[2, ])
  }
  if (case %in% scored) for (method in c("EAP", "MAP", "ML", "WLE")) {
    scores <- fscores(fit, method = method, response.pattern = x[shown, ], max_theta = 12)
    keep("scores", case, method = tolower(method), theta = scores[, 1], se = scores[, 2])
  }
  if (case %in% diagnosed) {
    sums <- if (anyNA(x)) list(S_X2 = NA, df.S_X2 = NA, p.S_X2 = NA) else itemfit(fit)
    squares <- itemfit(fit, "infit", method = "EAP")
    keep("item_fit", case, item = colnames(x), s_x2 = sums$S_X2, df = sums$df.S_X2,
         p_value = sums$p.S_X2, infit = squares$infit, infit_z = squares$z.infit,
         outfit = squares$outfit, outfit_z = squares$z.outfit)
    q3 <- residuals(fit, type = "Q3", method = "EAP", verbose = FALSE)
    keep("q3", case, q3 = q3[lower.tri(q3)])
    keep("lz", case, lz = personfit(fit, method = "EAP")$Zh[shown])
  }
  if (case %in% c("2pl", "2pl_gaps", "graded", "graded_gaps")) {
    classical <- itemstats(x)
    own <- classical$itemstats
    keep("classical", case, item = colnames(x), answered = own$N, mean = own$mean, sd = own$sd,
         item_rest = own$total.r_if_rm, alpha_without = own$alpha_if_rm,
         alpha = classical$overall$alpha,
         empirical = empirical_rxx(fscores(fit, full.scores.SE = TRUE))[[1]])
  }
}

for (table in names(tables)) {
  rounded <- lapply(tables[[table]], \(column) if (is.double(column)) round(column, 5) else column)
  path <- sprintf("tests/reference/mirt_models_%s.csv", table)
  write.csv(rounded, path, row.names = FALSE, quote = FALSE, na = "")
}
