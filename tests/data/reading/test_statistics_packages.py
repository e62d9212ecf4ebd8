"""Files of Stata, SAS and SPSS, written by ReadStat or pandas from the cells that are expected."""

import bz2
import datetime
import gzip
import io
import lzma
import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import small_files

import heldout as h

TABLE = pd.DataFrame(
    {
        "DOSE": [0, 1.5, np.nan, -2.25],
        "VISITS": [0, 2, 3, 4],
        "TOWN": ["Bern", "Basel", "", "Bern"],
        "SEEN": [datetime.date(2024, 1, day) for day in (1, 2, 13, 31)],
    }
)
WRITERS = {
    "dta 8": partial(pyreadstat.write_dta, version=8),
    "dta 13": partial(pyreadstat.write_dta, version=13),
    "dta 15": pyreadstat.write_dta,
    "xpt": partial(pyreadstat.write_xport, file_format_version=5),
    "xpt 8": partial(pyreadstat.write_xport, file_format_version=8),
    "sav": pyreadstat.write_sav,
    "sav, rows compressed": partial(pyreadstat.write_sav, row_compress=True),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
}
PACKERS = [
    bytes,
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda x: small_files.zipped({"t": [x]}),
]
DATA_SET = Path(__file__).with_name("files") / "visits.sas7bdat.gz"
with_labels = pytest.mark.parametrize("kind", ["dta 8", "dta 15", "sav", "zsav"])


@pytest.fixture
def save(tmp_path):
    def save(kind, cells, name="t", **options):
        WRITERS[kind](pd.DataFrame(cells), str(tmp_path / name), **options)
        return tmp_path / name

    return save


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", WRITERS)
def test_it_reads_as_the_same_table_in_csv_however_it_is_packed(save, tmp_path, kind):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    expected = h.read_table(tmp_path / "t.csv").astype({"SEEN": "datetime64[s]"})
    content = save(kind, TABLE).read_bytes()
    for pack in PACKERS:
        (tmp_path / "packed").write_bytes(pack(content))
        table = h.read_table(tmp_path / "packed")
        assert table.SEEN.dtype.kind == "M"
        table = table.astype({"SEEN": "datetime64[s]", "VISITS": "int64"})
        pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_that_is_cut_short_is_refused_as_its_format(save, kind):
    path = save(kind, pd.concat([TABLE] * 50))
    content = path.read_bytes()
    for size in (len(content) // 2 + 1, 500):
        path.write_bytes(content[:size])
        with pytest.raises(h.InputError, match=r"Stata|SAS|SPSS"):
            h.read_table(path)


def test_a_sas_data_set(tmp_path):
    table = h.read_table(DATA_SET)
    np.testing.assert_array_equal(table.dose, [0, 1.5, np.nan, np.nan])
    assert table.town.fillna("-").tolist() == ["Zürich", "-", "Besançon", "Bern"]
    assert table.visits.tolist() == [1, 2, 3, 4]
    (tmp_path / "t").write_bytes(gzip.decompress(DATA_SET.read_bytes())[:2000])
    with pytest.raises(h.InputError, match="SAS file, but damaged"):
        h.read_table(tmp_path / "t")


def test_a_sas_data_set_keeps_its_last_names():
    table = h.read_table(DATA_SET.with_name("cut-names.sas7bdat.gz"))
    assert table.columns.tolist() == ["dose", "town", "visits"]
    assert table.visits.tolist() == [1, 2, 3, 4]


SAS_DAYS = (datetime.date(2020, 3, 26) - datetime.date(1960, 1, 1)).days
SAS_FORMATS = [
    (
        "DATE9. date9. IS8601DA10. E8601DA. NLDATE20. NLDATEW. EURDFDD10. DEUDFWDX. MONYY7. WEEKU.",
        SAS_DAYS,
        pd.Timestamp("2020-03-26"),
    ),
    (
        "DATETIME22.3 IS8601DT19. E8601DZ. NLDATM20. NLDATMAP. EURDFDT. DTDATE9. DATEAMPM.",
        SAS_DAYS * 86_400 + 60,
        pd.Timestamp("2020-03-26 00:01"),
    ),
    ("TIME8. TOD. HHMM. NLTIME. IS8601TM. B8601TM. HOUR.", 90_000, pd.Timedelta(hours=25)),
    ("BEST12. DOLLAR8.2 8.2 DATEGRP. YEARS. TIMEPT.", 22_000, 22_000),
]


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize(("formats", "stored", "shown"), SAS_FORMATS)
def test_sas_formats_in_a_file_without_text(save, version, formats, stored, shown):
    format_of = {f"C{j}": form for j, form in enumerate(formats.split())}
    cells = {name: [stored, np.nan] for name in format_of}
    table = h.read_table(save("xpt", cells, variable_format=format_of, file_format_version=version))
    assert table.iloc[0].tolist() == [shown] * len(format_of)
    assert table.iloc[1].isna().all()


@pytest.mark.parametrize(
    ("form", "unit"), [("%td", 1), ("%-td", 1), ("%tdnn/dd/YY", 1), ("%tC", 864e5), ("%-tc", 864e5)]
)
def test_stata_date_formats(save, form, unit):
    path = save("dta 15", {"seen": [SAS_DAYS * unit, np.nan]}, variable_format={"seen": form})
    assert h.read_table(path).seen.tolist() == [pd.Timestamp("2020-03-26"), pd.NaT]


@pytest.mark.parametrize("form", ["ADATE10", "EDATE10", "SDATE10", "JDATE7", "QYR8", "DATETIME20"])
def test_spss_date_formats(save, form):
    seconds = (datetime.date(2024, 1, 1) - datetime.date(1582, 10, 14)).days * 86_400
    path = save("sav", {"seen": [seconds]}, variable_format={"seen": form})
    assert h.read_table(path).seen[0] == pd.Timestamp("2024-01-01")


def test_a_transport_file_in_an_old_encoding(save):
    path = save("xpt", {"town": ["Z_rich", "Bern"]})
    path.write_bytes(path.read_bytes().replace(b"Z_rich", "Zürich".encode("cp1252")))
    assert h.read_table(path).town.tolist() == ["Zürich", "Bern"]
    assert h.read_table(path, encoding="cp1251").town[0] == "Zьrich"


def test_sas_text_in_another_encoding_than_declared(tmp_path):
    content = gzip.decompress(DATA_SET.read_bytes()).replace("Zürich".encode(), b"Z\xfcrich ")
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(h.InputError, match="--encoding latin-1"):
        h.read_table(tmp_path / "t")
    assert h.read_table(tmp_path / "t", encoding="latin-1").town[0] == "Zürich"


@pytest.mark.parametrize("n_rows", range(1, 12))
def test_a_transport_file_keeps_rows_that_end_in_blanks(save, n_rows):
    notes = ["Besançon"] + [""] * (n_rows - 1)
    table = h.read_table(save("xpt", {"x": np.arange(n_rows), "note": notes}))
    assert table.x.tolist() == list(range(n_rows))
    assert table.note[0] == "Besançon"


def test_transport_files_that_cannot_be_read_say_why(save):
    for version in (5, 8):
        path = save("xpt", TABLE, file_format_version=version)
        path.write_bytes(path.read_bytes() + path.read_bytes()[240:])
        with pytest.raises(h.InputError, match="several SAS data sets"):
            h.read_table(path)
    path.write_bytes(b"**COMPRESSED** " * 16)
    with pytest.raises(h.InputError, match="CPORT"):
        h.read_table(path)


@with_labels
def test_labels_are_categories_in_the_order_of_their_codes(save, kind):
    labels = {"size": {3: "large", 1: "small", 2: "NA", 4: "huge"}}
    path = save(kind, {"size": [3, 1, 2, 1]}, variable_value_labels=labels)
    size = h.read_table(path)["size"]
    assert size.tolist() == ["large", "small", "NA", "small"]
    assert size.cat.categories.tolist() == ["small", "NA", "large"]
    assert h.read_table(path, types={"size": "number"})["size"].tolist() == [3, 1, 2, 1]
    for spelling in ("2", "NA"):
        assert h.read_table(path, missing=spelling)["size"].isna().tolist() == [0, 0, 1, 0]


@with_labels
def test_codes_that_share_a_label_stay_apart(save, kind):
    labels = {"a": {1: "own", 8: "other", 9: "other"}}
    with pytest.warns(UserWarning, match="share a label"):
        table = h.read_table(save(kind, {"a": [1, 8, 9]}, variable_value_labels=labels))
        assert table.a.tolist() == ["own", "other (8)", "other (9)"]
        assert (
            h.read_table(save(kind, {"a": [9]}, variable_value_labels=labels)).a[0] == "other (9)"
        )


@with_labels
def test_partly_labelled_columns_follow_most_of_their_values(save, cli, kind):
    cells = {"age": [30, 41, 52, 99], "colour": [1, 2, 7, 1]}
    labels = {"age": {99: "refused"}, "colour": {1: "red", 2: "green"}}
    path = save(kind, cells, variable_value_labels=labels)
    with pytest.warns(UserWarning) as notes:
        table = h.read_table(path)
    assert table.to_dict("list") == {"age": cells["age"], "colour": ["red", "green", "7", "red"]}
    said = " ".join(str(note.message) for note in notes)
    assert '99 is "refused"' in said
    flags = " ".join(re.findall(r"--type \w+ \w+", said))
    assert flags == "--type age category --type colour number"
    assert "label" not in cli("inspect", path, *shlex.split(flags)).stderr
    table = h.read_table(path, types={"age": "category", "colour": "number"})
    assert table.to_dict("list") == {"age": ["30", "41", "52", "refused"], "colour": [1, 2, 7, 1]}


def test_extended_missing_values_of_stata_are_missing_even_with_a_label(save):
    path = save(
        "dta 15",
        {"answer": [1, "a", 2, "z"], "dose": [0.5, "b", 1.5, 2.5]},
        missing_user_values={"answer": ["a", "z"], "dose": ["b"]},
        variable_value_labels={"answer": {1: "yes", 2: "no", "a": "refused"}},
    )
    table = h.read_table(path)
    assert table.answer.cat.codes.tolist() == [0, -1, 1, -1]
    np.testing.assert_array_equal(table.dose, [0.5, np.nan, 1.5, 2.5])


def test_user_missing_values_of_spss_are_missing(save):
    path = save(
        "sav",
        {"answer": [1, 9, 2], "income": [-8, 1200.5, -1], "sex": ["f", "u", "m"]},
        missing_ranges={"answer": [9], "income": [{"lo": -9, "hi": -1}], "sex": ["u"]},
        variable_value_labels={
            "answer": {1: "yes", 2: "no", 9: "refused"},
            "sex": {"f": "female", "m": "male", "u": "unknown"},
        },
    )
    table = h.read_table(path)
    assert table.answer.cat.categories.tolist() == ["yes", "no"]
    assert table.sex.cat.categories.tolist() == ["female", "male"]
    assert table.isna().to_numpy().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_spss_durations_and_months(save):
    seconds = (datetime.date(2024, 3, 1) - datetime.date(1582, 10, 14)).days * 86_400
    cells = {"stay": [90_000.0, np.nan], "month": [seconds, np.nan]}
    table = h.read_table(save("sav", cells, variable_format={"stay": "TIME8", "month": "MOYR8"}))
    assert table.iloc[0].tolist() == [pd.Timedelta(hours=25), pd.Timestamp("2024-03-01")]
    assert table.iloc[1].isna().all()


def test_stata_floats_long_strings_and_old_encodings(tmp_path):
    town = "Москва".encode("cp1251").decode("latin-1")
    frame = pd.DataFrame(
        {"x": np.float32([5.1, 0.3]), "town": town, "size": pd.Categorical([town] * 2)}
    )
    frame.to_stata(tmp_path / "t", write_index=False, version=114)
    table = h.read_table(tmp_path / "t", encoding="cp1251")
    assert table.to_numpy().tolist() == [[5.1, "Москва", "Москва"], [0.3, "Москва", "Москва"]]
    pd.DataFrame({"note": ["й" * 3000]}).to_stata(tmp_path / "t", write_index=False, version=118)
    assert h.read_table(tmp_path / "t").note[0] == "й" * 3000


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["dta 15", "sav"])
def test_new_rows_are_read_as_in_training_whichever_codes_they_hold(save, cli, kind):
    scale, colour = np.arange(70) % 7 + 1, np.arange(70) % 2 + 1
    cells = {"scale": scale, "colour": colour, "y": np.where(scale > 4, 1, 2)}
    labels = {"scale": {1: "never", 7: "always"}, "colour": {1: "red", 2: "green"}}
    labels["y"] = {1: "ill", 2: "well"}
    train = save(kind, cells, variable_value_labels=labels)
    cli("evaluate", train, "--target", "y", "--models", "tree", "--cv", 2, "--out", "run")
    ends = {"scale": [1, 7], "colour": [2, 2], "y": [2, 1]}
    new = save(kind, ends, "new", variable_value_labels=labels)
    written = pd.read_csv(io.StringIO(cli("predict", "run", new, "--keep", "colour").stdout))
    assert written.iloc[:, :2].to_numpy().tolist() == [["green", "well"], ["green", "ill"]]
    cli("test", "run", new)
