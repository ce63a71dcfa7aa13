"""Beam's FnApiRunner, with its bundles run by a pool of local workers.

Beam's own multi-process mode listens on every interface, can lose elements to an unlocked flush timer,
waits for ever on a dead worker and deals out a stage's input in fixed shares. Here Beam still plans,
fuses and shuffles; only the transport differs. A worker draws more elements whenever it is free, and a large
shuffle waits on disk.

A *stage* is a run of steps that Beam has fused, and a *bundle* is one execution of it on some elements. The *launcher*
is this process. worker.py is the other end of each connection.
"""

import collections
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from apache_beam.portability.api import beam_fn_api_pb2 as fn_api
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, execution, translations

from pipelines.launch.shuffle import SpillingBuffer, split_elements
from pipelines.launch.worker import Message
from schemas.errors import UserError

STAGE_LOG = logging.getLogger("palate.stages")  # One DEBUG record a stage; its args are (steps, seconds).
_DRAWS_PER_WORKER = 16  # A draw takes this share of what is left, so many small elements cost few messages.


class LocalRunner(FnApiRunner):
    """A runner that gives each stage to its `workers`. With none, everything runs in this process."""

    def __init__(self, spill_folder: str | None = None) -> None:
        """Shuffles wait in `spill_folder`, or else in the system's folder for temporary files."""
        super().__init__()
        self.workers: Sequence[Connection] = ()
        self._spill_folder = spill_folder

    def _execute_bundle(self, context: Any, stage: execution.BundleContextManager, inputs: Any) -> Any:
        """Run a stage as Beam does, and log how long it took."""
        steps = [step.unique_name for step in stage.stage.transforms if step.spec.urn in translations.PAR_DO_URNS]
        started = time.perf_counter()
        result = super()._execute_bundle(context, stage, inputs)
        STAGE_LOG.debug("%s took %.3f s", steps, time.perf_counter() - started)
        return result

    def _get_bundle_manager(self, stage: execution.BundleContextManager) -> Any:
        """Beam's hook for what runs a stage: our pool, unless there is none or the stage has state."""
        if not self.workers or stage.stage.is_stateful():
            return super()._get_bundle_manager(stage)
        return _PooledStage(stage, self.workers, self._spill_folder)


class _Pending(NamedTuple):
    """What is left of one of a stage's inputs."""

    waiting: collections.deque[bytes]  # Encoded elements, or the keys of a shuffle.
    load: Callable[[bytes], bytes]  # From one of those to what a worker is sent.


@dataclass(frozen=True)
class _PooledStage:
    """Runs one stage on the pool, in place of Beam's BundleManager."""

    stage: execution.BundleContextManager
    workers: Sequence[Connection]
    spill_folder: str | None

    def process_bundle(
        self,
        inputs: Mapping[str, Iterable[bytes]],
        outputs: Mapping[str, bytes],
        *_timers: object,
        dry_run: bool = False,
    ) -> tuple[fn_api.InstructionResponse, list[Any]]:
        """Send the stage to the workers, and answer their requests until all are done.

        A worker asks for inputs and side inputs, and sends back outputs, which go into Beam's buffers. `inputs` has the
        encoded elements of each input, and `outputs` the id of the buffer for each output, both by the step's name. The
        result is as Beam's: the workers' merged responses, and no splits of the bundle.
        """
        pending = {name: self._pending(name, buffer) for name, buffer in inputs.items()}
        self._spill_shuffles(outputs)
        response = fn_api.InstructionResponse()
        descriptor = self.stage.process_bundle_descriptor.SerializeToString()
        element_count = sum(len(waiting) for waiting, _ in pending.values())
        busy = set(self.workers[:element_count])  # No more workers than elements.
        try:
            for connection in busy:
                connection.send(descriptor)
            while busy:
                for connection in wait(self.workers):  # type: ignore[assignment]
                    message, content = connection.recv()
                    if message is Message.NEXT_INPUT:
                        connection.send(self._draw(pending))
                    elif message is Message.SIDE_INPUT:
                        state = self.stage.execution_context.state_servicer
                        side_input, _next_page = state.get_raw(fn_api.StateKey.FromString(content))
                        connection.send(side_input)
                    elif message is Message.OUTPUT and not dry_run:
                        name, elements = content
                        self.stage.get_buffer(outputs[name], name).append(elements)
                    elif message is Message.DONE:
                        response.process_bundle.MergeFromString(content)
                        busy.remove(connection)
                    elif message is Message.FAILED:
                        raise RuntimeError(content)
        except (EOFError, OSError):
            raise UserError(
                "A worker process died, most likely killed for lack of memory. "
                "Run the command again; a lower --direct_num_workers needs less memory."
            ) from None
        return response, []

    def _pending(self, name: str, buffer: Iterable[bytes]) -> _Pending:
        """Return an input's elements as a queue. Those of a shuffle stay on disk until they are drawn."""
        if isinstance(buffer, SpillingBuffer):
            return _Pending(waiting=collections.deque(buffer.keys), load=buffer.group)
        elements = split_elements(buffer, self.stage.get_input_coder_impl(name))
        return _Pending(waiting=collections.deque(encoded for _, encoded in elements), load=bytes)

    def _spill_shuffles(self, outputs: Mapping[str, bytes]) -> None:
        """Swap Beam's in-memory buffer of each GroupByKey that this stage feeds for one on disk."""
        for name, buffer_id in outputs.items():
            kind, _ = translations.split_buffer_id(buffer_id)
            if kind != "group":  # Beam's word for the input of a GroupByKey.
                continue
            buffer = self.stage.get_buffer(buffer_id, name)
            if type(buffer) is execution.GroupingBuffer:  # Else an earlier stage has swapped it already.
                self.stage.execution_context.pcoll_buffers[buffer_id] = SpillingBuffer(buffer, self.spill_folder)

    def _draw(self, pending: Mapping[str, _Pending]) -> tuple[str, bytes] | None:
        """Take a worker's next elements, and return their input's name and their bytes. None when all are taken.

        Draws shrink as the queue does, so that the workers finish at about the same time.
        """
        for name, (waiting, load) in pending.items():
            if waiting:
                count = 1 + len(waiting) // (_DRAWS_PER_WORKER * len(self.workers))
                return name, b"".join(load(waiting.popleft()) for _ in range(count))
        return None
