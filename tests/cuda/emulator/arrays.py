"""Arrays that, like CuPy's, neither mix with NumPy's nor turn into them unasked."""

from types import SimpleNamespace

import numpy as np

MEMORY = 2**32


class OutOfMemoryError(MemoryError):
    pass


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, memory):
        self._memory = memory

    @property
    def data(self):
        return SimpleNamespace(ptr=self._memory.ctypes.data)

    @property
    def __cuda_array_interface__(self):
        return self._memory.__array_interface__

    def get(self):
        return self._memory.copy()

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._memory, name)
        return on_device(found) if callable(found) else _wrap(found)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return on_device(getattr(ufunc, method))(*args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        return on_device(function)(*args, **kwargs)

    def __getitem__(self, index):
        return _wrap(self._memory[_unwrap(index, hosts=True)])

    def __setitem__(self, index, value):
        self._memory[_unwrap(index, hosts=True)] = _unwrap(value)

    def __len__(self):
        return len(self._memory)

    def __bool__(self):
        return bool(self._memory)

    def __int__(self):
        return int(self._memory)

    def __float__(self):
        return float(self._memory)


def on_device(function):
    """`function`, taking and giving device arrays."""
    return lambda *args, **kwargs: _wrap(function(*_unwrap(args), **_unwrap(kwargs)))


def asarray(value, dtype=None, order=None):
    if not isinstance(value, DeviceArray):
        return array(value, dtype, order=order)
    memory = np.asarray(value._memory, dtype, order)
    return value if memory is value._memory else DeviceArray(memory)


def array(value, dtype=None, order=None):
    return DeviceArray(np.array(_unwrap(value, hosts=True), dtype, order=order))


def empty(shape, dtype=float):
    """Full of rubbish, as memory from CuPy's pool is."""
    if np.prod(shape) * np.dtype(dtype).itemsize > MEMORY:
        raise OutOfMemoryError(f"Out of memory allocating {shape}.")
    memory = np.empty(shape, dtype)
    memory.reshape(-1).view(np.uint8)[:] = 0x7B
    return DeviceArray(memory)


def _wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    return type(value)(map(_wrap, value)) if type(value) in (tuple, list) else value


def _unwrap(value, hosts=False):
    if isinstance(value, DeviceArray):
        return value._memory
    if isinstance(value, np.ndarray) and not hosts:
        raise TypeError("A NumPy array was given where a device array belongs.")
    if isinstance(value, dict):
        return {key: _unwrap(item, hosts) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(_unwrap(item, hosts) for item in value)
    return value
