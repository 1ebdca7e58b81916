"""Ways to make a run go wrong."""

import os
import sys
import time

CLI = [sys.executable, "-m", "dist_kbp"]
POISON = {"id": "poison", "text": "Kit Amsel is a plumber, and she swallowed the hemlock."}

# No document is known to crash the model, so this makes one, in each Python process that starts with it on its path.
_SITE = """
import os, signal, sys

class Poisoner:
    def find_spec(self, name, path, target=None):
        if name == "dist_kbp.extract.extractor":
            sys.meta_path.remove(self)
            from dist_kbp.models.predictor import Predictor

            def call(self, passages, predict=Predictor.__call__):
                if any("hemlock" in passage.text for passage in passages):
                    os.kill(os.getpid(), signal.SIGKILL)
                return predict(self, passages)

            Predictor.__call__ = call

sys.meta_path.insert(0, Poisoner())
"""


def poisoned(folder):
    """The environment of processes that die of POISON, and of opening any Word file."""
    (folder / "sitecustomize.py").write_text(_SITE)
    (folder / "docx.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGKILL)")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result
