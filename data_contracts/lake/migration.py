"""Brings a monitor's folder from lake format 1 to the present one.

Tables that become folders are first moved aside, and the new ones are made from those. The mark
of the format comes last, so after a kill all is simply made again.
"""

import json
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from data_contracts import parquet, storage, tables
from data_contracts.fingerprints import fingerprint
from data_contracts.lake.exports import OWN_COLUMNS
from data_contracts.lake.stored import Partitioned, Single

MARK = f"format-{parquet.FORMAT_VERSION}"
ASIDE = "format-1"
MOVED = "catalogue exports history assessments alarms findings notified pages"
DROPPED = ("assessed", "screened")

Released = Callable[[str], Path | None]
"""Where a table of format 1 is, if the monitor had it."""


def is_current(folder: Path) -> bool:
    return (folder / MARK).exists() and not storage.names_in(folder / ASIDE)


def migrate(folder: Path, convert: Callable[[Released], None]) -> None:
    """`convert` makes the tables that the lake does not know the meaning of."""
    aside = folder / ASIDE

    def released(name: str) -> Path | None:
        return path if (path := aside / f"{name}.parquet").exists() else None

    if not (folder / MARK).exists():
        for name in (f"{name}.parquet" for name in MOVED.split()):
            if (folder / name).is_file():
                storage.move(folder / name, aside / name)
        if catalogue := released("catalogue"):
            _recordings(folder, parquet.read_table(catalogue))
        if exports := released("exports"):
            _exports(folder, parquet.read_table(exports))
        if pages := released("pages"):  # each is to be written again
            names = parquet.read_table(pages).query("name != 'index.html'")
            Single(folder, tables.PAGES).write(names.assign(key=""))
        convert(released)
        storage.remove(folder, (f"{name}.parquet" for name in DROPPED))
        storage.remove_folder(folder / "failures")
        with storage.atomically(folder / MARK) as partial:
            partial.write_text("The lake's format. plantwatch reads no later one than it knows.\n")
    storage.remove_folder(aside)


def replace_all(table: Partitioned, rows: pd.DataFrame) -> None:
    table.update(table.table.of(rows), table.table.of())


def _recordings(folder: Path, old: pd.DataFrame) -> None:
    """The stamp of format 1 ends with the file's times in nanoseconds, or on S3 in seconds."""
    now, stamps = tables.now(), old.stamp.fillna("").str.split(":")
    saved = pd.to_numeric(stamps.str[2], errors="coerce")
    saved = pd.to_datetime(saved.where(saved > 1e12, saved * 1e9), unit="ns", utc=True)
    rows = old.assign(
        recording=[fingerprint(*row) for row in enumerate(old.file)],
        saved_at=saved.dt.floor("us").astype(tables.TIME).fillna(now),
        ingested_at=now,
        arrived_at=now,
        replaced=False,
        kept=old.signal.notna(),
    )
    replace_all(Partitioned(folder, tables.CATALOGUE), rows)


def _exports(folder: Path, old: pd.DataFrame) -> None:
    def recurring(text: str) -> str:
        return json.dumps({k: v for k, v in json.loads(text).items() if k not in OWN_COLUMNS})

    rows = old.assign(
        facts=old.facts.map(recurring, na_action="ignore"),
        precedence=old.end,
        ingested_at=(now := tables.now()),
        arrived_at=now,
    )
    replace_all(Partitioned(folder, tables.EXPORTS), rows.sort_values("file"))
