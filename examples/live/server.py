"""An OPC UA server on loopback that plays a table of readings, and keeps their history."""

import datetime as dt
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
from asyncua import Server, ua
from asyncua.server.history import HistoryDict
from asyncua.sync import ThreadLoop

PAGE = 1000  # values in one answer, after which a client needs the continuation point


def _value(time: pd.Timestamp, number: float) -> ua.DataValue:
    status = ua.StatusCodes.BadSensorFailure if pd.isna(number) else ua.StatusCodes.Good
    variant = ua.Variant(float(number), ua.VariantType.Double)
    return ua.DataValue(variant, ua.StatusCode(status), time.to_pydatetime())


class Plant(HistoryDict):
    """A variable per column, in the folder `Plant`. The `live` ones have no history."""

    def __init__(
        self, readings: pd.DataFrame, units: Mapping[str, str], live: Collection[str] = ()
    ) -> None:
        super().__init__()
        self.readings, self.units, self.live = readings, units, live
        self.server, self.loop, self.shown = Server(), ThreadLoop(), 0
        self.server.iserver.history_manager.set_storage(self)

    @contextmanager
    def serving(self, port: int) -> Iterator[None]:
        with self.loop:
            self.loop.post(self.set_up(port))
            self.loop.post(self.server.start())
            try:
                yield
            finally:
                self.loop.post(self.server.stop())

    async def set_up(self, port: int) -> None:
        await self.server.init()
        self.server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
        self.server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        space = await self.server.register_namespace("urn:plantwatch:simulated")
        folder = await self.server.nodes.objects.add_folder(space, "Plant")
        self.nodes = {tag: ua.NodeId(tag, space) for tag in self.readings}
        for tag, id in self.nodes.items():
            zero = ua.Variant(0.0, ua.VariantType.Double)
            node = await folder.add_variable_with_id(id, ua.QualifiedName(tag, space), zero)
            waiting = ua.StatusCode(ua.StatusCodes.BadWaitingForInitialData)
            await self.server.write_attribute_value(id, ua.DataValue(StatusCode=waiting))
            if tag not in self.live:
                await node.set_attr_bit(ua.AttributeIds.AccessLevel, ua.AccessLevel.HistoryRead)
            if tag in self.units:
                unit = ua.EUInformation(DisplayName=ua.LocalizedText(self.units[tag]))
                name = ua.QualifiedName("EngineeringUnits")
                await node.add_property_with_id(
                    ua.NodeId(f"{tag}.unit", space), name, ua.Variant.from_python(unit)
                )

    def show(self, rows: int) -> None:
        """Makes so many rows the past, and the last of them the present."""
        self.shown, row = rows, self.readings.iloc[rows - 1]
        for tag, id in self.nodes.items():
            self.loop.post(self.server.write_attribute_value(id, _value(row.name, row[tag])))

    async def read_node_history(
        self, node_id: ua.NodeId, start: dt.datetime | None, end: dt.datetime | None, nb_values: int
    ) -> tuple[list[ua.DataValue], dt.datetime | None]:
        own, most = self.readings[node_id.Identifier][: self.shown][start:end], nb_values or PAGE
        following = own.index[most].to_pydatetime() if len(own) > most else None
        return [_value(*each) for each in own[:most].items()], following
