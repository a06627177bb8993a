"""The report, opened in a real browser."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.io import wavfile

from ml_core.sensors.evaluation.injection import inject
from pipelines.demo.gearbox import RATE_HZ, Specimen
from pipelines.reports import charts
from tests.sites import plantwatch
from tests.toy import plant

HOSTILE = '=1+1 <img src=x onerror="alert(1)"></script>'
LABEL = "<b>outer</b> $x$"
SETTINGS = """\
[monitors.fans]
kind = "vibration"
manifest = "manifest.csv"
rpm = 1800
quiet_after = "never"

[monitors.plant]
kind = "sensors"
files = "exports/*.csv"
train_until = 2026-01-15
epochs = 6

[machines."fan/1".fault_orders]
outer = 3.585
"""
RECORDINGS = [  # condition, label, machine, day
    ("normal", "normal", "fan/1", None),
    ("outer", LABEL, "fan/1", None),
    ("normal", None, "fan/1", "2026-03-01"),
    ("outer", None, "fan/1", "2026-03-15"),
    ("outer", None, "fan/1", "2026-03-08"),
    ("outer", None, "mended", "2026-03-01"),
    ("normal", None, "mended", "2026-03-08"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("report") / "site #1"
    (site / "exports").mkdir(parents=True)
    (site / "plantwatch.toml").write_text(SETTINGS)
    specimens = {condition: Specimen(condition, 0) for condition in ("normal", "outer")}
    table = pd.DataFrame(RECORDINGS, columns=["condition", "label", "machine", "recorded_at"])
    table["file"] = [f"{number}.wav" for number in table.index]
    for row in table.itertuples():
        samples = specimens[row.condition].record(1800, 1, 3).astype("f4")
        wavfile.write(site / row.file, RATE_HZ, samples)
    table.to_csv(site / "manifest.csv", index=False)
    readings = inject(plant(2800), "heat_2", "bias", 2500, 3, None)
    readings.rename(columns={"heat_2": HOSTILE}).to_csv(site / "exports/a.csv")
    (site / "exports/b.csv").write_text("")
    result = plantwatch("run", "--site", site)
    assert result.code == 0, result.err
    assert str(site / "reports/index.html") in result.out
    return site


@pytest.fixture
def visit():
    """Opens a page, and checks that it is quiet, offline and drawn."""
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("console", lambda m: m.type == "error" and trouble.append(m.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

        def visit(path):
            page.goto(path.as_uri())
            for chart in page.locator(".chart").all():
                chart.locator(".scatterlayer path.js-line").first.wait_for(state="attached")
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            assert not trouble, path
            return page

        yield visit


def test_every_page_is_linked_drawn_and_offline(site, visit):
    todo, seen, drawn = [site / "reports/index.html"], set(), 0
    while todo:
        if (path := todo.pop()) in seen:
            continue
        seen.add(path)
        assert path.is_file()
        if path.suffix == ".html" and not path.name.startswith(("tag-flow", "tag-load")):
            page = visit(path)
            drawn += page.locator(".chart").count()
            links = page.evaluate("[...document.links].map(link => link.href)")
            todo += [Path(url2pathname(urlsplit(link).path)) for link in links]
    written = {path for path in site.glob("reports/**/*") if path.suffix in (".html", ".csv")}
    assert seen == written
    assert drawn > 20


def test_the_first_page_ranks_machines_then_sensors_then_what_was_not_judged(site, visit):
    rows = visit(site / "reports/index.html").locator("table").first.locator("tbody tr")
    cells = [row.locator("td").all_inner_texts() for row in rows.all()]
    assert [[cell.splitlines()[0] for cell in row[:2]] for row in cells] == [
        ["machine fault", "fan/1"],  # and not the one that was mended
        ["sensor fault", HOSTILE],
        ["feed quiet", "plant"],
        ["not judged", "exports/b.csv"],
    ]
    assert f"Diagnosed as {LABEL}" in cells[0][2]
    assert "Seen since 2026-03-08, in 2 recordings.\nPlan an inspection: check" in cells[0][2]
    assert "above its estimate since 2026-01-18 08:40" in cells[1][2]


def test_a_machines_page_marks_the_line_that_its_envelope_shows(site, visit):
    page = visit(next(site.glob("reports/monitors/fans/machine-fan-1-*")))
    trend, *_, envelope = page.evaluate("[...charts].map(chart => chart.data)")
    marks, spectrum = envelope
    assert marks["name"] == "outer"
    assert spectrum["x"][np.argmax(spectrum["y"])] == pytest.approx(marks["x"][0], abs=0.03)
    assert trend[0]["y"][0] < 1 < min(trend[0]["y"][1:])
    assert "alert" in page.locator(".legendtext").all_text_contents()
    assert LABEL in page.locator("table").last.inner_text()


def test_a_tags_page_names_what_its_estimate_leans_on(site, visit):
    page = visit(next(site.glob("reports/monitors/plant/tag-twin-1-*")))
    assert page.locator("table").last.locator("td").first.inner_text() == "twin_2"


def test_the_calibration_list_is_inert_in_a_spreadsheet(site):
    first = pd.read_csv(site / "reports/monitors/plant/calibration.csv").iloc[0]
    assert (first.tag, first.action) == (f"'{HOSTILE}", "recalibrate")
    assert first.offset_now == pytest.approx(3, abs=0.2)
    assert 0 < first.smallest_bias_caught < 3


def test_score_writes_the_same_evidence_as_one_file(site, visit, tmp_path):
    for monitor, file, count in (("fans", "3.wav", 3), ("plant", "exports/a.csv", 3)):
        report = tmp_path / monitor / "evidence.html"
        result = plantwatch("score", monitor, site / file, "--report", report, "--site", site)
        assert result.code == 0, result.err
        assert visit(report).locator(".chart").count() == count
    assert (
        "must end in .html"
        in plantwatch("score", "fans", "--report", "a.wav", "b.wav", "--site", site).err
    )


def test_only_what_changed_is_written_and_what_is_gone_goes(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    assert "(0 pages written)" in plantwatch("run", "fans", "--site", copy).out
    assert "(0 pages written)" in plantwatch("run", "plant", "--site", copy).out
    before = {path: path.stat().st_mtime_ns for path in copy.glob("reports/monitors/**/*.html")}
    assert plantwatch("forget", "fans", "--machine", "mended", "--yes", "--site", copy).code == 0
    changed = [p.name for p, time in before.items() if p.exists() and p.stat().st_mtime_ns != time]
    assert changed == ["index.html"]
    assert not list(copy.glob("reports/**/machine-mended*"))


def test_a_year_is_light_and_keeps_its_spike_and_its_gap():
    times = np.arange("2026-01-01", "2027-01-01", dtype="datetime64[m]")
    values = np.where(np.arange(len(times)) == 123_456, 9.0, 1.0)
    kept = np.r_[:300_000, 400_000 : len(times)]
    drawn = charts.line(times[kept], values[kept], "", charts.INK)["y"]
    assert len(drawn) < 1300
    assert (drawn.count(9), drawn.count(None)) == (1, 1)


def test_a_mistyped_year_does_not_hide_a_fault(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    manifest = pd.read_csv(copy / "manifest.csv")
    manifest.loc[2, "recorded_at"] = "2062-03-01"  # fan/1, while it was still normal
    manifest.to_csv(copy / "manifest.csv", index=False)
    assert plantwatch("run", "fans", "--site", copy).code == 0
    found = pd.read_parquet(copy / "state/lake/fans/findings.parquet")
    assert list(found.subject[found.state == "open"]) == ["fan/1", "recorded_at"]
