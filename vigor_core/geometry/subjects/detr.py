"""DETR (Carion et al., 2020), for inference: boxes around the objects of COCO.

transformers builds its backbone with timm, which ComfyUI does not bring. torchvision's ResNet takes the same weights.
"""

import math

import torch
from torch import nn
from torchvision.models import resnet50
from torchvision.ops import FrozenBatchNorm2d, box_convert

from ...models.networks import Weights, building_for_checkpoint, load_strictly

_WIDTH, _HEADS, _LAYERS, _QUERIES, _CLASSES = 256, 8, 6, 100, 92


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))

    def forward(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        projected = self.q_proj(queries), self.k_proj(keys), self.v_proj(values)
        heads = (part.unflatten(1, (_HEADS, -1)).transpose(0, 1) for part in projected)
        return self.out_proj(nn.functional.scaled_dot_product_attention(*heads).transpose(0, 1).flatten(1))


class _Layer(nn.Module):
    def __init__(self, decodes: bool) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        if decodes:
            self.encoder_attn, self.encoder_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        self.fc1, self.fc2 = nn.Linear(_WIDTH, 8 * _WIDTH), nn.Linear(8 * _WIDTH, _WIDTH)
        self.final_layer_norm = nn.LayerNorm(_WIDTH)

    def forward(self, tokens: torch.Tensor, positions: torch.Tensor, *picture: torch.Tensor) -> torch.Tensor:
        """`picture` holds the keys and values that a decoding layer attends to."""
        tokens = self.self_attn_layer_norm(tokens + self.self_attn(tokens + positions, tokens + positions, tokens))
        if picture:
            tokens = self.encoder_attn_layer_norm(tokens + self.encoder_attn(tokens + positions, *picture))
        return self.final_layer_norm(tokens + self.fc2(self.fc1(tokens).relu()))


class Detr(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = resnet50(norm_layer=FrozenBatchNorm2d)
        self.backbone.fc = self.backbone.avgpool = nn.Identity()
        self.input_projection = nn.Conv2d(2048, _WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(_QUERIES, _WIDTH)
        self.encoder, self.decoder = (
            nn.ModuleList(_Layer(decodes) for _ in range(_LAYERS)) for decodes in (False, True)
        )
        self.layernorm = nn.LayerNorm(_WIDTH)
        self.class_labels_classifier = nn.Linear(_WIDTH, _CLASSES)
        self.bbox_predictor = nn.ModuleList(nn.Linear(_WIDTH, width) for width in (_WIDTH, _WIDTH, 4))

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """For one normalised image (3, H, W): each query's class probabilities, and its box from 0 to 1."""
        rows, columns = (-(-side // 32) for side in image.shape[1:])
        features = self.input_projection(self.backbone(image[None]).view(1, -1, rows, columns))[0].flatten(1).T
        positions = _sine_positions(rows, columns).to(features)
        for layer in self.encoder:
            features = layer(features, positions)
        queries = self.query_position_embeddings.weight
        objects = torch.zeros_like(queries)
        for layer in self.decoder:
            objects = layer(objects, queries, features + positions, features)
        objects = self.layernorm(objects)
        first, second, last = self.bbox_predictor
        boxes = last(second(first(objects).relu()).relu()).sigmoid()
        return self.class_labels_classifier(objects).softmax(dim=1), box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)


def _sine_positions(rows: int, columns: int) -> torch.Tensor:
    """(rows x columns, width): the row's sines and cosines, then the column's."""
    rates = 2 * math.pi / 10_000 ** torch.arange(0, 1, 4 / _WIDTH)
    grid = torch.cartesian_prod(torch.arange(1, rows + 1) / rows, torch.arange(1, columns + 1) / columns)
    angles = grid[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def detr_from_weights(weights: Weights, wrong: str) -> Detr:
    def our_name(key: str) -> str:
        key = key.removeprefix("model.").replace("conv_encoder.model.", "").replace(".layers.", ".")
        return key.replace("decoder.layernorm", "layernorm")

    with building_for_checkpoint():
        module = Detr()
    load_strictly(module, {our_name(key): value for key, value in weights.items() if "num_batches" not in key}, wrong)
    return module
