"""The network run on a CPU's integer vector instructions, without torch."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from dist_kbp.models.config import GRAPH_FILE, WEIGHTS_FILE, ModelConfig, damaged
from dist_kbp.models.pieces import Floats
from dist_kbp.models.runtime import Table, stages_of


def integer_product(size: int) -> Callable[[Table], Table]:
    """Multiplies a square of bytes by one of the largest weights, on the fast 8-bit kernel."""
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])],
        "probe",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [size, size])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [size, size])],
        [numpy_helper.from_array(np.full((size, size), 127, np.int8), "weights")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda rows: session.run(None, {"x": rows})[0]


@cache
def saturates() -> bool:
    """Whether this CPU's fast 8-bit kernel overflows, as it does without VNNI. The exact one runs at half the speed."""
    size = 64
    return bool((integer_product(size)(np.full((size, size), 255, np.uint8)) != 255 * 127 * size).any())


class OnnxRuntime:
    name = "cpu, int8"
    padding = 1
    batch_pieces = 384
    group_pieces = 16_384

    def __init__(self, folder: Path, config: ModelConfig, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        try:
            self._weights = {
                k: onnxruntime.OrtValue.ortvalue_from_numpy(v) for k, v in load_file(folder / WEIGHTS_FILE).items()
            }
            self._sessions = {stage: self._session(folder, stage, threads) for stage in stages_of(config)}
        except Exception as error:  # Neither library's errors share a narrower base.
            raise damaged(folder, error) from error
        self._inputs = {stage: [i.name for i in session.get_inputs()] for stage, session in self._sessions.items()}

    def _session(self, folder: Path, stage: str, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # Shapes differ from call to call.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.x64quantprecision", "1" if saturates() else "0")
        own = {name.removeprefix(f"{stage}."): v for name, v in self._weights.items() if name.startswith(f"{stage}.")}
        options.add_external_initializers(list(own), list(own.values()))
        graph = (folder / GRAPH_FILE.format(stage)).read_bytes()
        slower = ["SkipLayerNormFusion"]  # Its kernel is not vectorised.
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)

    def run(self, stage: str, *inputs: Table) -> Sequence[Floats]:
        outputs: list[Floats] = self._sessions[stage].run(None, dict(zip(self._inputs[stage], inputs, strict=True)))
        return outputs

    def join(self, tables: Sequence[Floats]) -> Floats:
        return np.concatenate(tables)

    def blank(self, rows: int, like: Floats) -> Floats:
        return np.empty((rows, like.shape[1]), like.dtype)

    def fetch(self, table: Floats) -> Floats:
        return table
