"""LPIPS, from the `lpips` package, on a VGG-16 that is read from a file."""

import os
import pickletools
import warnings
from pathlib import Path

import numpy as np
import torch

from ..models.networks import Network, best_device, building_for_checkpoint, load_strictly, read_weights
from ..util.packages import optional_imports

_BYTES_PER_PIXEL = 4000


def load_lpips(path: str | os.PathLike[str], device: torch.device | None = None) -> Network:
    """`path` holds torchvision's ImageNet VGG-16. LPIPS's own few weights come with its package."""
    with optional_imports():
        import lpips

    path = Path(path)
    with warnings.catch_warnings(), building_for_checkpoint():
        warnings.simplefilter("ignore")  # It calls torchvision with an argument that has been renamed.
        model = lpips.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False)
    slice_of = {key.split(".", 2)[2]: key for key in model.state_dict() if key.startswith("net.")}
    backbone = {
        slice_of.get(key[9:], key): value for key, value in read_weights(path).items() if key[:9] == "features."
    }
    own = _linear_layers(Path(str(lpips.__file__)).parent / "weights" / "v0.1" / "vgg.pth")
    # Some releases register the linear layers a second time, as a list.
    listed = {key: own[key.replace("lins.", "lin")] for key in model.state_dict() if key.startswith("lins.")}
    weights = {**model.scaling_layer.state_dict(prefix="scaling_layer."), **backbone, **own, **listed}
    load_strictly(model, weights, f"'{path.name}' is not VGG-16. Use model.safetensors from timm/vgg16.tv_in1k.")
    return Network(f"lpips ({path.name})", model, device or best_device())


def _linear_layers(path: Path) -> dict[str, torch.Tensor]:
    """The package's file is in torch's first format, which torch now reads only by unpickling all of it.

    So it is only parsed. It is five pickles, and then each tensor's length and floats, in the order of the last pickle.
    """
    with path.open("rb") as file:
        *_, tensors, order = (
            [word for _, word, _ in pickletools.genops(file) if isinstance(word, str)] for _ in range(5)
        )
        stored = {key: np.fromfile(file, "<f4", int(np.fromfile(file, "<i8", 1)[0])) for key in order}
    names, keys = [word for word in tensors if word.endswith(".weight")], [word for word in tensors if word in stored]
    return {name: torch.from_numpy(stored[key]).view(1, -1, 1, 1) for name, key in zip(names, keys, strict=True)}


@torch.inference_mode()
def lpips_distance(network: Network, first: np.ndarray, second: np.ndarray) -> float:
    """Between two (H, W, 3) uint8 images."""
    model = network.ready(first.size // 3 * _BYTES_PER_PIXEL)
    images = torch.from_numpy(np.stack([first, second])).to(network.device).permute(0, 3, 1, 2) / 255
    return float(model(images[:1], images[1:], normalize=True))
