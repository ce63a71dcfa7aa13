"""Palate as a package for remote workers, made afresh from the code that is running.

Workers install no extras and would take each library's newest release. So the package requires what this
job needs, at the launcher's own versions. It is built in a temporary folder, never in the user's checkout.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Collection, Iterator
from importlib import metadata
from pathlib import Path

from apache_beam.options.pipeline_options import PipelineOptions, SetupOptions
from packaging.requirements import Requirement
from packaging.version import Version

from schemas.errors import UserError
from schemas.extras import checkout_project, install_command, palate_version

_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("schemas", "pipelines", "trainer")
_SETUP = """from setuptools import find_namespace_packages, setup

setup(
    name="palate",
    version={version!r},
    packages=find_namespace_packages(),
    include_package_data=True,
    install_requires={requirements!r},
)
"""


def pinned_requirements(extras: Collection[str]) -> list[str]:
    """Return "name==version" for all that Palate and these extras need, at the installed versions."""
    declared, pins = _declared(), set()
    for extra in ("", *extras):  # "" stands for the plain dependencies.
        for requirement in declared:
            applies = requirement.marker.evaluate({"extra": extra}) if requirement.marker else extra == ""
            if not applies:
                continue
            if requirement.name == "palate":  # An extra that includes other extras.
                pins.update(pinned_requirements(requirement.extras))
                continue
            try:
                # Without its local part: the "+cpu" build of torch is not on PyPI.
                version = Version(metadata.version(requirement.name)).public
            except metadata.PackageNotFoundError:
                fix = install_command(extra)
                raise UserError(f"This job needs {requirement.name}. Install it with: {fix}") from None
            pins.add(f"{requirement.name}=={version}")
    return sorted(pins)


def refuse_unpublished(requirements: list[str]) -> None:
    """Stop if a pinned version is not on PyPI, which has no nightly and no pre-release of torch.

    Workers would fail to start only minutes into the job.
    """
    for name, _, version in (pin.partition("==") for pin in requirements):
        if Version(version).is_devrelease or (name == "torch" and Version(version).is_prerelease):
            raise UserError(
                f"Workers install the launcher's {name}, and PyPI does not have its pre-release {version}. "
                f"Launch with a released {name}, or give an image that holds this one as --sdk_container_image."
            )


@contextlib.contextmanager
def shipped(options: PipelineOptions, requirements: list[str]) -> Iterator[None]:
    """Within the block, `options` name a freshly written package of Palate, which the runner sends to its workers.

    It becomes Beam's --setup_file. If the user gave the setup file of another project, Palate goes beside that as an
    extra package.
    """
    setup = options.view_as(SetupOptions)
    with tempfile.TemporaryDirectory(prefix="palate-package-") as folder:
        project = Path(folder, "palate")
        _write_project(project, requirements)
        users_setup_file = Path(setup.setup_file).resolve() if setup.setup_file else None
        if users_setup_file is None or _is_checkout_of_palate(users_setup_file.parent):
            setup.setup_file = str(project / "setup.py")
        else:
            setup.setup_file = str(users_setup_file)  # Beam cannot build from a bare file name.
            archive = shutil.make_archive(str(project), "gztar", folder, project.name)
            setup.extra_packages = [*(setup.extra_packages or ()), archive]
        yield


def _is_checkout_of_palate(folder: Path) -> bool:
    return all((folder / package).is_dir() for package in _PACKAGES)


def _write_project(project: Path, requirements: list[str]) -> None:
    """Write a copy of the running code that pip can install, with these requirements."""
    for package in _PACKAGES:
        shutil.copytree(_ROOT / package, project / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    (project / "README").write_text("Palate, as shipped to Beam's workers.\n")  # setuptools warns without one.
    (project / "MANIFEST.in").write_text("".join(f"graft {package}\n" for package in _PACKAGES))
    (project / "setup.py").write_text(_SETUP.format(version=palate_version(), requirements=requirements))


def _declared() -> list[Requirement]:
    """Return Palate's requirements with their extras' markers, from the checkout or else from what is installed."""
    if not (project := checkout_project()):
        return [Requirement(line) for line in metadata.requires("palate") or ()]
    optional = [
        f'{line}; extra == "{name}"' for name, lines in project["optional-dependencies"].items() for line in lines
    ]
    return [Requirement(line) for line in project["dependencies"] + optional]
