"""Text that is safe to open in a spreadsheet."""

FORMULA_STARTS = tuple("=+-@\t\r")


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text
