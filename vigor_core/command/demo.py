"""Write the rendered videos that `make demo` ranks: `python -m vigor_core.command.demo FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

from ..doctor.trials import SHOTS
from ..video.encode import write_video

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, shot in SHOTS.items():
        print(f"Rendering {name}", file=sys.stderr)
        write_video(folder / f"{name}.mp4", replace(shot, frames=49).render())
