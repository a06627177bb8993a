"""A finding's life, on conditions alone."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.tables import SEVERITIES
from pipelines.findings import life
from pipelines.findings.conditions import Condition


def day(number):
    return pd.Timestamp("2026-01-01", tz="UTC") + pd.Timedelta(days=number)


def fault(start, end, ongoing=True, severity="alert", name=None):
    return Condition(
        "sensor_fault", "a", "a", "", "", severity, day(start), day(end), ongoing, fault=name
    )


class Book(list):
    def report(self, *conditions, over=False):
        self += life.reconcile(self, conditions, lambda _: over, ("m", "s"), day(99))
        return [(finding["state"], (finding["start"] - day(0)).days) for finding in self]

    def do(self, deed, since=0):
        life.apply(self[-1], {"deed": deed, "at": day(99), "since": day(since)})


@pytest.fixture
def book():
    (book := Book()).report(fault(10, 12))
    return book


def test_worsening_keeps_the_id_and_the_onset_and_undoes_an_acknowledgement(book):
    (first,) = (dict(finding) for finding in book)
    book.do("ack")
    assert book.report(fault(8, 13)) == [("acknowledged", 10)]
    assert book.report(fault(5, 14, severity="danger")) == [("open", 10)]
    book.report(fault(5, 15))
    assert (book[0]["id"], book[0]["severity"]) == (first["id"], "danger")


def test_only_evidence_closes_one_whose_condition_is_no_longer_reported(book):
    assert book.report() == [("open", 10)]
    assert book.report(fault(9, 11, ongoing=False)) == [("open", 10)]  # by a model that sees less
    assert book.report(over=True) == [("closed", 10)]


def test_a_fault_that_returns_is_a_new_finding(book):
    assert book.report(fault(10, 13, False), fault(20, 21)) == [("closed", 10), ("open", 20)]
    # Its onset is traced back over the first, which stays as it was.
    assert book.report(fault(10, 13, False), fault(9, 22)) == [("closed", 10), ("open", 20)]


@pytest.mark.parametrize("deed", ["dismiss", "accept"])
@pytest.mark.parametrize("change", [{"severity": "danger"}, {"name": "inner"}])
def test_what_a_person_has_closed_returns_only_worse_or_as_another_fault(deed, change):
    (book := Book()).report(fault(10, 12, name="outer"))
    book.do(deed)
    assert book.report(fault(10, 20, name="outer")) == [("closed", 10)]
    for end in (21, 22):
        assert book.report(fault(10, end, **change)) == [("closed", 10), ("open", 10)]


def test_what_shows_after_a_repair_is_another_fault(book):
    book.do("repaired", since=11)
    assert book.report(fault(10, 12)) == [("closed", 10)]  # not yet judged again
    assert book.report(fault(10, 11, False), fault(12, 12)) == [("closed", 10), ("open", 12)]


@given(
    st.lists(
        st.sampled_from(["ack", "confirm", "dismiss", "repaired"])
        | st.tuples(
            st.integers(0, 9), st.integers(0, 9), st.booleans(), st.sampled_from(SEVERITIES)
        ),
        max_size=12,
    )
)
def test_no_course_of_events_moves_an_onset_lowers_a_severity_or_repeats_itself(events):
    book, seen = Book(), {}
    for event in events:
        if isinstance(event, tuple):
            condition = fault(event[0], event[0] + event[1], *event[2:])
            once = book.report(condition)
            assert book.report(condition) == once
        elif book:
            book.do(event, (book[-1]["end"] - day(0)).days)
        assert len({finding["id"] for finding in book}) == len(book)
        assert sum(finding["state"] != "closed" for finding in book) <= 1
        for finding in book:
            now = finding["start"], SEVERITIES.index(finding["severity"])
            before = seen.get(finding["id"], now)
            assert (now[0], now[1] >= before[1]) == (before[0], True)
            seen[finding["id"]] = now
