"""Files that once gave a wrong number. Each gives the right one, or a message whose advice leads to it."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bfcheck as bf

T, LONG = "--prior cauchy --no-check", "--outcome y --group g"


@pytest.mark.parametrize(
    ("line", "message", "advice", "bf10"),
    [
        (
            f"two-sample summary_rows.csv --columns post pre {T}",
            "Rows 23, 24, 25, 26 ",
            "--skip-rows 23 24 25 26",
            8.0271,
        ),
        (f"two-sample summary_rows_unlabelled.csv --columns post pre {T}", "Rows 23, 24 ", "--skip-rows 23 24", 8.0271),
        ("compare percent.csv --formula 'y ~ dose' --no-check", None, "", 58.249),
        ("compare nominal.sav --formula 'y ~ g' --no-check", None, "", 899.55),
        (f"two-sample genotypes.csv {LONG} --groups bb WT {T}", "differ only in case", "--as-written", 4.3161e6),
        (f"two-sample missing_code.csv {LONG} {T}", "holds -99", "--na -99", 4.0689),
        ("compare region_na.csv --formula 'y ~ g' --no-check", "'NA' among codes", "--as-written", 0.2879),
        (f"two-sample untreated.csv {LONG} --groups Treated Placebo {T}", None, "", 0.3667),
        (f"two-sample survey_export.csv --outcome Q1 --group cond {T}", "header", "--skip-rows 2 3", 8.0271),
    ],
    ids=lambda value: value.split()[1] if "--no-check" in str(value) else "",
)
def test_each_file_gives_its_right_result(run, line, message, advice, bf10):
    if message:
        error = run(line, 2)
        assert message in error
        assert advice in error
    assert run(f"{line} {advice} --json")["lower"] == pytest.approx(bf10, rel=2e-4)


def test_group_codes_are_no_sample(run):
    assert "--outcome score --group cond" in run(f"two-sample group_codes.csv --columns score cond {T}", 2)
    assert run(f"two-sample group_codes.csv --outcome score --group cond {T} --json")["lower"] == pytest.approx(
        3.3024, rel=2e-5
    )
    assert run(f"two-sample group_codes.csv --columns score cond {T} --as-written --json")["lower"] > 1e11


def test_an_error_cell_is_named_as_in_a_csv(run):
    assert re.search(r"row \d+ holds '#DIV/0!'", run(f"two-sample error_cells.xlsx {LONG} {T}", 2))
    assert "holds '#VALUE!'" in run(f"two-sample error_cells.xlsx {LONG} {T} --na '#DIV/0!'", 2)


def test_value_labels_name_the_parameters_and_codes_still_work(run):
    names = run("compare nominal.sav --formula 'y ~ g' --no-check --json")["parameters"]
    assert not any(name[-1].isdigit() for name in names)
    by_label, by_code = (
        run(f"regression nominal.sav --formula 'y ~ C(g)' --hypothesis '{text}' --no-check --json")["table"]
        for text in (f"`{names[0]}` > `{names[1]}`", "g1 > g2")
    )
    assert by_label == by_code
    assert run("compare nominal.sav --formula 'y ~ as.numeric(g)' --no-check --json")["lower"] == pytest.approx(
        0.35, abs=0.005
    )


@pytest.mark.parametrize("form", ["${:.2f}", "{:,.2f}", "{:.1f} €", "{:.0f} %"])
def test_amounts_are_numbers(run, tmp_path, form):
    frame = pd.read_csv("percent.csv")
    frame["dose"] = [form.format(float(dose[:-1]) * 25.0) for dose in frame.dose]
    frame.to_csv(tmp_path / "amounts.csv")
    assert run("compare amounts.csv --formula 'y ~ dose' --no-check --json")["lower"] == pytest.approx(58.249, rel=2e-5)


def test_a_date_is_refused(run, tmp_path):
    frame = pd.read_csv("percent.csv")
    frame.assign(dose=[f"2024-01-{dose[:2]}" for dose in frame.dose]).to_csv(tmp_path / "dates.csv")
    assert "holds dates" in run("compare dates.csv --formula 'y ~ dose' --no-check", 2)
    assert "dose as a factor" in run("compare dates.csv --formula 'y ~ C(dose)' --no-check")


@pytest.mark.parametrize("line", ["claims_thousands.csv --decimal .", "claims_thousands.csv", "claims_na.csv"])
def test_replicate_reads_its_file_as_the_other_commands_do(run, line):
    assert [row["status"] for row in run(f"replicate {line} --json")] == ["match"]


def test_merges_are_stated_and_other_labels_never_block(run, tmp_path):
    with open("calcium.csv", "a") as file:
        file.write("Placebo,3\n" + "Bb,1\nbb,2\n" * 3 + "bb,-999\n")
    output = run(f"two-sample calcium.csv --outcome decrease --group group --groups calcium placebo {T}")
    assert "'Placebo' (1 row) taken as 'placebo'" in output
    assert "7 rows of other groups left out" in output


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("sleep.csv").read_bytes())))
    assert "BF10 = 17.259" in run(f"paired - --columns drug2 drug1 {T}")


def amounts(rows=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"y": rng.normal(size=rows).round(2), "x": rng.permutation(rows) + 20.0, "g": [4.0, 6, 8] * (rows // 3)}
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_run_of_equal_values_is_no_summary(seed, tmp_path):
    rng = np.random.default_rng(seed)
    doses = pd.DataFrame({"x": np.repeat([10, 20, 30], 5), "y": rng.normal(10, 1, 15).round(1)})
    censored = pd.DataFrame({"x": np.sort(np.minimum(rng.exponential(40, 40).round(), 60)), "y": rng.normal(size=40)})
    for table in (doses, censored):
        table.to_csv(tmp_path / "table.csv", index=False)
        assert len(bf.read_table(tmp_path / "table.csv", ["x", "y"])) == len(table)


def test_a_labelled_factor_does_not_turn_into_a_slope_beside_its_codes(run):
    pyreadstat.write_sav(amounts(), "cars.sav", variable_value_labels={"g": {4: "four", 6: "six", 8: "eight"}})
    line = "compare cars.sav --baseline 'y ~ as.numeric(g)' --no-check --formula"
    assert "write factor(x)" in run(f"{line} 'y ~ g'", status=2)
    assert "g as a factor" in run(f"{line} 'y ~ factor(g)'")


def test_one_labelled_code_makes_no_factor(run):
    table = amounts().astype({"x": int})
    table.loc[3, "x"] = 5
    pyreadstat.write_dta(table, "survey.dta", variable_value_labels={"x": {5: "refused"}})
    for formula in ("y ~ x", "x ~ y"):
        assert "labelled 'refused'" in run(f"compare survey.dta --formula '{formula}' --no-check", status=2)
    assert "x as a number" in run("compare survey.dta --formula 'y ~ x' --na 5 --no-check")


@pytest.mark.parametrize("form", ["CAD {:.0f}", "{:.0f} Kč", "R{:.2f}", "{:.0f}mg", "19{:.0f}-01"])
def test_amounts_with_a_word_do_not_become_a_factor(form, run):
    table = amounts()
    pd.concat([table.assign(**{"my x": table.x.map(form.format)})] * 2).to_csv("amounts.csv", index=False)
    assert "C(`my x`)" in run("compare amounts.csv --formula 'y ~ `my x`' --no-check", status=2)


def test_true_and_false_are_numbers_in_arithmetic(run):
    table = amounts()
    table.assign(on=table.g > 5, one=1 * (table.g > 5)).to_csv("flags.csv", index=False)
    for formula in ("y ~ I({} * x)", "{} ~ x"):
        lines = (run(f"compare flags.csv --formula '{formula.format(name)}' --no-check") for name in ("on", "one"))
        first, second = (re.findall("BF10.*", each) for each in lines)
        assert first == second != []


def test_a_categorical_of_numbers_in_parquet_is_a_factor(run):
    amounts().astype({"g": "category"}).to_parquet("cars.parquet")
    assert "g as a factor (4, 6, 8)" in run("compare cars.parquet --formula 'y ~ g' --no-check")


def test_an_option_given_twice_is_refused(run):
    assert "given twice" in run("compare formulas.csv --formula 'y ~ x' --formula 'y ~ z'", status=2)
