import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import bfcheck as bf
from tests.conftest import INPUTS

FRAME = pd.read_csv(INPUTS / "formulas.csv").assign(cluster=np.arange(60) // 5)
TABLE = pd.DataFrame({"x": range(4), "hits": [100, 104, 110, 118]}).assign(misses=lambda table: 200 - table.hits)
convert = bf.Estimates.from_statsmodels


def binomial_fits():
    cells = TABLE.melt("x", var_name="outcome", value_name="size").assign(
        y=lambda table: 1.0 * (table.outcome == "hits")
    )
    long = cells.loc[cells.index.repeat(cells["size"])].reset_index()
    return {
        "long": smf.glm("y ~ x", long, family=sm.families.Binomial()),
        "logit": smf.logit("y ~ x", long),
        "counts": smf.glm("hits + misses ~ x", TABLE, family=sm.families.Binomial()),
        "proportions": smf.glm("I(hits / 200) ~ x", TABLE, family=sm.families.Binomial(), var_weights=np.full(4, 200)),
        "frequencies": smf.glm("y ~ x", cells, family=sm.families.Binomial(), freq_weights=cells["size"]),
        "weighted cells": smf.glm("y ~ x", cells, family=sm.families.Binomial(), var_weights=cells["size"]),
    }


@pytest.mark.parametrize("form", binomial_fits())
def test_a_binomial_fit_has_one_answer_however_it_is_written(form):
    fit = binomial_fits()[form].fit(disp=0)
    assert convert(fit).sizes == (800,)
    assert bf.informative(fit, "x = 0").table.bf_u["H1"] == pytest.approx(4.64, abs=0.005)


def test_counts_that_may_be_a_table_need_n():
    for fit in (
        smf.poisson("hits ~ x", TABLE).fit(disp=0),
        smf.glm("age ~ x", FRAME, family=sm.families.Poisson(), exposure=FRAME.dose).fit(),
    ):
        with pytest.raises(bf.InputError, match="n=..."):
            convert(fit)
        assert convert(fit, n=800).sizes == (800,)
    assert convert(smf.poisson("age ~ x", FRAME).fit(disp=0)).sizes == (60,)


def test_clusters_count_once_in_every_kind_of_fit():
    robust = smf.ols("y ~ x", FRAME).fit(cov_type="cluster", cov_kwds={"groups": FRAME.cluster})
    later = smf.ols("y ~ x", FRAME).fit().get_robustcov_results("cluster", groups=FRAME.cluster)
    assert [convert(fit).sizes for fit in (robust, later, smf.gee("y ~ x", "cluster", FRAME).fit())] == [(12,)] * 3
    with pytest.raises(bf.InputError, match="two ways"):
        convert(smf.ols("y ~ x", FRAME).fit(cov_type="cluster", cov_kwds={"groups": FRAME[["cluster", "dose"]].values}))


def test_a_mixed_model_gives_its_fixed_effects():
    fit = smf.mixedlm("y ~ x", FRAME, groups="site").fit()
    assert (convert(fit).names, convert(fit).sizes) == (("Intercept", "x"), (3,))


def test_each_equations_estimates_keep_their_own_errors_and_labels():
    var = sm.tsa.VAR(FRAME[["y", "x", "pre"]]).fit(2)
    estimates = convert(var)
    at = estimates.names.index("L1.x:pre")
    assert (estimates.values[at], estimates.cov[at, at] ** 0.5) == pytest.approx(
        (var.params.pre["L1.x"], var.bse.pre["L1.x"])
    )
    assert estimates.sizes == (58,)

    logit = sm.MNLogit(FRAME.site, sm.add_constant(FRAME[["z"]])).fit(disp=0)
    estimates = convert(logit)
    assert estimates.names == ("const:site=q", "z:site=q", "const:site=r", "z:site=r")
    assert "site=q" in str(logit.summary())
    assert estimates.cov.diagonal() ** 0.5 == pytest.approx(logit.bse.values.ravel("F"))


def test_other_fits_give_their_own_standard_errors():
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    fits = [
        sm.OLS(FRAME.y.values, sm.add_constant(FRAME.x.values)).fit(cov_type="HC3"),
        smf.wls("y ~ x", FRAME, weights=FRAME.dose).fit(),
        smf.rlm("y ~ x", FRAME).fit(),
        smf.quantreg("y ~ x", FRAME).fit(),
        smf.negativebinomial("dose ~ x", FRAME).fit(disp=0),
        smf.phreg("post ~ x", FRAME).fit(),
        sm.tsa.ARIMA(FRAME.y, order=(1, 0, 0)).fit(),
        OrderedModel(FRAME.dose // 30, FRAME[["x"]]).fit(disp=0, method="bfgs"),
    ]
    for fit in fits:
        assert (convert(fit).cov.diagonal() ** 0.5, convert(fit).sizes) == (pytest.approx(np.asarray(fit.bse)), (60,))


def test_a_covariance_that_contradicts_the_standard_errors_is_refused():
    fit = smf.ols("y ~ x", FRAME).fit()
    cov = fit.bse, fit.cov_params()
    fit.cov_params = lambda: cov[1].iloc[::-1, ::-1]
    with pytest.raises(bf.InputError, match="does not give its standard errors"):
        convert(fit)


@pytest.mark.filterwarnings("ignore")
def test_n_is_asked_for_a_table_with_a_margin_left_out_and_for_crossed_effects():
    counts = smf.glm("I(dose + cluster) ~ site", FRAME, family=sm.families.Poisson()).fit()
    crossed = smf.mixedlm("y ~ x", FRAME, groups=np.ones(60), vc_formula={"site": "0 + C(site)"}).fit()
    for fit in (counts, crossed):
        with pytest.raises(bf.InputError, match="n=..."):
            convert(fit)


def test_a_robust_fit_counts_every_row_and_an_autoregression_not_its_lags():
    outlier = FRAME.assign(y=FRAME.y + 100 * (FRAME.index == 0))
    assert convert(smf.rlm("y ~ x", outlier, M=sm.robust.norms.TukeyBiweight()).fit()).sizes == (60,)
    assert convert(sm.tsa.AutoReg(FRAME.y, 5).fit()).sizes == (55,)
