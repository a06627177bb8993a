"""Notices: who gets what and when, in which form, and what happens when a service is down."""

import email
import email.policy
import json
import time
from email.utils import formatdate

import dagster as dg
import pandas as pd
import pytest
import requests
from aiosmtpd.controller import Controller

import plantwatch as api
from pipelines import upgrade
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition
from pipelines.notices import delivery, sending
from pipelines.notices.memory import Memory
from pipelines.orchestration.factory import build_definitions
from pipelines.site.file import load_site
from tests.fleet.services import free_ports
from tests.sites import plantwatch

MONITORS = "".join(f'[monitors.{name}]\nkind = "sensors"\nfiles = "*.csv"\n' for name in "ab")
HOSTILE = "<!channel> <users/all> <at>boss</at> [click](https://x.invalid) <b>\r\nBcc: x@y.invalid"
TEAMS = (
    "https://default0a.1b.environment.api.powerplatform.com:443/powerautomate/automations/direct/"
    "workflows/0123abcd/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun"
    "&sv=1.0&sig=s3cret"
)
SLACK = "https://hooks.slack.com/services/T0000000/B0000000/s3cret0000000000"
GOOGLE = "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=s3cret&token=s3cret"


def configured(site, text):
    (site / "plantwatch.toml").write_text(MONITORS + text)
    for monitor in load_site(site).monitors.values():
        upgrade.ensure(monitor)
    return site


def found(site, monitor, **severities):
    """A run has found these, and no others. Returns what it says of the notices."""
    own = load_site(site).monitor(monitor)
    conditions = [
        Condition("sensor_fault", tag, tag, f"{tag} reads 5 °C high.", "Check it.", severity)
        for tag, severity in severities.items()
    ]
    Findings(own).report("assessments", conditions)
    return [each.line for each in delivery.notify(load_site(site), own, judged=True)]


def tick(site):
    definitions = build_definitions(load_site(site))
    context = dg.build_sensor_context(definitions=definitions)
    return definitions.resolve_sensor_def("notices").evaluate_tick(context).skip_message


def remembered(site, change=None):
    key = load_site(site).monitor("b").routes[0].key
    memory = Memory.load(site, key)
    if change:
        vars(memory).update(change)
        memory.save(site, key)
    return memory


@pytest.fixture
def mail(monkeypatch):
    """What a real SMTP server on loopback has taken. `$CREW` and `$BOSS` write to it."""
    taken, (port,) = [], free_ports(1)

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            taken.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    for name in ("crew", "boss"):
        address = f"mailto://127.0.0.1:{port}?from=watch@plant.example&to={name}@plant.example"
        monkeypatch.setenv(name.upper(), address)
    (server := Controller(Handler(), "127.0.0.1", port)).start()
    yield taken
    server.stop()


@pytest.fixture
def chat(hook, monkeypatch):
    """Whatever is meant for a chat service goes to the hook on loopback."""
    send = requests.adapters.HTTPAdapter.send

    def diverted(adapter, request, **options):
        request.url = f"http://127.0.0.1:{hook.server_port}/"
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", diverted)
    return hook


def text_of(letter):
    return letter.get_body(["plain"]).get_content()


def test_mail_goes_by_monitor_and_severity_and_many_findings_are_one_message(tmp_path, mail):
    routes = '[[notices]]\nto = "$CREW"\nmonitors = ["a"]\n'
    routes += '[[notices]]\nto = "$BOSS"\nseverity = "danger"'
    site = configured(tmp_path, routes)
    assert found(site, "a", FT1="alert", FT2="alert", FT3="info") == ["2 sent to $CREW"]
    assert found(site, "a", FT1="alert", FT2="alert", FT3="info") == []
    found(site, "b", TT1="alert")
    found(site, "a", FT1="danger")
    assert [(letter["To"], letter["Subject"]) for letter in mail] == [
        ("crew@plant.example", "2 alert in a"),
        ("crew@plant.example", "1 danger, 1 closed in a"),
        ("boss@plant.example", "Danger: a, FT1"),
    ]
    (id,) = api.Site(site).findings("a").id
    assert text_of(mail[2]).split() == (
        f"DANGER, a, FT1: FT1 reads 5 °C high. Check it. http://127.0.0.1:8000/findings/{id}".split()
    )
    found(site, "a", **{f"T{number}": "alert" for number in range(300)})
    assert len(text_of(mail[3])) < 4000
    assert text_of(mail[3]).split()[-2:] == ["more:", "http://127.0.0.1:8000"]


def test_a_tags_name_stays_text_in_a_mail(tmp_path, mail):
    found(configured(tmp_path, '[[notices]]\nto = "$CREW"'), "a", **{HOSTILE: "alert"})
    assert "Bcc" not in mail[0]
    assert (mail[0].get_content_type(), "<b>" in text_of(mail[0])) == ("text/plain", True)


def test_a_digest_comes_once_a_day_with_all_that_stands(tmp_path, mail):
    site = configured(tmp_path, '[[notices]]\nto = "$BOSS"\ndigest = "07:00"')
    found(site, "a", FT1="alert")
    found(site, "b", TT1="danger")
    assert (tick(site), mail) == ("Nothing is due.", [])
    for _ in range(2):
        remembered(site, {"digested_at": time.time() - 86_400})
        assert (tick(site), tick(site))[1] == "Nothing is due."
        found(site, "b")
    subjects = ["Daily digest: 1 danger, 1 alert", "Daily digest: 1 alert, 1 closed"]
    assert [letter["Subject"] for letter in mail] == subjects
    assert "a, FT1: Still open." in text_of(mail[1])


@pytest.mark.parametrize("route", ['webhook = "$CHAT"', '[[notices]]\nto = "$CHAT"'])
def test_teams_gets_an_adaptive_card_and_google_chat_only_text(tmp_path, chat, monkeypatch, route):
    """As Microsoft publishes it for a Teams webhook, and Google for a text message."""
    site = configured(tmp_path, route)
    for address, tag in ((TEAMS, HOSTILE), (GOOGLE, f"{HOSTILE} heat_2")):
        monkeypatch.setenv("CHAT", address)
        found(site, "b", **{tag: "danger"})
    teams, google = chat.taken
    (attachment,) = teams["attachments"]
    card = attachment["content"]
    assert (teams["type"], card["type"]) == ("message", "AdaptiveCard")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {block["type"] for block in card["body"]} == {"TextBlock"}
    assert "reads 5 °C high" in card["body"][-1]["text"]
    assert "entities" not in card["msteams"]
    assert (list(google), "heat_2 reads" in google["text"]) == (["text"], True)
    assert "<users/all>" not in google["text"]
    assert "[click](" not in json.dumps(teams).replace("\\\\[", "")
    assert "<http://127.0.0.1:8000/findings/" in google["text"]
    assert "[Open in plantwatch](http://127.0.0.1:8000/findings/" in card["body"][-1]["text"]


def test_slack_gets_text_in_which_a_name_mentions_nobody(tmp_path, chat, monkeypatch):
    monkeypatch.setenv("CHAT", SLACK)
    found(configured(tmp_path, '[[notices]]\nto = "$CHAT"'), "a", **{HOSTILE: "danger"})
    (body,) = chat.taken
    assert "reads 5 °C high" in body["attachments"][0]["text"]
    assert "<!channel>" not in json.dumps(body)


def test_a_first_run_posts_nothing_that_had_ended(tmp_path, hook):
    site = configured(tmp_path, 'webhook = "$HOOK"')
    monitor, day = load_site(site).monitor("b"), pd.Timestamp("2026-01-01", tz="UTC")
    for tag in ("old", "between"):
        ended = Condition("sensor_fault", tag, tag, "Off.", "Look.", "alert", day, day, False)
        Findings(monitor).report("alarms", [ended])
        found(site, "b", FT1="alert")
    assert [(body["event"], body["subject"]) for body in hook.taken] == [
        ("opened", "FT1"),
        ("closed", "between"),
    ]
    assert hook.taken[0]["link"] == f"http://127.0.0.1:8000/findings/{hook.taken[0]['id']}"


@pytest.mark.parametrize("route", ['webhook = "$HOOK"', '[[notices]]\nto = "$CHAT"'])
@pytest.mark.parametrize("as_date", [False, True])
def test_the_daemon_tries_again_when_the_service_has_said(
    tmp_path, chat, monkeypatch, route, as_date
):
    monkeypatch.setenv("CHAT", GOOGLE)
    site, chat.status = configured(tmp_path, route), 429
    chat.retry_after = formatdate(time.time() + 500, usegmt=True) if as_date else "500"
    assert found(site, "b", FT1="alert")[0].endswith("was not told: it answered 429")
    assert remembered(site).retry_at - time.time() == pytest.approx(500, abs=60)
    chat.status = 200
    found(site, "b", FT1="alert")
    assert ("not told" in tick(site), chat.taken) == (True, [])
    remembered(site, {"retry_at": 0})
    assert (tick(site)[:6], tick(site), len(chat.taken)) == ("1 sent", "Nothing is due.", 1)
    assert not [
        path for path in site.rglob("*.*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]


def test_waits_grow_and_a_route_that_stays_down_is_a_finding(tmp_path, hook):
    site, hook.status, waits = configured(tmp_path, 'webhook = "$HOOK"'), 503, []
    found(site, "b", FT1="alert")
    for _ in range(7):
        waits.append(round((remembered(site).retry_at - time.time()) / 30))
        remembered(site, {"retry_at": 0})
        tick(site)
    assert waits == [0, 1, 3, 7, 15, 30, 30]
    assert "do not reach the webhook: it answered 503" in api.Site(site).findings().sentence[1]
    hook.status = 200
    remembered(site, {"retry_at": 0})
    tick(site)
    found(site, "b", FT1="alert")
    assert [body["subject"] for body in hook.taken] == ["FT1"]
    assert api.Site(site).findings().subject.tolist() == ["FT1"]


def test_routes_can_be_tried_and_mistakes_are_named(tmp_path, mail, monkeypatch):
    monkeypatch.setenv("ODD", "nosuch://s3cret")
    routes = "".join(f'[[notices]]\nto = "${name}"\n' for name in ("CREW", "ODD", "UNSET"))
    tried = plantwatch("try-notices", "--site", configured(tmp_path, routes))
    assert (tried.code, [letter["Subject"] for letter in mail]) == (1, ["Test"])
    assert tried.out.splitlines() == [
        "$CREW: sent",
        "$ODD: not sent, as Apprise does not know this form of address",
        "$UNSET: not sent, as the variable $UNSET is not set",
    ]
    (tmp_path / "plantwatch.toml").write_text(f'{MONITORS}[[notices]]\nto = "$A"\nmonitors = "c"')
    assert '"c" is no monitor' in plantwatch("try-notices", "--site", tmp_path).err
    assert not sending.CHAT.match("https://chat.googleapis.com.invalid/")
