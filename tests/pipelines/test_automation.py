"""The sensor's decisions, a quiet feed, and the webhook."""

import shutil
import time

import dagster as dg
import pytest

from pipelines.orchestration.factory import build_definitions
from pipelines.orchestration.instance import open_instance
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


def test_the_sensor_waits_for_a_file_to_be_whole_and_asks_once(site):
    configure(site, 'settle = "300ms"')
    definitions = build_definitions(load_site(site))
    sensor, cursor = definitions.resolve_sensor_def("new_files_pump"), None

    def tick():
        nonlocal cursor
        time.sleep(0.35)
        context = dg.build_sensor_context(instance, cursor, definitions=definitions)
        result = sensor.evaluate_tick(context)
        cursor = result.cursor
        return result.run_requests

    with open_instance(load_site(site)) as instance:
        add(site, "slow.wav", hum("inner")[:1000])
        assert not tick()
        with (site / "slow.wav").open("ab") as growing:
            growing.write(b"more")
        assert not tick()
        (request,) = tick()
        job = definitions.resolve_job_def(request.job_name)
        assert job.name == "assess_pump"
        assert job.execute_in_process(instance=instance, tags=request.tags).success
        assert not tick()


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
