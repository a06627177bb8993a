"""Listens to the nodes of which a server keeps no history."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import batched
from types import SimpleNamespace
from typing import Any

from asyncua import Node, ua

from data_contracts.errors import DataError
from data_contracts.sources.heard import FIRST, Heard
from data_contracts.sources.opcua.nodes import AT_ONCE, ROWS, Point, table_of
from data_contracts.sources.opcua.session import Session

PUBLISHING_MS = 1000
QUEUE = 1000  # values that the server holds for a node between two messages
SAVING_S = 5


def listen(
    session: Session,
    points: Sequence[Point],
    heard: Heard,
    sampling_ms: float,
    goes_on: Callable[[float], bool],
) -> None:
    """Until the connection fails, or `goes_on` says no after waiting some seconds."""
    by_node, rows = {point.node.nodeid: point for point in points}, deque[tuple[object, ...]]()
    unheard, client = set(by_node), session.client

    def changed(node: Node, _: object, data: Any) -> None:
        rows.append((*by_node[node.nodeid].row(data.monitored_item.Value), node.nodeid in unheard))
        unheard.discard(node.nodeid)

    def save() -> None:
        if taken := [rows.popleft() for _ in range(len(rows))]:
            heard.add(table_of(taken, ROWS.append(FIRST)))

    handler: Any = SimpleNamespace(datachange_notification=changed)
    subscription = session.call(client.create_subscription(PUBLISHING_MS, handler))
    try:
        for some in batched(points, AT_ONCE, strict=False):
            nodes = [point.node for point in some]
            taken = subscription.subscribe_data_change_many(
                nodes, queuesize=QUEUE, sampling_interval=sampling_ms
            )
            if all(isinstance(handle, ua.UaError) for handle in session.call(taken)):
                raise DataError(f'it refuses a subscription to "{some[0].tag}" and others')
        while goes_on(SAVING_S):
            save()
            session.call(client.nodes.server_state.read_value())
    finally:
        save()
