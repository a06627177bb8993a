"""Whatever people do in MLflow's UI, the next run follows it or says what to do."""

import re
import shutil
from contextlib import contextmanager

import pytest
from mlflow import set_tracking_uri
from mlflow.cli import gc

import plantwatch as api
from pipelines.registry import glance
from pipelines.registry.store import open_store
from tests.sites import DEFAULTS, add, make_site, plantwatch, registered, run, stored
from tests.toy import hum


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Version 2 is the champion, and version 1 was before it."""
    site = make_site(tmp_path_factory.mktemp("by_hand"), settings=DEFAULTS)
    run(site)
    add(site, "more.wav", hum("inner", seed=4), "inner")
    run(site)
    assert registered(site)[1] == {"champion": 2}
    return site


@pytest.fixture
def site(trained, tmp_path):
    site = shutil.copytree(trained, tmp_path / "site")
    add(site, "new.wav", hum("outer", seed=9))
    return site


@contextmanager
def mlflow(site):
    with open_store(site / "state") as store:
        yield store.client


def command(site, words):
    return plantwatch(*words.split(), "--site", site)


def judged_by(site):
    return stored(site, "pump", "assessments").model_version.iloc[-1]


def notices(site):
    return list(api.Site(site).findings().query("category in ('model', 'failed')").sentence)


def advised(site, result):
    """Does what the error says."""
    assert (result.code, "Traceback" in result.err) == (1, False), result.err
    remedy = command(site, re.search(r"plantwatch ((?:run|promote) .*)", result.err)[1])
    assert remedy.code == 0, remedy.err
    return remedy.out


def test_a_removed_alias_goes_back_to_the_last_champion_and_not_to_the_challenger(site):
    with mlflow(site) as client:
        client.set_registered_model_alias("pump", "challenger", "1")
        client.delete_registered_model_alias("pump", "champion")
    scored = plantwatch("score", "pump", site / "new.wav", "--site", site)
    assert "version 2 is the champion again" in advised(site, scored)
    assert registered(site)[1] == {"champion": 2, "challenger": 1}
    assert notices(site) == ["Version 1 was made the challenger in MLflow."]


def test_an_alias_moved_onto_the_challenger_after_a_rollback_is_a_promotion(site):
    command(site, "rollback pump")
    add(site, "yet_more.wav", hum("inner", seed=5), "inner")
    run(site)
    with mlflow(site) as client:
        client.set_registered_model_alias("pump", "in_test", "3")
        client.set_registered_model_alias("pump", "champion", "3")
    assert "version 3 was made the champion in MLflow" in command(site, "run --no-train").out
    assert (registered(site)[1], notices(site)) == ({"champion": 3, "in_test": 3}, [])
    assert judged_by(site) == 1  # what was said stays said
    assert api.Site(site).journal().iloc[-1][["who", "subject"]].tolist() == ["MLflow", "version 3"]
    assert "Version 1 is the champion" in command(site, "rollback pump").out


def test_an_alias_on_a_version_of_no_use_is_explained(site):
    with mlflow(site) as client:
        own = client.get_experiment_by_name("pump").experiment_id
        other = client.create_experiment("other", (site / "other").as_uri())
        for run_id, reason in (
            (client.create_run(own).info.run_id, "its run holds no plantwatch model"),
            (client.create_run(other).info.run_id, "it was not trained for this monitor"),
            (None, "MLflow does not have its run"),
        ):
            number = client.create_model_version("pump", site.as_uri(), run_id).version
            client.set_registered_model_alias("pump", "champion", number)
            assert reason in command(site, f"promote pump {number}").err
    assert "pump 5 @champion" in command(site, "models").out
    result = command(site, "run")
    assert 'Version 5 of "pump" cannot be used' in result.err
    advised(site, result)
    assert (judged_by(site), notices(site)) == (2, [])


def test_a_deleted_champion_stays_deleted_and_the_one_before_takes_over(site):
    with mlflow(site) as client:
        run_id = client.get_model_version("pump", "2").run_id
        client.delete_model_version("pump", "2")
    assert "as version 2 was deleted" in run(site)
    assert (len(registered(site)[0]), judged_by(site)) == (1, 1)
    with mlflow(site) as client:
        client.delete_run(run_id)
    assert "version 3 became the champion" in run(site)
    with mlflow(site) as client:
        client.delete_model_version("pump", "1")
    assert "version 1, was deleted" in command(site, "rollback pump").err


def test_a_deleted_registered_model_is_registered_again(site):
    with mlflow(site) as client:
        client.delete_registered_model("pump")
    assert glance.aliases(site / "state", "pump") == {}
    assert "nothing trained" in advised(site, command(site, "rollback pump"))
    assert (registered(site)[1], judged_by(site), notices(site)) == ({"champion": 1}, 1, [])


def test_a_renamed_experiment_is_kept_to_and_a_deleted_one_is_made_anew(site):
    with mlflow(site) as client:
        first = client.get_experiment_by_name("pump").experiment_id
        client.rename_experiment(first, "the pump")
        assert "nothing trained" in run(site)
        client.rename_experiment(first, "pump")
        client.delete_experiment(first)
        assert "version 3 became the champion" in run(site)
        assert client.get_experiment(first).lifecycle_stage == "deleted"
        assert client.get_experiment_by_name("pump").experiment_id != first


def test_a_champion_whose_run_is_purged_is_explained(site, request):
    request.addfinalizer(lambda: set_tracking_uri(None))  # which `gc` sets for the whole process
    with open_store(site / "state") as store:
        store.client.delete_experiment(store.client.get_experiment_by_name("pump").experiment_id)
    gc.main(["--backend-store-uri", store.uri, "--tracking-uri", store.uri], standalone_mode=False)
    result = command(site, "run")
    assert "MLflow does not have its run" in result.err
    advised(site, result)
    assert (judged_by(site), notices(site)) == (3, [])
