"""Layouts of real programs that are easy to misread, each rebuilt around known numbers."""

import numpy as np
import pandas as pd
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from data_contracts.errors import DataError
from data_contracts.readers import read_signals, read_tables
from data_contracts.readers.historian.stamps import is_history
from data_contracts.readers.layout import Layout
from data_contracts.readers.text.times import Clock
from tests.data_contracts.histories import read_history

RNG = np.random.default_rng(0)
TIMES = pd.date_range("2026-03-14", periods=48, freq="10min", tz="UTC", unit="us", name="time")
PLANT = pd.DataFrame(RNG.normal([70, 4], [1, 0.1], (48, 2)).round(3), TIMES, ["oil", "feed"])
WAVE = RNG.normal(size=1200).round(4)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        text = text if isinstance(text, str) else text.to_csv(index=False)
        (tmp_path / "oil.csv").write_bytes(text.encode(encoding))
        return tmp_path / "oil.csv"

    return save


def history(path, **clock):
    assert is_history(read_tables(path, clock.get("layout", Layout()))[0])
    return read_history(path, Clock(**clock))


def same(found, expected=PLANT):
    pd.testing.assert_frame_equal(found, expected, check_freq=False, check_like=True)


def long(tag="Tag", value="Value"):
    return PLANT.reset_index().melt("time", var_name=tag, value_name=value)


def only_channel(path, **layout):
    assert not is_history(read_tables(path, Layout(**layout))[0])
    ((name, channel),) = read_signals(path, Layout(**layout)).channels.items()
    np.testing.assert_allclose(channel.samples[:], WAVE)
    return name, channel.rate and channel.rate.hz


@pytest.mark.parametrize("heading", ["entity_id", "Quelle"])
@pytest.mark.parametrize("by_time", [False, True])
def test_tags_that_share_no_time_are_told_apart(saved, heading, by_time):
    rows = long(heading, "state")
    rows["time"] += pd.to_timedelta(RNG.integers(0, 900, len(rows)), "ms")
    rows = rows.sort_values("time") if by_time else rows
    found = history(saved(rows[[heading, "state", "time"]]))
    np.testing.assert_array_equal(found[["oil", "feed"]], PLANT)


def test_two_columns_name_a_tag_together(saved):
    rows = pd.concat(long("_field", "_value").assign(asset=name) for name in ("P1", "P2", "P3"))
    rows.insert(0, "_start", TIMES[0])
    expected = pd.concat([PLANT.add_suffix(f".P{n}") for n in (1, 2, 3)], axis=1)
    same(history(saved(rows)), expected)


def test_tags_may_be_numbers_and_flags_are_no_quality(saved):
    rows = long("ValueID", "RealValue").replace({"oil": 7, "feed": 9})
    found = history(saved(rows.assign(Quality=128, Flags=8392704)))
    same(found, PLANT.set_axis(["7", "9"], axis=1))


def test_series_that_nothing_names_are_refused_until_the_column_is_stated(saved):
    path = saved(long("Line", "Level").replace({"oil": 7, "feed": 9}))
    with pytest.raises(DataError, match=r"times repeat.*set `tag_column`"):
        history(path)
    same(history(path, layout=Layout(tag_column=("line",))), PLANT.set_axis(["7", "9"], axis=1))


def test_a_status_may_stand_before_its_value_and_in_braces(saved):
    status = np.where(np.arange(48) == 5, "{fault}", "{ok}")
    rows = {"Timestamp": TIMES, "Trend Flags": "{ }", "Status": status, "Value": PLANT.oil.array}
    same(history(saved(pd.DataFrame(rows))), PLANT[["oil"]].mask(status[:, None] != "{ok}"))


@pytest.mark.parametrize("twin", ["Öl\u00a0A", "Öl  A", "O\u0308l A", "Öl \u200bA"])
def test_names_that_look_the_same_are_one_tag(saved, twin):
    rows = long().replace({"oil": "Öl A"})
    rows.loc[:20, "Tag"] = twin
    same(history(saved(rows)), PLANT.rename(columns={"oil": "Öl A"}))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Łożysko", "cp1250"), ("Подшипник", "cp1251"), ("轴承", "gbk"), ("Öl", "utf-16-le")],
)
def test_a_stated_encoding(saved, name, encoding):
    plant = PLANT.rename(columns={"oil": name})
    same(history(saved(plant.to_csv(), encoding), layout=Layout(encoding)), plant)


def test_a_wrong_encoding_is_named(saved):
    with pytest.raises(DataError, match="set `encoding`"):
        history(saved(PLANT.add_suffix(" °C").to_csv(), "cp1252"), layout=Layout("utf-8"))


@pytest.mark.parametrize("units", [(" W", " kW"), ("", " K"), ("", "k"), (" °C", " °F")])
@pytest.mark.parametrize("is_long", [False, True])
def test_cells_in_several_units_are_refused(saved, units, is_long):
    cells = PLANT.astype(str).assign(oil=PLANT.oil.astype(str) + np.tile(units, 24)).reset_index()
    with pytest.raises(DataError, match='"oil" has values in'):
        history(saved(cells.melt("time") if is_long else cells))


def test_each_tag_may_have_its_own_unit_in_its_cells(saved):
    same(history(saved((PLANT.astype(str) + np.array([" °C", " kW"])).reset_index().melt("time"))))


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("StatusCode", [0, 0x960000], 0x80000000),
        ("StatusCode", [0x401, 0x402], 0x40000401),
        ("Quality", [0x400C0, 0x800D8], 0x40018),
    ],
)
def test_good_subcodes(saved, heading, good, bad):
    rows = long().assign(**{heading: np.tile(good, 48)})
    rows.loc[3, heading], expected = bad, PLANT.copy()
    expected.iloc[3, 0] = np.nan
    same(history(saved(rows)), expected)


def test_a_dead_tags_zeros_are_bad_beside_anothers_good_codes(saved):
    rows = {
        "time": TIMES,
        "oil": 0,
        "oil Quality": 0,
        "feed": PLANT.feed.array,
        "feed Quality": 192,
    }
    same(history(saved(pd.DataFrame(rows))), PLANT.assign(oil=np.nan))


def test_a_two_digit_year_is_asked_unless_the_days_show_it(saved):
    path = saved(PLANT.to_csv(date_format="%y/%m/%d %H:%M"))
    with pytest.raises(DataError, match="the day, the month or the year first"):
        history(path)
    same(history(path, layout=Layout(time_format="%y/%m/%d")))
    assert history(path, day_first=True).index[0] == pd.Timestamp("2014-03-26", tz="UTC")
    over_the_month = PLANT.shift(-(13 * 24 + 4), "h")
    same(history(saved(over_the_month.to_csv(date_format="%y/%m/%d %H:%M"))), over_the_month)


@pytest.mark.parametrize("start", ["00:00", "09:00"])
def test_a_twelve_hour_clock_needs_its_noon(saved, start):
    plant = PLANT.shift(1, pd.Timedelta(f"{start}:00"))
    with pytest.raises(DataError, match="12-hour clock"):
        history(saved(plant.to_csv(date_format="%Y-%m-%d %I:%M:%S")))


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/London", "03-28 22:00"),
        ("America/Chicago", "03-08 04:00"),
        ("Asia/Manila", "03-07"),
    ],
)
def test_an_abbreviation_means_what_it_does_in_the_stated_zone(saved, zone, start):
    plant = PLANT.shift(1, pd.Timestamp(f"2026-{start}", tz="UTC") - TIMES[0])
    text = plant.tz_convert(zone).to_csv(date_format="%a %b %d %H:%M:%S %Z %Y")
    same(history(saved(text), timezone=zone), plant)


@pytest.mark.parametrize("zone", ["UTC+02:00", "-05:30", "Asia/Tokyo"])
def test_a_preamble_may_state_the_zone(saved, zone):
    same(
        history(saved(f"# Time zone: {zone}\n" + PLANT.tz_convert(zone).tz_localize(None).to_csv()))
    )


def test_a_zone_that_leaves_summer_time_open_is_asked(saved):
    with pytest.raises(DataError, match="set `timezone`"):
        history(saved("Time zone: (UTC+01:00) Amsterdam\n" + PLANT.tz_localize(None).to_csv()))


@pytest.mark.parametrize(
    "date",
    ["14 mars 2026", "sábado, 14 de marzo de 2026", "14-Mrz-26", "14 марта 2026", "14 maalis 2026"],
)
def test_months_in_other_languages(saved, date):
    same(history(saved(PLANT.set_axis(date + TIMES.strftime(" %H:%M").rename("t")).to_csv())))


def test_a_time_in_a_column_for_each_field(saved):
    fields = {
        name: getattr(TIMES, name.lower()) for name in ("Day", "Month", "Year", "Hour", "Minute")
    }
    same(history(saved(pd.DataFrame(fields).join(PLANT.reset_index(drop=True)))))


def test_a_clock_in_columns_is_no_channel(saved):
    clock = pd.Timestamp("2026-01-01 09:39:59.98") + pd.to_timedelta(np.arange(1200) * 39, "us")
    fields = [clock.hour, clock.minute, clock.second, clock.microsecond, WAVE]
    assert only_channel(saved(pd.DataFrame(fields).T.to_csv(header=False, index=False)))[0] == "5"


@pytest.mark.parametrize("rate_hz", [80, 1600])
def test_milliseconds_since_1970_give_the_rate(saved, rate_hz):
    clock = (1_773_446_400_000 + np.arange(1200) * 1000 / rate_hz).astype(int)
    rows = pd.DataFrame({"Time": clock, "Sensor": "A:", "X": WAVE})
    assert only_channel(saved(rows)) == ("X", rate_hz)


def timed(times):
    return "".join(f"{time:.6f},{value}\n" for time, value in zip(times, WAVE, strict=False))


def test_the_row_of_headings_may_have_a_label(saved):
    assert only_channel(saved(";Headers, time,Ax\n" + timed(np.arange(1200) / 200))) == ("Ax", 200)


def test_a_step_may_stand_once_below_its_name(saved):
    rows = "".join(f"{n},{value},\n" for n, value in enumerate(WAVE))
    text = "X,CH1,Start,Increment,\nSequence,Volt,-6e-02,1e-04,\n" + rows
    assert only_channel(saved(text)) == ("CH1", 10_000)


@pytest.mark.parametrize("length", [2, 3])
def test_samples_that_are_lost_again_and_again_are_counted(saved, length):
    times = np.where(np.arange(1200) % 23, 1, length).cumsum() / 5050
    with pytest.raises(DataError, match=r"52 gaps, in which \d.\d% of the samples are lost"):
        read_signals(saved("time,a\n" + timed(times)))


def test_the_clock_corrects_a_nominal_rate(saved):
    rows = "time,a\n" + timed(np.arange(1200) / 396)
    assert only_channel(saved(";SampleRate, 400,Hz\n" + rows)) == ("a", 396)
    with pytest.raises(DataError, match="states a rate of 800 Hz"):
        read_signals(saved(";SampleRate, 800,Hz\n" + rows))


@pytest.mark.parametrize("shaft", [24, 1480])
def test_a_bare_rate_gives_way_to_a_sampling_rate(tmp_path, shaft):
    savemat(tmp_path / "a.mat", {"rig": {"acc": WAVE, "sr": 25_600, "rate": shaft}})
    assert read_signals(tmp_path / "a.mat").rate_hz == 25_600


@pytest.mark.parametrize("axis", ["CPM", "Hz", "Orders"])
def test_a_spectrum_is_refused_in_any_unit(saved, axis):
    with pytest.raises(DataError, match="a spectrum"):
        read_signals(saved(f"{axis},Amplitude\n" + timed(np.arange(1200) * 37.5)))


def test_waveforms_along_the_rows_are_no_history(saved):
    rows = pd.DataFrame(WAVE.reshape(4, -1), TIMES[:4]).add_prefix("v")
    with pytest.raises(DataError, match="seems to be a waveform"):
        history(saved(rows.to_csv()))
    assert history(saved((rows + np.arange(300)).to_csv())).shape == (4, 300)


def test_pairs_side_by_side_are_named(saved):
    rows = (f"{n / 1e3},{a},{n / 1e3 + 0.6},{b}\n" for n, (a, b) in enumerate(WAVE.reshape(-1, 2)))
    with pytest.raises(DataError, match="side by side"):
        read_signals(saved("Time,Amplitude,Time,Amplitude\n" + "".join(rows)))


@pytest.mark.parametrize(("step", "later_ms"), [(1e-3, 600), (2e-3, 600), (1e-3, 3_600_000)])
def test_tdms_segments_are_joined_only_if_they_are_one_recording(tmp_path, step, later_ms):
    start = np.datetime64("2026-01-01", "us")
    with TdmsWriter(str(tmp_path / "a.tdms")) as writer:
        for part, own, delay in zip(np.split(WAVE, 2), (1e-3, step), (0, later_ms), strict=True):
            about = {"wf_increment": own, "wf_start_time": start + np.timedelta64(delay, "ms")}
            writer.write_segment([ChannelObject("rig", "acc", part, about)])
    if (step, later_ms) == (1e-3, 600):
        np.testing.assert_array_equal(
            read_signals(tmp_path / "a.tdms").channels["acc"].samples, WAVE
        )
    else:
        with pytest.raises(DataError, match="differ in rate, or have gaps"):
            read_signals(tmp_path / "a.tdms")


@pytest.mark.parametrize(("label", "unit", "factor"), [("NONE", "m/s2", 1e-3), ("g", "g", 1)])
def test_uff_units_come_from_their_data_set_where_no_label_says(tmp_path, label, unit, factor):
    units = {"type": 164, "units_code": 5, "length": 1e3, "force": 1e3, "temp": 1, "temp_offset": 0}
    function = dict.fromkeys(("func_type", "rsp_node", "rsp_dir", "ref_node", "ref_dir"), 1)
    function |= {"type": 58, "id1": "acc", "data": WAVE, "x": np.arange(1200) / 1e3}
    function |= {"ordinate_spec_data_type": 12, "ordinate_axis_units_lab": label}
    function |= {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    pyuff.UFF(str(tmp_path / "a.uff")).write_datasets([units, function], mode="overwrite")
    channel = read_signals(tmp_path / "a.uff").channels["acc"]
    assert channel.unit == unit
    np.testing.assert_allclose(channel.samples, WAVE * factor)


def test_tags_in_hexadecimal_are_names(saved):
    names = {"oil": "0x1A", "feed": "0x2B"}
    same(history(saved(long("Source").replace(names))), PLANT.rename(columns=names))


@pytest.mark.parametrize("form", ["%H:%M:%S.%f", "%m/%d/%Y %H:%M:%S.%f"])
def test_a_recording_may_run_past_midnight(saved, form):
    clock = pd.date_range("2026-01-12 23:59:59.9", periods=1200, freq="200us").strftime(form)
    assert only_channel(saved(pd.DataFrame({"time": clock, "a": WAVE}))) == ("a", 5000)


@pytest.mark.parametrize("form", ["({})", "{}-"])
def test_a_first_row_with_an_accountants_minus_is_data(saved, form):
    values = np.append(-1.5, WAVE)
    cells = [form.format(-value) if value < 0 else value for value in values]
    found = read_signals(saved(pd.DataFrame({"a": cells, "b": cells}))).channels["a"]
    np.testing.assert_allclose(found.samples[:], values)


def test_a_currency_is_no_part_of_a_number(saved):
    same(history(saved(PLANT.assign(feed="$" + PLANT.feed.astype(str)).to_csv())))


def test_rows_that_gain_a_column_before_their_time_are_refused(saved):
    rows = [f"oil,{time}\n" for time in TIMES] + [f"feed,4.5,{time}\n" for time in TIMES[:30]]
    with pytest.raises(DataError, match="gain a column"):
        read_history(saved("".join(["tag,value,time\n", *rows])), Clock())
