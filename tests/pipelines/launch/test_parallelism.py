import pytest

from pipelines.launch import flags, parallelism
from pipelines.launch.parallelism import TEXT_BYTES_PER_WORKER, Parallelism

LARGE = 100 * TEXT_BYTES_PER_WORKER


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Eight cores and 64 GB, and the folder of a container's limits."""
    monkeypatch.setattr(parallelism, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("os.sysconf", {"SC_PAGE_SIZE": 1 << 12, "SC_PHYS_PAGES": 1 << 24}.get)
    return tmp_path


def workers(given, size):
    return Parallelism(flags.parse(given.split()), given.split()).worker_count(size)


@pytest.mark.parametrize(
    ("given", "size", "expected"),
    [
        ("", 2 * TEXT_BYTES_PER_WORKER - 1, 0),
        ("", 3 * TEXT_BYTES_PER_WORKER, 3),
        ("", LARGE, 8),
        ("--direct_num_workers=1", LARGE, 0),
        ("--direct_num_workers 3", 0, 3),
        ("--direct_num_workers=0", 0, 8),
        ("--direct_running_mode=in_memory", LARGE, 0),
        ("--direct_running_mode=multi_processing", 0, 8),
        ("--direct_running_mode=multi_processing --direct_num_workers=1", LARGE, 1),
    ],
)
def test_worker_count(limits, given, size, expected):
    assert workers(given, size) == expected


@pytest.mark.parametrize(
    ("name", "limit", "expected"),
    [
        ("cpu.max", "250000 100000", 3),
        ("cpu.max", "max 100000", 8),
        ("memory.max", 4 << 30, 4),
        ("memory.max", "max", 8),
    ],
)
def test_a_containers_limits_count(limits, name, limit, expected):
    (limits / name).write_text(f"{limit}\n")
    assert workers("", LARGE) == expected


def test_a_models_memory_counts_for_each_worker(limits):
    (limits / "memory.max").write_text(f"{4 << 30}\n")
    assert Parallelism(flags.parse([]), []).worker_count(LARGE, model_memory=1 << 30) == 2
