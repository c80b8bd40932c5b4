import subprocess
import sys

SCRIPT = """
import sys
import sklearn.base  # This imports pandas, and so Arrow, where they are installed.

before = set(sys.modules)
from mgbdt import *

print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
HEAVY = """
catboost clarabel cupy cvxpy dask distributed ecos lightgbm matplotlib onnx onnxruntime osqp
pandas polars pyarrow scs shap xgboost
"""


def test_importing_loads_neither_cvxpy_nor_an_optional_library():
    loaded = set(subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split())
    assert "mgbdt" in loaded
    assert not loaded & set(HEAVY.split())
