"""How far preprocessing is. Each of its long steps leaves one staged file for each chunk."""

from pipelines.launch.progress import JobProgress
from schemas import storage
from schemas.output import Output

# By staged folder, its step's share of the time. These are roughly those of `benchmarks.large_run`.
_SHARES = {"records": 0.1, "ledger": 0.05, "analysed": 0.5, "copies": 0.1, "files/reviews/split=train": 0.25}


def preprocessing_progress(output: Output, expected_chunks: float) -> JobProgress:
    """Return the bar's measure: each step's staged files over all chunks, weighted by its time."""

    def share_done() -> float:
        counts = {folder: len(storage.list_names(output.scratch(folder))) for folder in _SHARES}
        # Reading writes the `records`, so the true number of chunks is known once the next step has begun.
        has_read_all = counts["ledger"] > 0
        chunks = counts["records"] if has_read_all else max(counts["records"], expected_chunks)
        return sum(share * min(counts[folder] / max(chunks, 1), 1) for folder, share in _SHARES.items())

    return JobProgress("preparing the reviews", share_done)
