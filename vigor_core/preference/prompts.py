"""Prompt suites, and their files."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..store.entries import Prompt
from ..util.errors import VigorError

MOST_PROMPTS = 100_000
SUFFIXES = (".txt", ".csv", ".tsv", ".jsonl", ".ndjson")
_MOST_BYTES = 100_000_000
_TITLE_LINES, _LONGEST_HEADER = 4, 10_000
_TEXT_NAMES = ("prompt", "prompts", "positive prompt", "caption", "text")
_IMAGE_NAMES = ("image", "start image", "image path")

Row = tuple[int, str, str]
"""A line's number, its prompt and its image."""


def suite(prompts: Iterable[Prompt]) -> tuple[Prompt, ...]:
    """In order, without repeats and empty ones."""
    found = tuple(prompt for prompt in dict.fromkeys(prompts) if prompt.text)
    if not 1 <= len(found) <= MOST_PROMPTS:
        raise VigorError(f"There are {len(found):,} prompts. A suite takes from 1 to {MOST_PROMPTS:,}.")
    return found


def read_prompts(path: Path) -> tuple[Prompt, ...]:
    """From text, CSV or JSON Lines. An image's path starts from the file's folder."""
    readers = dict(zip(SUFFIXES, (_text, _table, _table, _json_lines, _json_lines), strict=True))
    try:
        if not path.is_file():
            raise VigorError("There is no such file. Check its name and folder.")
        if path.suffix.lower() not in readers:
            raise VigorError("Prompts are read from .txt, .csv and .jsonl files. Save it as one of those.")
        if path.stat().st_size > _MOST_BYTES:
            raise VigorError(f"It is larger than {_MOST_BYTES // 10**6} MB. Split it.")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return suite(_prompt(row, path.parent) for row in readers[path.suffix.lower()](text))
    except UnicodeError as error:
        raise VigorError(f"'{path.name}' is not UTF-8 text. Save it as UTF-8; in Excel, as CSV UTF-8.") from error
    except VigorError as error:
        raise VigorError(f"Cannot read '{path.name}'. {error}") from error


def _prompt(row: Row, folder: Path) -> Prompt:
    line, text, name = row
    if not (name := name.strip().strip('"')):
        return Prompt(text)
    if not text.strip():
        raise VigorError(f"Line {line} has an image and no prompt. Add one, or remove the line.")
    if not (image := folder / name.replace("\\", "/")).is_file():
        raise VigorError(f"Line {line} names the image '{name}', which is not there. Paths start from its folder.")
    return Prompt(text, image)


def _text(text: str) -> Iterator[Row]:
    return ((number, line, "") for number, line in enumerate(text.split("\n"), 1) if line.split()[:1] != ["#"])


def _column(names: Iterable[str], wanted: tuple[str, ...]) -> int | None:
    plain = [" ".join(name.replace("_", " ").casefold().split()) for name in names]
    return next((plain.index(name) for name in wanted if name in plain), None)


def _table(text: str) -> Iterator[Row]:
    """The header says which separator the file uses. Anything above it is a title, even one that reads "Prompts"."""
    lines, headers = text.split("\n"), []
    for above, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:_LONGEST_HEADER].strip()], delimiter=separator, skipinitialspace=True), [])
            if (column := _column(cells, _TEXT_NAMES)) is not None:
                headers.append((above, separator, column, sum(map(bool, cells))))
                break
    if not headers:
        raise VigorError("It has no column named 'prompt'. Add a header row, or save one prompt a line as .txt.")

    def heads_columns(above: int, separator: str, column: int, cells: int) -> bool:
        """In a file of one column, a prompt such as "text, in neon" looks like a header too."""
        below = [separator in line for line in lines[above + 1 : above + 20] if line.strip()]
        return cells > 1 and above <= headers[0][0] + _TITLE_LINES and sum(below) > len(below) / 2

    above, separator, column, _ = next((header for header in headers if heads_columns(*header)), headers[0])
    return _rows("\n".join(lines[above:]), separator, column, above)


def _rows(text: str, separator: str, column: int, above: int) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        image = _column(header, _IMAGE_NAMES)
        for cells in reader:
            line = above + reader.line_num
            if len(header) == 1:  # There is no other column, so a comma that nobody quoted is part of the prompt.
                cells = [", ".join(filter(None, cells))]
            if any(cell.strip() for cell in cells[len(header) :]):
                raise VigorError(f"Line {line} has more cells than the header. Put its prompt in double quotes.")
            if cells != header:
                cells += [""] * len(header)
                yield line, cells[column], "" if image is None else cells[image]
    except csv.Error as error:
        raise VigorError(
            f"Line {above + reader.line_num} is not valid CSV ({error}). Close each quote, and double those inside."
        ) from error


def _json_lines(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError as error:
            raise VigorError(f'Line {number} is not JSON. Write each line as {{"prompt": "..."}}.') from error
        record = record if isinstance(record, dict) else {"prompt": record}
        columns = _column(record, _TEXT_NAMES), _column(record, _IMAGE_NAMES)
        prompt, image = (None if column is None else list(record.values())[column] for column in columns)
        if not isinstance(prompt, str) or not isinstance(image, str | None):
            raise VigorError(f'Line {number} needs text for "prompt", and for "image" if it has one.')
        yield number, prompt, image or ""
