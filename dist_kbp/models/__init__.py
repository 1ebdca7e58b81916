"""The default model: its inputs, its network, its files and the runtimes that execute it."""

import os

# ONNX Runtime reports to its makers by default. Only this variable, set before it loads, stops every report.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
