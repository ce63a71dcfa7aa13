"""Palate's version, its optional parts, and the exact command that installs one."""

import shlex
import sys
import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from schemas.errors import UserError

_ROOT = Path(__file__).resolve().parents[1]


def checkout_project() -> dict[str, Any]:
    """Return the [project] table of pyproject.toml if Palate runs from a checkout, or else nothing.

    That file may be newer than what was installed from it.
    """
    file = _ROOT / "pyproject.toml"
    project = tomllib.loads(file.read_text(encoding="utf-8")).get("project", {}) if file.exists() else {}
    return project if project.get("name") == "palate" else {}


def palate_version() -> str:
    return str(checkout_project().get("version") or metadata.version("palate"))


def install_command(extra: str) -> str:
    """Return the command that installs an extra for this very interpreter, or Palate alone if `extra` is empty.

    Palate is not on PyPI, so another interpreter's pip could not find it by name. A checkout is installed by its path.
    """
    is_checkout = (_ROOT / "setup.py").exists()
    project, flags = (str(_ROOT), ["--editable"]) if is_checkout else ("palate", [])
    requirement = f"{project}[{extra}]" if extra else project
    return shlex.join([sys.executable, "-m", "pip", "install", *flags, requirement])


def require(extra: str, *modules: str) -> None:
    """Stop, with the command that installs `extra`, if one of its `modules` is missing."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise UserError(f"This needs {missing[0]}, of the extra `{extra}`. Install it with: {install_command(extra)}")


def require_torch() -> None:
    require("train", "torch", "safetensors")


def require_report() -> None:
    require("train", "torch", "safetensors", "jinja2", "faker")
