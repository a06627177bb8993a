"""The files in which a server's rows wait for a run."""

import math

import pyarrow as pa

from data_contracts.sources.spool import Spool


def test_open_rows_are_written_again_only_if_they_have_changed(tmp_path):
    def inode_after(*values):
        Spool(tmp_path).add(pa.table({"value": values}), {"key": "a"}, settled=False)
        return Spool(tmp_path).files()[-1].stat().st_ino

    first = inode_after(1.0, math.nan)
    assert inode_after(1.0, math.nan) == first
    assert inode_after(1.0, None) != first
    assert inode_after(math.nan, None) != inode_after(None, math.nan)
