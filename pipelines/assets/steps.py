"""The steps that are the same for every kind of monitor. Each skips what is up to date."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import pandas as pd
from filelock import FileLock

from data_contracts.sources import name_in
from ml_core.history import Epoch
from pipelines.errors import SiteError
from pipelines.monitors.base import Monitor, Outcome
from pipelines.progress import training_progress

if TYPE_CHECKING:
    from pipelines.registry.store import Store

Step = Callable[[Monitor], Outcome]


def _store(monitor: Monitor) -> AbstractContextManager["Store"]:
    from pipelines.registry.store import open_store

    return open_store(monitor.root / "state")


def files(monitor: Monitor) -> Outcome:
    paths = monitor.files()
    sizes = [path.stat().st_size if path.is_file() else None for path in paths]
    table = pd.DataFrame({"file": [name_in(monitor.root, path) for path in paths], "bytes": sizes})
    return Outcome([], {"dagster/row_count": len(table)}, {"files": table})


def model(monitor: Monitor) -> Outcome:
    from pipelines import plots
    from pipelines.registry import runs

    facts = {
        "fingerprint": monitor.fingerprint(),
        **{k: str(v) for k, v in monitor.parameters().items()},
    }
    with _store(monitor) as store:
        if run := runs.find_run(store, monitor):
            pictures = runs.load_plots(store, run, "training")
            facts["mlflow_run"] = run.info.run_id
            return Outcome(["up to date, nothing trained"], facts, plots=pictures)

        history: list[Epoch] = []
        # Trainings side by side each run several times slower. A file lock dies with its holder.
        turn = FileLock(monitor.root / "state" / "locks" / "training.lock")
        with turn, runs.new_run(store, monitor) as run_id, training_progress(monitor.name) as show:

            def on_epoch(epoch: Epoch) -> None:
                history.append(epoch)
                runs.log_epoch(store, run_id, epoch)
                show(epoch)

            held_out_fit, final_fit = monitor.fit(on_epoch)
            # The model's own record of its settings has the defaults filled in.
            runs.log_parameters(
                store, run_id, monitor.parameters() | final_fit.state()[0]["settings"]
            )
            runs.log_fit(store, run_id, runs.HELD_OUT_FIT, held_out_fit, monitor.data_fingerprint())
            runs.log_fit(store, run_id, runs.FINAL_FIT, final_fit, monitor.data_fingerprint())
            pictures = {"curves": plots.training_curves(history)} if history else {}
            runs.log_files(store, run_id, {f"{k}.png": v for k, v in pictures.items()}, "training")
    epochs = Counter(epoch.stage for epoch in history)
    stages = ", ".join(f"{count} of {stage}" for stage, count in epochs.items())
    line = f"trained {facts['model']}" + f" (epochs: {stages})" * bool(stages)
    return Outcome([line], facts | {"mlflow_run": run_id}, plots=pictures)


def evaluation(monitor: Monitor) -> Outcome:
    from pipelines import plots
    from pipelines.registry import runs

    with _store(monitor) as store:
        run = runs.require_run(store, monitor)
        if result := runs.load_evaluation(store, run):
            pictures = runs.load_plots(store, run, "evaluation")
        else:
            result = monitor.evaluate(runs.load_fit(store, run.info.run_id, runs.HELD_OUT_FIT))
            pictures = plots.of_evaluation(result)
            runs.log_evaluation(store, run.info.run_id, result, pictures)
    tables = {name: result.tables[name].reset_index() for name in result.itemised}
    return Outcome(
        [result.summary(), *result.notes],
        {"split": result.split, **result.figures},
        tables,
        pictures,
    )


def version(monitor: Monitor) -> Outcome:
    from pipelines.registry import runs, versions

    with _store(monitor) as store:
        run = runs.require_run(store, monitor)
        if "split" not in run.data.tags:
            raise SiteError("The model is not evaluated yet. Materialise `evaluation` first.")
        known = versions.version_of(store, monitor.name, run)
        number = int((known or versions.register(store, monitor, run)).version)
    line = f"{number} is up to date, nothing registered" if known else f"{number} registered"
    return Outcome([line], {"version": number, "uri": f"models:/{monitor.name}/{number}"})


def champion(monitor: Monitor) -> Outcome:
    from pipelines.registry import versions

    name = monitor.name
    with _store(monitor) as store:
        registered = versions.all_versions(store, name)
        if not registered:
            raise SiteError("No version is registered yet. Materialise `version` first.")
        newest, held = registered[-1], versions.aliases(store, name)
        if versions.CHAMPION not in held:
            versions.promote(store, name, int(newest.version))
        elif "decision" not in newest.tags and int(newest.version) != held[versions.CHAMPION]:
            store.client.set_registered_model_alias(name, versions.CHALLENGER, newest.version)
        held = versions.aliases(store, name)
        if "decision" not in newest.tags:
            first = held[versions.CHAMPION] == int(newest.version)
            decision = "champion: the first version" if first else "challenger: awaits promotion"
            store.client.set_model_version_tag(name, newest.version, "decision", decision)
    lines = [f"version {held[versions.CHAMPION]}"]
    if versions.CHALLENGER in held:
        lines.append(
            f"version {held[versions.CHALLENGER]} waits; to use it: plantwatch promote {name}"
        )
    return Outcome(lines, {**held, "uri": f"models:/{name}@{versions.CHAMPION}"})


def assessments(monitor: Monitor) -> Outcome:
    from pipelines.registry import versions

    with _store(monitor) as store:
        return monitor.assess(versions.champion_of(store, monitor.name))
