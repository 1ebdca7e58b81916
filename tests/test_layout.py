import ast
import subprocess
import sys
from pathlib import Path

import dist_kbp
from tests.corpora import DEMO

PACKAGE = Path(dist_kbp.__file__).parent
LAYERS = [
    {"cli", "web", "__init__", "__main__", "expanding"},
    {"pipeline"},
    {"training", "supervision", "search"},
    {"evaluation", "tac"},
    {"expansion"},
    {"extract", "query"},
    {"corpus", "annotate", "models", "kb"},
    {"schema", "storage", "ids", "errors", "garbage"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                yield path.relative_to(PACKAGE).parts[0].removesuffix(".py"), [*name.split("."), "__init__"]


def test_imports_point_only_down_the_layers():
    upward = [(part, name) for part, name in imports() if name[0] == "dist_kbp" and DEPTH[name[1]] < DEPTH[part]]
    assert upward == []


def test_only_the_pipeline_imports_ray():
    assert {part for part, name in imports() if name[0] == "ray"} == {"pipeline"}


def modules_loaded_by(*arguments):
    script = "import sys; from dist_kbp.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True).split())


def test_a_small_job_needs_no_ray_and_a_query_no_model(tmp_path):
    assert "ray" not in modules_loaded_by("extract", DEMO, "--out", tmp_path)
    assert not modules_loaded_by("status", tmp_path) & {"ray", "torch", "onnxruntime", "pandas"}
    assert not modules_loaded_by("query", tmp_path, "Ona Brel") & {"ray", "torch", "onnxruntime", "pandas"}
