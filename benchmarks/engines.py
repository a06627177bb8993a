"""How the lake's history could be stored and merged: `python -m benchmarks.engines`.

An hour that overlaps the last ten stored rows is upserted, and the last day is read into pandas.
Libraries are imported inside the functions, as what each costs a fresh process is being measured.
"""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

DAY, REPEATS = "2026-01-30", 3


def with_pyarrow(folder: Path, new: pd.DataFrame) -> pd.DataFrame:
    file = folder / f"{DAY}.parquet"
    both = pd.concat([pd.read_parquet(file), new])
    both.groupby("time").last().reset_index().to_parquet(file, index=False)
    return pd.read_parquet(file)


def with_polars(folder: Path, new: pd.DataFrame) -> pd.DataFrame:
    import polars as pl

    file = folder / f"{DAY}.parquet"
    both = pl.concat([pl.read_parquet(file), pl.from_pandas(new)])
    both.group_by("time").agg(pl.all().drop_nulls().last()).sort("time").write_parquet(file)
    return pl.read_parquet(file).to_pandas()


def with_duckdb(folder: Path, new: pd.DataFrame) -> pd.DataFrame:
    import duckdb

    file = folder / f"{DAY}.parquet"
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'")
    db.register("new", new)
    values = ", ".join(f"coalesce(new.{tag}, old.{tag}) AS {tag}" for tag in new.columns[1:])
    merged = f"SELECT time, {values} FROM '{file}' old FULL JOIN new USING (time) ORDER BY time"
    db.execute(f"COPY ({merged}) TO '{file}'")
    return db.read_parquet(str(file)).df()


def with_deltalake(folder: Path, new: pd.DataFrame) -> pd.DataFrame:
    from deltalake import DeltaTable

    table = DeltaTable(folder)
    merge = table.merge(
        new.assign(day=DAY), f"old.day = '{DAY}' AND old.time = new.time", "new", "old"
    )
    merge.when_matched_update({tag: f"coalesce(new.{tag}, old.{tag})" for tag in new.columns[1:]})
    merge.when_not_matched_insert_all().execute()
    day = table.to_pandas(filters=[("day", "=", DAY)], engine="datafusion")
    return day.drop(columns="day").sort_values("time")


JOBS = {
    "pyarrow": with_pyarrow,
    "polars": with_polars,
    "duckdb": with_duckdb,
    "deltalake": with_deltalake,
}


def measure(engine: str, folder: Path) -> dict[str, float]:
    new = pd.read_parquet(folder.parent / "new.parquet")
    started = time.process_time()
    importlib.import_module(engine)
    imported = time.process_time()
    day = JOBS[engine](folder, new)
    done = time.process_time()
    # Unlike ru_maxrss, VmHWM does not start from the parent's peak.
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    day.to_parquet(folder.parent / "day.parquet")
    return {"import_s": imported - started, "job_s": done - imported, "peak_mb": peak_kb / 1024}


def prepare(root: Path, tags: int) -> pd.DataFrame:
    """Writes the stores and the new hour, and returns the table that merging them should give."""
    from deltalake import write_deltalake

    random = np.random.default_rng(0)
    times = pd.date_range(
        "2026-01-01", f"{DAY} 23:59", freq="min", tz="UTC", unit="us", name="time"
    )
    whole = pd.DataFrame(
        random.normal(size=(len(times), tags)), times, [f"tag{i}" for i in range(tags)]
    )
    old, new = whole[:-50].reset_index(), (whole[-60:] + 1).mask(random.random((60, tags)) < 0.1)
    days = old["time"].dt.strftime("%Y-%m-%d")
    (root / "days").mkdir()
    for day, rows in old.groupby(days):
        rows.to_parquet(root / "days" / f"{day}.parquet", index=False)
    write_deltalake(root / "delta", old.assign(day=days), partition_by="day")
    new.reset_index().to_parquet(root / "new.parquet")
    return new.combine_first(whole[:-50])[whole.columns].reset_index()


def same(got: pd.DataFrame, wanted: pd.DataFrame) -> bool:
    return got.shape == wanted.shape and got.reset_index(drop=True).astype(wanted.dtypes).equals(
        wanted
    )


def has_s3(engine: str) -> bool:
    if engine == "duckdb":
        query = (
            "SELECT installed OR loaded FROM duckdb_extensions() WHERE extension_name = 'httpfs'"
        )
        return bool(importlib.import_module(engine).sql(query).fetchall()[0][0])
    # Polars and delta-rs compile Rust's object_store into their wheels.
    return engine != "pyarrow" or hasattr(importlib.import_module("pyarrow.fs"), "S3FileSystem")


def compare(root: Path, tags: int) -> list[dict[str, Any]]:
    wanted, results = prepare(root, tags), []
    for engine in JOBS:
        runs, folder = [], root / "store"
        for _ in range(REPEATS):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(root / ("delta" if engine == "deltalake" else "days"), folder)
            runs.append(
                json.loads(subprocess.check_output([sys.executable, __file__, engine, folder]))
            )
        checks = {
            "day_right": same(
                pd.read_parquet(root / "day.parquet"), wanted[-1440:].reset_index(drop=True)
            ),
            "read_parquet_right": same(pd.read_parquet(folder), wanted),
            "s3_built_in": has_s3(engine),
        }
        results.append(
            {"tags": tags, "engine": engine, **pd.DataFrame(runs).median().round(2), **checks}
        )
    return results


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]))))
    else:
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            print(
                pd.DataFrame(compare(Path(small), 20) + compare(Path(large), 500)).to_string(
                    index=False
                )
            )
