"""Prints pip constraints that pin each dependency to the lowest version allowed."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
# The newest PyArrow, which only the tests need, does not import beside an old NumPy.
arrow = [requirement for requirement in extras["test"] if requirement.startswith("pyarrow")]
optional = [*extras["plot"], *extras["serve"], *extras["spark"]]
for requirement in [*project["dependencies"], *optional, *arrow]:
    if bound := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
