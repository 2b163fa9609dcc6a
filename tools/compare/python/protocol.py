"""What the Python workers share: the inputs and the protocol of the Rust ones, in `worker/`."""

import gc
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

PERIOD = 65_537
SAMPLES = 4093


class Form(NamedTuple):
    """A call with its operands. It returns its outputs, unless they are given here."""

    call: Callable
    outputs: tuple = ()


def values(case, index):
    """An input's elements, in f32. `Case::values` computes the same ones."""
    shape, (low, high) = case["inputs"][index]["shape"], case["inputs"][index]["range"]
    bits = (np.arange(PERIOD, dtype=np.uint64) + (1 + PERIOD * index)) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 32)) * 0xBF58476D1CE4E5B9
    period = (low + (high - low) * ((bits >> 40) / 2**24)).astype(np.float32)
    return np.resize(period, shape)


def _rearranged(array, given):
    if axes := given["axes"]:
        array = array.permute(axes) if hasattr(array, "permute") else array.transpose(axes)
    return array[..., ::-1] if given["is_reversed"] else array


def inputs(case, convert):
    """A case's inputs, once `convert` has put each in memory of the library's own."""
    slicings = {"whole": lambda x: x, "transposed": lambda x: x.T, "step2": lambda x: x[::2]}
    return [
        _rearranged(slicings[given["slicing"]](convert(values(case, index))), given)
        for index, given in enumerate(case["inputs"])
    ]


def sampled_positions(count):
    samples = min(SAMPLES, count)
    return np.arange(samples) * (count - 1) // max(samples - 1, 1)


def _sample(array, to_numpy):
    count = math.prod(array.shape)
    positions = sampled_positions(count)
    elements = to_numpy(array)
    if not elements.flags.c_contiguous:
        raise ValueError("an output isn't row-major")
    return {"count": count, "values": elements.reshape(-1)[positions].astype(float).tolist()}


def _outputs(form, to_numpy):
    result = form.call()
    outputs = form.outputs or (result if isinstance(result, tuple) else (result,))
    return [_sample(output, to_numpy) for output in outputs]


def _seconds(call, calls):
    start = time.perf_counter()
    for _ in itertools.repeat(None, calls):
        call()
    return (time.perf_counter() - start) / max(calls, 1)


def serve(describe, prepare, to_numpy=np.asarray):
    """Answers the driver. `prepare(case)` gives the library's forms by name; the fastest counts."""
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    gc.disable()
    gc.freeze()
    held = []

    def hold(name, form):
        held.append(form)
        return {"form": len(held) - 1, "name": name, "outputs": _outputs(form, to_numpy)}

    for request in map(json.loads, sys.stdin):
        match request["do"]:
            case "describe":
                reply = describe()
            case "prepare":
                reply = [hold(*named) for named in prepare(request["case"]).items()]
            case "time":
                _seconds(held[request["form"]].call, request["warm_up"])
                reply = _seconds(held[request["form"]].call, request["calls"])
            case "release":
                reply = held.clear()
                gc.collect()
                gc.freeze()
            case other:
                raise ValueError(f"unknown request {other!r}")
        print(json.dumps(reply), file=replies, flush=True)
