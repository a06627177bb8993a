"""Which of a historian's quality codes mean that a value can be trusted."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

from data_contracts.errors import SettingNeededError, listing

GOOD = re.compile(
    r"(good|gut|bon|buen|buon|bom|boa\b|goed|ok\b|okay|normal|valid|gültig|healthy|正常|良好).*|g"
)
BAD = re.compile(
    r".*(bad|schlecht|uncertain|unsicher|questionable|suspect|doubtful|error|fail|fault|invalid"
    r"|ungültig|stale|timeout|mauvais|offline|no data).*|b|u"
)
ONE_IS_GOOD = re.compile(r"(?<!in)valid|good")
ONE_IS_BAD = re.compile(r"questionable|invalid|bad|error")


def _folded(code: str) -> str:
    """In small letters of the usual width."""
    return normalize("NFKC", code).casefold()


def _number(code: str) -> float | None:
    code = {"true": "1", "false": "0"}.get(code := _folded(code), code)
    try:
        return int(code, 16) if code.startswith("0x") else float(code.replace(",", "."))
    except ValueError:
        return None


def is_word(code: str) -> bool:
    return bool(GOOD.fullmatch(_folded(code)) or BAD.fullmatch(_folded(code)))


def is_code(code: str) -> bool:
    return is_word(code) or ((number := _number(code)) is not None and number % 1 == 0)


def settles(codes: Counter[str]) -> bool:
    """Whether these codes show the convention, whatever others may follow."""
    return any(GOOD.fullmatch(_folded(code)) or _number(code) == 192 for code in codes)


def judge(heading: str, codes: Counter[str], declared: Sequence[str]) -> Callable[[str], bool]:
    """Tells a good code. 0 is good in OPC UA and PI and bad in OPC DA, so `codes` must decide."""
    if ONE_IS_BAD.search(heading.casefold()):
        return lambda code: _number(code) == 0
    if declared:
        words, numbers = set(map(_folded, declared)), set(map(_number, declared))
        return lambda code: _folded(code) in words or _number(code) in numbers - {None}
    low, high = _good_numbers(heading, codes)

    def is_good(code: str) -> bool:
        number = _number(code)
        return bool(GOOD.fullmatch(_folded(code))) if number is None else low <= number <= high

    return is_good


def _good_numbers(heading: str, codes: Counter[str]) -> tuple[float, float]:
    numbers = Counter[float]()
    for code, count in codes.items():
        if (number := _number(code)) is not None:
            numbers[number] += count
    if any(number == 128 or 192 <= number <= 219 for number in numbers):
        return 128, 255  # OPC DA, Ignition and WinCC
    if settles(codes) or all(map(is_word, codes)):
        return 1, 0
    if 100 in numbers:
        return 100, 100
    if numbers and (ONE_IS_GOOD.search(heading.casefold()) or "true" in map(_folded, codes)):
        return 1, 1
    if 0 in numbers and all(number <= 0 or number >= 2**30 for number in numbers):
        return 0, 0
    for number in (0, 1):
        if numbers[number] >= 0.8 * codes.total():
            return number, number
    raise SettingNeededError(
        f'"{heading}" holds the codes {listing(sorted(codes), 8)}, and it is unclear which are '
        "good; set `good_quality`",
        "good_quality",
    )
