"""Selection of the device and the number of cores for inference."""

import os
import platform
import shutil
from types import ModuleType

from emotune.core.extras import is_extra_installed


def count_cores() -> int:
    """Return the cores that this process may use. Schedulers give a worker its share in `OMP_NUM_THREADS`."""
    available = os.process_cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(share) or available) if share.isdecimal() else available


def import_onnxruntime() -> ModuleType:
    """Import ONNX Runtime with its telemetry disabled."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def select_device() -> str:
    """Return `cuda`, `mps` or `cpu`. torch is imported only if it is installed and there may be a GPU."""
    may_have_gpu = shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == (
        "Darwin",
        "arm64",
    )
    if not (may_have_gpu and is_extra_installed("local")):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
