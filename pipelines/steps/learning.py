"""From the lake to a champion."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from ml_core.training.progress import Epoch
from pipelines.errors import SiteError
from pipelines.registry import gate, links, runs, succession, versions
from pipelines.registry.store import open_store
from pipelines.registry.version import CHALLENGER, CHAMPION, FINAL_FIT, HELD_OUT_FIT
from pipelines.reports import plots
from pipelines.roles import Dataset, Outcome, Trainer
from pipelines.runtime import checkpoints, locks
from pipelines.runtime.progress import training_progress
from pipelines.site.monitor import Monitor
from pipelines.steps.following import follow_aliases


def windows(monitor: Monitor) -> Outcome:
    with open_store(monitor.state) as store:
        return Dataset.of(monitor).split(partial(versions.former_champions, store, monitor.name))


def model(monitor: Monitor) -> Outcome:
    training = Dataset.of(monitor).training()
    facts: dict[str, Any] = {"fingerprint": training.fingerprint}
    for name, value in training.parameters.items():
        text = runs.as_text(value)  # Dagster would plot a number
        facts[name] = json.loads(text) if isinstance(value, Mapping) else text
    with open_store(monitor.state) as store:
        if run := runs.finished(store, monitor.name, training.fingerprint):
            checkpoints.discard(monitor.root, monitor.name)
            pictures = runs.load_plots(store, run, "training")
            facts |= links.to_run(store, monitor, run.info.run_id)
            return Outcome(["up to date, nothing trained"], facts, plots=pictures)

        trainer, history = Trainer.of(monitor), list[Epoch]()
        reigning = versions.aliases(store, monitor.name).get(CHAMPION)
        present = versions.numbered(store, monitor.name, reigning) if reigning else None
        with (
            locks.turn_to_train(monitor.root),
            runs.new_run(store, monitor, training) as run_id,
            training_progress(monitor.name) as show,
        ):

            def on_epoch(epoch: Epoch) -> None:
                history.append(epoch)
                runs.log_epoch(store, run_id, epoch)
                show(epoch)

            with checkpoints.kept(monitor.root, monitor.name, training.fingerprint):
                held_out_fit, final_fit = trainer.fit(on_epoch, present)
            runs.log_split(store, run_id, training)
            # The model's own record of its settings has the defaults filled in.
            settings = {**training.parameters, **final_fit.state()[0]["settings"]}
            runs.log_parameters(store, run_id, settings)
            for name, fit in ((HELD_OUT_FIT, held_out_fit), (FINAL_FIT, final_fit)):
                runs.log_fit(store, run_id, name, fit, training.data_fingerprint)
            pictures = {"curves": plots.training_curves(history)} if history else {}
            explained = trainer.explain(held_out_fit)
            runs.log_figures(store, run_id, explained.facts)
            pictures |= explained.plots
            runs.log_files(store, run_id, {f"{k}.png": v for k, v in pictures.items()}, "training")
        facts |= links.to_run(store, monitor, run_id)
    checkpoints.discard(monitor.root, monitor.name)
    epochs = Counter(epoch.stage for epoch in history)
    stages = ", ".join(f"{count} of {stage}" for stage, count in epochs.items())
    line = f"trained {facts['model']}" + f" (epochs: {stages})" * bool(stages)
    if resumed := sum(epoch.restored for epoch in history):
        line += f", {resumed} epochs of it from a checkpoint"
    return Outcome([line], facts, plots=pictures)


def evaluation(monitor: Monitor) -> Outcome:
    with open_store(monitor.state) as store:
        run = runs.require_run(store, monitor.name, Dataset.of(monitor).training())
        if runs.is_evaluated(run):
            result = runs.load_evaluation(store, run)
            pictures = runs.load_plots(store, run, "evaluation")
        else:
            fit = runs.load_fit(store, run.info.run_id, HELD_OUT_FIT)
            pictures = plots.of_evaluation(result := Trainer.of(monitor).evaluate(fit))
            runs.log_evaluation(store, run.info.run_id, result, pictures)
        linked = links.to_run(store, monitor, run.info.run_id)
    tables = {name: result.tables[name].reset_index() for name in result.itemised}
    facts = {"split": result.split, **result.figures, **linked}
    return Outcome([result.summary(), *result.notes], facts, tables, pictures)


def version(monitor: Monitor) -> Outcome:
    with open_store(monitor.state) as store:
        run = runs.require_run(store, monitor.name, Dataset.of(monitor).training())
        if not runs.is_evaluated(run):
            raise SiteError("The model is not evaluated yet. Materialise `evaluation` first.")
        known, was = (
            versions.version_of(store, monitor.name, run),
            run.data.tags.get(versions.REGISTERED_AS),
        )
        if was and not known and succession.heir(store, monitor.name):
            line = (
                f"{was} was deleted in MLflow, and stays so. To train it anew, delete its run too"
            )
            return Outcome([line], links.to_run(store, monitor, run.info.run_id))
        number = int(
            (known or versions.register(store, monitor, run, Trainer.of(monitor).signature)).version
        )
        if was != str(number):
            store.client.set_tag(run.info.run_id, versions.REGISTERED_AS, number)
        linked = links.to_version(store, monitor, number)
    line = f"{number} is up to date, nothing registered" if known else f"{number} registered"
    return Outcome([line], {"version": number, "uri": f"models:/{monitor.name}/{number}", **linked})


def champion(monitor: Monitor) -> Outcome:
    name = monitor.name
    with open_store(monitor.state) as store:
        run = runs.require_run(store, name, Dataset.of(monitor).training())
        lines = follow_aliases(store, monitor)
        if present := versions.version_of(store, name, run):
            with monitor.lock("alias"):
                decision = gate.decide(
                    store, present, lambda *pair: Trainer.of(monitor).compare(*pair)
                )
            lines += [f"version {present.version} {decision}"] * bool(decision)
        elif versions.REGISTERED_AS not in run.data.tags:
            raise SiteError("The model is not registered yet. Materialise `version` first.")
        number, held = versions.champion_of(store, name).version, versions.aliases(store, name)
        facts = {alias: held[alias] for alias in (CHAMPION, CHALLENGER) if alias in held}
        linked = links.to_version(store, monitor, number)
    if waiting := held.get(CHALLENGER):
        lines.append(f"to use version {waiting} all the same: plantwatch promote {name}")
    uri = f"models:/{name}@{CHAMPION}"
    return Outcome([f"version {number}", *lines], {**facts, "uri": uri, **linked})
