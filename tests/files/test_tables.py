import gzip
import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bfcheck as bf

FRAME = pd.DataFrame({"Größe": [1.5, -2.25, 30, 0.125, 7, 8.5], "arm": ["placébo"] * 3 + ["drug"] * 3})
CLEAN = FRAME.to_csv(index=False)
EUROPEAN = FRAME.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return bf.read_table(tmp_path / name, ["Größe"], ["arm"], **options)

    return read


def assert_clean(frame):
    assert frame["Größe"].tolist() == FRAME["Größe"].tolist()
    assert frame["arm"].tolist() == FRAME["arm"].tolist()


RESAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "row names": FRAME.to_csv(),
    **{encoding: EUROPEAN.encode(encoding) for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")},
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,\n"),
    "title": "Trial 7, final data\r\nexported 2026-01-01\r\n\r\n" + EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "spaces and case": CLEAN.replace("Größe,arm", " GRÖSSE , Arm").replace("7.0,drug", " 7.0 , Drug "),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "typographic minus": CLEAN.replace("-", "−"),
    "trailing separators": CLEAN.replace("drug\n", "drug,,\n"),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_resaved_text_reads_as_the_clean_file(read, content):
    assert_clean(read(content))


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)
    return content.getvalue()


def test_workbooks(read):
    assert_clean(read(workbook(notes=pd.DataFrame({"about": ["text"]}), data=FRAME), "DATA.XLSX"))
    assert_clean(read(workbook(data=FRAME.astype({"Größe": str})), "text.xlsx"))
    assert_clean(read(workbook(old=FRAME[:2], new=FRAME), "two.xlsx", sheet="new"))
    with pytest.raises(bf.InputError, match="--sheet"):
        read(workbook(old=FRAME, new=FRAME), "two.xlsx")
    with pytest.raises(bf.InputError, match="row 4 holds '2026-01-02"):
        read(workbook(data=FRAME.assign(Größe=[pd.Timestamp("2026-01-02"), *range(5)])), "date.xlsx")


def test_spss_labels_codes_and_declared_missing_values(read, tmp_path):
    coded = pd.DataFrame({"Größe": [*FRAME["Größe"], 99], "arm": [1.0, 1, 1, 2, 2, 2, 2]})
    labels = {"arm": {1: "placébo", 2: "drug"}}
    pyreadstat.write_sav(coded, tmp_path / "made.sav", variable_value_labels=labels, missing_ranges={"Größe": [99]})
    content = (tmp_path / "made.sav").read_bytes()
    assert_clean(read(content, "data.sav", groups=[]).dropna())
    assert read(content, "data.sav", groups=["2", "1"])["arm"].tolist() == list("1112222")


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", ".", "#N/A", "NULL", "-"])
def test_missing_values(read, spelling):
    assert read(f"{CLEAN}{spelling},drug\n")["Größe"].isna().tolist() == [False] * 6 + [True]


def test_own_missing_codes_and_groups_named_like_missing_values(read):
    frame = read(CLEAN + "-99,None\nabsent,NA\n", na=["-99", "absent"], groups=["NA", "None"])
    assert frame["Größe"].isna().sum() == 2
    assert frame["arm"].tolist()[-2:] == ["None", "NA"]


THOUSANDS = "Größe;arm\n1.234;a\n987;a\n12.500;b\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (THOUSANDS, "Row 2 has '1.234'.*--decimal"),
        ('Größe,arm\n"1,234",a\n987,a\n', "--decimal"),
        (EUROPEAN + "2.5;drug\n", "mix commas and points"),
        (CLEAN + "2,5,drug\n", "Row 8 has more cells"),
        (CLEAN + "1,drug\n" * 200 + "2,5,5,5,drug\n", "more cells"),
        (CLEAN + "absent,drug\n", "row 8 holds 'absent'.*--na"),
        (CLEAN + "4²,drug\n", "row 8 holds"),
        (CLEAN + "inf,drug\n", "infinite value in row 8"),
        (CLEAN + "1e999,drug\n", "infinite value in row 8"),
        (CLEAN + "44.875,Total\n", "looks like a total"),
        (CLEAN + '3,"drug\n', "quote is never closed"),
        ("Größe,arm\nTRUE,a\n2,b\n", "text among its numbers"),
        ("Größe,arm,arm\n1,a,b\n", "2 columns are called 'arm'"),
        ("Größe,group\n1,a\n", "Unknown column 'arm'.*Available: Größe, group"),
        ("Größe,arm\n", "no data rows"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00", "not plain text"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_cannot_be_read_safely_names_its_cause(read, content, message):
    with pytest.raises(bf.InputError, match=message):
        read(content)


def test_the_decimal_option_settles_thousands(read):
    assert read(THOUSANDS, decimal=",")["Größe"].tolist() == [1234, 987, 12500]
    assert read(THOUSANDS, decimal=".")["Größe"].tolist() == [1.234, 987, 12.5]


def test_a_lone_column_with_decimal_commas(tmp_path):
    (tmp_path / "one.csv").write_text("y\n1,5\n2\n-0,25\n")
    assert bf.read_table(tmp_path / "one.csv", ["y"])["y"].tolist() == [1.5, 2, -0.25]


@pytest.mark.parametrize("name", ["broken.xlsx", "broken.sav"])
def test_damaged_files(read, name):
    with pytest.raises(bf.InputError, match="not a readable"):
        read(np.random.default_rng(0).bytes(500), name)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(bf.InputError, match="limit of 500 MB"):
        bf.read_table(tmp_path / "huge.csv", ["y"])


def test_a_mistyped_label_is_no_group_of_its_own():
    frame = {"y": np.arange(13.0) % 5, "site": ["north"] * 6 + ["south"] * 6 + ["north."]}
    with pytest.raises(bf.InputError, match=r"'north\.' in 1 row.*means 'north'"):
        bf.LinearModel("y ~ site", frame)
    assert len(bf.LinearModel("y ~ site", frame, as_written=True).names) == 3
    assert "'north.', which resembles 'north'" in repr(bf.TwoSample.from_frame(frame, "y", "site", ("north", "south")))
    frame["site"][-1] = "west"
    assert bf.LinearModel("y ~ site", frame).names == ("sitenorth", "sitesouth", "sitewest")


def test_a_slip_is_weighed_against_every_spelling_of_its_group():
    frame = {"y": np.arange(9.0) % 5, "site": ["north"] * 3 + ["North"] + ["south"] * 4 + ["north."]}
    text = repr(bf.TwoSample.from_frame(frame, "y", "site", ("north", "south")))
    assert "'North' (1 row) taken as 'north'" in text
    assert "resembles 'north'" in text


def test_stata_parquet_and_gzip(read, tmp_path):
    coded = FRAME.assign(arm=[1, 1, 1, 2, 2, 2])
    pyreadstat.write_dta(coded, tmp_path / "made.dta", variable_value_labels={"arm": {1: "placébo", 2: "drug"}})
    assert_clean(read((tmp_path / "made.dta").read_bytes(), "data.dta", groups=[]))
    assert_clean(read(FRAME.to_parquet(), "data.parquet"))
    assert_clean(read(gzip.compress(EUROPEAN.encode()), "data.csv.gz"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.rds", "an R data file"),
        ("a.json", "a JSON file"),
        ("a.csv.gz", "gzip"),
        ("a.dta", "Stata"),
        ("a.parquet", "Parquet"),
    ],
)
def test_a_refusal_names_the_format(read, name, message):
    with pytest.raises(bf.InputError, match=message):
        read(CLEAN, name)


def test_value_labels_make_a_factor_unless_the_file_marks_a_scale(tmp_path):
    frame = pd.DataFrame({name: [3.0, 1, 2] * 4 for name in ("labelled", "scale", "bare")})
    labels = {1: "low", 2: "mid", 3: "high"}
    measures = {"scale": "scale", "bare": "nominal"}
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        variable_value_labels={"labelled": labels, "scale": labels},
        variable_measure=measures,
    )
    table = bf.read_table(tmp_path / "a.sav", either=["labelled", "scale"])
    assert (list(table.labelled.cat.categories), table.scale.tolist()[:3]) == (["low", "mid", "high"], [3, 1, 2])
    with pytest.raises(bf.InputError, match=r"C\(bare\)"):
        bf.read_table(tmp_path / "a.sav", either=["bare"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,000.50", "12", "3,000"], [1000.5, 12, 3000]),
        (["1.000,50", "12", "3.000"], [1000.5, 12, 3000]),
        (["1 000,5", "2\u202f000", "7"], [1000.5, 2000, 7]),
        (["1'000.5", "1,20,000.0", "7"], [1000.5, 120_000, 7]),
        (["-$5.50", "($1,200.25)", "$-3", "4"], [-5.5, -1200.25, -3, 4]),
        (["12,5 %", "0", "7%"], [12.5, 0, 7]),
        (["12%", "0.3", "7%"], "mixes units"),
        (["$12", "€3", "$7"], "mixes units"),
        (["1.5", "2.25", "1,250", "0.5"], "--decimal"),
        (["1,23,4", "2"], "text among its numbers"),
    ],
    ids=str,
)
def test_numbers_as_people_write_them(read, cells, expected):
    content = pd.DataFrame({"Größe": cells, "arm": "a"}).to_csv(index=False)
    if isinstance(expected, str):
        with pytest.raises(bf.InputError, match=expected):
            read(content)
    else:
        assert read(content)["Größe"].tolist() == expected


def refused(path, text, **columns):
    path.write_text(text)
    try:
        bf.read_table(path, **columns)
    except bf.InputError as error:
        return str(error)
    return ""


KINDS = {
    "two decimals": lambda rng, n: rng.normal(5, 1, n).round(2),
    "five points": lambda rng, n: rng.integers(1, 6, n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "scores": lambda rng, n: rng.normal(70, 15, n).round(),
    "skewed": lambda rng, n: rng.lognormal(3, 1, n).round(1),
    "yes or no": lambda rng, n: rng.integers(2, size=n),
}


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_data_pass_the_guards(tmp_path, kind):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(60):
        n = rng.integers(6, 60)
        frame = pd.DataFrame(
            {"id": range(n), "a": KINDS[kind](rng, n), "b": KINDS[kind](rng, n), "g": rng.choice(["u", "v"], n)}
        )
        alarms.append(refused(tmp_path / "a.csv", frame.to_csv(index=False), numbers=["a", "b"], labels=["g"]))
    assert not any(alarms), [each for each in alarms if each]


@pytest.mark.parametrize("kind", ["two decimals", "five points", "scores", "skewed"])
@pytest.mark.parametrize(
    ("label", "statistics"),
    [
        ("Mittelwert", ["mean"]),
        ("合計", ["sum"]),
        ("", ["mean", "std"]),
        ("", ["sum"]),
        ("x", ["median", "std", "min", "max"]),
    ],
)
def test_summary_rows_are_found_by_arithmetic_in_any_language(tmp_path, kind, label, statistics):
    rng = np.random.default_rng(1)
    for n in (12, 45, 3000):
        frame = pd.DataFrame({"a": KINDS[kind](rng, n), "b": KINDS[kind](rng, n)})
        rows = "".join(f"{label},{frame.a.agg(name):.2f},{frame.b.agg(name):.2f}\n" for name in statistics)
        message = refused(tmp_path / "a.csv", frame.to_csv(index_label="id") + rows, numbers=["a", "b"])
        assert f"--skip-rows {' '.join(str(n + 2 + at) for at in range(len(statistics)))}," in message


def test_summaries_under_each_group_and_under_columns_of_unequal_length(tmp_path):
    a, b = np.random.default_rng(2).normal(5, 1, (2, 10)).round(2)
    blocks = [
        [*(f"{at},{name},{each}" for at, each in enumerate(own)), f"M,{name},{own.mean():.2f}"]
        for name, own in (("a", a), ("b", b))
    ]
    assert "--skip-rows 12 23," in refused(
        tmp_path / "a.csv", "\n".join(["id,g,y", *blocks[0], *blocks[1]]), numbers=["y"], labels=["g"]
    )
    wide = pd.DataFrame({"a": pd.Series([*a[:6], a[:6].mean(), a[:6].std(ddof=1)]), "b": pd.Series(b)})
    assert "--skip-rows 8 9," in refused(tmp_path / "a.csv", wide.to_csv(index=False), numbers=["a", "b"])


def test_options_that_would_do_nothing_are_refused(read):
    for options, message in [({"sheet": "data"}, "no effect"), ({"skip_rows": [40]}, "last row is 7")]:
        with pytest.raises(bf.InputError, match=message):
            read(CLEAN, **options)
