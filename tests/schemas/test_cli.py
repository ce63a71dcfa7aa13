import gc
import subprocess
import sys

from schemas.cli import exit_status


def test_a_command_collects_garbage_less_only_in_a_process_of_its_own():
    usual = gc.get_threshold()
    assert exit_status(lambda argv: None, []) == 0
    assert gc.get_threshold() == usual
    script = "import gc; from schemas.cli import exit_status; exit_status(lambda argv: print(gc.get_threshold()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str((*usual[:2], 1000))
