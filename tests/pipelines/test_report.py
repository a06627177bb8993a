"""The report, opened in a real browser."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from pipelines.demo.gearbox import RATE_HZ
from pipelines.reports import charts
from pipelines.sensors import overview
from pipelines.site.file import load_site
from pipelines.steps import announcing
from plantwatch import Site
from tests import browsing
from tests.browsing import HOSTILE, LABEL, LONG, READINGS, assert_fits, hovered, traces
from tests.sites import plantwatch, run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return browsing.make_site(tmp_path_factory.mktemp("report") / "site #1")


@pytest.fixture(scope="module")
def chromium():
    with browsing.browser() as chromium:
        yield chromium


@pytest.fixture
def visit(chromium):
    """Opens a page, and checks that it is quiet, offline and drawn."""
    with browsing.watched(chromium, "file:") as page:

        def visit(path):
            page.goto(path.as_uri())
            return browsing.drawn(page)

        yield visit


def test_every_page_is_linked_drawn_offline_and_fits_a_phone_and_a4(site, visit):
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
            files = (urlsplit(link).path for link in links if link.startswith("file:"))
            todo += map(Path, map(url2pathname, files))
            assert_fits(page)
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
        ["not judged", f"exports/{LONG}.csv"],
    ]
    assert f"Diagnosed as {LABEL}" in cells[0][2]
    assert "Seen since 2026-03-08, in 2 recordings.\nPlan an inspection: check" in cells[0][2]
    assert "above its estimate since 2026-01-18 08:40" in cells[1][2]


def test_a_machines_page_marks_the_line_that_its_envelope_shows(site, visit):
    page = visit(next(site.glob("reports/monitors/fans/machine-fan-1-*")))
    trend, envelope = page.locator(".chart").first, page.locator(".chart").last
    lines, level = traces(envelope), traces(trend)["running"]["y"]
    marks, spectrum = lines["outer race (BPFO): diagnosed"], lines["envelope spectrum"]
    assert spectrum["x"][np.argmax(spectrum["y"])] == pytest.approx(marks["x"][0], abs=0.03)
    assert marks["y"][1] > 1.1 * max(spectrum["y"])  # so the peak does not hide it
    assert envelope.locator(".annotation-text").first.text_content() == "BPFO"
    assert "inner race (BPFI)" in lines
    assert level[0] < 1 < min(level[1:])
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
    for monitor, file, count in (("fans", "4.wav", 4), ("plant", "exports/a.csv", 3)):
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


def test_a_list_that_excel_holds_open_fails_no_run_and_is_written_later(
    site, tmp_path, monkeypatch
):
    """Windows refuses to replace such a file."""
    site, replace = shutil.copytree(site, tmp_path / "site"), Path.replace
    (listed,) = site.glob("reports/**/calibration.csv")
    listed.write_text("old")
    (site / "plantwatch.toml").write_text(
        f'timezone = "Asia/Tokyo"\n{(site / "plantwatch.toml").read_text()}'
    )

    def refusing(path, target):
        if target == listed:
            raise PermissionError(13, "The process cannot access the file")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refusing)
        Site(site).run(listed.parent.name, train=False)
    assert listed.read_text() == "old"
    Site(site).run(listed.parent.name, train=False)
    assert "action" in listed.read_text(encoding="utf-8")


def test_a_year_is_light_and_keeps_its_spike_and_its_gap():
    times = np.arange("2026-01-01", "2027-01-01", dtype="datetime64[m]")
    values = np.where(np.arange(len(times)) == 123_456, 9.0, 1.0)
    kept = np.r_[:300_000, 400_000 : len(times)]
    drawn = charts.line(times[kept], values[kept], "", charts.INK)
    x, y = drawn["x"], drawn["y"]
    assert len(y) < 1300
    assert (list(x[y == 9]), np.isnan(y).sum()) == ([str(times[123_456])], 1)
    assert "It is thinned" in charts.chart([drawn], "", "", "").caption


@given(st.integers(0, 99), st.integers(1, 90), st.sampled_from([1, 2, 8, 64]))
def test_thinning_keeps_each_extreme_at_its_own_time(seed, count, length):
    rng, times = np.random.default_rng(seed), pd.date_range("2026", periods=count, tz="UTC")
    rows = pd.MultiIndex.from_product([times, ["a", "b"]], names=["time", "tag"]).to_frame(False)
    rows["measured"] = np.where(rng.random(2 * count) < 0.3, np.nan, rng.normal(size=2 * count))
    thinned = overview.thinned(rows.assign(estimate=0.0, low=-1.0, high=1.0), length)
    source = rows.set_index(["time", "tag"]).measured
    for end in ("min", "max"):
        found = source[list(zip(thinned[f"measured_{end}_at"], thinned.tag, strict=True))]
        expected = rows.groupby([rows.index // (2 * length), "tag"]).measured.agg(end)
        np.testing.assert_array_equal(thinned[f"measured_{end}"], found)
        np.testing.assert_array_equal(found, expected)


def test_a_thinned_chart_shows_true_readings_and_says_that_it_is_thinned(site, visit, tmp_path):
    report = tmp_path / "evidence.html"
    list(Site(site).score_each("plant", [site / "exports/a.csv"], report=report))
    chart = visit(report).locator(".chart").first
    assert "It is thinned" in chart.get_attribute("aria-label")
    points = traces(chart)["measured"]
    assert len(points["x"]) < len(READINGS) / 2
    source = READINGS[HOSTILE].tz_localize(None)
    np.testing.assert_allclose(points["y"], source[pd.to_datetime(points["x"], format="ISO8601")])
    chart.evaluate(
        "(chart) => Plotly.relayout(chart, {'xaxis.range': ['2026-01-19', '2026-01-20']})"
    )
    value, time = hovered(chart, points["x"][-20], points["y"][-20])
    assert value == pytest.approx(source[pd.Timestamp(time)], rel=1e-6)


def test_a_tags_page_shows_its_acceptance_at_once_and_every_page_a_failed_step(
    site, visit, tmp_path
):
    copy = shutil.copytree(site, tmp_path / "copy")
    Site(copy).accept("plant", HOSTILE, note="moved <b>upstream</b>")
    announcing.failure(load_site(copy).monitor("plant"), "assessments", "the <i>disk</i> is full")
    folder = copy / "reports/monitors/plant"
    notices = visit(next(folder.glob("tag--1-1-img*"))).locator(".notice").all_inner_texts()
    assert notices[0].endswith("`assessments` failed: the <i>disk</i> is full")
    assert notices[1].startswith("Accepted on")
    assert notices[1].endswith("moved <b>upstream</b>")
    for name in ("index.html", "model.html", "tags.html"):
        assert visit(folder / name).locator(".notice").all_inner_texts() == notices[:1]
    assert "ok" not in set(Site(copy).overview("plant").state)


def test_a_row_is_of_one_recording_and_a_sound_one_ends_an_unusable_ones_finding(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    wavfile.write(copy / "dead.wav", RATE_HZ, np.full(3 * RATE_HZ, np.nan, "f4"))
    with (copy / "manifest.csv").open("a") as manifest:
        manifest.write("x,,mended,2026-03-09,dead.wav\n")
    run(copy, "fans")
    row = Site(copy).overview("fans").set_index("name").loc["mended"]
    assert (row.summary, row.judged_at.day, row["last"].day) == ("normal", 8, 9)
    assert "dead.wav" in set(Site(copy).findings("fans").subject)
    shutil.copy(copy / "2.wav", copy / "later.wav")
    with (copy / "manifest.csv").open("a") as manifest:
        manifest.write("x,,mended,2026-03-10,later.wav\n")
    run(copy, "fans")
    assert list(Site(copy).findings("fans").subject) == ["fan/1"]


def test_a_mistyped_year_does_not_hide_a_fault(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    manifest = pd.read_csv(copy / "manifest.csv")
    manifest.loc[2, "recorded_at"] = "2062-03-01"  # fan/1, while it was still normal
    manifest.to_csv(copy / "manifest.csv", index=False)
    assert plantwatch("run", "fans", "--site", copy).code == 0
    found = pd.read_parquet(copy / "state/lake/fans/findings.parquet")
    assert list(found.subject[found.state == "open"]) == ["fan/1", "recorded_at"]
