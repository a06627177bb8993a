import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts import parquet, storage
from data_contracts.errors import DataError
from data_contracts.lake import waveforms

SAMPLES = np.random.default_rng(0).normal(size=(2 * waveforms.BLOCK + 10, 2)).astype(np.float32)
EDGES = st.builds(
    lambda block, step: max(0, block * waveforms.BLOCK + step),
    st.integers(0, 2),
    st.integers(-20, 20),
)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("lake") / "a.parquet"
    waveforms.write_samples(SAMPLES, path)
    return waveforms.StoredSamples(path, len(SAMPLES))


@given(start=EDGES, stop=EDGES)
def test_stored_samples_slice_like_the_array(stored, start, stop):
    start, stop = sorted((start, stop))
    np.testing.assert_array_equal(stored[start:stop], SAMPLES[start:stop])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")

    def write():
        with storage.atomically(path) as partial:
            partial.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_newer_table_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(parquet, "FORMAT_VERSION", parquet.FORMAT_VERSION + 1)
        parquet.write_table(pd.DataFrame({"a": [1]}), tmp_path / "a.parquet")
    with pytest.raises(DataError, match="newer plantwatch"):
        parquet.read_table(tmp_path / "a.parquet")


def test_clearing_up_spares_a_file_that_is_being_written(tmp_path):
    (tmp_path / ".dead.999999999.partial").touch()
    with storage.atomically(tmp_path / "a") as partial:
        partial.write_text("whole")
        storage.remove_partial_files(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
