"""The tables of results in a user's database. Each write replaces rows in one transaction."""

from collections.abc import Sequence
from itertools import batched

import pandas as pd
import sqlalchemy as sa

from data_contracts.sources.database import Database

AT_ONCE = 20_000  # rows
TIME, NAME, WORD = sa.DateTime(timezone=True), sa.Unicode(255), sa.String(64)
KEYS = ("monitor", "id", "time", "tag")
FINDINGS = {
    "monitor": WORD,
    "id": WORD,
    "subject": sa.UnicodeText(),
    "category": WORD,
    "severity": WORD,
    "state": WORD,
    "since": TIME,
    "last_seen": TIME,
    "closed_at": TIME,
    "sentence": sa.UnicodeText(),
    "action": sa.UnicodeText(),
    "simulated": sa.Boolean(),
    "link": sa.UnicodeText(),
}
READINGS = {"monitor": WORD, "time": TIME, "tag": NAME, "value": sa.Double(), "flag": WORD}
Period = tuple[pd.Timestamp, pd.Timestamp]


class ResultTable:
    """One monitor's rows in a table, which is made if it is not there. `name` may have a schema."""

    def __init__(self, database: Database, name: str, columns: dict, monitor: str) -> None:
        schema, _, name = name.rpartition(".")
        own = (sa.Column(k, kind, primary_key=k in KEYS) for k, kind in columns.items())
        self._table = sa.Table(name, sa.MetaData(schema or None), *own)
        self._database, self._monitor = database, monitor
        self._own = self._table.c.monitor == monitor
        database.call(lambda: self._table.create(database.connection, checkfirst=True))
        database.call(database.connection.commit)

    def is_empty(self) -> bool:
        found = self._database.execute(sa.select(self._table.c.monitor).where(self._own).limit(1))
        return self._database.call(found.first) is None

    def replace(self, rows: pd.DataFrame, periods: Sequence[Period] | None = None) -> None:
        """All of the monitor's rows, or those whose time is in one of the periods."""
        table, database = self._table, self._database
        delete = table.delete().where(self._own)
        if periods is None:
            database.execute(delete)
        for start, stop in periods or ():
            first, last = start.to_pydatetime(), stop.to_pydatetime()
            database.execute(delete.where(table.c.time >= first, table.c.time < last))
        names, rows = table.c.keys(), rows.assign(monitor=self._monitor)
        cells = zip(*(_plain(rows[name]) for name in names), strict=True)
        for some in batched(cells, AT_ONCE, strict=False):
            database.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in some])
        database.call(database.connection.commit)


def _plain(column: pd.Series) -> list[object]:
    """Python's own types, which every driver takes."""
    values = column.dt.to_pydatetime() if column.dtype.kind == "M" else column.astype(object)
    return list(values.where(column.notna().to_numpy(), None).tolist())
