"""The released checkpoints, and their download from Hugging Face."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..util.errors import ModelError
from ..util.packages import optional_imports
from ..util.progress import Progress, silent

WEIGHT_SUFFIXES = (".safetensors", ".sft", ".pt", ".pth")


@dataclass(frozen=True)
class Release:
    repository: str
    file: str
    terms: str

    def fetch(self, folder: Path | None = None, progress: Progress = silent) -> Path:
        """The file under `folder`, or in Hugging Face's cache. It is downloaded if it is not there."""
        target = None if folder is None else folder / self.repository.partition("/")[2]
        if target is not None and (target / self.file).is_file():
            return target / self.file
        with optional_imports():
            from huggingface_hub import hf_hub_download

        options: dict[str, Any] = {} if progress is silent else {"tqdm_class": _progress_bar_class(progress)}
        try:
            return Path(hf_hub_download(self.repository, self.file, local_dir=target, **options))
        except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
            raise ModelError(
                f"Cannot download {self.file} from https://huggingface.co/{self.repository} "
                f"({type(error).__name__}: {str(error).partition(chr(10))[0]}). For a gated model, accept its terms "
                f"there and set HF_TOKEN. Or download it by hand{f' into {folder}' if folder else ''}."
            ) from error


def _progress_bar_class(progress: Progress) -> type:
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **ignored: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def display(self, *ignored: Any, **also: Any) -> None:
            """Draw nothing: `progress` shows it."""

        def update(self, n: float = 1) -> None:
            super().update(n)
            progress(self.n / self.total if self.total else 0.0)

    return Bar


VGGT_RELEASES = (
    Release("facebook/VGGT-1B", "model.safetensors", "5 GB, non-commercial"),
    Release("facebook/VGGT-1B-Commercial", "vggt_1B_commercial.pt", "5 GB, gated"),
)
COTRACKER_RELEASES = (Release("facebook/cotracker3", "scaled_offline.pth", "100 MB, non-commercial"),)
DETR_RELEASES = (Release("facebook/detr-resnet-50", "model.safetensors", "170 MB, Apache-2.0"),)
SAM2_RELEASES = (Release("facebook/sam2.1-hiera-tiny", "model.safetensors", "160 MB, Apache-2.0"),)
LPIPS_RELEASES = (Release("timm/vgg16.tv_in1k", "model.safetensors", "550 MB, BSD"),)
