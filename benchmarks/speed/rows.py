"""The rows of the table. Functions are given by name, as only their worker may import them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`module` has `product` and `peer`, and with `prepared`, a `__main__` that writes their input.

    An `outside` peer comes from the `bench` extra.
    """

    title: str
    peer: str
    module: str
    unit: str
    inputs: tuple[str, str]
    outside: bool = False
    prepared: bool = False


ROWS = {
    "srmanet": Row(
        "SRMANet training",
        "plain float32",
        "benchmarks.speed.srmanet",
        "windows/s",
        ("10 s of signal", "100 min"),
    ),
    "darnn": Row(
        "DA-RNN training, 77 targets",
        "a plain network per target",
        "benchmarks.speed.darnn",
        "windows/s per target",
        ("a day", "a year"),
    ),
    "informer": Row(
        "Informer training",
        "neuralforecast",
        "benchmarks.speed.informer",
        "windows/s",
        ("a day", "a year"),
        outside=True,
    ),
    "diagnosis": Row(
        "Indicators and diagnosis",
        "MiniRocket",
        "benchmarks.speed.diagnosis",
        "million samples/s",
        ("1 recording of 1 s", "20 of 10 s"),
        outside=True,
    ),
    "sensors": Row(
        "Default sensor model, scoring",
        "AAKR",
        "benchmarks.speed.sensors",
        "rows/s",
        ("a day", "a month"),
        prepared=True,
    ),
    "ingestion": Row(
        "Ingesting a historian CSV",
        "pandas",
        "benchmarks.speed.ingestion",
        "MB/s",
        ("2 MB", "85 MB"),
        prepared=True,
    ),
}
