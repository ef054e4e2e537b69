"""The tables of docs/benchmarks.md. Each follows a comment with its benchmark's name."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"


def table_lines(rows):
    for number, row in enumerate(rows):
        yield "| " + " | ".join(row) + " |"
        if number == 0:
            yield "|---" * len(row) + "|"


def with_table(text, name, lines):
    found = re.search(rf"^<!-- {name} -->\n((?:\|.*\n)+)", text, re.MULTILINE)
    if not found:
        raise LookupError(f"The page has no table after '<!-- {name} -->'.")
    return text[: found.start(1)] + "".join(f"{line}\n" for line in lines) + text[found.end(1) :]
