"""A study's three steps: plan, trial and report. Each finds all it needs in the lake and MLflow."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from data_contracts import fingerprints
from ml_core.errors import ModelError
from ml_core.evaluation import Evaluation
from ml_core.training.device import pick_device
from ml_core.training.progress import Epoch, ignore
from pipelines.errors import SiteError
from pipelines.registry import experiments, links, runs
from pipelines.registry.store import Store, open_store
from pipelines.reports.html import shown, write_single
from pipelines.reports.pages import Block, Facts, Heading, Page, Picture, Table, Text
from pipelines.roles import Outcome
from pipelines.runtime import checkpoints, locks
from pipelines.runtime.progress import training_progress
from pipelines.site.kinds import part_of
from pipelines.site.monitor import Monitor
from pipelines.steps.ingesting import data
from pipelines.steps.learning import windows
from pipelines.study.base import Results, Size, Study

MOST_ROWS_PRINTED = 16
QUICK_CAVEAT = (
    "At this size the papers' networks are small and briefly trained. Their scores tell how fast "
    "each learns as much as how well it could."
)


@dataclass(frozen=True)
class Plan:
    """`pending` names the trials without a finished run."""

    pending: list[str]
    summary: str


def study_of(monitor: Monitor, size: Size) -> Study:
    with monitor.lock("learning"):  # so that no run splits the data meanwhile
        study: Study = part_of(monitor.settings.kind, "Study")(monitor, size)
    return study


def plan(monitor: Monitor, size: Size) -> Plan:
    """Brings the data up to date, and rehearses what is left to do."""
    device = pick_device(monitor.settings.device)
    with monitor.lock("judging"):
        data(monitor)
    with monitor.lock("learning"):
        windows(monitor)
    study = study_of(monitor, size)
    with open_store(monitor.state) as store:
        # Before the trials, which may start side by side.
        experiments.ensure(store, monitor, study.experiment)
        pending = [
            t
            for t in study.trials
            if not runs.finished(store, study.experiment, study.fingerprint(t))
        ]
    seconds = 0.0
    with locks.turn_to_train(monitor.root):
        for trial in pending:
            with suppress(ModelError):  # the trial will meet it too, and report it
                seconds += study.seconds(trial)
    done = len(study.trials) - len(pending)
    summary = f"{len(study.trials)} trials (size: {size}), {done} of them done already."
    if pending:
        summary += (
            f" The other {len(pending)} should take about {_duration(seconds)} on this "
            f"{device.type.upper()}, or less if they stop early."
        )
    return Plan([trial.name for trial in pending], summary)


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def trial(monitor: Monitor, size: Size, name: str) -> Outcome:
    study = study_of(monitor, size)
    wanted = next((each for each in study.trials if each.name == name), None)
    if wanted is None:
        raise _changed()
    fingerprint = study.fingerprint(wanted)
    kept_as = f"{study.experiment}.{name}"
    with (
        open_store(monitor.state) as store,
        locks.held(monitor.root, f"trial-{monitor.slug}-{fingerprint}"),
        locks.turn_to_train(monitor.root),
    ):
        if run := runs.finished(store, study.experiment, fingerprint):
            return Outcome(["done already"], links.to_run(store, monitor, run.info.run_id))
        # A quick trial is over before a bar could say much.
        progress = nullcontext(ignore) if size.quick else training_progress(name)
        with _started(store, study, name, fingerprint) as run_id, progress as show:

            def on_epoch(epoch: Epoch) -> None:
                runs.log_epoch(store, run_id, epoch)
                show(epoch)

            runs.log_parameters(store, run_id, wanted.parameters)
            try:
                with checkpoints.kept(monitor.root, kept_as, fingerprint):
                    result = study.run(wanted, on_epoch)
            except ModelError as error:
                result = Evaluation("not at all", notes=[str(error)])
            runs.log_evaluation(store, run_id, result, {})
        checkpoints.discard(monitor.root, kept_as)
        linked = links.to_run(store, monitor, run_id)
    line = ", ".join(f"{k.replace('_', ' ')} {v:.3g}" for k, v in result.figures.items())
    line = line or f"skipped: {result.notes[0]}"
    place = f"{study.trials.index(wanted) + 1} of {len(study.trials)}"
    return Outcome([f"{line} (trial {place})"], {**linked, **result.figures})


def _started(
    store: Store, study: Study, name: str, fingerprint: str
) -> AbstractContextManager[str]:
    tags = {
        "fingerprint": fingerprint,
        "data_fingerprint": study.data_fingerprint,
        "size": str(study.size),
    }
    return runs.started(store, study.monitor, study.experiment, name, tags)


def _changed() -> SiteError:
    return SiteError("The data or the settings changed during the study. Start it again.")


def report(monitor: Monitor, size: Size) -> Outcome:
    study, results = study_of(monitor, size), Results()
    skipped, seconds = dict(study.skipped), 0.0
    with open_store(monitor.state) as store:
        for each in study.trials:
            run = runs.finished(store, study.experiment, study.fingerprint(each))
            if run is None:
                raise _changed()
            result = runs.load_evaluation(store, run)
            seconds += (run.info.end_time - run.info.start_time) / 1000
            if result.figures:
                results.append((each, result))
            else:
                skipped[f"trial {each.name}"] = result.notes[0]

        facts = {
            "Size": str(size),
            "Trials": f"{len(results)}, in {_duration(seconds)}, each with one seed",
            "MLflow experiment": study.experiment,
        }
        blocks: list[Block] = [Facts(facts)]
        if results:
            blocks += [Text(QUICK_CAVEAT)] * size.quick
            blocks += study.findings(results)
        if skipped:
            reasons = pd.DataFrame(skipped.items(), columns=["experiment", "reason"])
            blocks += [Heading("Skipped"), Table(reasons)]
        path = monitor.root / "reports" / "studies" / f"{monitor.name}.html"
        write_single(Page(f"Study of {monitor.name}", blocks, monitor.settings.simulated), path)

        fingerprint = fingerprints.fingerprint([study.fingerprint(each) for each in study.trials])
        if not runs.finished(store, study.experiment, fingerprint):
            with _started(store, study, "report", fingerprint) as run_id:
                runs.log_files(store, run_id, _files(blocks, path), "report")
    return Outcome([f"The report is {path}"], {"path": path, "tables": "\n".join(_printed(blocks))})


def _files(blocks: list[Block], page: Path) -> dict[str, bytes]:
    """The page, and its pictures and tables, each named after the heading above it."""
    files, section = {page.name: page.read_bytes()}, ""
    for block in blocks:
        stem = f"{len(files):02}_{section}"
        match block:
            case Heading(text):
                section = re.sub(r"\W+", "_", text.lower()).strip("_")
            case Picture(png):
                files[f"{stem}.png"] = png
            case Table(frame):
                files[f"{stem}.csv"] = frame.to_csv(index=False).encode()
    return files


def _printed(blocks: list[Block]) -> Iterator[str]:
    """The tables that fit a terminal, under their headings."""
    heading = ""
    for block in blocks:
        match block:
            case Heading(text):
                heading = f"{text}\n{'-' * len(text)}"
            case Table(frame, caption) if len(frame) <= MOST_ROWS_PRINTED:
                yield from filter(None, (heading, caption))
                yield frame.map(shown).to_string(index=False) + "\n"
                heading = ""
