"""A local worker: runs Beam's bundle processor on the elements that it draws from the launcher.

The *launcher* is the process that started the worker, and local_runner.py is its side. A *stage* is a run of steps that
Beam has fused, and a *bundle* is one execution of it on some elements.
"""

import contextlib
import enum
import os
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from apache_beam.metrics.monitoring_infos import is_user_monitoring_info
from apache_beam.portability.api import beam_fn_api_pb2 as fn_api
from apache_beam.runners.worker import bundle_processor, data_plane, sdk_worker, statecache, statesampler

from pipelines.launch.one_thread import keep_to_one_thread


class Message(enum.Enum):
    """What a worker sends. Only the first two get an answer."""

    NEXT_INPUT = enum.auto()
    SIDE_INPUT = enum.auto()
    OUTPUT = enum.auto()
    DONE = enum.auto()
    FAILED = enum.auto()


class _Link:
    """Stands in for Beam's data channel and state handler, over the connection to the launcher.

    Its methods have the names and arguments that Beam's bundle processor calls.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def input_elements(self, *_: object) -> Iterator[fn_api.Elements.Data]:
        """Ask the launcher for elements, and yield them, until it has none left."""
        while drawn := self._ask(Message.NEXT_INPUT, None):
            transform_id, data = drawn
            yield fn_api.Elements.Data(transform_id=transform_id, data=data)

    def output_stream(self, _: str, transform_id: str) -> data_plane.ClosableOutputStream:
        """Return a stream that sends a step's output to the launcher whenever it is flushed or closed."""

        def send(data: bytes) -> None:
            self._connection.send((Message.OUTPUT, (transform_id, data)))

        on_close = on_flush = send
        no_flush_timer = 0
        return data_plane.ClosableOutputStream.create(on_close, on_flush, no_flush_timer)

    def get_raw(self, state_key: fn_api.StateKey, _: bytes | None = None) -> tuple[bytes, None]:
        """Return a whole side input from the launcher, and None in place of a token for its next page."""
        return self._ask(Message.SIDE_INPUT, state_key.SerializeToString()), None

    def process_instruction_id(self, _: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _ask(self, message: Message, subject: bytes | None) -> Any:
        self._connection.send((message, subject))
        return self._connection.recv()


def serve(connection: Connection) -> None:
    """Run one bundle of each stage that the launcher sends, until it hangs up."""
    with connection, contextlib.suppress(EOFError, OSError):
        while True:
            stage = fn_api.ProcessBundleDescriptor.FromString(connection.recv())
            try:
                connection.send((Message.DONE, _run_bundle(stage, _Link(connection)).SerializeToString()))
            except Exception:
                connection.send((Message.FAILED, traceback.format_exc()))


def _run_bundle(stage: fn_api.ProcessBundleDescriptor, link: _Link) -> fn_api.ProcessBundleResponse:
    """Run a stage with Beam's bundle processor, on as many elements as this worker can draw."""
    state = sdk_worker.GlobalCachingStateHandler(statecache.StateCache(0), link)  # It caches nothing.
    channels = data_plane.InMemoryDataChannelFactory(link)
    runner_capabilities: frozenset[str] = frozenset()
    processor = bundle_processor.BundleProcessor(runner_capabilities, stage, state, channels)
    try:
        with state.process_instruction_id(stage.id, cache_tokens=[]):
            residuals, needs_finalizing = processor.process_bundle(stage.id)
        if needs_finalizing:
            processor.finalize_bundle()
        metrics = filter(is_user_monitoring_info, processor.monitoring_infos())
        return fn_api.ProcessBundleResponse(residual_roots=residuals, monitoring_infos=metrics)
    finally:
        processor.shutdown()


def serve_as_process(connection: Connection, launcher_pid: int) -> NoReturn:
    """Be a worker process: ignore Ctrl-C, keep to one thread, serve, and exit with the launcher."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the launcher too, which ends its workers.
        threading.Thread(target=_exit_when_orphaned, args=[launcher_pid], daemon=True).start()
        keep_to_one_thread()
        # A bundle cannot end before Beam's sampler wakes, which by default is every 200 ms.
        statesampler.StateSampler.__init__.__defaults__ = (20,)
        serve(connection)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # A forked worker must never return into the launcher's code.


def _exit_when_orphaned(launcher_pid: int) -> None:
    while os.getppid() == launcher_pid:
        time.sleep(0.1)
    os._exit(1)
