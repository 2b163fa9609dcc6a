"""The fused ops under `jax.jit`."""

import os
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp

from formulas import formula, output_shapes
from protocol import Form, inputs, serve

XP = SimpleNamespace(sin=jnp.sin, sqrt=jnp.sqrt, sigmoid=jax.nn.sigmoid, silu=jax.nn.silu)


def donating(function, outputs, operands):
    """Calls `function(outputs, operands)`, and gives each call the last one's results to reuse."""
    jitted = jax.jit(function, donate_argnums=0, keep_unused=True)

    def call():
        nonlocal outputs
        given, outputs = outputs, jitted(outputs, operands)
        outputs[0].block_until_ready()
        if not given[0].is_deleted():
            raise RuntimeError("JAX didn't take the donated buffer")
        return outputs

    return Form(call)


def derived(forward, *operands):
    *operands, dy = operands
    return jax.vjp(forward, *operands)[1]((dy,))


def prepare(case):
    function, operands = formula(XP, case), tuple(inputs(case, jnp.array))
    if case["form"] == "assign":
        update = lambda state, rest: function(*state, *rest)
        return {"donated": donating(update, operands[:-1], operands[-1:])}

    def into(function):
        outputs = tuple(map(jnp.zeros, output_shapes(case)))
        return donating(lambda _, operands: function(*operands), outputs, operands)

    jitted = jax.jit(function)
    new = Form(lambda: jax.block_until_ready(jitted(*operands)))
    forms = {"donated": into(function), "new": new}
    if case["op"].endswith("_backward"):
        forward = formula(XP, case | {"op": case["op"].removesuffix("_backward")})
        forms["vjp"] = into(partial(derived, forward))
    return forms


def describe():
    # XLA gives its pool a thread for each core that the process may use.
    return {"version": jax.__version__, "threads": len(os.sched_getaffinity(0)), "isa": {}}


serve(describe, prepare)
