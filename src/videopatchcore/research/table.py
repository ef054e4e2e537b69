"""A CSV file as a spreadsheet, a script or a person saves it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from ..errors import InputError

VIDEO = r"(video|file|clip)(name|path|id)?|name|path"


class Table:
    """`layouts` has, by name, a pattern for each wanted column. `layout` names the first that the header fits."""

    def __init__(self, path: Path, layouts: Mapping[str, Sequence[str]], example: str) -> None:
        self._path = path
        self._layouts = layouts
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        # The delimiter is whichever makes a header appear.
        for self._delimiter in ",;\t|":
            rows = self._split(text)
            for place, (_, header) in enumerate(rows):
                if found := self._columns_of(header):
                    self.layout, self._columns = found
                    self._header, self._rows = header, rows[place + 1 :]
                    return
        raise InputError(f"{path} has no header row such as {example}.")

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Where each stands, for messages, and its wanted cells."""
        for line, row in self._rows:
            if "".join(row[len(self._header) :]).strip():
                raise InputError(f"Line {line} of {self._path} has more cells than the header.")
            cells = [row[column].strip() if column < len(row) else "" for column in self._columns]
            if "".join(row).strip() and not cells[0].startswith("#") and row != self._header:
                yield f"line {line} of {self._path}", cells

    def number(self, text: str, where: str) -> float:
        """With a decimal point or comma. It can raise a `ValueError`."""
        if self._delimiter != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise InputError(
                f"The comma in {text!r} on {where} could mark thousands or decimals: write it without."
            )
        return float(text.replace(",", "."))

    def _split(self, text: str) -> list[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=self._delimiter, skipinitialspace=self._delimiter != "\t")
        try:
            return [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} of {self._path} is not CSV: {error}.") from None

    def _columns_of(self, header: list[str]) -> tuple[str, list[int]] | None:
        names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in header]
        for layout, patterns in self._layouts.items():
            found = [[place for place, name in enumerate(names) if re.fullmatch(each, name)] for each in patterns]
            if all(found):
                return layout, [places[0] for places in found]
        return None


def plain_number(cell: str) -> str:
    """Without what spreadsheets put before a number, and without an exponent."""
    text = cell.lstrip("+'").replace("\N{MINUS SIGN}", "-")
    return f"{Decimal(text).normalize():f}" if re.fullmatch(r"\d(\.\d+)?[Ee][+-]\d\d?", text) else text


def frame_number(cell: str, where: str) -> int:
    text = plain_number(cell)
    if re.fullmatch(r"[1-9]\d{0,2}([,.'\s]\d{3})+", text) and not re.fullmatch(r"\d+[,.]000", text):
        text = re.sub(r"\D", "", text)
    if re.fullmatch(r"\d{1,12}([.,]0{1,2})?", text):
        return int(re.split("[.,]", text)[0])
    raise InputError(f"{cell!r} on {where} is not a frame number: write a whole number, counted from 0.")
