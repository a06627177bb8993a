"""The sensor's decisions, a quiet feed, and the webhook."""

import shutil
import subprocess
import sys
import time

import dagster as dg
import pandas as pd
import pytest

from pipelines.orchestration import metadata, site_watch
from pipelines.orchestration.factory import build_definitions
from pipelines.orchestration.instance import open_instance
from pipelines.registry.store import open_store
from pipelines.roles import Outcome
from pipelines.site.file import load_site
from tests.sites import DEFAULTS, add, make_site, plantwatch, run
from tests.toy import hum


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("automation"), settings=DEFAULTS)
    add(site, "monday.wav", hum("outer", seed=1))
    run(site)
    return site


@pytest.fixture
def site(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "site")


def configure(site, settings):
    (site / "plantwatch.toml").write_text(f"{DEFAULTS}{settings}\n")


class Daemon:
    """The sensor's ticks, and the runs that they ask for."""

    def __init__(self, site, instance):
        configure(site, 'settle = "300ms"\nwebhook = "$HOOK"')
        self.definitions, self.instance = build_definitions(load_site(site)), instance
        self.cursor = None

    def tick(self):
        time.sleep(0.35)
        context = dg.build_sensor_context(self.instance, self.cursor, definitions=self.definitions)
        result = self.definitions.resolve_sensor_def("new_files_pump").evaluate_tick(context)
        self.cursor, self.said = result.cursor, result.skip_message
        return result.run_requests

    def carry_out(self):
        """Returns the job's name, and whether it succeeded."""
        (request,) = self.tick() or self.tick()
        job = self.definitions.resolve_job_def(request.job_name)
        done = job.execute_in_process(
            instance=self.instance, tags=request.tags, raise_on_error=False
        )
        return job.name, done.success


@pytest.fixture
def daemon(site, hook):
    with open_instance(load_site(site)) as instance:
        yield Daemon(site, instance)


def test_the_sensor_asks_once_for_a_whole_file_follows_aliases_and_owns_up_to_a_failure(
    site, daemon
):
    add(site, "slow.wav", hum("inner")[:1000])
    assert not daemon.tick()
    with (site / "slow.wav").open("ab") as growing:
        growing.write(b"more")
    assert not daemon.tick()
    assert daemon.carry_out() == ("assess_pump", True)
    assert (daemon.tick(), daemon.said) == ([], "Nothing is new.")

    with open_store(site / "state") as store:
        store.client.create_model_version("pump", site.as_uri())
        store.client.set_registered_model_alias("pump", "champion", "2")
        assert daemon.carry_out() == ("assess_pump", False)
        assert not daemon.tick()
        assert "failed. It is tried again in 1 min" in daemon.said
        for _ in range(2):
            store.client.delete_registered_model_alias("pump", "champion")
            assert daemon.carry_out() == ("run_pump", True)


def test_neither_the_definitions_nor_a_tick_import_what_is_slow(site):
    configure(site, 'settle = "1ms"')
    script = """
import sys, time, dagster as dg
from pipelines.definitions import defs
sensor = defs.resolve_sensor_def("new_files_pump")
context = dg.build_sensor_context(dg.DagsterInstance.ephemeral(), definitions=defs)
sensor.evaluate_tick(context)
time.sleep(0.01)
assert sensor.evaluate_tick(context).run_requests[0].job_name == "assess_pump"
assert not {"mlflow", "torch", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=site, check=True)


def test_a_mistake_in_the_site_file_is_a_finding_until_it_is_mended(site, daemon, hook):
    site_watch.note_read(load_site(site).monitor("pump"))
    right, page = (site / "plantwatch.toml").read_text(), site / "reports/index.html"
    (site / "plantwatch.toml").write_text(f'{right}setle = "1s"')
    for _ in range(2):
        with pytest.raises(dg.Failure, match="setle"):
            daemon.tick()
    assert "until the site file is mended" in page.read_text(encoding="utf-8")
    (site / "plantwatch.toml").write_text(right)
    daemon.carry_out()
    assert "until the site file is mended" not in page.read_text(encoding="utf-8")
    assert [body["event"] for body in hook.taken if "site file" in body["text"]] == [
        "opened",
        "closed",
    ]


def test_assets_and_mlflow_link_to_each_other_wherever_the_uis_are(site, monkeypatch):
    with open_store(site / "state") as store:
        written = store.client.get_model_version("pump", "1").description
        store.client.update_model_version("pump", "1", f"{written}\nChecked by Ann.")
        for ui in ("app", "dagster", "mlflow"):
            monkeypatch.setenv(f"PLANTWATCH_{ui.upper()}_URL", f"https://{ui}.example/")
        run(site)
        version = store.client.get_model_version("pump", "1")
        tags = store.client.get_run(version.run_id).data.tags
    assert "Checked by Ann." in version.description
    for text in (version.description, tags["mlflow.note.content"]):
        assert "(https://app.example/monitors/pump/model.html)" in text
        assert ("(https://dagster.example/" in text, "127.0.0.1" in text) == (True, False)
    for asset in ("model", "evaluation", "version", "champion", "assessments"):
        shown = latest(site, asset)
        assert f"/runs/{version.run_id}?" in shown["mlflow_run"].url
        assert shown["report"].url.startswith("https://app.example/monitors/pump/")


def latest(site, asset):
    with open_instance(load_site(site)) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(["pump", asset]))
    return event.asset_materialization.metadata


def test_metadata_reads_well_and_says_what_it_leaves_out(trained):
    assert latest(trained, "model")["machines"].data == {}
    outcome = Outcome(["a", "![b](c)"], {"f1": 0.3 * 3}, {"rows": pd.DataFrame({"n": range(1234)})})
    shown = metadata.of_outcome(outcome, False)
    assert shown["summary"].md_str == "    a\n    ![b](c)"
    assert (shown["f1"], shown["rows_shown"]) == (0.9, "200 of 1,234 rows")


def test_dagster_places_a_commands_run_and_offers_only_what_makes_sense(trained):
    definitions = build_definitions(load_site(trained))
    with open_instance(load_site(trained)) as instance:
        (first,) = instance.get_runs()
    assert first.remote_job_origin.location_name == "pipelines.definitions"
    checks = definitions.resolve_asset_graph().asset_check_keys
    assert "webhook_delivered" not in {check.name for check in checks}
    form = dg.validate_run_config(definitions.resolve_job_def("study_pump"), {})
    assert form["resources"]["size"]["config"]["quick"]


def test_a_quiet_feed_is_a_failed_check(site):
    configure(site, 'quiet_after = "1ms"')
    assert "pump: No new data since" in run(site)
    with open_instance(load_site(site)) as instance:
        key = dg.AssetCheckKey(dg.AssetKey(["pump", "recordings"]), "feed_alive")
        assert not instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


@pytest.mark.parametrize("schedule", ["weekly", "61 * * * *"])
def test_a_mistaken_schedule_is_explained(site, schedule):
    configure(site, f'retrain = "{schedule}"')
    assert f'retrain: "{schedule}" is no schedule' in plantwatch("run", "--site", site).err
    assert "is no schedule" in (site / "reports/index.html").read_text(encoding="utf-8")


def test_the_webhook_gets_each_finding_once_and_none_is_lost_while_it_is_down(site, hook):
    configure(site, 'webhook = "$HOOK"')
    assert "1 sent to the webhook" in run(site)
    add(site, "tuesday.wav", hum("inner", seed=1))
    hook.status = 503
    assert "the webhook was not told: it answered 503" in run(site)
    hook.status = 200
    run(site)
    run(site)
    assert [(body["file"], body["category"]) for body in hook.taken] == [
        ("monday.wav", "machine_fault"),
        ("tuesday.wav", "machine_fault"),
    ]
    assert hook.taken[1]["text"].startswith("pump, tuesday.wav: Inner race damage")
    written = [path for path in site.glob("**/*") if path.is_file()]
    assert not [path for path in written if b"s3cret" in path.read_bytes()]
