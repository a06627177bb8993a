"""A monitor's study as a Dagster job, with a step per trial."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from pydantic import Field

from pipelines import upgrade
from pipelines.errors import USER_ERRORS
from pipelines.orchestration import metadata
from pipelines.orchestration.launching import launch
from pipelines.orchestration.resources import SiteResource
from pipelines.runtime import fleet
from pipelines.site.monitor import Monitor
from pipelines.study.base import Size


class StudySize(dg.ConfigurableResource):
    """Quick, unless that is turned off."""

    quick: bool = Field(
        default=True,
        description="Small networks, briefly trained. The papers' size can take a CPU a day.",
    )
    width: int | None = Field(default=None, gt=0, description="Of the papers' networks.")
    epochs: int | None = Field(default=None, gt=0, description="Of the papers' networks.")

    def chosen(self) -> Size:
        return Size(self.quick, self.width, self.epochs)


class OneTrial(dg.Config):
    trial: str


class NoHandOver(dg.IOManager):
    """Steps pass nothing on but a trial's name, as their key. Dagster's default would pickle."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """There is nothing to store."""

    def load_input(self, context: dg.InputContext) -> None:
        """Or to load."""


def step(name: str) -> Any:
    """Imported only when it runs, as it needs MLflow and torch."""
    return pkgutil.resolve_name(f"pipelines.steps.trials:{name}")


def study_jobs(monitor: Monitor) -> list[dg.JobDefinition]:
    """The study and, on a fleet, the job with which it hands single trials to other workers."""
    # Ops and jobs share one name space, so an op is told apart by its prefix, which no job has.
    name, simulated = f"study_{monitor.slug}", monitor.settings.simulated

    @contextmanager
    def current(site: SiteResource) -> Iterator[Monitor]:
        """The monitor as the site file has it now. A user's mistake gets no traceback."""
        try:
            upgrade.ensure(present := site.monitor(monitor.name))
            yield present
        except (*USER_ERRORS, OSError) as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.op(name=f"plan_{name}", out=dg.DynamicOut(dg.Nothing))
    def plan(
        context: dg.OpExecutionContext, site: SiteResource, size: StudySize
    ) -> Iterator[dg.DynamicOutput[None]]:
        """Ingests and splits the data, lists the trials still to run, and estimates their time."""
        with current(site) as own:
            planned = step("plan")(own, size.chosen())
        context.log.info(planned.summary)
        print(f"{monitor.name}: {planned.summary}", file=sys.stderr)
        if fleet.is_on():
            # Free workers take trials from the end of the list, and this run from its start.
            for key in planned.pending[:0:-1]:
                config = {
                    "resources": {"size": {"config": size.model_dump(exclude_none=True)}},
                    "ops": {one_trial.name: {"config": {"trial": key}}},
                }
                launch(context.instance, trial_job, config)
        for key in planned.pending:
            yield dg.DynamicOutput(None, key)

    @dg.op(name=f"fit_{name}", ins={"planned": dg.In(dg.Nothing)})
    def trial(
        context: dg.OpExecutionContext, site: SiteResource, size: StudySize
    ) -> dg.Output[None]:
        """One fit and its scores, as an MLflow run."""
        return carry_out(site, size, str(context.get_mapping_key()))

    @dg.op(name=f"help_{name}")
    def one_trial(site: SiteResource, size: StudySize, config: OneTrial) -> dg.Output[None]:
        """The same, for a worker that helps out."""
        return carry_out(site, size, config.trial)

    def carry_out(site: SiteResource, size: StudySize, key: str) -> dg.Output[None]:
        with current(site) as own:
            outcome = step("trial")(own, size.chosen(), key)
        print(f"{monitor.name}: {key}: {outcome.lines[0]}", file=sys.stderr)
        return dg.Output(None, metadata=metadata.of_outcome(outcome, simulated))

    @dg.op(name=f"summarise_{name}", ins={"trials": dg.In(dg.Nothing)})
    def report(site: SiteResource, size: StudySize) -> dg.Output[None]:
        """The paper's tables and figures, from every trial's MLflow run."""
        with current(site) as own:
            outcome = step("report")(own, size.chosen())
        return dg.Output(None, metadata=metadata.of_outcome(outcome, simulated))

    shared: dict[str, Any] = {
        "run_tags": {fleet.QUEUE_TAG: fleet.TRAINING},
        "executor_def": dg.in_process_executor,
        "resource_defs": {
            "site": SiteResource(folder=str(monitor.root)),
            "size": StudySize.configure_at_launch(),
            "io_manager": NoHandOver(),
        },
    }
    what = f"Runs the papers' experiments on `{monitor.name}`, and skips the trials that are done."

    @dg.job(name=name, description="Simulated data. " * simulated + what, **shared)
    def job() -> None:
        report(plan().map(trial).collect())

    @dg.job(name=f"trial_{monitor.slug}", description="Launched by the study.", **shared)
    def trial_job() -> None:
        one_trial()

    return [job, trial_job] if fleet.is_on() else [job]
