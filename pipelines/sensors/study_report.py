"""A sensor study's results as Tran and Hoffmann's figures, and the tests that they leave out."""

from collections.abc import Iterator

import pandas as pd

from ml_core.evaluation import Evaluation
from ml_core.research.sensors import redundancy
from ml_core.research.sensors.experiments import Periods
from ml_core.sensors.evaluation.scores import EPISODE_DAYS, TRIAL_SIZE
from pipelines.reports.captions import CAPTIONS
from pipelines.reports.pages import Block, Heading, Picture, Table, Text
from pipelines.reports.plots import signals, tables
from pipelines.sensors import explanation as attention
from pipelines.study.base import Results, Trial

SUBJECT = "darnn"
Scores = dict[str, Evaluation]


def findings(results: Results, periods: Periods) -> list[Block]:
    scores = {trial.model: result for trial, result in results if trial.experiment == "periods"}
    blocks = list(_design(results, periods))
    if scores:
        blocks += [*_errors(scores), *_faults(scores), *_estimates(scores)]
    if SUBJECT in scores:
        blocks += _attention(scores[SUBJECT], periods)
        for trial, result in results:
            if trial.experiment == "duplicates":
                blocks += _duplicates(trial, scores[SUBJECT], result)
    return blocks


def _design(results: Results, periods: Periods) -> Iterator[Block]:
    settings = results[0][0].settings
    yield Heading("Periods (Figure 2)")
    yield Text(
        f"Each model reads {periods.training.shape[1]} tags and estimates "
        f"{len(settings['targets'])}; peers is the default model. No model learns anything from a "
        f"test period. The paper's networks have a window of {settings['window']} rows."
        + "".join(_size(trial) for trial, _ in results if trial.experiment == "periods")
    )
    spans = {"training": periods.training} | {f"test, {k}": v for k, v in periods.tests.items()}
    rows = [(name, span.index[0], span.index[-1], len(span)) for name, span in spans.items()]
    yield Table(pd.DataFrame(rows, columns=["period", "from (UTC)", "to", "rows"]))


def _size(trial: Trial) -> str:
    given = [
        f"{key} = {trial.settings[key]}" for key in ("width", "epochs") if key in trial.settings
    ]
    return f" {trial.model} has {' and '.join(given)}." if given else ""


def _errors(scores: Scores) -> Iterator[Block]:
    squares = pd.concat({model: r.tables["mse"] for model, r in scores.items()}, names=["model"])
    by_model = squares.groupby("model", sort=False)
    summary = pd.concat(
        [by_model.mean().add_prefix("mean, "), by_model.median().add_prefix("median, ")], axis=1
    )
    yield Heading("Errors")
    yield Table(
        summary.reset_index(),
        "MSE over the targets, each in its own variances. The paper gives 0.02 for DA-RNN and "
        "0.06 for Informer, in training.",
    )
    panels = {
        period: pd.DataFrame({model: r.tables["mse"][period] for model, r in scores.items()})
        for period in squares.columns
    }
    yield Picture(tables.dots(panels, "MSE"), "Each target's MSE in each test period.")
    by_tag = pd.DataFrame({model: r.tables["mse"].mean(axis=1) for model, r in scores.items()})
    yield Table(by_tag.reset_index(), "Each target's MSE, over the three test periods.")


def _faults(scores: Scores) -> Iterator[Block]:
    rows = []
    for model, result in scores.items():
        planted = result.tables["faults"].astype({"caught": float, "isolated": float})
        rows.append(
            {"model": model, "faults": len(planted)}
            | planted.groupby("kind").caught.mean().round(2).to_dict()
            | {"caught": planted.caught.mean(), "blamed alone": planted.isolated.mean()}
            | {"other alarms": result.figures["alarms_per_tag_month"]}
        )
    yield Heading("Injected faults")
    yield Table(
        pd.DataFrame(rows).round(2),
        f"The share caught of simulated faults of {TRIAL_SIZE} standard deviations, each on one "
        f"target in an episode of {EPISODE_DAYS} days. One does not count where the model alarms "
        "on that tag anyway. Other alarms are per target and month, with no fault injected.",
    )


def _estimates(scores: Scores) -> Iterator[Block]:
    yield Heading("Estimates (Figure 3)")
    traces = [result.tables["traces"] for result in scores.values()]
    estimates = {model: trace.estimate for model, trace in zip(scores, traces, strict=True)}
    joined = traces[0].drop(columns="estimate").assign(**estimates)
    joined = joined.set_index(pd.to_datetime(joined.pop("time")))
    for tag, own in joined.groupby("tag", sort=False):
        periods = {
            name: part.drop(columns=["tag", "period"]).astype(float)
            for name, part in own.groupby("period", sort=False)
        }
        yield Picture(signals.estimates(periods, tag), f"{tag}, in the middle of each test period.")


def _attention(result: Evaluation, periods: Periods) -> Iterator[Block]:
    inputs = result.tables["input_attention"]
    yield Heading("DA-RNN's attention")
    for name, png in attention.pictures(inputs, result.tables["temporal_attention"]).items():
        yield Picture(png, CAPTIONS[name])
    shares = redundancy.attention_by_redundancy(attention.in_even_shares(inputs), periods.training)
    yield Table(
        shares.reset_index(),
        "Mean input attention on a driver, where 1 is an even share. Twins correlate by more "
        f"than {redundancy.TWIN}.",
    )


def _duplicates(trial: Trial, plain: Evaluation, copied: Evaluation) -> Iterator[Block]:
    tag, rows = trial.details["copied"], []
    originals = plain.tables["input_attention"].columns
    for name, result in (("as it is", plain), ("with the copies", copied)):
        inputs = result.tables["input_attention"].drop(tag, errors="ignore")
        family = [tag, *inputs.columns.difference(originals)]
        share = inputs[family].sum(axis=1).mean()
        mse = result.tables["mse"].drop(tag, errors="ignore").mean(axis=1)
        rows.append((name, len(family), share, len(family) / (inputs.shape[1] - 1), mse.median()))
    yield Heading("Do duplicated sensors draw the attention?")
    yield Table(
        pd.DataFrame(
            rows, columns=["plant", "sensors", "their attention", "an even share", "median MSE"]
        ),
        f"DA-RNN trained again with simulated copies of {tag}, which is least like any other tag.",
    )
