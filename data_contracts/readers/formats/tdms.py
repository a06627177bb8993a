"""Recordings as National Instruments' TDMS files, scaled as their properties say."""

import io
import logging
import struct
from typing import IO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from data_contracts import limits
from data_contracts.errors import DataError
from data_contracts.readers.recording.columns import SPECTRUM, as_signals
from data_contracts.readers.recording.signals import Channel, Signals
from data_contracts.readers.text.stated import Rate, Stated
from data_contracts.readers.text.units import SECONDS_IN

log_manager.set_level(logging.ERROR)  # what it warns of is reported as the file's reason
LEAD_IN, RAW_DATA, BIG_ENDIAN = 28, 8, 64


def read(source: IO[bytes], size: int) -> Signals:
    limits.check(size, limits.MOST_LOADED_BYTES, "bytes")
    about = TdmsFile.read_metadata(source)
    if about.file_status.incomplete_final_segment:
        raise DataError("it is cut short, or is still being written")
    limits.check_unpacked(sum(len(c) for g in about.groups() for c in g.channels()), size)
    _require_one_recording(_first_segments(source), about)
    source.seek(0)
    file, groups, spectra = TdmsFile.read(source), {}, False
    for group in file.groups():
        wider = Stated.among(group.properties).over(Stated.among(file.properties))
        series = [c for c in group.channels() if len(c) > 1 and c.dtype.kind in "iufM"]
        timed = [c for c in series if _x_unit(c) not in ("hz", "frequency")]
        spectra |= len(timed) < len(series)
        clocks = [channel.name for channel in timed if channel.dtype.kind == "M"]
        groups[group.name] = as_signals({c.name: _channel(c, wider) for c in timed}, clocks)
    if not any(group.channels for group in groups.values()):
        raise DataError(SPECTRUM if spectra else "it holds no signal, or is cut short")
    return Signals.joined(groups)


def _first_segments(source: IO[bytes]) -> TdmsFile:
    """Up to the first with samples. Of a whole file, npTDMS gives only the last properties."""
    end = flags = 0
    while not flags & RAW_DATA and source.seek(end) + len(lead := source.read(LEAD_IN)) > end:
        flags = lead[4]
        end += LEAD_IN + struct.unpack_from(">Q" if flags & BIG_ENDIAN else "<Q", lead, 12)[0]
    source.seek(0)
    return TdmsFile.read_metadata(io.BytesIO(source.read(min(end, limits.MOST_LOADED_BYTES))))


def _require_one_recording(first: TdmsFile, whole: TdmsFile) -> None:
    for early in (channel for group in first.groups() for channel in group.channels()):
        late = whole[early.group_name][early.name]
        steps, starts = (
            [c.properties.get(k) for c in (early, late)] for k in ("wf_increment", "wf_start_time")
        )
        seconds = np.diff(starts)[0] / np.timedelta64(1, "s") if starts[0] is not None else 0
        if steps[0] and (steps[0] != steps[1] or abs(seconds) > len(late) * steps[0]):
            raise DataError(
                f'the segments of "{late.name}" differ in rate, or have gaps between them; save '
                "each recording as its own file or group"
            )


def _x_unit(channel: TdmsChannel) -> str:
    about = channel.properties
    return str(about.get("wf_xunit_string") or about.get("wf_xname") or "s").casefold()


def _channel(channel: TdmsChannel, wider: Stated) -> Channel:
    samples, stated = channel[:], Stated.among(channel.properties).over(wider)
    if samples.dtype.kind == "M":
        return Channel((samples - samples[0]) / np.timedelta64(1, "s"), unit="s")
    step = float(channel.properties.get("wf_increment", 0)) * SECONDS_IN.get(_x_unit(channel), 1)
    # LabVIEW writes a step of 1 for an array that has none.
    rate = Rate.of_step(step) if 1e-12 < step < 1 else stated.rate
    unit = stated.unit or channel.properties.get("NI_UnitDescription") or None
    return Channel(samples, rate, unit, stated.rpm)
