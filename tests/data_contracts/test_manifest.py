import re

import pandas as pd
import pytest

from data_contracts.errors import DataError
from data_contracts.readers.text.times import to_utc
from data_contracts.sources.manifest import Entry, as_cell, match_files, read_manifest


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,label,rate_hz,rpm\nin/a.wav,rå,12000,1797.5\nb.wav,,,\n", "utf-8"),
        (
            "Pumps\r\n\r\n File ;LABEL;Rate (Hz);RPM;Notes\r\n"
            "in\\a.wav; rå ;12 kHz;1797,5;x\r\n;;;\r\nb.wav\r\n",
            "cp1252",
        ),
        ("label\tfile\trate_hz\trpm\nrå\tin/a.wav\t12 000\t1,797.5\n\tb.wav\tN/A\t\n", "utf-16"),
    ],
)
def test_a_spreadsheets_manifest_reads_as_a_clean_one(tmp_path, text, encoding):
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    expected = [Entry(tmp_path / "in/a.wav", "rå", 12_000, 1797.5), Entry(tmp_path / "b.wav")]
    assert read_manifest(tmp_path / "m.csv") == expected


def test_labels_that_differ_in_case_are_one(tmp_path):
    (tmp_path / "m.csv").write_text("file,label\na,Normal\nb,normal\nc,NORMAL\nd,normal\ne,007\n")
    assert [entry.label for entry in read_manifest(tmp_path / "m.csv")] == ["normal"] * 4 + ["007"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,label\na,b\n", "no row has a `file` heading"),
        ("file,rpm\na,fast\n", 'line 2: rpm must be a number from 1 up, not "fast"'),
        ("file;rate_hz\na;12.000\n", "ambiguous; write 12000"),
        ("file,label\n,inner\n", "line 2 names no file"),
        ("file,rpm\na,1797,5\n", "line 2 has more cells"),
        ("file,label,Label\na,b,c\n", "two `label` columns"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize("label", ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'a", "NA"])
def test_a_label_that_a_spreadsheet_would_misread_is_guarded_and_reads_back(tmp_path, label):
    assert as_cell(label) == f"'{label}"
    (tmp_path / "m.csv").write_text(f'file,label\na.wav,"{as_cell(label)}"\n')
    assert read_manifest(tmp_path / "m.csv")[0].label == label.strip()


def test_a_pattern_stands_in_for_a_manifest(tmp_path):
    for name in ("data/inner_900.wav", "data/today.wav", "state/outer_600.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    entries = match_files(tmp_path, "**/*.wav", re.compile(r"(?P<label>[a-z]+)_(?P<rpm>\d+)"))
    assert entries == [
        Entry(tmp_path / "data/inner_900.wav", "inner", rpm=900),
        Entry(tmp_path / "data/today.wav"),
    ]


def test_na_is_a_name_but_no_number(tmp_path):
    (tmp_path / "m.csv").write_text("file,label,machine,rpm\na.wav,NA,NA,NA\n")
    assert read_manifest(tmp_path / "m.csv") == [Entry(tmp_path / "a.wav", "NA", machine="NA")]


def test_one_time_with_an_offset_leaves_the_others_dated():
    times = to_utc(pd.Series(["2026-01-13 10:00", "2026-01-14T10:00+02:00", "15.01.2026 10:00"]))
    assert times.dt.strftime("%d %H").tolist() == ["13 10", "14 08", "15 10"]
    assert to_utc(pd.Series(["46093.5"]))[0] == pd.Timestamp("2026-03-12 12:00", tz="UTC")


def test_a_stated_code_page_holds_unless_the_manifest_is_unicode(tmp_path):
    for encoding in ("cp1251", "utf-8-sig"):
        (tmp_path / "m.csv").write_text("file,machine\na.wav,Насос\n", encoding)
        assert read_manifest(tmp_path / "m.csv", "cp1251")[0].machine == "Насос"
