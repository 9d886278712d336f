"""The commands for proportions, correlations, studies and long paired data, from files."""

import pandas as pd
import pytest
from scipy import stats

import bfcheck as bf
from tests.conftest import SLEEP


def test_paired_data_in_long_form(run, tmp_path):
    long = pd.DataFrame({"id": [*range(10)] * 2, "drug": ["two"] * 10 + ["one"] * 10, "hours": [*SLEEP[0], *SLEEP[1]]})
    long.sample(frac=1, random_state=0).to_csv(tmp_path / "long.csv", index=False)
    long[1:].to_csv(tmp_path / "short.csv", index=False)
    options = "--outcome hours --group drug --subject id --prior cauchy --lower 0 --no-check --json"
    expected = bf.bayes_factor(bf.OneSample.paired(*SLEEP), bf.Cauchy(lower=0)).bf10
    assert run(f"paired long.csv {options} --groups two one")["lower"] == pytest.approx(expected)
    assert "direction" in run(f"paired long.csv {options}", 2)
    assert "'0' is unpaired" in run(f"paired short.csv {options} --groups two one", 2)


def test_proportions_in_every_form(run, tmp_path):
    table = pd.DataFrame({"arm": list("aabb"), "result": ["cured", "ill"] * 2, "k": [18, 22, 9, 31]})
    table.to_csv(tmp_path / "table.csv", index=False)
    rows = table.loc[table.index.repeat(table.k)]
    rows.assign(won=1 * (rows.result == "cured")).to_csv(tmp_path / "rows.csv", index=False)
    expected = bf.bayes_factor(bf.TwoProportions((18, 9), (40, 40)), bf.Normal(sd=1, lower=0)).bf10
    named = "--group arm --groups a b --outcome"
    for data in (
        "--successes 18 9 --n 40 40",
        "'18/40 vs 9/40'",
        f"rows.csv {named} won",
        f"table.csv {named} result --success cured --counts k",
    ):
        assert run(f"proportions {data} --lower 0 --no-check --json")["lower"] == pytest.approx(expected)
    assert "is a success" in run(f"proportions rows.csv {named} result --lower 0", 2)
    assert "--counts" in run(f"proportions table.csv {named} result", 2)
    assert "Give the data" in run("proportions rows.csv --successes 1 2 --n 3 4", 2)


def test_a_correlation(run):
    found = run("correlation sleep.csv --columns drug1 drug2 --kappa 0.3 1 --json --seed 1 --report r.html")
    again = run(f"correlation --r {stats.pearsonr(*SLEEP).statistic} --n 10 --kappa 0.3 1 --json --no-check")
    assert (found["verdict"], found["upper"]) == ("agree", pytest.approx(again["upper"]))
    assert "r(28) = 0.620" in run("correlation 'r(28) = .62' --no-check")
    assert "BF10" in run("correlation --r 0 --n 9 --no-check")
    assert "not a result of this command" in run("correlation '1/9 vs 3/9'", 2)


def test_studies_in_every_form(run, tmp_path):
    first, second = bf.TwoSample.from_t(2.6, 20, 22), bf.OneSample.from_t(-0.4, 50)
    (tmp_path / "t.csv").write_text("study,t,n,m\nfirst,2.6,20,22\nsecond,-0.4,50,\n")
    (tmp_path / "texts.csv").write_text('study,result\nfirst,"t(40) = 2.6, n = 20/22"\nsecond,"t(49) = -0.4, paired"\n')
    options = "--prior cauchy --no-check --json"
    for data in ("t.csv", "texts.csv", "--result 't(40) = 2.6, n = 20/22' --result 't(49) = -0.4, paired'"):
        assert run(f"studies {data} {options}")["lower"] == pytest.approx(
            bf.bayes_factor(bf.Studies([first, second]), bf.Cauchy()).bf10
        )
    given = pytest.approx(bf.bayes_factor(second, bf.Cauchy(), given=first).bf10)
    assert run(f"studies t.csv --replication {options}")["lower"] == given
    assert run(f"paired 't(49) = -0.4' --given 't(40) = 2.6, n = 20/22' {options}")["lower"] == given
    raw = "studies formulas.csv --study site --outcome y --group Treatment --prior cauchy --lower 0 --no-check"
    assert "unnamed" in run(raw, 2)
    assert "3 studies" in run(f"{raw} --groups a b")


def test_printed_t_values_and_unequal_variances(run):
    assert "group sizes" in run("two-sample 't(38) = 2.10' --prior cauchy", 2)
    assert run("two-sample 't(38) = 2.10' --n 20 20 --prior cauchy --no-check --json")["n"] == [20, 20]
    summaries = "two-sample --means 10 12 --sds 1 5 --n 60 10 --prior cauchy --json"
    default, asked = run(f"{summaries} --seed 1"), run(f"{summaries} --unequal-variances --no-check")
    assert (default["reading"], default["unequal_variances"]["lower"]) == ("ambiguous", asked["lower"])
    assert "spread" in run("two-sample --t 2 --n 9 9 --prior cauchy --unequal-variances", 2)
