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
OPC_DA, OPC_UA, WORDS = "OPC DA", "OPC UA", ""
STANDARDS: dict[str, Callable[[int], bool]] = {
    # HDA adds flags above the low 16 bits. WinCC and Ignition count 128 as good too.
    OPC_DA: lambda code: 0 < code < 2**30 and bool(code & 0x80) and not code & 0xFF00,
    # PI, too, has 0 for good. A good status has flags from bit 10 on, or a subcode.
    OPC_UA: lambda code: code == 0 or 2**10 <= code < 2**30,
}


def _folded(code: str) -> str:
    """In small letters of the usual width, and without brackets."""
    return normalize("NFKC", code).casefold().strip("{[(<>)]} ")


def _number(code: str) -> int | None:
    code = {"true": "1", "false": "0"}.get(code := _folded(code), code)
    match = re.fullmatch(r"0x[\da-f]{1,16}|([-+]?\d{1,20})([.,]0*)?", code)
    return (int(match[1]) if match[1] else int(code, 16)) if match else None


def is_word(code: str) -> bool:
    return bool(GOOD.fullmatch(_folded(code)) or BAD.fullmatch(_folded(code)))


def is_code(code: str) -> bool:
    return is_word(code) or _number(code) is not None


def settles(codes: Counter[str]) -> bool:
    """Whether these codes show the convention, whatever others may follow."""
    return any(GOOD.fullmatch(_folded(code)) or _number(code) == 192 for code in codes)


def is_good(code: str, good: Sequence[str]) -> bool:
    """`good` has codes, names of `STANDARDS`, or `WORDS` for any word that means good."""
    if (number := _number(code)) is None:
        worded = WORDS in good or any(name.upper() in STANDARDS for name in good)
        return bool(worded and GOOD.fullmatch(_folded(code))) or _folded(code) in map(_folded, good)
    standards = (STANDARDS[name.upper()] for name in good if name.upper() in STANDARDS)
    return number in map(_number, good) or any(holds(number) for holds in standards)


def settled_convention(rows: Counter[str]) -> str:
    """Among those of several exports. Only OPC DA's is never a guess."""
    return OPC_DA if OPC_DA in rows else max(sorted(rows), key=rows.__getitem__)


def convention(heading: str, codes: Counter[str]) -> str:
    """What is good among numbers. 0 is good in OPC UA and bad in OPC DA, so `codes` must decide."""
    numbers = Counter[int]()
    for code, count in codes.items():
        if (number := _number(code)) is not None:
            numbers[number] += count
    if any(0 < n < 2**30 and (n & 0xFFFF == 128 or 192 <= n & 0xFFFF <= 219) for n in numbers):
        return OPC_DA
    if settles(codes) or all(map(is_word, codes)):
        return WORDS
    if 100 in numbers:
        return "100"
    if numbers and (ONE_IS_GOOD.search(heading.casefold()) or "true" in map(_folded, codes)):
        return "1"
    statuses = numbers and not any(0 < n < 2**10 for n in numbers)
    if statuses and ("status" in heading.casefold() or any(not n or n & 0x400 for n in numbers)):
        return OPC_UA
    for number in (0, 1):
        if numbers[number] >= 0.8 * codes.total():
            return "1" if number else OPC_UA
    raise SettingNeededError(
        f'"{heading}" holds the codes {listing(sorted(codes), 8)}, and it is unclear which are '
        "good; set `good_quality`",
        "good_quality",
    )
