"""A folder of start images, as prompts."""

from collections.abc import Callable
from pathlib import Path

from ..store.entries import Prompt
from ..util.errors import VigorError
from ..video.paths import IMAGE_SUFFIXES, Listing
from .prompts import suite

_PICTURES = IMAGE_SUFFIXES - {".exr"} | {".jfif", ".avif"}
_FOLDER_RECORDS = ("thumbs.db", "desktop.ini")


def read_start_images(
    folder: Path, text: str = "", check: Callable[[list[Path]], None] = lambda files: None
) -> tuple[tuple[Prompt, ...], list[str]]:
    """The prompts of a whole tree, and notes on what was left out. `check` sees the files before any is read.

    A picture's prompt is in the .txt file of its name. Without one, it is `text`.
    """
    if not folder.is_dir():
        raise VigorError(f"There is no folder '{folder.name}'. Name the folder that holds the start images.")
    visible = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    files, listing = (
        sorted(path for path in visible if not path.is_dir() and path.name.lower() not in _FOLDER_RECORDS),
        Listing(folder),
    )
    check(files)
    pictures = [file for file in files if file.suffix.lower() in _PICTURES]
    if not pictures:
        raise VigorError(f"'{folder.name}' holds no pictures. Put PNG, JPEG or WebP files in it.")
    texts = {file.with_suffix(""): file for file in files if file.suffix.lower() == ".txt"}
    captions = {picture: texts.get(picture) or texts.get(picture.with_suffix("")) for picture in pictures}
    used = {*pictures, *captions.values()}
    listing.leave_out(
        [file for file in files if file not in used],
        "neither a caption nor a type of picture that can be read, such as PNG or JPEG",
    )
    prompts: dict[str, Prompt] = {}
    for picture in pictures:
        prompt = Prompt(_caption(captions[picture]) or text, picture)
        if not prompt.text:
            raise VigorError(
                f"'{listing.name_of(picture)}' has no prompt. Type one for all pictures, or put its own in "
                f"'{picture.with_suffix('.txt').name}' beside it."
            )
        if prompts.setdefault(prompt.id, prompt) is not prompt:
            listing.leave_out([picture], "a copy of another picture, with the same prompt")
    return suite(prompts.values()), listing.notes()


def _caption(file: Path | None) -> str:
    if file is None:
        return ""
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except UnicodeError as error:
        raise VigorError(f"'{file.name}' is not UTF-8 text. Save it as UTF-8.") from error
