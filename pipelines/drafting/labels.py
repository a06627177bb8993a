"""Takes recordings' labels and machines from the names of their folders."""

import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from pathlib import Path

HEALTHY = re.compile(r"normal|healthy|health|good|ok|baseline|no[ _-]?fault|gut|gesund|正常")
FAULTY = re.compile(
    r"(?<![a-z])(inner|outer|ball(?![ _-]?mill)|cage|[ui][nm]balanc|misalign|loose|bent|crack(ed)?"
    r"|broken|chipped|missing|wear|worn|pitting|spall|bad)(ed?|ment|ness|ing|[ _-]?race)?(?![a-z])"
    r"|tooth|cavitation|fault|fail|defe[ck]t|damage|schaden|unwucht|故障"
)
NO_LABEL = re.compile(
    r"new|neu|inbox|incoming|unlabell?ed|unknown|unusable|unsorted|todo|pending"
    r"|to[ _-]?(diagnose|check|score|do)"
)
NO_MEANING = re.compile(
    r"(raw[ _-]?)?data|raw|recordings?|measurements?|vibration|files|exports?|train(ing)?|test"
    r"|wav|csv|mat|tdms|\d{4}([-_.]?\d\d){0,2}|\d+ ?(rpm|k?hz)"
)


def labels_and_machines(files: Sequence[Path]) -> tuple[list[str], list[str]]:
    """`files` are relative to the site. "" is none.

    The label is the folder at the depth where one is named as healthy, or else as a fault. The
    outermost other folder is the machine, unless all files share it.
    """
    folders = [
        [name for name in file.parts[:-1] if not NO_MEANING.fullmatch(name.casefold())]
        for file in files
    ]
    depths = [n for names in folders for n, name in enumerate(names) if is_healthy(name)]
    depths = depths or [n for names in folders for n, name in enumerate(names) if _is_fault(name)]
    depth = max(sorted(set(depths)), key=depths.count, default=None)
    labels, machines = [], []
    for names in folders:
        known = [" ".join(n.split()) for n in names if not NO_LABEL.fullmatch(n.casefold())]
        labelled = depth is not None and known and len(known) == len(names)
        place = min(depth or 0, len(known) - 1) if labelled else depth
        labels.append(known[place or 0] if labelled else "")
        machines.append(known[:place])
    shared = sum(1 for _ in takewhile(lambda own: len(set(own)) == 1, zip_longest(*machines)))
    names = [next(iter(own[shared:]), "") for own in machines]
    return labels, names if len(set(names) - {""}) > 1 else [""] * len(names)


def _is_fault(name: str) -> bool:
    return bool(FAULTY.search(name.casefold()))


def is_healthy(label: str) -> bool:
    return bool(HEALTHY.fullmatch(label.casefold()))
