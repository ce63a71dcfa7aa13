"""Importing this silences those of Beam's logs that only alarm. Entry points import it before Beam."""

import logging

from schemas.cli import say


def _is_worth_showing(record: logging.LogRecord) -> bool:
    # Without the gcp extra, importing Beam warns that BigQuery is out of reach.
    return record.module != "portable_runner" and not str(record.msg).startswith("apitools not found")


class _ServiceMessages(logging.Handler):
    """Shows Dataflow's own warnings and errors, since only they say why a job has no workers."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage().strip()
        if "Traceback" in message:
            message = message.splitlines()[-1]  # The exception itself.
        say(f"Dataflow: {message}")


# Runners log a traceback for each failure, which the launcher then reports once.
logging.getLogger("apache_beam.runners").setLevel(logging.CRITICAL + 1)
logging.getLogger().addFilter(_is_worth_showing)

_service = logging.getLogger("apache_beam.runners.dataflow.dataflow_runner")
_service.setLevel(logging.WARNING)
_service.addHandler(_ServiceMessages())
_service.propagate = False
