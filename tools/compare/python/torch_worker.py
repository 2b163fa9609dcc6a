"""PyTorch, eager or, with the argument `compile`, under torch.compile."""

import os
import re
import sys
import tempfile
from functools import partial
from operator import itemgetter
from types import SimpleNamespace
from unittest import mock

import torch

from formulas import formula, output_shapes
from protocol import Form, inputs, serve, values

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "u8": torch.uint8,
}
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
SAME = "add exp exp2 log2 log10 sqrt rsqrt hypot logaddexp erf erfc sigmoid"
SAME += " sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
# What torch.nn.functional calls. Unlike its wrappers, these take `out=`.
nn = torch._C._nn
XP = SimpleNamespace(sin=torch.sin, sqrt=torch.sqrt, sigmoid=torch.sigmoid, silu=nn.silu)
FUNCTIONS = {name: getattr(torch, name) for name in SAME.split()} | {
    "exp_m1": torch.expm1,
    "exp10": partial(torch.pow, 10),
    "ln": torch.log,
    "ln_1p": torch.log1p,
    "powf": torch.pow,
    "sincos": torch.sin,
    "relu": partial(torch.clamp_min, min=0),
    "leaky_relu": nn.leaky_relu,
    "elu": nn.elu,
    "celu": lambda x, alpha, out: nn.elu(x, alpha, 1, 1 / alpha, out=out),
    "selu": partial(nn.elu, alpha=SELU_ALPHA, scale=SELU_SCALE),
    "log_sigmoid": nn.log_sigmoid,
    "silu": nn.silu,
    "gelu": nn.gelu,
    "gelu_tanh": partial(nn.gelu, approximate="tanh"),
    "hard_sigmoid": nn.hardsigmoid,
    "hard_swish": nn.hardswish,
    "softplus": nn.softplus,
    "softsign": lambda x, out: torch.div(x, torch.abs(x, out=out).add_(1), out=out),
    "mish": nn.mish,
}
ROW_OPS = {
    "softmax": lambda x: torch.softmax(x, -1),
    "rms_norm": lambda eps, x, weight: torch.rms_norm(x, weight.shape, weight, eps),
    "layer_norm": lambda eps, x, weight, bias: torch.layer_norm(x, weight.shape, weight, bias, eps),
    "logsumexp": lambda x: torch.logsumexp(x, -1),
    # The 0 is `reduction="none"`.
    "cross_entropy": lambda x, target: nn.cross_entropy_loss(x, target, None, 0),
    "sum": lambda x: torch.sum(x, 0),
    "add_rms_norm": lambda eps, x, y, weight: (x + y, ROW_OPS["rms_norm"](eps, x + y, weight)),
    "masked_softmax": lambda scale, x, mask: torch.softmax(x * scale + mask, -1),
    "quantised_rms_norm": lambda eps, x, weight: quantised(ROW_OPS["rms_norm"](eps, x, weight)),
}


def quantised(x):
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale).round().clamp(-128, 127).to(torch.int8), scale


def tensors(case):
    dtype = DTYPES[case["dtype"]]
    return inputs(case, lambda values: torch.from_numpy(values).to(dtype, copy=True))


def fused_adamw(case):
    """The kernel behind `torch.optim.AdamW(fused=True)`."""
    w, m, v, g = tensors(case)
    lr, beta1, beta2, eps, decay, step, scale = case["params"]
    # It would write a gradient that it scaled back to memory, so that is done here, once.
    lists = [w], [g * scale], [m], [v], [], [torch.tensor(step)]
    options = dict(lr=lr, beta1=beta1, beta2=beta2, weight_decay=decay, eps=eps)
    call = partial(torch._fused_adamw_, *lists, **options, amsgrad=False, maximize=False)
    return Form(call, (w, m, v))


def eager_backward(y, leaves, dy):
    """Calls autograd's nodes directly where they form a chain, which spares it the engine."""
    chain = [y.grad_fn]
    while inner := [node for node, _ in chain[-1].next_functions if not hasattr(node, "variable")]:
        if len(chain[-1].next_functions) > 1:
            return partial(torch.autograd.grad, y, leaves, dy, retain_graph=True)
        chain += inner

    def call():
        gradient = dy
        for node in chain:
            gradient = node(gradient)
        return gradient

    return call


def compiled_backward(y, leaves, dy):
    """Catches autograd's call of the code that Inductor generated, to repeat that alone."""
    from torch._inductor.output_code import CompiledFxGraph

    caught, run = [], CompiledFxGraph.__call__

    def catch(graph, arguments):
        given, results = tuple(arguments), run(graph, arguments)
        addresses = [None if result is None else result.data_ptr() for result in results]
        caught.append((graph.current_callable, given, addresses))
        return results

    with mock.patch.object(CompiledFxGraph, "__call__", catch):
        gradients = torch.autograd.grad(y, leaves, dy, retain_graph=True)
    ((generated, arguments, addresses),) = caught
    in_order = itemgetter(*(addresses.index(gradient.data_ptr()) for gradient in gradients))
    # The generated code empties the list that it is given.
    return lambda: in_order(generated(list(arguments)))


def row_op(case, compile_, backward):
    """A backward pass runs its forward one here, once, and is timed on what that saved."""
    op = case["op"].removesuffix("_backward")
    function = partial(compile_(ROW_OPS[op]), *case["params"])
    with torch.inference_mode(op == case["op"]):
        operands = tensors(case)
        if op == "cross_entropy":
            operands[1] = torch.from_numpy(values(case, 1)).long().flatten()
        if op == case["op"]:
            return {"new": Form(partial(function, *operands))}
        *operands, dy = operands
        leaves = [operand.requires_grad_() for operand in operands if operand.is_floating_point()]
        y = function(*operands)
        return {"new": Form(backward(y, leaves, dy.view_as(y)))}


def eager(case):
    if case["binary"] == "rows":
        return row_op(case, lambda function: function, eager_backward)
    if case["op"] == "adamw":
        return {"fused": fused_adamw(case)}
    if case["section"] == "fused":
        return {"new": Form(partial(formula(XP, case), *tensors(case)))}
    # PyTorch has no negative strides.
    if case["op"] not in FUNCTIONS or case["inputs"][0]["is_reversed"]:
        return {}
    operands = tensors(case)
    call = partial(FUNCTIONS[case["op"]], *operands, *case["params"])
    if case["form"] == "new":
        return {"new": Form(call)}
    if case["form"] == "assign":
        return {"existing": Form(partial(getattr(operands[0], case["op"] + "_"), *operands[1:]))}
    out = operands[0].new_empty(case["shape"])
    if case["op"] == "sincos":
        (x,), cosines = operands, torch.empty_like(out)
        return {"existing": Form(lambda: (torch.sin(x, out=out), torch.cos(x, out=cosines)))}
    return {"existing": Form(partial(call, out=out))}


def compiled(case):
    torch.compiler.reset()
    compile_ = partial(torch.compile, fullgraph=True, dynamic=False)
    if case["binary"] == "rows":
        # A backward pass that wrote over what was saved couldn't be repeated.
        with torch._functorch.config.patch(donated_buffer=False):
            return row_op(case, compile_, compiled_backward)
    function, operands = formula(XP, case), tensors(case)

    def into(outputs, operands):
        for output, result in zip(outputs, function(*operands)):
            output.copy_(result)

    def in_place(*operands):
        into(operands, operands)

    if case["form"] == "assign":
        return {"existing": Form(partial(compile_(in_place), *operands), tuple(operands[:-1]))}
    outputs = tuple(map(torch.empty, output_shapes(case)))
    return {
        "existing": Form(partial(compile_(into), outputs, operands), outputs),
        "new": Form(partial(compile_(function), *operands)),
    }


def reported(backend, call, pattern):
    """What MKL or oneDNN prints of its instruction set, in its first verbose call."""
    if not backend.is_available():
        return "absent"
    with tempfile.TemporaryFile("w+") as log:
        saved = os.dup(1)
        os.dup2(log.fileno(), 1)
        with backend.verbose(backend.VERBOSE_ON):
            call(torch.ones(64, 64))
        os.dup2(saved, 1)
        log.seek(0)
        return re.search(pattern, log.read())[1]


def describe():
    isa = {
        "ATen": torch.backends.cpu.get_cpu_capability(),
        "MKL": reported(torch.backends.mkl, lambda x: x @ x, r"64 architecture (.*), Lnx"),
        "oneDNN": reported(torch.backends.mkldnn, nn.gelu, r"cpu,isa:(.*)"),
    }
    return {"version": torch.__version__, "threads": torch.get_num_threads(), "isa": isa}


def to_numpy(tensor):
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


with torch.inference_mode():
    serve(describe, compiled if sys.argv[1:] == ["compile"] else eager, to_numpy)
