"""The released checkpoints, and their download from Hugging Face."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..util.errors import ModelError
from ..util.files import commit, short_hash
from ..util.packages import optional_imports
from ..util.progress import Progress, silent

WEIGHT_SUFFIXES = (".safetensors", ".sft", ".pt", ".pth")
_LONGEST_TIMEOUT = 24 * 60 * 60


@dataclass(frozen=True)
class Release:
    repository: str
    file: str
    terms: str

    @property
    def link(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def place_in(self, folder: Path) -> Path:
        return folder / self.repository.partition("/")[2] / self.file

    def fetch(self, folder: Path | None = None, progress: Progress = silent) -> Path:
        """The file under `folder`, or in Hugging Face's cache. It is downloaded if it is not there."""
        if folder is not None and self.place_in(folder).is_file():
            return self.place_in(folder)
        with optional_imports():
            import huggingface_hub.constants

        # A timeout that is set very high, to mean none, overflows in the HTTP library of the newest hubs.
        constants = huggingface_hub.constants
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT)
        try:
            if folder is None:
                return Path(huggingface_hub.hf_hub_download(self.repository, self.file))
            return _download(huggingface_hub.hf_hub_url(self.repository, self.file), self.place_in(folder), progress)
        except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
            status = getattr(getattr(error, "response", None), "status_code", None)
            advice = "If it is gated, accept its terms there and set HF_TOKEN"
            if status not in (401, 403):
                advice = "Check the connection, the free disk space and HF_HUB_OFFLINE, and run again"
            raise ModelError(
                f"Cannot download {self.file} from {self.link} ({type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]}). {advice}, or download it by hand"
                f"{f' into {folder}' if folder else ''}."
            ) from error


def _download(url: str, target: Path, progress: Progress) -> Path:
    """Over plain HTTP, since `hf_hub_download` may hand the work to Xet, which cannot be cancelled. It resumes."""
    from huggingface_hub import constants, get_hf_file_metadata
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined, unused-ignore]

    found, headers = get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT), build_hf_headers()
    if urlsplit(found.location).netloc != urlsplit(url).netloc:
        headers.pop("authorization", None)  # The address is signed, and the token is for the hub alone.

    class Watched(io.BufferedWriter):
        def write(self, data: Any) -> int:
            progress((self.tell() + len(data)) / found.size if found.size else 0.0)
            return super().write(data)

    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f".{short_hash(found.etag)}.part")
    with Watched(io.FileIO(part, "a")) as file:
        http_get(found.location, file, resume_size=file.tell(), headers=headers, expected_size=found.size)
    commit(part, target)
    return target


VGGT_RELEASES = (
    Release("facebook/VGGT-1B", "model.safetensors", "5 GB, non-commercial"),
    Release("facebook/VGGT-1B-Commercial", "vggt_1B_commercial.pt", "5 GB, gated"),
    Release("facebook/VGGT_tracker_fixed", "model_tracker_fixed_e20.pt", "5 GB, non-commercial"),
)
COTRACKER_RELEASES = (Release("facebook/cotracker3", "scaled_offline.pth", "100 MB, non-commercial"),)
DETR_RELEASES = (Release("facebook/detr-resnet-50", "model.safetensors", "170 MB, Apache-2.0"),)
SAM2_RELEASES = (Release("facebook/sam2.1-hiera-tiny", "model.safetensors", "160 MB, Apache-2.0"),)
LPIPS_RELEASES = (Release("timm/vgg16.tv_in1k", "model.safetensors", "550 MB, BSD"),)
