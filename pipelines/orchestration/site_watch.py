"""Tells people of a mistake in the site file, which stops every run before it can say so itself.

Who is told comes from a copy of the file as a run last read it.
"""

from contextlib import suppress
from pathlib import Path

from dagster._utils.schedules import is_valid_cron_string

from data_contracts.lake import migration
from data_contracts.storage import atomically
from pipelines.errors import USER_ERRORS, SiteError
from pipelines.findings.book import Findings
from pipelines.findings.conditions import Condition
from pipelines.notices import delivery
from pipelines.reports.front import write_front
from pipelines.site.file import load_site, read_site
from pipelines.site.monitor import SITE_FILE, Monitor, SiteConfig
from pipelines.site.settings import CRON_HINT

SCOPE = "site file"
LAST_READ = "state/last_read.toml"


def schedule_of(monitor: Monitor) -> str | None:
    if (cron := monitor.settings.retrain) == "never":
        return None
    if not is_valid_cron_string(cron):
        raise SiteError(f'monitors.{monitor.name}.retrain: "{cron}" is no schedule. {CRON_HINT}')
    return cron


def check(root: Path) -> str | None:
    """Returns the mistake, if there is one. It is then a finding of each monitor."""
    try:
        for monitor in load_site(root).monitors.values():
            schedule_of(monitor)
    except SiteError as mistake:
        sentence = f"Nothing is judged until the site file is mended. {mistake}"
        with suppress(*USER_ERRORS, OSError):
            _announce(root, sentence)
        return sentence
    return None


def note_read(monitor: Monitor) -> None:
    """A run has read the file, which ends the finding."""
    content, copy = (monitor.root / SITE_FILE).read_bytes(), monitor.root / LAST_READ
    if not copy.exists() or copy.read_bytes() != content:
        with atomically(copy) as partial:
            partial.write_bytes(content)
    Findings(monitor).clear(SCOPE)


def as_last_read(root: Path) -> SiteConfig:
    """The site, even while its file has a mistake."""
    try:
        return load_site(root)
    except SiteError:
        return read_site(root, root / LAST_READ)


def _announce(root: Path, sentence: str) -> None:
    site = read_site(root, root / LAST_READ)
    monitors = [each for each in site.monitors.values() if migration.is_current(each.folder)]
    if not monitors or _stands(monitors[-1], sentence):
        return
    for monitor in monitors:
        action = f"Correct {SITE_FILE}. What arrives meanwhile is judged by the next run."
        failed = Condition("failed", SCOPE, monitor.name, sentence, action, page=None)
        Findings(monitor).report(SCOPE, [failed])
        delivery.notify(site, monitor)
    write_front(site)


def _stands(monitor: Monitor, sentence: str) -> bool:
    findings = Findings(monitor).read()
    return bool((findings.ongoing & (findings.sentence == sentence)).any())
