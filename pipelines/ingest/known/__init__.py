"""What is known of real exports. It is data: the TOML files beside this one."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any, Literal


@cache
def known(name: Literal["names", "layouts", "values", "questions"]) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text("utf-8"))
