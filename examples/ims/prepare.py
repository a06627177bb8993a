"""Copies the files of IMS test 2 into this site, with a suffix, and lists them in a manifest."""

import shutil
import sys
from datetime import datetime
from pathlib import Path

STOPPED = "2004.02.19.06.12.39"  # the rig is at rest from this file on

files = sorted(Path(sys.argv[1]).glob("2004.02.??.??.??.??")) if len(sys.argv) == 2 else []
if not files:
    sys.exit("Name the folder 2nd_test, which holds files such as 2004.02.12.10.32.39.")
folder = Path(__file__).with_name("data")
folder.mkdir(exist_ok=True)
rows = ["file,channel,point,recorded_at,rpm"]
for file in files:
    shutil.copyfile(file, folder / f"{file.name}.tsv")
    time = datetime.strptime(file.name, "%Y.%m.%d.%H.%M.%S")
    rpm = 0 if file.name >= STOPPED else 2000
    rows += [f"{file.name}.tsv,{n},bearing_{n},{time},{rpm}" for n in (1, 2, 3, 4)]
(folder / "manifest.csv").write_text("\n".join(rows) + "\n")
print(f"Listed {len(files)} files in {folder / 'manifest.csv'}")
