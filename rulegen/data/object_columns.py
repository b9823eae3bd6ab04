"""Text in an array of Python objects, as a dictionary.

Arrow would copy every cell first, which takes longer than all the rest of scoring.
"""

import struct
from collections import defaultdict
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_SAMPLE = 1_000
_PART_ROWS = 2_048  # Their objects stay in the processor's cache between passes.
_CODES_IN_A_BYTE = 256


def text_dictionary(objects: NDArray[np.object_]) -> pa.DictionaryArray | None:
    """None unless each object is a text or a gap, and the texts repeat."""
    sample = objects[:_SAMPLE]
    try:
        if 2 * len(set(map(id, sample))) <= _SAMPLE:
            distinct, codes = _by_identity(objects)
        elif 2 * len(set(sample)) <= _SAMPLE:
            distinct, codes = _by_value(objects)
        else:
            return None
        texts = pa.array(distinct, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:
        return None
    if not pa.types.is_string(texts.type):
        return None
    encoded = texts.dictionary_encode()
    if len(encoded.dictionary) < len(texts):
        return encoded.take(codes)
    return pa.DictionaryArray.from_arrays(codes, texts, safe=False)


def _by_identity(objects: NDArray[np.object_]) -> tuple[Any, pa.Array]:
    """Readers of files make one object for each text, so the addresses tell them apart."""
    addresses = pa.array(np.frombuffer(objects.tobytes(), np.intp)).dictionary_encode()
    rows = np.empty(len(addresses.dictionary), np.intp)
    rows[addresses.indices.to_numpy()] = np.arange(len(objects))
    return objects[rows], addresses.indices


def _by_value(objects: NDArray[np.object_]) -> tuple[Any, pa.Array]:
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.empty(len(objects), np.int32)
    for start in range(0, len(objects), _PART_ROWS):
        part = slice(max(start - 1, 0), start + _PART_ROWS)  # One item alone would give no tuple.
        found = itemgetter(*objects[part].tolist())(code_of)
        if len(code_of) <= _CODES_IN_A_BYTE:  # Either way is quicker than NumPy is with a tuple.
            codes[part] = bytearray(found)
        else:
            codes[part] = np.frombuffer(struct.pack(f"={len(found)}i", *found), np.int32)
    return [*code_of], pa.array(codes)
