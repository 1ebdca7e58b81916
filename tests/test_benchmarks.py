import subprocess
import sys
from pathlib import Path

import dist_kbp

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def test_the_reducers_benchmark_leaves_a_knowledge_base_with_all_of_its_rows(tmp_path):
    subprocess.run([sys.executable, BENCHMARKS / "reducer.py", tmp_path / "kb", "--rows", "2000"], check=True)
    assert dist_kbp.KnowledgeBase(tmp_path / "kb").table("evidence").num_rows == 2000
