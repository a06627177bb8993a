"""A recording's grade, and how far the recordings before it bear it out."""

import re

CLEAR, RAISED, SYMPTOM, SEVERE = range(4)  # RAISED opens no alert, and ends none
PERSISTENCE = 5  # recordings, of which most must agree
REMEMBERED = 20
RECURRING = 4  # separate spells of a symptom among those, such as at one duty in several


def followed_by(grades: str, grade: int) -> str:
    """`grades` are those of the last few recordings, a digit each."""
    return f"{grades}{grade}"[-REMEMBERED:]


def usual(grades: str) -> int:
    if len(re.findall(f"[{SYMPTOM}{SEVERE}]+", grades)) >= RECURRING:
        return SEVERE if grades.count(str(SEVERE)) >= RECURRING else SYMPTOM
    return int(sorted(grades[-PERSISTENCE:].zfill(PERSISTENCE))[PERSISTENCE // 2])


def lasting(grades: str) -> int:
    """Of the last one."""
    return SEVERE if grades.endswith(2 * str(SEVERE)) else min(int(grades[-1]), usual(grades))
