"""Writes a drafted site, and says what is left to the user."""

import re
import unicodedata
from itertools import count
from pathlib import Path

import tomlkit

from data_contracts import storage
from data_contracts.errors import listing
from data_contracts.readers import READERS
from data_contracts.readers.text.times import Clock
from data_contracts.sources import filesystem
from pipelines.drafting import monitors
from pipelines.drafting.monitors import Draft
from pipelines.drafting.survey import survey
from pipelines.errors import SiteError
from pipelines.site.monitor import SITE_FILE

HEADER = """\
# Drafted by `plantwatch init`. Paths are relative to this file.
# Remove the # before a setting to use it.
"""


def draft_site(folder: Path, clock: Clock) -> list[str]:
    """Returns the lines to show. No file that is there is changed."""
    root = folder.expanduser().resolve()
    if not root.is_dir():
        raise SiteError(f"{folder} is no folder. Name the one that holds your data files.")
    if _is_taken(root / SITE_FILE):
        raise SiteError(
            f"{root / SITE_FILE} is there already. Edit it, or delete it to start anew."
        )
    found = survey(root, clock)
    unread = [f"{filesystem.name_in(root, path)}: {why}" for path, why in found.unread.items()]
    drafts = [monitors.of_manifest(root, path, len(rows)) for path, rows in found.manifests.items()]
    texts = {}
    if found.recordings:
        names = (f"manifest{f'-{number}' * (number > 1)}.csv" for number in count(1))
        manifest = next(name for name in names if not _is_taken(root / name))
        draft, text = monitors.of_recordings(root, found.recordings, manifest, clock)
        drafts.append(draft)
        texts[manifest] = "\ufeff" + text  # the mark by which a spreadsheet knows UTF-8
    drafts += monitors.of_histories(root, found, clock)
    if not drafts:
        advice = "\n  ".join(unread[:20]) or f"It reads {listing(READERS, len(READERS))}."
        raise SiteError(f"{root} holds no data file that plantwatch can read.\n  {advice}")
    _name(drafts)
    texts[SITE_FILE] = "\n".join([HEADER, *map(_table, drafts)])
    for name, text in texts.items():
        with storage.atomically(root / name) as partial:
            partial.write_text(text, encoding="utf-8", errors="replace")

    sections = {
        f"Wrote {' and '.join(texts)} in {root}:": [f"{d.name}: {d.about}" for d in drafts],
        "Not read:": unread,
        "Fill in before the first run:": [f"{d.name}: {x}" for d in drafts for x in d.needed],
        "Worth checking:": [f"{d.name}: {x}" for d in drafts for x in d.check],
    }
    lines = [
        x for title, rows in sections.items() if rows for x in (title, *map("  {}".format, rows))
    ]
    return [*lines, f'Then: plantwatch run --site "{folder}"']


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _name(drafts: list[Draft]) -> None:
    """Gives each draft a name of its own that a monitor may have."""
    taken = set()
    for draft in drafts:
        plain = unicodedata.normalize("NFKD", draft.name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:50] or draft.settings["kind"]
        names = (f"{stem}{f'_{number}' * (number > 1)}" for number in count(1))
        draft.name = next(name for name in names if name not in taken)
        taken.add(draft.name)


def _table(draft: Draft) -> str:
    def comment(text: str) -> str:
        return "# " + "".join(c if c.isprintable() else " " for c in text)

    lines = [
        comment(draft.about),
        *(comment(f"TO DO: {need}") for need in draft.needed),
        tomlkit.dumps({"monitors": {draft.name: draft.settings}}).strip(),
        *(f"# {key} = {hint}" for key, hint in draft.hints.items() if key not in draft.settings),
        *(
            comment(f'tags.{tomlkit.string(tag).as_string()}.type = "{found}"')
            for tag, found in draft.types.items()
        ),
    ]
    return "\n".join(lines) + "\n"
