"""The rows of the table. Functions are given by name, as only their worker may import them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`module` has `product` and `peer`, and with `prepared`, a `__main__` that writes their input.

    `targets` are by device. An `outside` peer comes from the `bench` extra.
    """

    title: str
    peer: str
    module: str
    unit: str
    inputs: tuple[str, str]
    targets: dict[str, int]
    outside: bool = False
    prepared: bool = False


ROWS = {
    "srmanet": Row(
        "SRMANet training",
        "plain float32",
        "benchmarks.speed.srmanet",
        "windows/s",
        ("10 s of signal", "100 min"),
        {"cpu": 2, "cuda": 3},
    ),
    "darnn": Row(
        "DA-RNN training, 77 targets",
        "a plain network per target",
        "benchmarks.speed.darnn",
        "windows/s per target",
        ("a day", "a year"),
        {"cpu": 3, "cuda": 20},
    ),
    "informer": Row(
        "Informer training",
        "neuralforecast",
        "benchmarks.speed.informer",
        "windows/s",
        ("a day", "a year"),
        {"cpu": 2, "cuda": 2},
        outside=True,
    ),
    "diagnosis": Row(
        "Indicators and diagnosis",
        "MiniRocket",
        "benchmarks.speed.diagnosis",
        "million samples/s",
        ("1 recording of 1 s", "20 of 10 s"),
        {"cpu": 4, "cuda": 4},
        outside=True,
    ),
    "sensors": Row(
        "Default sensor model, scoring",
        "AAKR",
        "benchmarks.speed.sensors",
        "rows/s",
        ("a day", "a month"),
        {"cpu": 2, "cuda": 2},
        prepared=True,
    ),
    "ingestion": Row(
        "Ingesting a historian CSV",
        "pandas",
        "benchmarks.speed.ingestion",
        "MB/s",
        ("2 MB", "85 MB"),
        {"cpu": 2, "cuda": 2},
        prepared=True,
    ),
}
