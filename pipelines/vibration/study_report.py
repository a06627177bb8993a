"""A vibration study's results as the SRMANet paper's tables and figures, in per cent."""

from collections.abc import Iterator

import pandas as pd

from ml_core.research.vibration.conditions import Conditions
from ml_core.research.vibration.partitions import labels_of
from pipelines.reports.pages import Block, Heading, Picture, Table, Text
from pipelines.reports.plots import tables
from pipelines.study.base import Results

SUBJECT = "srmanet"
WINDOWS = (1024, 2048, 4096)
ACCURACY = "accuracy, %"
# Liu et al., on their own gearbox.
TABLE_4 = {
    "srmanet": 99.67,
    "cnn1d": 96.43,
    "resnet1d": 93.55,
    "sae": 97.72,
    "bilstm": 84.54,
    "lenet2d": 86.59,
    "alexnet2d": 89.03,
}
TRANSFER = {"load": ("Table 6", 35.78), "speed": ("Table 7", 43.31)}


def findings(results: Results, conditions: Conditions, window: int) -> list[Block]:
    scores = pd.DataFrame(
        trial.parameters | {"accuracy": 100 * result.figures["accuracy"], "result": result}
        for trial, result in results
    )
    sizes = scores.reindex(columns=["epochs", "epoch_windows", "width"]).max()
    blocks: list[Block] = [
        Text(
            "Every figure is the share of held-out clips whose best guess is right, in per cent, "
            "with the classes weighing equally. A network sees one window at a time, and spectral, "
            "the default model, up to 24 shaft turns. Each network trains for up to "
            f"{sizes.epochs:g} epochs of {sizes.epoch_windows:g} windows, at "
            + ("its full width." if pd.isna(sizes.width) else f"a width of {sizes.width:g}.")
        )
    ]
    by_experiment = dict(list(scores.groupby("experiment")))
    if (folds := by_experiment.get("folds")) is not None:
        blocks += _folds(folds, conditions, window)
        blocks += _variants(scores)
    if (fits := by_experiment.get("condition")) is not None:
        blocks += _windows(fits)
        blocks += _transfer(fits, conditions, window)
    return blocks


def _table(frame: pd.DataFrame, index: str, caption: str) -> Table:
    shown = frame.map(lambda value: f"{value:.1f}", na_action="ignore").rename(columns=str)
    return Table(shown.rename_axis(index=index, columns=None).reset_index(), caption)


def _pivot(scores: pd.DataFrame, index: str, columns: str) -> pd.DataFrame:
    return scores.pivot_table("accuracy", index, columns, sort=False)


def _by_fold(scores: pd.DataFrame, index: str) -> pd.DataFrame:
    return _pivot(scores, index, "fold").rename(columns=lambda fold: f"fold {fold:g}")


def _folds(scores: pd.DataFrame, conditions: Conditions, window: int) -> Iterator[Block]:
    yield Heading("Five folds (Table 4, Figure 13)")
    yield Text(
        f"On {conditions.benchmark_name}, with windows of {window}. Each fold tests on a fifth of "
        "every recording, so the scores speak for the same parts a moment later, and no further."
    )
    folds = _by_fold(scores, "model")
    summary = folds.assign(mean=folds.mean(axis=1), deviation=folds.std(axis=1))
    summary["the paper's"] = pd.Series(TABLE_4)
    yield _table(summary, "model", "By fold. The paper's figure is of fold 1, on its own gearbox.")
    chance = 100 / len(labels_of(conditions.benchmark))
    yield Picture(tables.bars(folds, ACCURACY, chance), "Accuracy by model and fold.")
    classes = {
        model: pd.concat([r.tables["per_class"].accuracy for r in own.result], axis=1).mean(axis=1)
        for model, own in scores.groupby("model", sort=False)
    }
    yield _table(100 * pd.DataFrame(classes), "class", "By class, over the folds.")


def _variants(scores: pd.DataFrame) -> Iterator[Block]:
    """SRMANet with one thing changed, against itself on the same folds."""
    plain = scores[(scores.experiment == "folds") & (scores.model == SUBJECT)]
    sections = {
        "ablation": (
            "SRMANet without its parts",
            "A difference that is small beside the spread between the folds shows nothing.",
        ),
        "leak": (
            "What a leak is worth",
            "The leaking row cuts windows that overlap by 90% and only then deals them out, so "
            "its test windows share their samples with its training windows. It is no real score.",
        ),
    }
    for experiment, (title, caption) in sections.items():
        changed = scores[scores.experiment == experiment]
        both = pd.concat([plain[plain.fold.isin(changed.fold)], changed])
        if both.experiment.nunique() < 2:
            continue
        names = both.model.str.replace("_", " ").mask(both.experiment == "leak", "leaking split")
        folds = _by_fold(both.assign(variant=names), "variant")
        mean = folds.mean(axis=1)
        yield Heading(title)
        yield _table(folds.assign(mean=mean, difference=mean - mean.iloc[0]), "variant", caption)


def _windows(scores: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Window lengths (Table 5)")
    table = _pivot(scores[scores.model == SUBJECT], "condition", "window").sort_index(axis=1)
    caption = "SRMANet, trained on the first 30% of each recording. The paper has 98.64 to 99.95."
    yield _table(table, "condition", caption)


def _transfer(scores: pd.DataFrame, conditions: Conditions, window: int) -> Iterator[Block]:
    moves = pd.DataFrame(
        [
            (factor, fit.model, fit.window, f"{fit.condition} → {target}", 100 * accuracy)
            for fit in scores.itertuples()
            if "transfer" in fit.result.tables
            for target, accuracy in fit.result.tables["transfer"].transfer_accuracy.items()
            for factor, line in conditions.varied.items()
            if fit.condition in line and target in line
        ],
        columns=["factor", "model", "window", "move", "accuracy"],
    )
    if moves.empty:
        return
    yield Heading("Load and speed transfer (Tables 6 and 7, Figure 14)")
    yield Text(
        "The fits of Table 5, as they are, on the whole recordings of another condition, for the "
        "classes that both have."
        + " The specimens change with the condition too."
        * conditions.specimens_differ()
    )
    for factor, own in moves[moves.model == SUBJECT].groupby("factor"):
        table, (name, published) = (
            _pivot(own, "move", "window").sort_index(axis=1),
            TRANSFER[factor],
        )
        table.loc["mean"] = table.mean()
        caption = (
            f"SRMANet at another {factor}, by window. The paper's {name} averages {published}."
        )
        yield _table(table, "trained on → tested on", caption)
    compared = moves[moves.window == window]
    if len(compared):
        means = _pivot(compared, "model", "factor").add_prefix("another ")
        at_home = scores[scores.window == window].groupby("model").accuracy.mean()
        means.insert(0, "same condition", at_home)
        yield _table(means, "model", f"All models, with windows of {window}.")
        yield Picture(tables.bars(means, ACCURACY), "Accuracy where trained, and elsewhere.")
