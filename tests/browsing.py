"""A small site whose names are hard on a page, and a real browser to look at it with."""

import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.io import wavfile

from ml_core.sensors.evaluation.injection import inject
from pipelines.demo.gearbox import RATE_HZ, Specimen
from tests.sites import plantwatch
from tests.toy import plant

HOSTILE = '=1+1 <img src=x onerror="alert(1)"></script>'
LABEL = "<b>outer</b> $x$"
LONG = "_".join(["Plant_North_Area_12_Cooling_Tower_Fan_Drive_End"] * 3)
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
inner = 5.415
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
READINGS = inject(plant(2800), "heat_2", "bias", 2500, 3, None).rename(columns={"heat_2": HOSTILE})
PHONE_PX, A4_PX = 390, 688
# Whatever lies past the right edge, also within a box that scrolls.
OFF_THE_PAGE = """[...document.querySelectorAll("td, dd, p, h1, h2, label, .chart")]
  .filter((each) => each.getBoundingClientRect().right > innerWidth + 1)
  .map((each) => each.innerText)"""


def make_site(site, settings=SETTINGS, recordings=RECORDINGS):
    (site / "exports").mkdir(parents=True)
    (site / "plantwatch.toml").write_text(settings)
    specimens = {condition: Specimen(condition, 0) for condition in ("normal", "outer")}
    table = pd.DataFrame(recordings, columns=["condition", "label", "machine", "recorded_at"])
    table["file"] = [f"{number}.wav" if number != 3 else f"{LONG}.wav" for number in table.index]
    for row in table.itertuples():
        samples = specimens[row.condition].record(1800, 1, 3).astype("f4")
        wavfile.write(site / row.file, RATE_HZ, samples)
    table.to_csv(site / "manifest.csv", index=False)
    READINGS.to_csv(site / "exports/a.csv")
    (site / f"exports/{LONG}.csv").write_text("")
    result = plantwatch("run", "--site", site)
    assert result.code == 0, result.err
    assert str(site / "reports/index.html") in result.out
    return site


@contextmanager
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched(chromium, *allowed):
    """A page that must be quiet, and ask for nothing but addresses that start as `allowed`."""
    with chromium.new_context(timezone_id="America/Lima") as context:
        page, trouble = context.new_page(), []
        page.set_default_timeout(120_000)
        own = ("data:", "blob:", *allowed)
        page.on("console", lambda m: m.type == "error" and trouble.append(m.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        yield page
        assert not [each for each in trouble if "status of 40" not in str(each)]


def drawn(page):
    page.wait_for_load_state()
    for chart in page.locator(".chart").all():
        chart.locator(".scatterlayer .trace").first.wait_for(state="attached")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    return page


def traces(chart):
    """By name, each one's points."""
    return chart.evaluate(
        """(chart) => Object.fromEntries(chart._fullData.map((t) => [t.name, {
          x: t.x ? [...t.x] : [...t.y].map((_, n) => t.x0 + n * t.dx), y: [...t.y] }]))"""
    )


def pixel(chart, x, y):
    """Where a point is on the screen."""
    chart.scroll_into_view_if_needed()
    return chart.evaluate(
        """(chart, [x, y]) => {
          const { xaxis, yaxis } = chart._fullLayout, box = chart.getBoundingClientRect();
          return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
        }""",
        [x, y],
    )


def hovered(chart, x, y):
    """The value and the place that the chart shows with the mouse on a point."""
    chart.page.mouse.move(0, 0)
    chart.locator(".hovertext").wait_for(state="detached")
    chart.page.mouse.move(*pixel(chart, x, y))
    value, place = chart.locator(".hovertext .nums").text_content().split(" at ")
    return float(value.replace("−", "-")), place


def assert_fits(page):
    """On a phone, and on A4."""
    for media, width in (("screen", PHONE_PX), ("print", A4_PX)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OFF_THE_PAGE) == [], (page.url, media)
    page.emulate_media(media="null")
    page.set_viewport_size({"width": 1280, "height": 720})
    assert page.evaluate(OFF_THE_PAGE) == [], page.url
