from collections import defaultdict
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ml_core.vibration.evaluation.overlaps import Place
from ml_core.vibration.evaluation.splits import Item, describe_split, split

WINDOW = 100
ITEMS = st.lists(
    st.tuples(
        st.sampled_from("abc"), st.sampled_from([None, *"pqrstu"]), st.integers(WINDOW, 30 * WINDOW)
    ),
    min_size=1,
    max_size=25,
).map(lambda rows: [Item(str(n), *row, WINDOW) for n, row in enumerate(rows)])


def sides(spans):
    return [{span.id for span in spans if span.role == role} for role in ("train", "test")]


def grid(specimens, takes, labels="ab"):
    return [
        Item(f"{label}{s}.{t}", label, f"{label}{s}", 1000, WINDOW)
        for label in labels
        for s in range(specimens)
        for t in range(takes)
    ]


@given(ITEMS)
def test_every_class_trains_and_no_sample_is_on_both_sides(items):
    spans, by_id = split(items), {item.id: item for item in items}
    trained, tested = sides(spans)
    assert {by_id[i].label for i in trained} == {item.label for item in items}
    assert {by_id[i].label for i in tested} == {
        by_id[s.id].label for s in spans if s.method != "none"
    }
    parts = defaultdict(list)
    for span in spans:
        assert span.start >= 0
        assert span.start + WINDOW <= span.stop <= by_id[span.id].length
        parts[span.id].append(span)
    assert parts.keys() == by_id.keys()
    assert all(len(own) == 1 or own[0].stop <= own[1].start for own in parts.values())


@given(ITEMS)
def test_a_specimen_said_to_be_held_out_trains_under_no_label(items):
    spans, specimen = split(items), {item.id: item.specimen for item in items}
    held = {specimen[s.id] for s in spans if s.role == "test" and s.method == "specimen"}
    assert None not in held
    assert not held & {specimen[s.id] for s in spans if s.role == "train"}


@given(ITEMS, st.randoms())
def test_neither_order_nor_repetition_changes_the_split(items, random):
    spans = split(items)
    assert set(split(random.sample(items, len(items)))) == set(spans)
    assert set(split(items, *sides(spans))) == set(spans)


@given(st.integers(1, 8), st.integers(1, 8))
def test_what_was_trained_on_is_not_tested_on_as_data_grows(before, more):
    trained, tested = sides(split(grid(before, 1)))
    trained_now, tested_now = sides(split(grid(before + more, 1), trained, tested))
    assert not trained & tested_now
    assert not (tested - trained) & trained_now


def test_the_strictest_split_is_taken_class_by_class():
    items = (
        grid(5, 2, "a") + grid(1, 4, "b") + grid(1, 1, "c") + [Item("d", "d", None, 150, WINDOW)]
    )
    methods = {span.id[0]: span.method for span in split(items)}
    assert methods == {"a": "specimen", "b": "recording", "c": "time", "d": "none"}
    assert describe_split(methods).startswith("by specimen (1 of 4 classes), by recording (1 of 4")


def test_the_gap_is_a_window_and_shrinks_for_a_short_recording():
    def gap(length):
        head, tail = split([Item("a", "a", None, length, WINDOW)])
        return tail.start - head.stop

    assert [gap(length) for length in (5000, 360, 200)] == [WINDOW, 20, 0]


@given(ITEMS, st.data())
def test_no_sample_that_files_share_is_on_both_sides(items, data):
    place = st.builds(Place, st.sampled_from("wxyz"), st.integers(-20 * WINDOW, 20 * WINDOW))
    by_id = {item.id: replace(item, place=data.draw(place)) for item in items}
    spans, samples = split(list(by_id.values())), defaultdict(set)
    for span in spans:
        source, offset = by_id[span.id].place
        samples[span.role] |= {(source, offset + n) for n in range(span.start, span.stop)}
    assert not samples["train"] & samples["test"]
    assert {by_id[i].label for i in sides(spans)[0]} == {item.label for item in items}
    assert {by_id[i].label for i in sides(spans)[1]} == {
        by_id[s.id].label for s in spans if s.method != "none"
    }
    assert set(split(list(by_id.values())[::-1], *sides(spans))) == set(spans)


def test_a_class_cut_from_one_signal_is_split_by_time_unless_another_class_shares_it():
    cuts = [Item(str(n), "a", f"s{n}", 400, WINDOW, Place("0", 200 * n)) for n in range(9)]
    assert {(s.role, s.method) for s in split(cuts)} == {("train", "time"), ("test", "time")}
    cuts[0] = replace(cuts[0], label="b")
    assert {(s.role, s.method) for s in split(cuts)} == {("train", "none")}
