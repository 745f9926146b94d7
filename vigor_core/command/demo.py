"""Write the rendered clips that `make demo` ranks: `python -m vigor_core.command.demo FOLDER`."""

import sys
from pathlib import Path

from ..video.encode import write_video
from ..video.faults import Fault
from ..video.scene import Scene
from ..video.shots import Shot

SHOTS = {
    "sound": Shot(),
    "sound with a moving subject": Shot(Scene(subject=True)),
    "slight warp": Shot(fault=Fault("warp", 0.15)),
    "strong warp": Shot(fault=Fault("warp", 0.5)),
    "drift": Shot(fault=Fault("drift", 0.8)),
    "morph": Shot(fault=Fault("morph", 0.9)),
    "cut": Shot(fault=Fault("cut", 1.0)),
    "frozen": Shot(move="locked"),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, shot in SHOTS.items():
        print(f"Rendering {name}", file=sys.stderr)
        write_video(folder / f"{name}.mp4", shot.render())
