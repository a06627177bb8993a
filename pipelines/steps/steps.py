"""The steps that are the same for every kind of monitor. Each skips what is up to date."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from data_contracts.sources.filesystem import name_in
from ml_core.training.progress import Epoch
from pipelines.errors import SiteError
from pipelines.findings import feeds
from pipelines.orchestration.metadata import MOST_ROWS
from pipelines.runtime import checkpoints, locks
from pipelines.runtime.progress import training_progress
from pipelines.site.monitor import Monitor, Outcome

if TYPE_CHECKING:
    from pipelines.registry.store import Store

Step = Callable[[Monitor], Outcome]


def _store(monitor: Monitor) -> AbstractContextManager["Store"]:
    from pipelines.registry.store import open_store

    return open_store(monitor.root / "state")


def files(monitor: Monitor) -> Outcome:
    paths = monitor.files()
    names = [name_in(monitor.root, path) for path in paths[:MOST_ROWS]]
    return Outcome([], {"dagster/row_count": len(paths)}, {"files": pd.DataFrame({"file": names})})


def data(monitor: Monitor) -> Outcome:
    outcome = monitor.ingest()
    if not (quiet := feeds.quiet(monitor, monitor.reporter())):
        return outcome
    table = pd.DataFrame(
        {"feed": [f.subject for f in quiet], "reason": [f.sentence for f in quiet]}
    )
    lines = [*outcome.lines, *(f"{finding.subject}: {finding.sentence}" for finding in quiet)]
    return replace(outcome, lines=lines, failures=outcome.failures | {feeds.CHECK: table})


def windows(monitor: Monitor) -> Outcome:
    from pipelines.registry import versions

    with _store(monitor) as store:
        monitor.screen(versions.former_champions(store, monitor.name))
    return monitor.split()


def model(monitor: Monitor) -> Outcome:
    from pipelines.explanations import explain
    from pipelines.registry import runs
    from pipelines.reports import plots

    facts = {
        "fingerprint": monitor.fingerprint(),
        **{k: str(v) for k, v in monitor.parameters().items()},
    }
    with _store(monitor) as store:
        if run := runs.find_run(store, monitor):
            checkpoints.discard(monitor.root, monitor.name)
            pictures = runs.load_plots(store, run, "training")
            facts["mlflow_run"] = run.info.run_id
            return Outcome(["up to date, nothing trained"], facts, plots=pictures)

        history: list[Epoch] = []
        turn = locks.turn_to_train(monitor.root)
        with turn, runs.new_run(store, monitor) as run_id, training_progress(monitor.name) as show:

            def on_epoch(epoch: Epoch) -> None:
                history.append(epoch)
                runs.log_epoch(store, run_id, epoch)
                show(epoch)

            with checkpoints.kept(monitor.root, monitor.name, monitor.fingerprint()):
                held_out_fit, final_fit = monitor.fit(on_epoch)
            runs.log_split(store, run_id, monitor)
            # The model's own record of its settings has the defaults filled in.
            runs.log_parameters(
                store, run_id, monitor.parameters() | final_fit.state()[0]["settings"]
            )
            runs.log_fit(store, run_id, runs.HELD_OUT_FIT, held_out_fit, monitor.data_fingerprint())
            runs.log_fit(store, run_id, runs.FINAL_FIT, final_fit, monitor.data_fingerprint())
            pictures = {"curves": plots.training_curves(history)} if history else {}
            explained = explain(monitor.settings.kind, held_out_fit, monitor.held_out())
            runs.log_figures(store, run_id, explained.facts)
            pictures |= explained.plots
            runs.log_files(store, run_id, {f"{k}.png": v for k, v in pictures.items()}, "training")
    checkpoints.discard(monitor.root, monitor.name)
    epochs = Counter(epoch.stage for epoch in history)
    stages = ", ".join(f"{count} of {stage}" for stage, count in epochs.items())
    line = f"trained {facts['model']}" + f" (epochs: {stages})" * bool(stages)
    if resumed := sum(epoch.restored for epoch in history):
        line += f", {resumed} epochs of it from a checkpoint"
    return Outcome([line], facts | {"mlflow_run": run_id}, plots=pictures)


def evaluation(monitor: Monitor) -> Outcome:
    from pipelines.registry import runs
    from pipelines.reports import plots

    with _store(monitor) as store:
        run = runs.require_run(store, monitor)
        if runs.is_evaluated(run):
            result = runs.load_evaluation(store, run)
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
        if not runs.is_evaluated(run):
            raise SiteError("The model is not evaluated yet. Materialise `evaluation` first.")
        known = versions.version_of(store, monitor.name, run)
        number = int((known or versions.register(store, monitor, run)).version)
    line = f"{number} is up to date, nothing registered" if known else f"{number} registered"
    return Outcome([line], {"version": number, "uri": f"models:/{monitor.name}/{number}"})


def champion(monitor: Monitor) -> Outcome:
    from pipelines.registry import gate, runs, versions

    name = monitor.name
    with _store(monitor) as store:
        present = versions.version_of(store, name, runs.require_run(store, monitor))
        if not present:
            raise SiteError("The model is not registered yet. Materialise `version` first.")
        with monitor.lock("alias"):
            decision = gate.decide(store, monitor, present)
        held = versions.aliases(store, name)
    lines = [
        f"version {held[versions.CHAMPION]}",
        *[f"version {present.version} {decision}"] * bool(decision),
    ]
    if waiting := held.get(versions.CHALLENGER):
        lines.append(f"to use version {waiting} all the same: plantwatch promote {name}")
    return Outcome(lines, {**held, "uri": f"models:/{name}@{versions.CHAMPION}"})


def assessments(monitor: Monitor) -> Outcome:
    from pipelines.registry import versions

    with _store(monitor) as store:
        return monitor.assess(versions.champion_of(store, monitor.name))


def report(monitor: Monitor) -> Outcome:
    from pipelines.reports.monitor_report import write_report

    with _store(monitor) as store:
        return write_report(store, monitor)
