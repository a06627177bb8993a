"""Takes recordings' labels from the names of their folders."""

import re
from collections.abc import Sequence
from pathlib import Path

HEALTHY = re.compile(r"normal|healthy|health|good|ok|baseline|no[ _-]?fault|gut|gesund|正常")
NO_LABEL = re.compile(
    r"new|neu|inbox|incoming|unlabell?ed|unknown|unusable|unsorted|todo|pending"
    r"|to[ _-]?(diagnose|check|score|do)"
)
NO_MEANING = re.compile(
    r"(raw[ _-]?)?data|raw|recordings?|measurements?|vibration|files|exports?|train(ing)?|test"
    r"|wav|csv|mat|tdms|\d{4}([-_.]?\d\d){0,2}|\d+ ?(rpm|k?hz)"
)


def labels_of(files: Sequence[Path]) -> list[str]:
    """`files` are relative to the site. "" is no label.

    The label is the folder at the depth where one is named as healthy, else the innermost.
    """
    folders = [
        [name for name in file.parts[:-1] if not NO_MEANING.fullmatch(name.casefold())]
        for file in files
    ]
    depths = [n for names in folders for n, name in enumerate(names) if is_healthy(name)]
    depth = max(sorted(set(depths)), key=depths.count) if depths else None
    labels = [
        ""
        if not names or any(NO_LABEL.fullmatch(name.casefold()) for name in names)
        else " ".join(names[-1 if depth is None else min(depth, len(names) - 1)].split())
        for names in folders
    ]
    # A single folder for everything is no class, unless it is the healthy one.
    return labels if depths or len(set(labels) - {""}) > 1 else [""] * len(labels)


def is_healthy(label: str) -> bool:
    return bool(HEALTHY.fullmatch(label.casefold()))
