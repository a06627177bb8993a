"""The nodes to read: their tags and units, whether they have a history, and their values."""

import datetime as dt
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import pyarrow as pa
from asyncua import Node, ua

from data_contracts import limits
from data_contracts.errors import DataError, suggestion
from data_contracts.sources.opcua.session import Session

AT_ONCE = 100  # nodes in one request
HISTORY_READ = 1 << ua.AccessLevel.HistoryRead
UNITS = ua.RelativePath(
    [
        ua.RelativePathElement(
            ua.NodeId(ua.ObjectIds.HasProperty), False, True, ua.QualifiedName("EngineeringUnits")
        )
    ]
)
ROWS = pa.schema(
    {
        "time": pa.timestamp("us", "UTC"),
        "tag": pa.string(),
        "value": pa.float64(),
        "quality": pa.string(),
        "unit": pa.string(),
    }
)


@dataclass(frozen=True)
class Point:
    node: Node
    tag: str
    unit: str | None
    has_history: bool

    def row(self, reading: ua.DataValue) -> tuple[dt.datetime | None, str, float, str, str | None]:
        """In the order of `ROWS`. What is no number is NaN, as null would be no reading at all."""
        value, status = reading.to_python(), reading.StatusCode.value if reading.StatusCode else 0
        number = float(value) if isinstance(value, int | float) else float("nan")
        quality = ("Good", "Uncertain", "Bad", "Bad")[status >> 30]
        time = reading.SourceTimestamp or reading.ServerTimestamp
        return time, self.tag, number, quality, self.unit


def table_of(rows: Sequence[Sequence[object]], schema: pa.Schema = ROWS) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def points_in(
    session: Session, listed: Sequence[str] | Mapping[str, str], folder: str | None
) -> tuple[list[Point], dict[str, str]]:
    """`listed` are node ids, or those by their tags. Also returns why any cannot be read."""
    named = list(listed) if isinstance(listed, Mapping) else None
    nodes = [_node(session, listed[tag] if isinstance(listed, Mapping) else tag) for tag in listed]
    tags = named or list(
        map(_tag, nodes, read_attribute(session, nodes, ua.AttributeIds.BrowseName), strict=True)
    )
    stated, seen = len(nodes), {node.nodeid for node in nodes}
    for tag, node in _below(session, _folder(session, folder), seen) if folder else ():
        tags.append(tag)
        nodes.append(node)
        limits.check(len(nodes), limits.MOST_COLUMNS, "variables or more", "name a smaller folder")
    for tag in (tag for tag, count in Counter(tags).items() if count > 1):
        raise DataError(f'several nodes are called "{tag}"; name each, as nodes = {{ TAG = "id" }}')

    wanted = ua.AttributeIds.Value, ua.AttributeIds.AccessLevel, ua.AttributeIds.Historizing
    facts = zip(*(read_attribute(session, nodes, attribute) for attribute in wanted), strict=True)
    points, faults = [], {}
    for number, (unit, (value, level, kept)) in enumerate(zip(_units(session, nodes), facts)):  # noqa: B905
        if level.to_python() is None:
            faults[tags[number]] = f"it is no variable on the server: {level.StatusCode.name}"
        elif isinstance(value.to_python(), int | float | None):
            has_history = bool(level.to_python() & HISTORY_READ or kept.to_python())
            points.append(Point(nodes[number], tags[number], unit, has_history))
        elif number < stated:
            faults[tags[number]] = "its value is no number"
    if not points and not faults:
        raise DataError(f'the folder "{folder}" holds no variable with a number')
    return points, faults


def _node(session: Session, text: str) -> Node:
    """`nsu=` gives the namespace by its URI, which outlasts a server's renumbering."""
    try:
        if text.startswith("nsu="):
            uri, _, rest = text[4:].partition(";")
            if uri not in (known := session.call(session.client.get_namespace_array())):
                raise DataError(f'it has no namespace "{uri}"')
            text = f"ns={known.index(uri)};{rest}"
        return session.client.get_node(ua.NodeId.from_string(text))
    except ua.UaError:
        raise DataError(f'"{text}" is no node id, such as ns=2;s=Boiler.FT101') from None


def _tag(node: Node, name: ua.DataValue) -> str:
    if isinstance(identifier := node.nodeid.Identifier, str):
        return identifier
    return str(name.to_python().Name if name.to_python() else node.nodeid.to_string())


def _folder(session: Session, text: str) -> Node:
    """By its id, or by its path below Objects."""
    if "=" in text:
        return _node(session, text)
    node = session.client.nodes.objects
    for name in text.strip("/").removeprefix("Objects/").split("/"):
        children = {child.BrowseName.Name: child.NodeId for child in _children(session, node)}
        if name not in children:
            raise DataError(f'it has no folder "{name}". {suggestion(name, children)[:-1]}')
        node = session.client.get_node(children[name])
    return node


def _children(session: Session, node: Node) -> list[ua.ReferenceDescription]:
    return session.call(node.get_children_descriptions())


def _below(session: Session, folder: Node, seen: set[ua.NodeId]) -> Iterator[tuple[str, Node]]:
    """A tag is its path within the folder. Servers keep their own under names with a `_`."""
    for child in _children(session, folder):
        name, node = child.BrowseName.Name, session.client.get_node(child.NodeId)
        is_property = child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasProperty)
        if node.nodeid in seen or is_property or name.startswith("_"):
            continue
        seen.add(node.nodeid)
        if child.NodeClass == ua.NodeClass.Variable:
            yield name, node
        elif child.NodeClass == ua.NodeClass.Object:
            yield from ((f"{name}.{tag}", own) for tag, own in _below(session, node, seen))


def read_attribute(
    session: Session, nodes: Sequence[Node], attribute: ua.AttributeIds
) -> list[ua.DataValue]:
    return [
        value
        for some in batched(nodes, AT_ONCE, strict=False)
        for value in session.call(session.client.read_attributes(some, attribute))
    ]


def _units(session: Session, nodes: Sequence[Node]) -> list[str | None]:
    client, found = session.client, []
    for some in batched(nodes, AT_ONCE, strict=False):
        paths = [ua.BrowsePath(node.nodeid, UNITS) for node in some]
        found += session.call(client.uaclient.translate_browsepaths_to_nodeids(paths))
    held = {
        n: client.get_node(own.Targets[0].TargetId) for n, own in enumerate(found) if own.Targets
    }
    values = read_attribute(session, list(held.values()), ua.AttributeIds.Value)
    units = dict(zip(held, map(_symbol, values), strict=True))
    return [units.get(number) for number in range(len(nodes))]


def _symbol(unit: ua.DataValue) -> str | None:
    stated = unit.to_python()
    return stated.DisplayName.Text or None if isinstance(stated, ua.EUInformation) else None
