"""The files of a GB3DV-25k download, in its tar archives or unpacked."""

import io
import tarfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from ..models.networks import read_checkpoint
from ..util.errors import VigorError


def last_parts(written: str) -> str:
    """The listing's paths were written on the authors' machine. The last three parts are category, prompt and file."""
    parts = PurePosixPath(str(written).replace("\\", "/")).parts[-3:]
    return "/".join(part for part in parts if part not in ("..", "/"))


class Download(ExitStack):
    """Files are named by `last_parts`. Archives are read in place, which spares a third copy on the disk."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._members = folder, dict[str, tuple[tarfile.TarFile, tarfile.TarInfo]]()
        with ExitStack() as opened:
            for path in sorted(folder.glob("[!.]*.tar")):
                try:
                    archive = opened.enter_context(tarfile.open(path, "r:"))
                    self._members |= {last_parts(each.name): (archive, each) for each in archive if each.isfile()}
                except tarfile.TarError as error:
                    raise VigorError(f"'{path.name}' is cut off or is no tar archive. Download it again.") from error
            self.push(opened.pop_all())

    def unpacked(self, name: str) -> Path:
        return self._folder / "input_latent" / name

    def size(self, name: str) -> int:
        """0 if it is not there."""
        if self.unpacked(name).is_file():
            return self.unpacked(name).stat().st_size
        return self._members[name][1].size if name in self._members else 0

    def load(self, name: str) -> Any:
        if self.unpacked(name).is_file():
            return read_checkpoint(self.unpacked(name))
        archive, member = self._members.get(name, (None, None))
        if not (stream := archive and member and archive.extractfile(member)):
            raise VigorError(f"'{name}' is neither in a tar archive nor in input_latent. Download the missing parts.")
        return read_checkpoint(Path(name), io.BytesIO(stream.read()))
