"""Where the site file's machines do not reach the recordings: a misspelt name, or no zones."""

import difflib
import re
from collections.abc import Collection, Iterator

import pandas as pd

from data_contracts.errors import listing, suggestion
from data_contracts.lake.recordings import RecordingStore
from data_contracts.lake.spelling import spellings
from ml_core.vibration.zones import SMALL_KW
from pipelines.findings.conditions import INFO, Condition
from pipelines.site.monitor import SITE_FILE, Monitor

CLOSE = 0.8  # one wrong letter in five, or a missing one in three


def misnamed(monitor: Monitor, catalogue: pd.DataFrame) -> list[Condition]:
    """Machines that seem meant to be a declared one, and points that their machine lacks."""
    return (
        [*_machines(monitor, catalogue), *_points(monitor, catalogue)] if monitor.machines else []
    )


def without_zones(monitor: Monitor, catalogue: pd.DataFrame) -> list[Condition]:
    """Machines whose power is given, but is outside ISO 20816-3, and that have no limit instead."""
    return [
        _condition(
            f"no zones {name}",
            name,
            f"It has no velocity zones: ISO 20816-3 covers machines above {SMALL_KW} kW, and this "
            f"one has {machine.power_kw:g} kW.",
            "Set `limits.velocity_rms_mm_s` from its maker's figures, or remove `power_kw` and "
            "`mounting`.",
        )
        for name in (catalogue.machine.dropna().unique() if monitor.machines else ())
        if (machine := monitor.machine(name)).power_kw and machine.power_kw <= SMALL_KW
        if not any(
            "velocity_rms_mm_s" in each.limits for each in (machine, *machine.points.values())
        )
    ]


def _machines(monitor: Monitor, catalogue: pd.DataFrame) -> Iterator[Condition]:
    declared, used = spellings(monitor.machines), spellings(catalogue.machine.dropna().unique())
    undeclared = [name for key, name in used.items() if key not in declared]
    unused = _unused(monitor, used) if undeclared else []
    for name in undeclared:
        # Another number or letter makes a sister of a machine that is in use, and no slip.
        rivals = [n for k, n in declared.items() if k not in used or not _sisters(name, n)]
        if likely := _closest(name, unused) or _closest(name, rivals):
            hint = f'Did you mean "{likely}"?'
        elif unused:
            hint = f"No recording is of {listing(unused, 5)}, which it declares."
        else:
            continue
        yield _condition(
            f"undeclared machine {name}",
            name,
            f'{SITE_FILE} has no machine "{name}", so it has no geometry or limits. {hint}',
            "Correct the name in the manifest or the site file, or declare the machine.",
        )


def _points(monitor: Monitor, catalogue: pd.DataFrame) -> Iterator[Condition]:
    pairs = catalogue[["machine", "point"]].dropna().drop_duplicates()
    for machine, point in pairs.itertuples(index=False):
        declared = monitor.machine(machine).points
        if declared and point.casefold() not in spellings(declared):
            yield _condition(
                f"undeclared point {machine} {point}",
                machine,
                f'{SITE_FILE} gives it no point "{point}", so that has no bearing, direction or '
                f"limits of its own. {suggestion(point, declared)}",
                "Correct the name in the manifest or the site file, or declare the point.",
            )


def _unused(monitor: Monitor, used: Collection[str]) -> list[str]:
    """Declared, but neither a pattern for others nor in any monitor's recordings."""
    patterns = spellings(filter(None, (machine.like for machine in monitor.machines.values())))
    unused = {k: n for k, n in spellings(monitor.machines).items() if k not in {*used, *patterns}}
    for other in monitor.neighbours if unused else ():
        names = RecordingStore(monitor.folder.with_name(other)).catalogue(["machine"]).machine
        taken = spellings(names.dropna().unique())
        unused = {key: name for key, name in unused.items() if key not in taken}
    return list(unused.values())


def _closest(name: str, declared: Collection[str]) -> str | None:
    """Letters that have changed places count as close too."""
    plain, typed = {_plain(each): each for each in declared}, _plain(name)
    found = difflib.get_close_matches(typed, plain, 1, CLOSE)
    found += [each for each in plain if sorted(each) == sorted(typed)]
    return plain[found[0]] if found else None


def _sisters(one: str, other: str) -> bool:
    """Such as pump_1 and pump_2, P101A and P101B, or fan_east and fan_west."""
    marks = r"\d+|(?<![a-z])(?:[a-z]|[ivx]+|north|south|east|west)(?![a-z])"
    own, others = ([m.lstrip("0") for m in re.findall(marks, n.casefold())] for n in (one, other))
    return own != others and _plain(one) != _plain(other)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _condition(identity: str, subject: str, sentence: str, action: str) -> Condition:
    return Condition("set_aside", identity, subject, sentence, action, INFO)
