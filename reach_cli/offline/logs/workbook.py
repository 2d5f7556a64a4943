"""Excel workbooks: every visible sheet that has a query column."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from reach_cli.core import bounds
from reach_cli.core.errors import ReachError, TooLarge
from reach_cli.offline.logs.row import Record
from reach_cli.offline.logs.tables import Cells, NoHeader, under_header

_EXCEL_ROWS = 1_048_576
_HARMLESS_BYTES = 4 * bounds.MIB


@contextmanager
def _as_workbook(source: str) -> Iterator[None]:
    """openpyxl has no error of its own: a damaged file raises whatever its parser met."""
    try:
        yield
    except ReachError:
        raise
    except Exception as error:
        raise ReachError(
            f"{source} is not an Excel workbook that can be read: {error}",
            help="save it again as .xlsx or .csv; unpack a .zip first",
        ) from None


def _refuse_bomb(parts: list[zipfile.ZipInfo], source: str) -> None:
    """openpyxl holds styles and rows whole, at a hundred bytes of memory for each byte."""
    plausible = bounds.LOG_WORKBOOK_RATIO * sum(part.compress_size for part in parts)
    limit = min(bounds.LOG_WORKBOOK_BYTES, max(plausible, _HARMLESS_BYTES))
    if sum(part.file_size for part in parts) > limit:
        message = f"{source} unpacks to more than {limit // bounds.MIB} MiB"
        raise TooLarge(message, help="save it as CSV")


def read_workbook(
    stream: IO[bytes], source: str, remark: Callable[[str], None]
) -> Iterator[tuple[str, Iterator[Record]]]:
    from openpyxl import load_workbook

    with _as_workbook(source), warnings.catch_warnings(action="ignore"):
        _refuse_bomb(zipfile.ZipFile(stream).infolist(), source)
        book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    headless = []
    for sheet in sheets:
        name = source if len(sheets) == 1 else f"{source}[{sheet.title}]"
        try:
            records = under_header(_rows(sheet, name), name)
        except NoHeader as error:
            headless.append(error)
        else:
            yield name, records
    if headless and len(headless) == len(sheets):
        raise headless[0]
    for problem in headless:
        remark(f"left out: {problem.message}")


def _rows(sheet: Any, source: str) -> Iterator[Cells]:
    # Some writers state a wrong size, which would cut rows off.
    sheet.reset_dimensions()
    with _as_workbook(source):
        yield from zip(range(1, _EXCEL_ROWS + 1), sheet.iter_rows(values_only=True), strict=False)
