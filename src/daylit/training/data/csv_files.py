"""Reading CSV files as people and spreadsheets save them."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from daylit.errors import DataError, as_file_error

SEPARATORS = ",;\t|"


class Row(dict[str, str]):
    """One row's cells by lower-case column name. It knows its line, so that an error can name it."""

    def __init__(self, cells: Mapping[str, str], path: Path, line: int) -> None:
        super().__init__(cells)
        self.path, self.line = path, line

    def error(self, cause: str) -> DataError:
        """Return an error about this row."""
        return DataError(self.path, f"line {self.line}: {cause}")

    def number(self, column: str) -> float:
        """Read a cell as a number, with a decimal point or a decimal comma."""
        try:
            if math.isfinite(value := float(self[column].replace(",", "."))):
                return value
        except ValueError:
            pass
        raise self.error(f"{column} is {self[column]!r}, which is not a number")


def read_table(path: Path, columns: Sequence[str], aliases: Mapping[str, str] | None = None) -> list[Row]:
    """Return the rows under the first line that names all of `columns`. Titles above it and empty rows are skipped."""
    with as_file_error(path, DataError):
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise DataError(path, "not UTF-8 text; save it as CSV UTF-8") from error
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise DataError(path, f"line {reader.line_num}: {error}") from error
        for position, (_, cells) in enumerate(lines):
            header = [(aliases or {}).get(cell.lower(), cell.lower()) for cell in cells]
            if set(columns) <= set(header):
                if twice := [name for name in columns if header.count(name) > 1]:
                    raise DataError(path, f"has two columns for {twice[0]}")
                return [
                    _row(path, header, *line) for line in lines[position + 1 :] if any(line[1]) and line[1] != cells
                ]
    raise DataError(path, f"no line names the columns {', '.join(columns)}")


def _row(path: Path, header: list[str], line: int, cells: list[str]) -> Row:
    row = Row(dict(zip(header, cells + [""] * len(header), strict=False)), path, line)
    if any(cells[len(header) :]):
        raise row.error("has more cells than the header; put quotes around a cell that holds the separator")
    return row
