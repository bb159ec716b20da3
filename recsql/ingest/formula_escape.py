"""Escapes CSV cells that a spreadsheet would evaluate as formulas. `load` reverses the escape."""

import re

# Text that already starts with apostrophes is escaped too, so that the escape is reversible.
FORMULA = r"'*[ \t\n]*[=+\-@]"
_NEEDS_ESCAPE = re.compile(rf"(?!-\d+(?:\.\d+)?(?:[eE][+-]?\d+)?\Z){FORMULA}")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if it looks like a formula and is not a negative number."""
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text
