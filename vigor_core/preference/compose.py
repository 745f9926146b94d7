"""Compose a prompt suite from scenes, shots and camera moves."""

import math
import random
from collections.abc import Sequence
from typing import Literal, get_args

from ..store.entries import Prompt
from ..util.errors import VigorError
from .prompts import MOST_PROMPTS, suite

Setting = Literal["both", "indoor", "outdoor"]
Content = Literal["both", "static", "dynamic"]
SETTINGS: tuple[Setting, ...] = get_args(Setting)
CONTENTS: tuple[Content, ...] = get_args(Content)

# Each scene, with something that can move in it.
_SCENES = {
    "indoor": {
        "a library with tall oak shelves and arched windows": "A reader walks between the shelves",
        "a farmhouse kitchen with copper pans and a tiled wall": "Steam rises from a pot",
        "a living room with a brick fireplace and a patterned rug": "A cat crosses the rug",
        "a hotel lobby with marble columns and a wide staircase": "A porter wheels a trolley past",
        "a carpenter's workshop with tools hung on the walls": "A carpenter planes a board",
        "an attic bedroom with bare beams and a quilted bed": "A curtain sways at the window",
        "a museum hall with statues and framed paintings": "Two visitors stroll past",
        "a greenhouse with iron ribs and rows of clay pots": "A gardener waters the plants",
        "a railway concourse with a steel roof and a large clock": "Travellers cross the floor",
        "a small cafe with a mosaic floor and bentwood chairs": "A waiter carries a tray",
        "a stone chapel with carved pews and stained glass": "Candles flicker by the altar",
        "a warehouse with steel racks and stacked crates": "A forklift drives down the aisle",
    },
    "outdoor": {
        "a cobbled square with timbered houses and a fountain": "Pigeons take off from the cobbles",
        "a ruined castle on a rocky hill": "A flag waves on the tower",
        "a fishing harbour with painted boats and stone quays": "A small boat glides in",
        "a wooden temple with a gravel garden and lanterns": "A monk sweeps the path",
        "a city street with brick fronts and fire escapes": "A cyclist rides past",
        "a red sandstone canyon with layered cliffs": "A hiker follows the trail",
        "a hillside village with white walls and tiled roofs": "Laundry flutters on a line",
        "a stone viaduct above a wooded valley": "A train crosses it",
        "a market lane with striped awnings and fruit stalls": "Shoppers move between the stalls",
        "a cloister with carved arches around a lawn": "A woman walks under the arches",
        "a farmyard with a timber barn and an old tractor": "A dog trots across the yard",
        "an ancient theatre with worn steps and broken columns": "A child climbs the steps",
    },
}
SHOTS = ("Wide shot", "Eye-level shot", "Low-angle shot", "High-angle shot", "Medium shot")
MOVES = (
    "dollies slowly forward",
    "pulls steadily back",
    "tracks to the left",
    "tracks to the right",
    "orbits clockwise",
    "orbits anticlockwise",
    "rises on a crane",
    "glides forward while turning right",
)


def compose_prompts(
    count: int,
    seed: int = 0,
    setting: Setting = "both",
    content: Content = "both",
    scenes: Sequence[str] = (),
    shots: Sequence[str] = (),
    moves: Sequence[str] = (),
) -> tuple[Prompt, ...]:
    """Different combinations, in a seeded order. A longer suite begins with the shorter one.

    A list that is given takes the place of the built-in one. The user's scenes say for themselves what moves.
    """
    places = [f"{scene.rstrip('.')}." for scene in scenes] or [
        f"{scene}. {action if kind == 'dynamic' else 'Nothing in the scene moves'}."
        for where, known in _SCENES.items()
        for scene, action in known.items()
        for kind in ("static", "dynamic")
        if setting in ("both", where) and content in ("both", kind)
    ]
    parts = [list(dict.fromkeys(part)) for part in (shots or SHOTS, places, moves or MOVES)]
    total = math.prod(map(len, parts))
    if not 1 <= count <= min(total, MOST_PROMPTS):
        raise VigorError(
            f"These scenes, shots and moves give at most {min(total, MOST_PROMPTS):,} prompts, not {count:,}. "
            "Ask for fewer, or add your own."
        )
    chance = random.Random(seed)
    chosen: dict[tuple[str, ...], None] = {}
    while len(chosen) < count:
        chosen[tuple(chance.choice(part) for part in parts)] = None
    return suite(Prompt(f"{shot} of {place} The camera {move.rstrip('.')}.") for shot, place, move in chosen)
