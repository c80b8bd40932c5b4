"""Digests, by which a model recognises a rare category without holding its value.

They are MurmurHash3, which onnxruntime has too. It is no cipher: whoever guesses a value can
check the guess, as they could by asking for a prediction.
"""

import struct
import sys
from collections.abc import Hashable

from mmh3 import mmh3_32_digest

KEY_BYTES = 6
"""Among a million categories, two share a key about once in 500 columns, and then count as one."""
MAX_SALT = 2**31 - 1


def seeds(salt: int) -> tuple[int, int]:
    """Of the two hashes behind a key. Seeds that differ in few bits would collide together."""
    return salt, salt ^ 0x5BD1E995


def key_of(value: Hashable, salt: int) -> bytes:
    """A number is hashed as a float64 if that holds it, and anything else as text."""
    if isinstance(value, int | float) and fits_float64(value):
        content = struct.pack("<d", value + 0.0)  # The sum turns -0.0 into 0.0.
    else:
        content = str(value).encode(errors="surrogatepass")
    first, second = seeds(salt)
    return (mmh3_32_digest(content, first) + mmh3_32_digest(content, second))[:KEY_BYTES]


def fits_float64(number: float) -> bool:
    return abs(number) <= sys.float_info.max and float(number) == number
