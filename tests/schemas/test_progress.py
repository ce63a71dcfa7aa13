import io
import sys
import threading

from schemas import progress


def test_a_log_is_told_the_time_left_after_ten_seconds_and_then_now_and_then(monkeypatch, capsys):
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 5, 12, 30, 48]).__next__)
    assert list(progress.with_progress("abcd", "fitting")) == list("abcd")
    monkeypatch.undo()
    assert capsys.readouterr().err == "fitting: 50%, 00:12 left\nfitting: 100%, 00:00 left\n"


def test_a_terminal_gets_a_bar_that_starts_no_thread(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    before = set(threading.enumerate())
    with progress.progress_bar("fitting") as show:
        show(0.5)
        assert set(threading.enumerate()) <= before
    assert "fitting  50% |" in sys.stderr.getvalue()
