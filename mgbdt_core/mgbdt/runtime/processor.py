"""What the processor that kernels are compiled for can do, found without asking the compiler."""

import os

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

_HAS = {} if os.environ.get("NUMBA_CPU_NAME") == "generic" else __cpu_features__

FUSES = bool(_HAS.get("FMA3") or _HAS.get("ASIMD"))
"""Whether a multiply-add is one instruction, which rounds once."""
HAS_WIDE_VECTORS = bool(_HAS.get("AVX512F"))
HAS_NARROW_VECTORS = bool(_HAS.get("AVX2")) and not HAS_WIDE_VECTORS
