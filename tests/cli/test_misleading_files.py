"""Files that once gave a wrong number. Each gives the right one, or a message whose advice leads to it."""

import io
import re
from pathlib import Path

import pandas as pd
import pytest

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
