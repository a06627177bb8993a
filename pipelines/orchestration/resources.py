"""The one resource that every step takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg

from data_contracts import storage
from pipelines.orchestration import liveness
from pipelines.site.file import load_site
from pipelines.site.monitor import Monitor


class SiteResource(dg.ConfigurableResource):
    """The site's folder. Each step reads the site file anew, so edits need no reload."""

    folder: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        assert context.instance
        assert context.run
        with liveness.alive(context.instance, storage.located(self.folder), context.run.run_id):
            yield self

    def monitor(self, name: str) -> Monitor:
        return load_site(self.folder).monitor(name)
