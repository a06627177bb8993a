"""Copies the Condat year out of the `sunpeek-exampledata` package into this site."""

import shutil
from pathlib import Path

from sunpeek_exampledata import SINGLE_AXIS_TRACKED_DEMO_DATA_PATH_1YEAR as YEAR

folder = Path(__file__).with_name("data")
folder.mkdir(exist_ok=True)
print(shutil.copy(YEAR, folder / "condat_2020.csv"))
