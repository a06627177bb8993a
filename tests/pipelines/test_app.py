"""The app, served by `plantwatch ui` and used in a real browser."""

import io
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from playwright.sync_api import expect

from plantwatch import Site
from tests import browsing
from tests.browsing import (
    HOSTILE,
    LABEL,
    LONG,
    READINGS,
    assert_fits,
    drawn,
    hovered,
    pixel,
    traces,
)
from tests.sites import COMMAND

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the server is stopped by a signal")
ZONE = "Asia/Kolkata"
SETTINGS = f'timezone = "{ZONE}"\n' + browsing.SETTINGS.replace("rpm", 'unit = "g"\nrpm')
RECORDINGS = [*browsing.RECORDINGS, ("outer", None, LONG, "2026-03-02")]
NOTE = f"Seen by <b>Åsa</b> {HOSTILE}"
expect.set_options(timeout=60_000)


class App(requests.Session):
    def __init__(self, printed, process):
        super().__init__()
        self.link, self.process, self.trust_env = printed, process, False
        self.home, self.token = printed.split("/?token=")

    def listens_on(self):
        family = psutil.Process(self.process.pid).children(recursive=True)
        return [c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"]

    def api(self, path, **body):
        method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {self.token}"}
        return self.request(method, f"{self.home}/api/{path}", headers=headers, **body)


@contextmanager
def served(site, *options):
    command = [*COMMAND, "ui", "--app-only", "--site", site, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            with App(ui.stdout.readline().split()[1], ui) as app:
                yield app
        finally:
            ui.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return browsing.make_site(tmp_path_factory.mktemp("app") / "site #1", SETTINGS, RECORDINGS)


@pytest.fixture(scope="module")
def app(site):
    with served(site) as app:
        yield app


@pytest.fixture(scope="module")
def chromium():
    with browsing.browser() as chromium:
        yield chromium


@pytest.fixture
def page(chromium, app):
    with browsing.watched(chromium, "http://127.0.0.1:") as page:
        page.goto(app.link)
        yield page


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()
        drawn(page)
    return page


def do(page, title, **typed):
    choice = page.locator("details", has=page.locator("summary", has_text=title))
    if choice.get_attribute("open") is None:
        choice.locator("summary").click()
    for name, text in typed.items():
        choice.locator(f"[name={name}]").fill(text)
    with page.expect_navigation():
        choice.get_by_role("button").click()
    return page.locator(".notice").first.inner_text()


def test_nothing_is_answered_without_the_token_or_to_another_origin_or_host(app, site):
    id = app.api("findings").json()[0]["id"]
    paths = app.api("../openapi.json").json()["paths"]
    paths = [re.sub("{.*?}", "fans", path) for path in paths]
    paths += ["/", "/docs", "/openapi.json", "/try", f"/findings/{id}", "/monitors/fans/model.html"]
    for path in paths:
        for method, headers in (("GET", {}), ("POST", {"Authorization": "Bearer wrong"})):
            answer = app.request(method, app.home + path, headers=headers)
            assert (answer.status_code, "fan/1" in answer.text) == (401, False), path
    assert app.get(f"{app.home}/?token=é").status_code == 401
    bearer = {"Authorization": f"Bearer {app.token}"}
    for header in (
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example"},
        {"Host": "["},
    ):
        address = f"{app.home}/api/findings/{id}/dismiss"
        assert app.post(address, json={}, headers=bearer | header).status_code == 403, header
    assert Site(site).journal().empty
    assert app.api("findings/none/ack", data=b"x" * 1_000_001).status_code == 413
    assert (
        app.get(f"{app.home}/monitors/fans/..%2F..%2Fplantwatch.toml", headers=bearer).status_code
        == 404
    )
    assert app.listens_on() == ["127.0.0.1"]


def test_an_app_that_is_shared_still_takes_the_token(site, tmp_path):
    shutil.copy(site / "plantwatch.toml", tmp_path)
    with served(tmp_path, "--share") as app:
        own = f"http://127.0.0.1:{urlsplit(app.home).port}"
        name = {"Host": urlsplit(app.home).netloc}
        assert app.listens_on() == ["0.0.0.0"]
        assert app.get(own, headers=name).status_code == 401
        bearer = {"Authorization": f"Bearer {app.token}"}
        assert "fans is not watched yet" in app.get(own, headers=name | bearer).text


def test_a_link_asks_for_the_token_and_then_leads_on(chromium, app):
    with browsing.watched(chromium, app.home) as page:
        page.goto(f"{app.home}/monitors/fans/index.html?search=mended")
        for typed in ("wrong", f" {app.token} "):
            page.get_by_label("Token").fill(typed)
            with page.expect_navigation():
                page.get_by_role("button").click()
        assert page.url == f"{app.home}/monitors/fans/index.html?search=mended"
        assert app.token not in str(page.context.cookies())
    away = app.post(
        f"{app.home}/sign-in?to=//x.example", {"token": app.token}, allow_redirects=False
    )
    app.cookies.clear()
    assert away.headers["location"] == "/x.example"


def test_the_overview_ranks_searches_and_filters(page, app):
    def names(table):
        return page.locator("table").nth(table).get_by_role("link").all_inner_texts()

    assert "token" not in page.url
    assert sorted(names(0)[:3]) == sorted(["fan/1", LONG, HOSTILE])
    assert names(1)[-1] == "mended"
    assert "ago" in page.locator("table").nth(1).inner_text()
    assert page.locator(".spark").count() >= 2
    page.get_by_label("Search").fill("TWIN_")
    with page.expect_navigation():
        page.get_by_role("button").click()
    assert names(0) == ["twin_1", "twin_2"]
    page.get_by_label("Search").fill("")
    page.get_by_label("Monitor").select_option("fans")
    with page.expect_navigation():
        page.get_by_role("button").click()
    assert (sorted(names(0)), len(names(1))) == (sorted(["fan/1", LONG]), 3)
    for query in ("severity=danger", "state=closed"):
        page.goto(f"{app.home}/?{query}")
        assert "None matches." in page.locator("main").inner_text()


def test_every_kind_of_page_fits_a_phone_and_a4_and_shows_markup_as_text(page, app):
    todo, seen, texts = ["/"], set(), ""  # and of each sort of address, the first
    while todo:
        parts = urlsplit(address := todo.pop(0))
        sort = (
            re.sub(r"tag-[a-z].*", "tag", parts.path),
            *sorted(re.findall(r"(\w+)=", parts.query)),
        )
        if sort in seen or parts.path.endswith((".csv", "/docs")) or "mended" in address:
            continue
        seen.add(sort)
        assert page.goto(app.home + address).ok, address
        assert_fits(drawn(page))
        texts += page.locator("main").inner_text()
        links = page.evaluate("[...document.links].map(link => link.href)")
        todo += [link.removeprefix(app.home) for link in links if link.startswith(app.home)]
        if parts.path.endswith("work-order"):
            assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1
    assert len(seen) > 20
    assert [w for w in (HOSTILE, LABEL, "over time", "What was found") if w not in texts] == []


def test_zooming_into_a_tag_shows_its_readings_at_their_times_in_the_sites_zone(page):
    follow(page, HOSTILE, "All about")
    source, chart = (
        READINGS[HOSTILE].tz_convert(ZONE).tz_localize(None),
        page.locator(".chart").first,
    )
    height = source["2026-01-19"].mean()
    page.mouse.move(*pixel(chart, "2026-01-19 00:00", height))
    page.mouse.down()
    page.mouse.move(*pixel(chart, "2026-01-19 12:00", height), steps=3)
    page.mouse.up()
    expect(page.get_by_label("From")).to_have_value(re.compile("2026-01-1[89]"))
    assert "thinned" not in drawn(page).locator("figcaption").first.inner_text()
    assert 70 < len(traces(chart)["measured"]["x"]) < 76
    for time in ("2026-01-19 03:10", "2026-01-19 10:40"):
        value, place = hovered(chart, time, source[time])
        assert (value, pd.Timestamp(place)) == (pytest.approx(source[time]), pd.Timestamp(time))
    assert "heat_1" in traces(page.locator(".chart").nth(2)) | traces(page.locator(".chart").nth(3))

    with page.expect_download() as download:
        page.get_by_role("link", name="Download this period").click()
    cleaned = pd.read_csv(download.value.path())
    assert list(cleaned) == ["time", f"'{HOSTILE}", f"'{HOSTILE} flag"]
    assert set(cleaned.iloc[:, 2]) == {"replaced"}

    page.get_by_label("From").fill("2026-01-02T00:00")  # which was learned from, and never judged
    page.get_by_label("Until").fill("2026-01-02T06:00")
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()
    points = traces(drawn(page).locator(".chart").first)["measured"]
    np.testing.assert_allclose(points["y"], source["2026-01-02 00:00":"2026-01-02 06:00"])


def test_a_machines_trend_leads_to_spectra_over_the_baseline_with_cursors(page, site):
    follow(page, "fan/1", "All about")
    page.get_by_label("Indicator").select_option(label="Outer race (BPFO) envelope line, g")
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()
    chart, stored = drawn(page).locator(".chart"), Site(site).indicators("fans", "fan/1")
    lines = traces(chart)
    assert lines["running"]["y"] == list(stored.outer_envelope_g)
    assert lines["running"]["x"] == ["2026-03-01", "2026-03-08", "2026-03-15"]  # as in the manifest
    assert lines["baseline"]["y"][0] < lines["threshold"]["y"][0] < lines["running"]["y"][-1]
    with page.expect_navigation():
        page.mouse.move(*(place := pixel(chart, "2026-03-08", lines["running"]["y"][1])))
        chart.locator(".hovertext").wait_for()
        page.mouse.click(*place)
    assert drawn(page).locator("h2").first.inner_text() == "4.wav"

    velocity, envelope = page.locator(".chart").nth(1), page.locator("figure").nth(3)
    line = traces(velocity)["velocity spectrum"]
    spectra = (
        Site(site).spectra("fans", page.url.rpartition("=")[2]).query("spectrum == 'velocity'")
    )
    np.testing.assert_allclose(line["y"], spectra.amplitude, rtol=1e-6)
    chart = envelope.locator(".chart")
    lines = traces(chart)
    x, y = (lines["envelope spectrum"][k][np.argmax(lines["envelope spectrum"]["y"])] for k in "xy")
    assert max(lines["baseline"]["y"]) < y / 2
    assert hovered(chart, x, y)[0] == pytest.approx(y)
    page.mouse.click(*pixel(chart, x, y))
    expect(envelope.get_by_label("Cursor")).to_have_value(re.compile(r"3\.5"))
    cursors = "(chart) => chart.layout.shapes.map((shape) => shape.x0)"
    assert chart.evaluate(cursors)[:3] == pytest.approx([x, 2 * x, 3 * x], rel=1e-4)
    envelope.get_by_label("with its").select_option("sidebands")
    assert chart.evaluate(cursors)[2:5] == pytest.approx([x - 1, x, x + 1], rel=1e-4)
    assert list(traces(follow(page, "Waterfall").locator(".chart"))) == [
        "2026-03-01 00:00",
        "2026-03-08 00:00",
    ]


def test_a_dropped_file_shows_how_it_is_read_and_its_verdict(page, site):
    def drop(name, content, **typed):
        follow(page, "Try a file")
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        page.get_by_label("File", exact=True).set_input_files(file)
        for field, text in typed.items():
            page.locator(f"[name={field}]").fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name="Judge it").click()
        return drawn(page).locator("main").inner_text()

    before = Site(site).trend("fans")
    text = drop("<i>a</i>.wav", (site / "4.wav").read_bytes(), machine="fan/1")
    assert all(words in text for words in ("<i>a</i>.wav", "It is a recording", LABEL, "envelope"))
    assert "above its estimate" in drop("a.csv", (site / "exports/a.csv").read_bytes())
    assert re.match(r"b.wav\s+It was not judged: (?!/)", drop("b.wav", b"no sound"))
    assert Site(site).trend("fans").equals(before)


def test_the_api_gives_what_python_gives_and_has_a_page_that_needs_no_network(page, app, site):
    plant = Site(site)
    assert [row["id"] for row in app.api("findings?all=true").json()] == list(
        plant.findings(all=True).id
    )
    assert [row["state"] for row in app.api("overview").json()] == list(plant.overview().state)
    trend = app.api("monitors/fans/trend?machine=mended").json()
    assert [row["file"] for row in trend] == ["5.wav", "6.wav"]
    first = app.api("monitors/fans/recordings?machine=mended").json()[0]["recording"]
    waveform = app.api(f"monitors/fans/recordings/{first}/waveform").text
    samples = browsing.wavfile.read(site / "5.wav")[1]
    np.testing.assert_allclose(pd.read_json(io.StringIO(waveform)).channel_1, samples, atol=1e-9)
    rows = app.api("monitors/plant/readings?tag=twin_1&start=2026-01-19&end=2026-01-19").json()
    assert [row["measured"] for row in rows] == pytest.approx(list(READINGS.twin_1["2026-01-19"]))
    file = {"file": ("a.wav", (site / "4.wav").read_bytes())}
    assert app.api("monitors/fans/score?machine=fan/1", files=file).json()[0]["verdict"] == LABEL
    assert app.api("monitors/fans/inspect", files=file).json()["kind"] == "recording"
    for path, words in (
        ("monitors/fan/trend", '"fans"'),
        ("monitors/plant/readings?tag=twin", '"twin" is no tag'),
        ("monitors/plant/readings?tag=twin_1&start=yesterday", "is no time"),
        ("monitors/fans/recordings/0/spectra", "keeps no waveform"),
    ):
        assert (app.api(path).status_code, words in app.api(path).json()["detail"]) == (400, True)
    page.get_by_role("link", name="API").click()
    expect(page.locator(".opblock-summary-path", has_text="/dismiss")).to_be_visible()


def test_what_a_person_does_is_there_after_a_restart(chromium, site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    ids = dict(Site(copy).findings()[["subject", "id"]].to_numpy())
    with browsing.watched(chromium, "http://127.0.0.1:") as page:
        with served(copy) as app:
            page.goto(app.link)
            follow(page, "fan/1")
            assert (
                do(page, "Acknowledge", note=NOTE, who="Åsa") == "It is recorded as acknowledged."
            )
            assert "cannot be a label" in do(page, "Confirm", note="opened up", label="unknown")
            assert do(page, "Confirm", label="spalled") == "It is recorded as confirmed."
            assert "in the future" in do(page, "Record a repair", time="2099-01-01T00:00")
            do(page, "Record a repair", time="2026-03-20T08:00", note="new bearing")
            follow(page, "Overview", HOSTILE)
            assert "is right since" in do(page, "Accept a baseline", note="moved")
            do(follow(page, "Overview", LONG), "Dismiss")
            done = app.api(f"findings/{ids['plant']}/ack", json={"who": "a script"}).json()
            assert done[0]["state"] == "acknowledged"
        with served(copy) as app:
            page.goto(f"{app.home}/findings/{ids['fan/1']}")  # still signed in
            text = drawn(page).locator("main").inner_text()
            assert all(w in text for w in (NOTE, "opened up", "spalled", "It was repaired."))
            assert "repaired" in page.locator(".annotation-text").all_text_contents()
            follow(page, "Overview", "All tags")
            assert follow(page, HOSTILE).locator(".notice").first.inner_text().endswith("moved")
    states = Site(copy).overview().set_index("name").state
    assert list(states[["fan/1", LONG]]) == ["repaired", "dismissed"]
    journal = Site(copy).journal().set_index("deed")
    assert list(journal.index) == ["ack", "confirm", "repaired", "accept", "dismiss", "ack"]
    assert list(journal.who) == ["Åsa"] * 5 + ["a script"]
    assert journal.since["repaired"] == pd.Timestamp("2026-03-20 08:00", tz=ZONE)
