"""A monitor's study as a Dagster job, with a step per trial."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from pydantic import Field

from pipelines.errors import USER_ERRORS
from pipelines.orchestration import metadata
from pipelines.orchestration.resources import SiteResource
from pipelines.runtime import fleet
from pipelines.site.monitor import Monitor
from pipelines.study.base import Size


class StudySize(dg.ConfigurableResource):
    """The papers' size, which wants a GPU, unless `quick`."""

    quick: bool = Field(default=False, description="Small networks, briefly trained, for a CPU.")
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


def study_jobs(monitor: Monitor) -> list[dg.JobDefinition]:
    """The study and, on a fleet, the job with which it hands single trials to other workers."""
    name, simulated = f"study_{monitor.slug}", monitor.settings.simulated

    @contextmanager
    def current(site: SiteResource) -> Iterator[Monitor]:
        """The monitor as the site file has it now. A user's mistake gets no traceback."""
        try:
            yield site.monitor(monitor.name)
        except (*USER_ERRORS, OSError) as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.op(name=f"{name}_plan", out=dg.DynamicOut(dg.Nothing))
    def plan(
        context: dg.OpExecutionContext, site: SiteResource, size: StudySize
    ) -> Iterator[dg.DynamicOutput[None]]:
        """Ingests and splits the data, lists the trials still to run, and estimates their time."""
        from pipelines.steps import trials

        with current(site) as own:
            planned = trials.plan(own, size.chosen())
        context.log.info(planned.summary)
        print(f"{monitor.name}: {planned.summary}", file=sys.stderr)
        if fleet.is_on():
            from pipelines.orchestration.launching import launch

            # Free workers take trials from the end of the list, and this run from its start.
            for key in planned.pending[:0:-1]:
                config = {
                    "resources": {"size": {"config": size.model_dump(exclude_none=True)}},
                    "ops": {one_trial.name: {"config": {"trial": key}}},
                }
                launch(context.instance, trial_job, config)
        for key in planned.pending:
            yield dg.DynamicOutput(None, key)

    @dg.op(name=f"{name}_trial", ins={"planned": dg.In(dg.Nothing)})
    def trial(
        context: dg.OpExecutionContext, site: SiteResource, size: StudySize
    ) -> dg.Output[None]:
        """One fit and its scores, as an MLflow run."""
        return carry_out(site, size, str(context.get_mapping_key()))

    @dg.op(name=f"{name}_one_trial")
    def one_trial(site: SiteResource, size: StudySize, config: OneTrial) -> dg.Output[None]:
        """The same, for a worker that helps out."""
        return carry_out(site, size, config.trial)

    def carry_out(site: SiteResource, size: StudySize, key: str) -> dg.Output[None]:
        from pipelines.steps import trials

        with current(site) as own:
            outcome = trials.trial(own, size.chosen(), key)
        print(f"{monitor.name}: {key}: {outcome.lines[0]}", file=sys.stderr)
        return dg.Output(None, metadata=metadata.of_outcome(outcome, simulated))

    @dg.op(name=f"{name}_report", ins={"trials": dg.In(dg.Nothing)})
    def report(site: SiteResource, size: StudySize) -> dg.Output[None]:
        """The paper's tables and figures, from every trial's MLflow run."""
        from pipelines.steps import trials

        with current(site) as own:
            outcome = trials.report(own, size.chosen())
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
