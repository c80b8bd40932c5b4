"""Ways to damage a model file. Each gives a description and the damaged bytes."""

import io
import json
import struct
import zipfile

import numpy as np

CANARY = "canary"
"""A module that can be imported where the files are loaded, and never must be."""
PICKLE = b"ccanary\nsing\n(tR."
WRONG_VALUES = [
    *(None, True, 0, 1, -1, 3, 2**31, 2**63, 10**400, 0.5, -1e300),
    *({"$float": "nan"}, {"$float": "inf"}),
    *("", "object", "canary", "canary.sing", "__import__('canary')"),
    *([], [0], [[]], [None, None], {}, {"kind": "canary"}, {"$pairs": [[1, 2]]}),
]


def unzip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(entries, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def broken_bytes(data, random, count):
    """Cut, flipped and padded. Half the damage is near the end, where zip keeps its own records."""
    for case in range(count):
        reach = len(data) if case % 2 else 120
        at, bit = len(data) - 1 - int(random.integers(reach)), int(random.integers(8))
        yield f"cut at {at}", data[:at]
        yield f"bit {bit} of byte {at}", data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
    yield "empty", b""
    yield "padded", data + bytes(1000)
    yield "twice over", data + data
    yield "a pickle", PICKLE


def bombs(data):
    """Small files that describe far more than they hold."""
    entries = unzip(data)
    zeros = entries | {"arrays/0": bytes(2**24)}
    yield "compressed", rezip(zeros, zipfile.ZIP_DEFLATED)
    yield "compressed harder", rezip(zeros, zipfile.ZIP_BZIP2)

    plain = bytearray(rezip(entries))
    struct.pack_into("<II", plain, plain.index(b"PK\1\2") + 20, 2**32 - 2, 2**32 - 2)
    yield "an entry that claims 4 GB", bytes(plain)

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model.json", entries["model.json"])
        archive.writestr("arrays/0", bytes(2**20))
        for number in range(1, 5000):
            alias = zipfile.ZipInfo(f"arrays/{number}")
            alias.CRC, alias.header_offset = (
                archive.filelist[1].CRC,
                40 + len(entries["model.json"]),
            )
            alias.file_size = alias.compress_size = 2**20
            archive.filelist.append(alias)
    yield "entries that share their bytes", buffer.getvalue()

    array = {"$array": 0, "dtype": "uint8", "shape": [2**20]}
    repeated = json.dumps({"format": 1, "state": [array] * 5000})
    yield "one array many times", rezip({"model.json": repeated, "arrays/0": bytes(2**20)})
    yield "deep JSON", rezip({"model.json": '{"format": 1, "a": ' + "[" * 10**6})
    yield "a long number", rezip({"model.json": '{"format": ' + "9" * 10**6 + "}"})


def places(node, path=()):
    """The path of every value in some JSON. An array counts as one value."""
    if path:
        yield path
    if isinstance(node, list) or (isinstance(node, dict) and "$array" not in node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


def role(path):
    """What places have in common if the same code reads them."""
    return tuple(key if isinstance(key, str) else 0 for key in path)[-3:]


def wrong_contents(entries, path, random, count=None):
    """Well-formed archives in which the value at `path` is wrong: `count` of them, or all."""
    header = parent = json.loads(entries["model.json"])
    for key in path[:-1]:
        parent = parent[key]
    key = path[-1]
    edits = _edits(parent[key], entries, random)
    for number in random.permutation(len(edits))[:count]:
        name, value, arrays = edits[number]
        original = parent.copy()
        parent[key] = value
        if name == "removed":
            del parent[key]
        yield f"{path}: {name}", rezip(entries | arrays | {"model.json": json.dumps(header)})
        parent.clear()
        (parent.update if isinstance(parent, dict) else parent.extend)(original)


def _edits(value, entries, random):
    edits = [(repr(wrong)[:30], wrong, {}) for wrong in WRONG_VALUES]
    edits.append(("removed", None, {}))
    for shape in ([2**40, 0], [2, 2]):
        stray = {"$array": -1, "dtype": "float32", "shape": shape}
        edits.append((f"an array {shape}", stray, {"arrays/-1": bytes(4 * shape[0] * shape[1])}))
    if isinstance(value, list):
        edits += [("shorter", value[:-1], {}), ("longer", value + value[-1:], {})]
        edits += [("reversed", value[::-1], {})]
    elif isinstance(value, int | float):
        edits += [("one more", value + 1, {}), ("one less", value - 1, {})]
    elif isinstance(value, dict) and "$array" in value:
        entry = f"arrays/{value['$array']}"
        array = np.frombuffer(entries[entry], value["dtype"]).reshape(value["shape"])
        edits = edits[::4] + edits[-3:]
        edits.append(("a pickle", value | {"dtype": "object"}, {entry: PICKLE}))
        for name, wrong in _wrong_arrays(array, random).items():
            described = value | {"dtype": wrong.dtype.name, "shape": wrong.shape}
            edits.append((name, described, {entry: wrong.tobytes()}))
    return edits


def _wrong_arrays(array, random):
    wrong = {
        "a row less": array[:-1],
        "a row more": np.concatenate([array, array[-1:]]),
        "a column less": array[..., :-1],
        "no rows": array[:0],
        "reversed": array[::-1],
        "transposed": array.T,
        "an axis more": array[..., None],
        "a scalar": np.zeros((), array.dtype),
        "zeros": np.zeros_like(array),
        "another type": np.ones(array.shape, np.int8),
    }
    extremes = [np.nan, np.inf, -1, 3e38] if array.dtype.kind == "f" else []
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        tried = [-1, 5, 1000, 2**31 - 1, -(2**31)]
        extremes = sorted({min(max(each, limits.min), limits.max) for each in tried})
    for extreme in extremes if array.size else []:
        wrong[f"one entry {extreme}"] = changed = array.copy()
        changed.flat[random.integers(array.size)] = extreme
    return wrong
