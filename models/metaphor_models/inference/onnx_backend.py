"""Run the tagger's int8 graph. This is the only module that imports ONNX Runtime."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from metaphor_models.inference.encoding import Indices
from metaphor_models.inference.model_files import GRAPH, get_file, open_model
from metaphor_models.inference.predictor import (
    Outputs,
    TaggerPredictor,
    TaggerSettings,
    load_word_encoder,
)
from metaphor_tasks.errors import MetaphorError

# Without this, the import writes a device id into the home directory and queues telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

# These have no public module, and no base class but `Exception`.
_LOAD_ERRORS = errors.Fail, errors.InvalidArgument, errors.InvalidProtobuf, errors.InvalidGraph


class OnnxPredictor(TaggerPredictor):
    """Runs the tagger's int8 graph. A word's outputs do not depend on the rest of its batch.

    Batches run in a pool of `OMP_NUM_THREADS` threads, by default one per core.
    """

    device = "cpu"
    batch_tokens = 256  # A larger batch would not fit in a CPU core's cache.
    pads_batches = False

    def __init__(self, name: str | Path) -> None:
        """Load the tagger in the directory or Hub id `name`, or raise `MetaphorError`."""
        super().__init__(TaggerSettings.load(name), load_word_encoder(name))
        with open_model(name) as location:
            path = get_file(location, GRAPH)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                path,
                options,
                ["CPUExecutionProvider"],
                # On x86, the fused operator takes seven times as long as the two that it replaces.
                disabled_optimizers=["SkipLayerNormFusion"],
            )
        except _LOAD_ERRORS as error:
            raise MetaphorError(f"{path} is damaged. Copy or download it again.") from error
        self._heads = [output.name for output in self._session.get_outputs()]

    def _run_batches(self, batches: Iterable[Mapping[str, Indices]]) -> Iterator[Outputs]:
        def run_batch(inputs: Mapping[str, Indices]) -> Outputs:
            return dict(zip(self._heads, self._session.run(None, inputs), strict=True))

        limit = os.environ.get("OMP_NUM_THREADS", "")
        thread_count = (limit.isdecimal() and int(limit)) or os.process_cpu_count() or 1
        with ThreadPoolExecutor(thread_count) as pool:
            yield from pool.map(run_batch, batches, buffersize=4 * thread_count)
