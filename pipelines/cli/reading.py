"""The options that say how to read a file. Each is the setting of the same name."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

OPTIONS: dict[str, tuple[Any, str]] = {
    "timezone": (str, "Of times without an offset, such as Europe/Oslo. Default: UTC."),
    "day_first": (bool, "Whether 01/02/2026 is in February."),
    "missing": (list[float], "A number that stands for no value."),
    "good_quality": (list[str], 'A quality code to trust, "OPC DA" or "OPC UA".'),
    "encoding": (str, "Such as cp1251 or gbk."),
    "separator": (str, "A character, or tab or space."),
    "decimal": (str, "The decimal mark."),
    "skip_rows": (int, "How many lines stand above the headings."),
    "time_column": (list[str], "Its heading or number. Repeat it for a date and a time of day."),
    "time_format": (str, 'Such as "%d.%m.%Y %H:%M".'),
    "tag_column": (list[str], 'The column that names each row\'s tag, or "" for none.'),
    "value_column": (list[str], "A column of values."),
    "quality_column": (list[str], 'A column of quality codes, or "" for none.'),
}
FLAGS = {"day_first": ["--day-first/--month-first"]}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds them to a command, which gets them as `**reading`. typer goes by the signature."""

    @wraps(command)
    def widened(**given: Any) -> None:
        command(**given)

    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(*FLAGS.get(name, ()), help=about)],
        )
        for name, (kind, about) in OPTIONS.items()
    ]
    vars(widened)["__signature__"] = inspect.Signature([*own, *added])
    widened.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return widened
