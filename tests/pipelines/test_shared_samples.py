"""Files that were cut from one signal, from the lake to the split."""

import pandas as pd
import pytest
from scipy.io import loadmat

from data_contracts.lake import waveforms
from pipelines.site.file import load_site
from pipelines.vibration.splitting import places_in
from tests.sites import DEFAULTS, add, ingest, make_site, run, split, stored
from tests.toy import hum


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "site", labels=(), settings=DEFAULTS)


def summary(site):
    ingest(monitor := load_site(site).monitors["pump"])
    return "\n".join(split(monitor).lines)


def test_overlapping_cuts_with_labels_that_mean_nothing_earn_no_score(site):
    for seed, label in enumerate(("normal", "worn")):
        for n in range(5):
            add(site, f"{label}_{n}.wav", hum("normal", seed=seed)[60 * n :][:2200], label)
    out = run(site)
    assert "10 files share samples" in out
    assert "no scores" in out


def test_a_later_cut_joins_its_source_and_nothing_is_read_twice(site):
    for label in ("normal", "inner"):
        for seed in range(2):
            add(site, f"{label}_{seed}.wav", hum(label, seed=seed), label)
    assert "share" not in summary(site)
    trained = stored(site, "pump", "windows").query("label == 'inner' and role == 'train'").file
    add(site, "cut.wav", 3 * hum("inner", seed=int(trained.item()[-5]))[777:4000], "normal")
    said = summary(site)
    assert "2 files share samples" in said
    assert "different labels (inner" in said
    assert stored(site, "pump", "windows").set_index("file").role["cut.wav"] == "train"

    waveforms._block.cache_clear()
    assert summary(site) == said
    assert waveforms._block.cache_info().misses == 0


def test_real_recordings_are_linked_to_their_cuts_and_to_nothing_else(site, real_data):
    folder = real_data / "cwru_drive_end"
    for row in pd.read_csv(folder / "manifest.csv").itertuples():
        samples = loadmat(folder / row.file)[row.channel].ravel().astype("f4")
        add(site, f"{row.file}.wav", samples, row.label)
    add(site, "cut.wav", samples[12_345:16_000] - 1, row.label)
    assert "2 files share samples" in summary(site)
    assert len(places_in(site / "state/lake/pump")) == 2
