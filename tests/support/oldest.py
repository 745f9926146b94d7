"""Print the oldest release series that pyproject.toml allows of the library's packages, as pip's requirements."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).resolve().parents[2] / "pyproject.toml").read_text())["project"]
extras = (each for name in ("models", "train", "markers") for each in project["optional-dependencies"][name])
for requirement in sorted({*project["dependencies"], *extras}):
    name, _, least = requirement.partition(">=")
    print(f"{name}=={least}{'' if '.' in least else '.0'}.*" if least else name)
