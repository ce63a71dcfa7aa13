"""Palate installed outside the checkout. Its libraries are borrowed from this environment, so nothing is fetched."""

import csv
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from schemas.extras import palate_version
from tests.synthetic import synthetic_reviews

ROOT = Path(__file__).parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, cwd, status=0):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("install") / "palate"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".venv", ".git", "out", ".*_cache", "__pycache__"))
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Test", cwd=folder)
    return folder


def write_export(path):
    """Synthetic reviews, as a shop's review app might save them. No known layout has these columns."""
    rows = [
        {
            "product_id": row["item_id"],
            "productUrl": "https://shop.example/stay",
            "rating": row["rating"],
            "title": f"Stay number {number}",
            "author": row["user_id"],
            "body": row["text"],
            "created_at": row["date"].strftime("%m/%d/%Y %H:%M"),
            "published": "TRUE",
            "reply": f"Thank you for your review, number {number} this year.",
            "votes_up": number % 4,
        }
        for number, row in enumerate(synthetic_reviews(300).to_pylist())
    ]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_makes_a_report(source, repository, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, palate = tmp_path / "env/bin/python", tmp_path / "env/bin/palate"
    libraries = next((tmp_path / "env").rglob("site-packages"))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", *OFFLINE, repository, cwd=tmp_path)
        package = next(tmp_path.glob("*.whl"))
    run(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, package, cwd=tmp_path)
    assert str(tmp_path / "env") in run(python, "-c", "import trainer; print(trainer.__file__)", cwd=tmp_path).stdout
    assert run(palate, "--version", cwd=tmp_path).stdout.strip() == palate_version()
    tracked = run("git", "ls-files", "schemas", "pipelines", "trainer", cwd=repository).stdout.splitlines()
    assert [name for name in tracked if not (libraries / name).exists()] == []

    write_export(tmp_path / "reviews.csv")
    done = run(palate, "run", "--input", "reviews.csv", "--output", "out", cwd=tmp_path)
    assert "text=body, title=title, rating=rating, user_id=author, item_id=product_id, date=created_at" in done.stderr
    assert "preset `hotel`" in done.stderr
    assert "Amber Court" in (tmp_path / "out/report.html").read_text()


def test_the_citation_names_this_version():
    assert f"version: {palate_version()}" in (ROOT / "CITATION.cff").read_text().splitlines()


@pytest.fixture(scope="module")
def without_train(tmp_path_factory):
    """This environment's libraries, but for those of the extra `train`."""
    folder = tmp_path_factory.mktemp("libraries")
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if not library.name.startswith(("torch", "safetensors", "jinja2", "matplotlib")):
            (folder / library.name).symlink_to(library)
    return folder


@pytest.mark.parametrize(
    "flags",
    [
        "run --input a --output b",
        "train --data a --output b",
        "compare --data a --output b",
        "report --data a --model b --output c.html",
        "score --model a --input b --output c",
    ],
    ids=lambda flags: flags.split()[0],
)
def test_a_missing_extra_gets_the_install_command(flags, without_train):
    script = f"import sys; sys.path.append({str(without_train)!r}); from pipelines.command import run; run()"
    said = run(sys.executable, "-S", "-c", script, *flags.split(), cwd=ROOT, status=2).stderr
    assert shlex.split(said.partition("with: ")[2]) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--editable",
        f"{ROOT}[train]",
    ]
