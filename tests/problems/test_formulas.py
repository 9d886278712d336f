import math
import re
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import bfcheck as bf
from bfcheck.problems.formulas.design_matrix import by_formulaic, design_matrix
from bfcheck.problems.formulas.model_frame import Predictor
from tests.conftest import INPUTS, reference

FRAME = pd.read_csv(INPUTS / "formulas.csv")


def fit(model):
    coefficients = np.linalg.lstsq(model.design, model.y)[0]
    return coefficients, np.sum((model.y - model.design @ coefficients) ** 2)


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["formula"][:50] for case in cases])


@named(reference("formulas")["cases"])
def test_rank_and_r_squared_are_those_of_r(case, run):
    model = bf.LinearModel(case["formula"], FRAME)
    assert len(model.names) == case["parameters"]
    assert 1 - fit(model)[1] / (model.n * model.y.var()) == pytest.approx(case["r_squared"], rel=1e-9)
    # Through the file, where the formula decides how each column is read.
    slopes, unexplained = case["parameters"] - 1, 1 - case["r_squared"]
    expected = ((59 - slopes) * math.log(61) - 59 * math.log(1 + 60 * unexplained)) / 2
    result = run(f'compare formulas.csv --formula "{case["formula"]}" --prior g --no-check --json')
    assert result["log_lower"] == pytest.approx(expected, abs=1e-8)


@named(reference("formulas_lm")["cases"])
def test_fits_are_those_of_r(case):
    model = bf.LinearModel(case["formula"], FRAME)
    coefficients, squares = fit(model)
    assert (len(model.names), squares) == (case["parameters"], pytest.approx(case["residual_squares"], rel=1e-8))
    if "coefficients" in case:
        assert sorted(coefficients) == pytest.approx(sorted(case["coefficients"]), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("python", "in_r"),
    [
        ("np.log(scale)", "log(scale)"),
        ("I(x**2)", "I(x^2)"),
        ("{x + z}", "I(x + z)"),
        ("I((x > 0) & ~(z > 0))", "I(x > 0 & !(z > 0))"),
        ("np.where(x > 0, x, 0)", "pmax(x, 0)"),
        ("I(x - x.mean())", "center(x)"),
        ("(x + z).abs()", "abs(x + z)"),
        ("site.isin(['p', 'q'])", "I(site %in% c('p', 'q'))"),
        ("I(dose // 25)", "I(dose %/% 25)"),
        ("np.round(x, decimals=1)", "round(x, 1L)"),
        ("standardize(x)", "scale(x, ddof=0)"),
        ("I(x > x.quantile(0.3))", "I(x > quantile(x, 0.3))"),
        ("C(site, Treatment('r')) * x", "relevel(site, ref=3) * x"),
        ("I(1 + (x > 0))", "cut(x, c(-Inf, 0, Inf), labels=FALSE)"),
        ("Q('Solar.R')", "`Solar.R`"),
        ("C(site, Treatment('q')) * x", "relevel(site, 'q') * x"),
        ("C(site, contr.treatment(base='q')) * x", "relevel(site, 'q') * x"),
        ("C(site, Sum) * x", "C(site, contr.sum) * x"),
    ],
)
def test_pythons_notation_means_the_same(python, in_r):
    first, second = (bf.LinearModel(f"y ~ {terms}", FRAME).design for terms in (python, in_r))
    assert first == pytest.approx(second)


@pytest.mark.parametrize("seed", range(20))
def test_the_shortcuts_give_formulaics_matrix(seed):
    rng = np.random.default_rng(seed)
    variables = [Predictor(name, rng.normal(size=30)) for name in "abcd"]
    chosen = {tuple(sorted(rng.choice(4, rng.integers(1, 4), replace=False))) for _ in range(4)}
    terms, intercept = [[variables[at] for at in each] for each in sorted(chosen, key=len)], bool(seed % 2)
    ours, theirs = design_matrix(terms, intercept, 30), by_formulaic(terms, intercept, 30)
    assert (ours.matrix, *ours[1:]) == (pytest.approx(theirs.matrix), *theirs[1:])

    factors = [
        Predictor(name, rng.permutation(np.arange(60) % size), tuple("uvw"[:size]))
        for name, size in (("g", 3), ("h", 2))
    ][: 1 + seed % 2]
    frame = {"y": rng.normal(size=60)} | {each.name: np.array(each.levels)[each.values] for each in factors}
    model = bf.LinearModel(f"y ~ {':'.join(each.name for each in factors)}", frame)
    cells = by_formulaic([factors], False, 60)
    if len(model.names) == len(cells.names):
        assert pd.DataFrame(model.design, columns=model.names)[cells.names].values == pytest.approx(cells.matrix)


def test_the_cells_of_a_factorial_design_are_groups():
    cells = bf.informative(bf.LinearModel("y ~ site:Treatment - 1", FRAME), "sitep:Treatmenta = Treatmentb:siteq")
    recoded = bf.informative(bf.LinearModel("y ~ g", FRAME.assign(g=FRAME.site + FRAME.Treatment)), "gpa = gqb")
    assert cells.log_bf_u == pytest.approx(recoded.log_bf_u)


def test_missing_values_behave_as_in_r():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.index < 5), y=FRAME.y.mask(FRAME.index > 50))
    assert bf.LinearModel("y ~ I(x > 0)", frame).n == 46
    assert bf.LinearModel("y ~ np.where(x > 0, 1, 0)", frame).n == 46
    assert bf.LinearModel("y ~ poly(x, 2)", frame).n == 46
    assert bf.LinearModel("y ~ ifelse(is.na(x), 0, x)", frame).n == 51
    # NA & FALSE is FALSE.
    assert bf.LinearModel("y ~ I(x > 0 & z > 0)", frame).n == 46 + (frame.z[:5] <= 0).sum()
    assert bf.LinearModel("y ~ scale(z)", frame).design[:, 1] == pytest.approx(
        ((frame.z - frame.z.mean()) / frame.z.std())[:51]
    )
    with pytest.raises(bf.InputError, match="R would drop the 5 rows"):
        bf.LinearModel("y ~ . - x", frame)


def test_a_result_says_how_predictors_were_taken_and_its_names_can_be_pasted():
    frame = FRAME.assign(site=FRAME.site.map({"p": "1-2 days", "q": "a`b", "r": "r"}), **{"my x": FRAME.scale})
    model = bf.LinearModel("y ~ site * x + log(`my x`) + I(z > 0) + poly(lag, 2)", frame)
    text = str(bf.informative(model, "x > 0"))
    assert (
        "site as a factor (1-2 days, a`b, r); x as a number; log(my x) as a number; I(z > 0) as FALSE or TRUE" in text
    )
    listed = re.findall(r"`[^`]+`|[^\s,]+", text.split("Parameters: ")[1].splitlines()[0])
    assert [bf.informative(model, f"{name} > 0").question.set.names[0] for name in listed] == list(model.names)
    with pytest.raises(bf.InputError, match=r"Did you mean `log\(my x\)`\?"):
        bf.informative(model, "logmyx > 0")


def test_numeric_levels_keep_their_order_in_a_file(run, tmp_path):
    FRAME.assign(dose=FRAME.dose.replace(80, 5)).to_csv(tmp_path / "doses.csv")
    result = run("compare doses.csv --formula 'y ~ factor(dose)' --no-check --json")
    assert result["parameters"][:3] == ["dose5", "dose10", "dose20"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ x * x", r"I\(x\^2\)"),
        ("y ~ x - z", r"I\(a - b\)"),
        ("y ~ x / 2", r"write I\(x / 2\)"),
        ("y ~ x + 2", "no term"),
        ("y ~ y + x", "both sides"),
        ("y ~ x + (1 | site)", "random effect"),
        ("y ~ x + offset(z)", "y - z ~ x"),
        ("cbind(y, z) ~ x", "one outcome"),
        ("y ~ lag(x)", "shifted values"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ log(site)", "needs numbers"),
        ("y ~ as.numeric(factor(dose))", "needs numbers"),
        ("y ~ I(site == 'P')", "Unknown level 'P'"),
        ("y ~ factor(site, levels = c('p', 'q'))", "leave out 'r'"),
        ("y ~ log(x)", "not finite in row 1"),
        ("y ~ sqrt(x, 2)", "Check its arguments"),
        ("y ~ x.head(5)", "for each row"),
        ("y ~ C(site, 'contr.sum')", "without quotes"),
        ("y ~ relevel(factor(dose), ref=20)", 'ref="20"'),
        ("y ~ mean(x)", "for each row"),
        ("y ~ my x", "back quotes"),
        ("site ~ x", "must be one column of numbers"),
        ("y ~ z:x + site:x", "Add x to it"),
        ("y ~ x.__class__()", "no public attribute"),
        ("y ~ " + "(" * 60 + "x" + ")" * 60, "nested"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_refused_says_how_to_write_it(formula, message):
    with pytest.raises(bf.InputError, match=message):
        bf.LinearModel(formula, FRAME)


def test_random_text_is_answered_or_refused_cleanly():
    rng, answered = np.random.default_rng(0), 0
    pieces = [*"xzy012.+-*/:^()~,|&!<>= `'", "site", "I(", "log(", "C(", "%in%", "c(", "poly(", "cut(", "NA", "TRUE"]
    for _ in range(3000):
        text = list("y ~ x * site + I(z > 0)")
        for _ in range(rng.integers(1, 4)):
            place = rng.integers(len(text))
            text[place : place + rng.integers(2)] = [rng.choice(pieces)]
        with suppress(bf.InputError):
            answered += np.isfinite(bf.LinearModel("".join(text), FRAME).design).all()
    assert answered > 30


def test_a_sum_of_hundreds_of_predictors_is_read():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 451))).add_prefix("x")
    assert len(bf.LinearModel(f"x0 ~ {' + '.join(frame.columns[1:])}", frame).names) == 451


@pytest.mark.parametrize(
    "terms",
    ["h * k", "h:k", "*".join(f"x{at}" for at in range(16)), ":".join(f"C(x{at} > 0)" for at in range(16)) + " + h"],
)
def test_a_model_past_the_limit_is_refused_before_it_is_built(terms):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(5000, 17))).add_prefix("x")
    frame[["h", "k"]] = np.char.add("g", rng.integers(300, size=(5000, 2)).astype(str))
    tracemalloc.start()
    with pytest.raises(bf.InputError, match="500"):
        bf.LinearModel(f"x16 ~ {terms}", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def test_the_advice_for_a_natural_spline_works():
    assert len(bf.LinearModel("y ~ cr(x, df=3, constraints='center')", FRAME).names) == 4
    assert len(bf.LinearModel("y ~ bs(x, knots=0)", FRAME).names) == 5


def test_a_nested_ifelse_may_end_in_na():
    model = bf.LinearModel("y ~ ifelse(site == 'p', 'a', ifelse(site == 'q', 'b', NA))", FRAME)
    assert (len(model.names), model.dropped) == (2, (FRAME.site == "r").sum())


def test_compare_computes_variables_before_it_drops_rows(run):
    table = FRAME.assign(y=FRAME.y.where(FRAME.x < 0.5))
    table.to_csv("gaps.csv", index=False)
    models = (bf.LinearModel(formula, table) for formula in ("y ~ scale(x):scale(z)", "y ~ 1"))
    expected = bf.bayes_factor(bf.ModelComparison(*models), bf.JZS()).log_bf10
    shown = run("compare gaps.csv --formula 'y ~ scale(x):scale(z)' --no-check --json")
    assert shown["log_lower"] == pytest.approx(expected)
