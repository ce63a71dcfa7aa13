import errno
import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas import storage
from schemas.errors import UserError
from schemas.folder import DATASET, MODEL, SCORES, SENTENCES, Folder, find_manifest, read_whole, sealed
from schemas.output import claim
from tests.gcs import new_bucket
from tests.schemas.writing import NAMES, amend, amendment_of, label_of, stage, stage_amendment, start, strays, write

CHANGES = ("write_bytes", "promote", "remove")


class Killed(BaseException):
    pass


def before_each(monkeypatch, names, hook):
    def hooked(name, original):
        def call(*args):
            hook(name)
            return original(*args)

        return call

    for name in names:
        monkeypatch.setattr(storage, name, hooked(name, getattr(storage, name)))


def write_with_fault(folder, fault, after, overwrite):
    return with_fault(lambda: write(folder, "new", overwrite), fault, after)


def with_fault(work, fault, after):
    """From change number `after` on, the process is gone or the disk is full. Returns whether that came."""
    changes = itertools.count()

    def fail(name):
        if next(changes) >= after:
            if fault == "killed":
                raise Killed
            if name == "write_bytes":
                raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        before_each(patch, CHANGES, fail)
        try:
            work()
        except (Killed, OSError):
            return True
        except UserError as error:  # On GCS, the first write is the probe of the folder.
            if "No space left" not in str(error):
                raise
            return True
    return False


@pytest.fixture(params=["local", pytest.param("gcs", marks=pytest.mark.runners)])
def folders(request, tmp_path):
    """Gives one new folder after another. Dozens take the emulator too long for every run of the tests."""
    if request.param == "local":
        return (str(tmp_path / str(number)) for number in itertools.count())
    request.getfixturevalue("gcs")
    return (f"{new_bucket()}/out" for _ in itertools.count())


@pytest.mark.parametrize("fault", ["killed", "full disk"])
def test_a_first_run_may_fail_at_any_point(folders, fault):
    for after, path in enumerate(folders):
        if not write_with_fault(path, fault, after, overwrite=False):
            break
        if fault == "full disk":
            assert not storage.exists(path)
        if find_manifest(path, DATASET):
            with pytest.raises(UserError, match="already holds a finished dataset"):
                write(path, "new")
        else:
            write(path, "new")
        assert (label_of(path), strays(path)) == ("new", set())
    assert after >= 8


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "full disk"])
def test_an_overwrite_may_fail_at_any_point(folders, fault):
    labels = []
    for after, path in enumerate(folders):
        write(path, "the old one")
        if not write_with_fault(path, fault, after, overwrite=True):
            break
        labels.append(label_of(path))
        if fault == "full disk":
            assert not strays(path)
        write(path, "last", overwrite=True)
        assert (label_of(path), strays(path)) == ("last", set())
    assert labels[:10] == ["the old one"] * 10
    assert labels == sorted(labels, reverse=True)


def test_a_failed_promotion_puts_the_old_files_back(folder, monkeypatch):
    write(folder, "old")
    before = storage.read_bytes(f"{folder}/aspects.json")
    promote = storage.promote

    def all_but_the_manifest(source, target):
        if target.endswith("manifest.json"):
            raise OSError(errno.EIO, "Input/output error")
        promote(source, target)

    monkeypatch.setattr(storage, "promote", all_but_the_manifest)
    with pytest.raises(OSError, match="Input/output"):
        write(folder, "new", overwrite=True)
    assert storage.read_bytes(f"{folder}/aspects.json") == before
    assert (label_of(folder), strays(folder)) == ("old", set())


def interleave(seed, *tasks):
    """Runs the tasks with one storage call at a time, in an order that the seed decides. Returns their errors."""
    draw, turn = random.Random(seed), threading.Condition()
    state = {"live": list(range(len(tasks))), "current": 0}
    stickiness = draw.choice([0, 0.5, 0.8, 0.95])
    me = threading.local()

    def wait_for_turn():
        assert turn.wait_for(lambda: state["current"] == me.number, timeout=600)

    def maybe_switch(_):
        if draw.random() > stickiness:
            state["current"] = draw.choice(state["live"])
            turn.notify_all()
            wait_for_turn()

    def run(number):
        me.number = number
        with turn:
            wait_for_turn()
            try:
                tasks[number]()
            except UserError as error:
                return str(error)
            finally:
                state["live"].remove(number)
                state["current"] = next(iter(state["live"]), None)
                turn.notify_all()

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(tasks)) as pool:
        patch.setattr(storage, "for_each", lambda action, items, near: [action(item) for item in items])
        before_each(patch, [*CHANGES, "read_bytes", "exists", "list_names", "list_files"], maybe_switch)
        return list(pool.map(run, range(len(tasks))))


def test_a_commit_may_run_twice_at_once(folders):
    for seed, path in zip(range(20), folders, strict=False):
        if seed % 2:
            write(path, "old")
        _, commit = start(path, "new", overwrite=True)
        assert interleave(seed, commit, commit) == [None, None]
        commit()
        assert (label_of(path), strays(path)) == ("new", set())


def test_of_two_runs_that_commit_at_once_exactly_one_wins(folders):
    def finish(output, commit):
        def task():
            try:
                commit()
            finally:
                output.discard()

        return task

    for seed, path in zip(range(20), folders, strict=False):
        if seed % 2:
            write(path, "old")
        errors = interleave(seed, *(finish(*start(path, label, overwrite=True)) for label in "ab"))
        assert errors.count(None) == 1, seed
        assert "Another run got to" in (errors[0] or errors[1])
        assert (label_of(path), strays(path)) == ("ab"[errors.index(None)], set()), seed


def test_a_task_that_runs_again_after_the_commit_changes_nothing(folder):
    with claim(folder, DATASET, overwrite=False) as output:
        output.commit(stage(output, "one"), {"label": "one"})
        before = storage.list_files(folder)
        output.commit(stage(output, "one"), {"label": "one"})
        stage(output, "one")
    assert storage.list_files(folder) == before


def test_a_second_local_run_is_turned_away_at_once(tmp_path):
    with claim(str(tmp_path), DATASET, overwrite=False) as output:
        files = stage(output, "first")
        with pytest.raises(UserError, match="Another run is writing"):
            write(str(tmp_path), "second")
        output.commit(files, {"label": "first"})
    assert label_of(str(tmp_path)) == "first"


def test_a_second_launch_leaves_a_job_that_lost_its_launcher_alone(folder):
    job, commit = start(folder, "job")
    with claim(folder, DATASET, overwrite=False) as second:
        assert second.rival_jobs() == {job: {}}
    commit()
    assert (label_of(folder), strays(folder)) == ("job", set())


def test_a_run_never_replaces_an_output_that_it_did_not_see(folder):
    _, commit = start(folder, "slow", overwrite=True)
    write(folder, "quick")
    with pytest.raises(UserError, match="Another run got to"):
        commit()
    assert (label_of(folder), strays(folder)) == ("quick", set())


def test_foreign_files_survive(folder):
    foreign = {"notes.txt", "reviews/split=train/mine.parquet", "_palate_staging/mine/notes.txt"}
    for name in foreign:
        storage.write_bytes(f"{folder}/{name}", b"mine")
    write(folder, "old")
    write_with_fault(folder, "killed", 15, overwrite=True)
    write(folder, "new", overwrite=True)
    assert strays(folder) == foreign


@pytest.mark.parametrize("name", ["manifest.json", "aspects.json"])
def test_a_foreign_file_is_never_replaced(folder, name):
    output, commit = start(folder, "new", overwrite=True)
    storage.write_bytes(f"{folder}/{name}", b"mine")
    for attempt in (commit, lambda: write(folder, "new", overwrite=True)):
        with pytest.raises(UserError, match=f"{name} is in the way"):
            attempt()
    output.discard()
    assert storage.list_files(folder) == {name: 4}


def test_a_foreign_file_that_took_a_lost_manifests_name_survives(folder):
    write(folder, "old")
    storage.write_bytes(f"{folder}/manifest.json", b"mine")
    before = storage.list_files(folder)
    with pytest.raises(UserError, match=r"manifest\.json is in the way"):
        write(folder, "new", overwrite=True)
    assert storage.list_files(folder) == before


def test_a_foreign_file_that_took_a_killed_runs_name_survives(tmp_path):
    for after in itertools.count():
        path = tmp_path / str(after)
        write_with_fault(str(path), "killed", after, overwrite=False)
        if list(path.glob("*/*/journal.json")):
            break
    (path / "aspects.json").write_text("mine")
    with pytest.raises(UserError, match="in the way"):
        write(str(path), "new")
    assert (path / "aspects.json").read_text() == "mine"


def test_an_edited_manifest_cannot_delete_files_outside_its_folder(tmp_path):
    folder, outside = str(tmp_path / "out"), tmp_path / "mine.txt"
    outside.write_text("mine")
    write(folder, "old")
    manifest = find_manifest(folder, DATASET)
    manifest["files"].append({"path": "../mine.txt", "rows": None, "size": 4, "crc32": "0"})
    storage.write_json(f"{folder}/manifest.json", sealed(manifest))
    write(folder, "new", overwrite=True)
    assert outside.exists()


@pytest.mark.parametrize("kind", [MODEL, SCORES])
def test_another_kind_of_output_leaves_a_dataset_alone(tmp_path, kind):
    for after in itertools.count():  # Killed just after its manifest went in, with its journal still there.
        path = str(tmp_path / str(after))
        write_with_fault(path, "killed", after, overwrite=False)
        if find_manifest(path, DATASET):
            break
    with pytest.raises(UserError, match="in the way"), claim(path, kind, overwrite=True, names=NAMES):
        pass
    assert label_of(path) == "new"


def test_a_failed_run_leaves_no_folder_that_it_made(tmp_path):
    (tmp_path / "mine").mkdir()
    for path in (tmp_path / "a" / "b" / "out", tmp_path / "mine"):
        with claim(str(path), DATASET, overwrite=False) as output:
            stage(output, "never committed")
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_an_overwrite_leaves_no_empty_folder_of_the_old_output(tmp_path):
    write(str(tmp_path), "old")
    with claim(str(tmp_path), DATASET, overwrite=True) as output:
        output.commit([output.add_json("aspects.json", "new")], {})
    assert sorted(os.listdir(tmp_path)) == ["aspects.json", "manifest.json"]


def test_a_file_is_refused_as_the_output(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(UserError, match="is a file"):
        write(str(tmp_path / "file"), "new")


def test_an_amendment_touches_only_the_files_that_it_names(folder, monkeypatch):
    first = write(folder, "old")
    promoted, promote = [], storage.promote
    monkeypatch.setattr(storage, "promote", lambda source, target: [promoted.append(target), promote(source, target)])
    for label in ("one", "two"):
        amend(folder, label)
        assert (amendment_of(folder), strays(folder)) == (label, set())
    assert len(promoted) == 6
    assert not [name for name in promoted if "vocabulary" in name or "split=train" in name]
    assert Folder(folder, DATASET).first_run == first.run != Folder(folder, DATASET).manifest["run"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "full disk"])
def test_an_amendment_may_fail_at_any_point(folders, fault):
    labels = []
    for after, path in enumerate(folders):
        write(path, "first")
        amend(path, "old")
        if not with_fault(lambda path=path: amend(path, "new"), fault, after):
            break
        labels.append(amendment_of(path))
        amend(path, "last")
        assert (amendment_of(path), strays(path)) == ("last", set())
    assert labels[:8] == ["old"] * 8
    assert labels == sorted(labels, reverse=True)


@pytest.mark.slow
def test_a_reader_gets_the_output_from_before_an_amendment_or_after_it(folders):
    seen = []
    for seed, path in zip(range(20), folders, strict=False):
        write(path, "first")
        amend(path, "old")

        def read(path=path):
            seen.extend(read_whole(lambda: amendment_of(path)) for _ in range(8))

        assert interleave(seed, lambda path=path: amend(path, "new"), read) == [None, None]
    assert set(seen) == {"old", "new"}


def test_an_amendment_never_undoes_one_that_it_did_not_see(gcs):
    write(gcs, "first")
    with claim(gcs, DATASET, overwrite=True) as output:
        files, dropped = stage_amendment(output, "slow")
        amend(gcs, "quick")
        with pytest.raises(UserError, match="Another run got to"):
            output.amend(files, {"amended": "slow"}, drop=dropped)
    assert (amendment_of(gcs), strays(gcs)) == ("quick", set())


def publish(path, kind):
    with claim(path, kind, overwrite=True) as output:
        output.commit([output.add_json(f"{kind.subfolders[0]}/part.json".lstrip("/"), 1)], {})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "outputs",
    [
        [("", SCORES), ("/sentences", SENTENCES)],
        [("", SCORES), ("", SENTENCES)],
        [("", SENTENCES), ("/monday", SCORES)],
        [("", DATASET), ("/reviews/old/model", MODEL)],
    ],
)
def test_no_output_is_written_into_the_subfolders_of_another(folder, outputs, order):
    (first, first_kind), (second, second_kind) = outputs[::order]
    publish(folder + first, first_kind)
    before = storage.list_files(folder)
    with pytest.raises(UserError, match=f"holds a {first_kind.singular}, and writing to .* would mix"):
        publish(folder + second, second_kind)
    assert storage.list_files(folder) == before


def test_outputs_may_lie_beside_the_subfolders_of_another(folder):
    for name, kind in [("", SCORES), ("/sentences-old", SENTENCES), ("/monday", SCORES), ("", SCORES)]:
        publish(folder + name, kind)
        Folder(folder + name, kind).check_sizes()
    with pytest.raises(UserError, match="holds a finished set of scores"), claim(folder, SCORES, overwrite=False):
        pass
