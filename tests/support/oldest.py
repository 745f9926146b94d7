"""Print the oldest release series that pyproject.toml allows of the library's packages, as pip's requirements."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).resolve().parents[2] / "pyproject.toml").read_text())["project"]
extras = (each for name in ("models", "train", "markers") for each in project["optional-dependencies"][name])
for requirement in sorted({*project["dependencies"], *extras}):
    print(re.sub(r">=(\d+)(\.[\d.]+)?", lambda found: f"=={found[1]}{found[2] or '.0'}.*", requirement))
