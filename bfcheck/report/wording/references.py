"""The works that a paragraph may cite, by the form in which it cites them."""

REFERENCES = {
    "Ebner et al., 2019": (
        "Ebner, L., Schwaferts, P., and Augustin, T. (2019). Robust Bayes factor for independent two-sample "
        "comparisons under imprecise prior information."
    ),
    "Gönen et al., 2005": (
        "Gönen, M., Johnson, W. O., Lu, Y., and Westfall, P. H. (2005). The Bayesian two-sample t test. The "
        "American Statistician, 59, 252–257."
    ),
    "Gronau et al., 2018": (
        "Gronau, Q. F., Ly, A., and Wagenmakers, E.-J. (2018). Informed Bayesian t-tests. arXiv:1704.02479."
    ),
    "Hoijtink et al., 2018": (
        "Hoijtink, H., Gu, X., and Mulder, J. (2018). Bayesian evaluation of informative hypotheses for multiple "
        "populations. British Journal of Mathematical and Statistical Psychology. doi:10.1111/bmsp.12145"
    ),
    "Hoijtink et al., 2019": (
        "Hoijtink, H., Gu, X., Mulder, J., and Rosseel, Y. (2019). Computing Bayes factors from data with missing "
        "values. Psychological Methods. doi:10.1037/met0000187"
    ),
    "Liang et al., 2008": (
        "Liang, F., Paulo, R., Molina, G., Clyde, M. A., and Berger, J. O. (2008). Mixtures of g priors for "
        "Bayesian variable selection. Journal of the American Statistical Association, 103, 410–423."
    ),
    "Meng and Wong, 1996": (
        "Meng, X.-L., and Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple identity: A "
        "theoretical exploration. Statistica Sinica, 6, 831–860."
    ),
    "Morey and Rouder, 2011": (
        "Morey, R. D., and Rouder, J. N. (2011). Bayes factor approaches for testing interval null hypotheses. "
        "Psychological Methods, 16, 406–419."
    ),
    "Rouder et al., 2009": (
        "Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D., and Iverson, G. (2009). Bayesian t tests for "
        "accepting and rejecting the null hypothesis. Psychonomic Bulletin & Review, 16, 225–237."
    ),
    "Berger and Berliner, 1986": (
        "Berger, J., and Berliner, L. M. (1986). Robust Bayes and empirical Bayes analysis with ε-contaminated "
        "priors. The Annals of Statistics, 14, 461–486."
    ),
    "Del Moral et al., 2006": (
        "Del Moral, P., Doucet, A., and Jasra, A. (2006). Sequential Monte Carlo samplers. Journal of the Royal "
        "Statistical Society B, 68, 411–436."
    ),
    "Gu et al., 2018": (
        "Gu, X., Mulder, J., and Hoijtink, H. (2018). Approximated adjusted fractional Bayes factors: A general "
        "method for testing informative hypotheses. British Journal of Mathematical and Statistical Psychology, 71, "
        "229–261."
    ),
    "Jeffreys, 1961": "Jeffreys, H. (1961). Theory of Probability (3rd ed.). Oxford University Press.",
    "Kass and Vaidyanathan, 1992": (
        "Kass, R. E., and Vaidyanathan, S. K. (1992). Approximate Bayes factors and orthogonal parameters, with "
        "application to testing equality of two binomial proportions. Journal of the Royal Statistical Society B, "
        "54, 129–144."
    ),
    "Klugkist et al., 2005": (
        "Klugkist, I., Kato, B., and Hoijtink, H. (2005). Bayesian model selection using encompassing priors. "
        "Statistica Neerlandica, 59, 57–69."
    ),
    "Ly et al., 2016": (
        "Ly, A., Verhagen, J., and Wagenmakers, E.-J. (2016). Harold Jeffreys's default Bayes factor hypothesis "
        "tests: Explanation, extension, and application in psychology. Journal of Mathematical Psychology, 72, 19–32."
    ),
    "Ly et al., 2019": (
        "Ly, A., Etz, A., Marsman, M., and Wagenmakers, E.-J. (2019). Replication Bayes factors from evidence "
        "updating. Behavior Research Methods, 51, 2498–2508."
    ),
    "Maier et al., 2024": (
        "Maier, M., Bartoš, F., and others (2024). Model-averaged Bayesian t tests. Psychonomic Bulletin & Review."
    ),
    "O'Hagan and Forster, 2004": (
        "O'Hagan, A., and Forster, J. (2004). Kendall's Advanced Theory of Statistics, Volume 2B: Bayesian Inference "
        "(2nd ed.). Arnold."
    ),
    "Rouder and Morey, 2011": (
        "Rouder, J. N., and Morey, R. D. (2011). A Bayes factor meta-analysis of Bem's ESP claim. Psychonomic "
        "Bulletin & Review, 18, 682–689."
    ),
    "Rouder et al., 2012": (
        "Rouder, J. N., Morey, R. D., Speckman, P. L., and Province, J. M. (2012). Default Bayes factors for ANOVA "
        "designs. Journal of Mathematical Psychology, 56, 356–374."
    ),
}
