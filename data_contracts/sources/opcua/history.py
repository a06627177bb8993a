"""Reads the history that an OPC UA server keeps of its nodes."""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from itertools import batched

import pandas as pd
import pyarrow as pa
from asyncua import ua

from data_contracts.errors import DataError, UnavailableError
from data_contracts.sources.opcua.nodes import Point, table_of
from data_contracts.sources.opcua.session import Session
from data_contracts.sources.pulling import gathered

AT_ONCE = 10  # nodes: a server may have no more continuation points for a session
NOTHING = ("BadNoData", "BadNoDataAvailable", "BadBoundNotFound")
LASTING = ("BadUserAccessDenied", "BadNotReadable", "BadHistoryOperationUnsupported")


class HistoryServer:
    """`faults` gains the tags whose history is refused. The others are still read."""

    def __init__(self, session: Session, points: Sequence[Point], faults: dict[str, str]) -> None:
        self._session, self._points, self._faults = session, points, faults

    def has(self, start: pd.Timestamp, end: pd.Timestamp) -> bool:
        with closing(self._answers(start, end, 1)) as answers:
            return any(map(len, answers))

    def read(self, start: pd.Timestamp, end: pd.Timestamp) -> pa.Table:
        with closing(self._answers(start, end, 0)) as answers:
            rows = gathered(answers)
        return rows.sort_by("time") if len(rows) else rows

    def _answers(self, start: pd.Timestamp, end: pd.Timestamp, most: int) -> Generator[pa.Table]:
        """`most` values of each node in one answer, or with 0 as many as the server will give."""
        first, stop = (time.floor("us").to_pydatetime() for time in (start, end))
        details = ua.ReadRawModifiedDetails(False, first, stop, most, False)
        for some in batched(self._points, AT_ONCE, strict=False) if first < stop else ():
            due: dict[Point, bytes | None] = dict.fromkeys(some)
            try:
                while due:
                    results = dict(zip(due, self._ask(details, due), strict=True))
                    due = {
                        p: r.ContinuationPoint for p, r in results.items() if r.ContinuationPoint
                    }
                    rows = (p.row(v) for p, r in results.items() for v in self._values(p, r))
                    # Servers differ on whether the end is within the period.
                    yield table_of([row for row in rows if row[0] and first <= row[0] < stop])
            except GeneratorExit:
                with suppress(DataError):
                    self._ask(details, due, release=True)
                raise

    def _ask(
        self,
        details: ua.ReadRawModifiedDetails,
        due: dict[Point, bytes | None],
        release: bool = False,
    ) -> list[ua.HistoryReadResult]:
        nodes = [ua.HistoryReadValueId(p.node.nodeid, ContinuationPoint=c) for p, c in due.items()]
        asked = ua.HistoryReadParameters(details, ua.TimestampsToReturn.Source, release, nodes)
        return self._session.call(self._session.client.uaclient.history_read(asked)) if due else []

    def _values(self, point: Point, result: ua.HistoryReadResult) -> list[ua.DataValue]:
        """A failure that may pass stops the reading, or the mark would pass the node's values."""
        if (status := result.StatusCode).is_bad() and status.name not in (*NOTHING, *LASTING):
            raise UnavailableError(f'the history of "{point.tag}" answers {status.name}')
        if status.name in LASTING:
            self._faults[point.tag] = f"its history answers {status.name}"
        return getattr(result.HistoryData, "DataValues", None) or []
