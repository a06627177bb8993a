"""A monitor's model page: the champion's data, split, scores and curves, and all the versions."""

import pandas as pd

from ml_core.evaluation import Evaluation
from pipelines.registry import runs, versions
from pipelines.registry.store import Store
from pipelines.reports.captions import CAPTIONS, MEANINGS
from pipelines.reports.html import heading
from pipelines.reports.pages import Block, Facts, Heading, Page, Picture, Table, Text


def model_page(store: Store, monitor: str, listing: pd.DataFrame) -> Page:
    """`listing` is that of `versions.overview`."""
    champion = versions.champion_of(store, monitor)
    run, evaluation = store.client.get_run(champion.run_id), champion.evaluation()
    blocks: list[Block] = [
        Facts(
            {
                "Champion": f"version {champion.version}",
                "Model": run.data.params["model"],
                "Trained": champion.trained_at,
                "Data": run.data.tags.get("data_summary"),
                "Data fingerprint": run.data.tags["data_fingerprint"],
                "MLflow": f"models:/{monitor}/{champion.version}",
            }
        ),
        Heading("Versions"),
        Table(listing.drop(columns=["scores", "data"])[::-1]),
        Heading("Scores"),
        *_scores(evaluation),
        *(Text(f"{note[0].upper()}{note[1:]}.") for note in evaluation.notes),
    ]
    for name in evaluation.itemised:
        table = evaluation.tables[name].reset_index().rename(columns=heading)
        told = [f"{heading(k)}: {MEANINGS[k]}" for k in evaluation.tables[name] if k in MEANINGS]
        blocks += [Heading(heading(name)), *map(Text, told), Table(table)]
    blocks += [Picture(v, heading(k)) for k, v in runs.load_plots(store, run, "evaluation").items()]
    if pictures := runs.load_plots(store, run, "training"):
        captions = {"curves": "The training curves.", **CAPTIONS}
        blocks.append(Heading("Training, and what the network attends to"))
        blocks += [Picture(pictures[k], text) for k, text in captions.items() if k in pictures]
    settings = {k: v for k, v in sorted(run.data.params.items()) if len(v) < 80 and v != "None"}
    return Page(f"The model of {monitor}", [*blocks, Heading("Settings"), Facts(settings)])


def _scores(evaluation: Evaluation) -> list[Block]:
    if not evaluation.figures:
        return [Text(f"There are none, as the data was split {evaluation.split}.")]
    basis = (
        f"These are from a fit that had not seen the test data, split {evaluation.split}. "
        "The champion then learned from that data too."
    )
    rows = [(heading(k), value, MEANINGS.get(k)) for k, value in evaluation.figures.items()]
    return [Text(basis), Table(pd.DataFrame(rows, columns=["Score", "Value", "What it is"]))]
