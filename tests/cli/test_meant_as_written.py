"""Input between the user and the mathematics that could pass for something else."""

import itertools

import numpy as np
import pandas as pd
import pytest

import bfcheck as bf
from bfcheck.cli import main
from bfcheck.files.claims import read_studies
from bfcheck.files.sheet import ReadOptions
from bfcheck.problems.data.printed import result_in

UNEQUAL = "M = 10, SD = 1, n = 60 vs M = 12, SD = 5, n = 10"


def test_labels_that_are_equal_as_numbers_stay_apart(tmp_path):
    (path := tmp_path / "ids.csv").write_text("id,y\n1.1,1\n1.10,2\n1.2,4\n")
    assert list(bf.read_table(path, ["y"], ["id"])["id"]) == ["1.1", "1.10", "1.2"]


@pytest.mark.parametrize(
    "text", ["t,n,n2\n2.1,18,22", "t,n1,n2\n2.1,18,22", "t,n,n1,n2\n2.1,40,18,22", "t,df,n,m\n2.1,38,18,22"]
)
def test_sizes_in_a_table_of_studies(text, tmp_path):
    (path := tmp_path / "studies.csv").write_text(text)
    assert list(result_in(read_studies(path, ReadOptions())[0])[1].data.sizes) == [18, 22]


@pytest.mark.parametrize("row", [{"df": "38", "n": "40"}, {"n": "40", "n1": "18"}, {"n": "20", "m": "12", "sd": "3"}])
def test_rows_that_do_not_settle_the_sizes(row):
    with pytest.raises(bf.InputError):
        result_in(row | {"t": "2.1"})


@pytest.mark.parametrize(
    "text",
    [
        "t = 2.1, N = 30, M = 12",
        "t = 2.1, n=20/25, equal groups",
        "t(38) = 2.1, n=30, equal groups",
        "F(2, 57) = 1,234",
        "t = 2.1, N = 40, equal groups",
    ],
)
def test_ambiguous_printed_results(text):
    with pytest.raises(bf.InputError):
        bf.reported(text)


def test_counts_are_not_taken_for_trials(tmp_path, capsys):
    (path := tmp_path / "counts.csv").write_text("g,o,Freq\na,yes,18\na,no,22\nb,no,31\n")
    assert main(["proportions", str(path), "--outcome", "o", "--group", "g", "--sd", "1", "--no-check"]) == 2
    assert "--counts" in capsys.readouterr().err


def test_studies_allow_for_unequal_variances():
    own = bf.reported(UNEQUAL, design="unequal variances")
    both = bf.bayes_factor(bf.Studies([UNEQUAL] * 2), bf.Cauchy())
    assert both.unequal_variances.log_bf10 == bf.bayes_factor(bf.Studies([own] * 2), bf.Cauchy()).log_bf10
    # An original of two observations in each group says next to nothing.
    mixed = bf.bayes_factor(UNEQUAL, bf.Normal(sd=0.1), given="t(2) = 0, n = 2/2")
    assert mixed.unequal_variances.log_bf10 == pytest.approx(bf.bayes_factor(own, bf.Normal(sd=0.1)).log_bf10, abs=1e-3)


@pytest.fixture
def trials():
    frame = pd.DataFrame(itertools.product("pqrstuvw", "ab", "cd", range(3)), columns=["s", "a", "b", "trial"])
    return frame.assign(**dict(zip("xy", np.random.default_rng(0).normal(size=(2, len(frame))))))


@pytest.mark.parametrize(
    ("formula", "missing"),
    [("y ~ a * b + (1 + a + b | s)", "(a:b | s)"), ("y ~ x + (1 | s)", "(x | s)"), ("y ~ a + (1 | s) + (1 | s:a)", "")],
)
def test_missing_slopes_are_named(trials, formula, missing):
    notes = " ".join(bf.model_average(formula, trials).notes())
    assert missing in notes and ("no random slope" in notes) == bool(missing)


def test_an_outcome_that_is_constant_within_subjects_is_refused(trials):
    frame = trials.assign(y=trials.groupby("s")["y"].transform("first"), group=trials["s"] < "t")
    with pytest.raises(bf.InputError, match="one row for each level"):
        bf.model_average("y ~ group + (1 | s)", frame).summary()


def test_overdispersed_counts_are_refused(trials, tmp_path, capsys):
    trials.assign(k=np.random.default_rng(0).negative_binomial(1, 0.1, len(trials))).to_csv(path := tmp_path / "k.csv")
    assert main(["regression", str(path), "--formula", "k ~ x", "--family", "poisson", "--hypothesis", "x > 0"]) == 2
    assert "negative binomial" in capsys.readouterr().err


def test_a_list_of_jzs_priors_for_subsets(trials):
    ends = [bf.model_average("y ~ x", trials, bf.JZS(scale=each)).terms["bf_inclusion"]["x"] for each in (1, 0.1)]
    terms = bf.model_average("y ~ x", trials, [bf.JZS(scale=0.1), bf.JZS(scale=1)]).terms
    assert list(terms.loc["x", ["lower", "upper"]]) == pytest.approx(ends)


def test_error_terms_of_aov_are_explained(trials, tmp_path, capsys):
    trials.to_csv(path := tmp_path / "trials.csv")
    assert main(["anova", str(path), "--formula", "y ~ a + Error(s / a)"]) == 2
    assert "(1 | id)" in capsys.readouterr().err
