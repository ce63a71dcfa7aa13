"""Whatever the source imports, pyproject.toml declares: another package may stop bringing it along."""

import ast
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# The extras that a file may count on, by the start of its path. The longest match holds.
EXTRAS = {
    "schemas/": [],
    "pipelines/": [],
    "pipelines/launch/": ["gcp"],
    "pipelines/scoring/": ["train"],
    "pipelines/text/stanza_splitter.py": ["train", "stanza"],
    "trainer/": ["train"],
    "trainer/llm/client.py": ["train", "llm"],
}
GOOGLE_PACKAGES = {"google.auth": "google-auth", "google.api_core": "google-api-core"}  # They share a namespace.


def imported_packages(source):
    modules = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules |= {f"{node.module}.{alias.name}" for alias in node.names}
    packages = {".".join(module.split(".")[: 2 if module.startswith("google.") else 1]) for module in modules}
    return packages - sys.stdlib_module_names - {"schemas", "pipelines", "trainer"}


@pytest.fixture(scope="module")
def undeclared():
    providers = metadata.packages_distributions() | {package: [name] for package, name in GOOGLE_PACKAGES.items()}

    def find(path, source):
        extras = EXTRAS[max(filter(path.startswith, EXTRAS), key=len)]
        lines = PROJECT["dependencies"] + [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
        declared = {canonicalize_name(Requirement(line).name) for line in lines}
        return {
            package
            for package in imported_packages(source)
            if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
        }

    return find


def test_every_import_is_declared(undeclared):
    files = [file for folder in ("schemas", "pipelines", "trainer") for file in (ROOT / folder).rglob("*.py")]
    sources = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}
    found = {path: undeclared(path, source) for path, source in sources.items()}
    assert {path: packages for path, packages in found.items() if packages} == {}


def test_an_import_that_only_comes_along_or_needs_an_extra_is_noticed(undeclared):
    source = "import json, numpy, torch\ndef later():\n    from google.protobuf import message\n    import yarl"
    assert undeclared("pipelines/text/example.py", source) == {"torch", "google.protobuf", "yarl"}
    assert undeclared("trainer/example.py", source) == {"google.protobuf", "yarl"}
