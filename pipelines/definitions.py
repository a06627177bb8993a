"""What Dagster loads: the site in `PLANTWATCH_SITE`, else in the current folder, else the demo."""

import os
from pathlib import Path

from pipelines.demo import DEFAULT_FOLDER
from pipelines.demo.site import make_demo
from pipelines.orchestration.factory import build_definitions
from pipelines.site.file import SITE_VARIABLE, load_site
from pipelines.site.monitor import SITE_FILE

_named = os.environ.get(SITE_VARIABLE) or Path(SITE_FILE).exists()
defs = build_definitions(load_site(None if _named else make_demo(DEFAULT_FOLDER)))
