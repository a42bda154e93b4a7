import json
import os
import sys
from pathlib import Path

from support import tool


def test_mutated_annotations_are_read_or_refused_without_reading_out_of_bounds(tmp_path):
    script = Path(__file__).parent.parent / "mutated_annotations.py"
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    outcomes = json.loads(tool(sys.executable, script, tmp_path, env=checked))
    assert min(outcomes["read"], outcomes["refused"]) > 100
