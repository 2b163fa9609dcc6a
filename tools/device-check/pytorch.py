#!/usr/bin/env python3
"""Times in PyTorch, eager and compiled, the work that `device-check time` names.

Each argument after the GPU's ordinal is `WORK:DTYPE:ROWS:COLUMNS`. It prints PyTorch's version, and then a line for
each: the microseconds of a warm call, eager and compiled.
"""

import statistics
import sys
import time

import torch
import torch._functorch.config
import torch.nn.functional as F

BATCHES = 11
BATCH_SECONDS = 0.01
EPS = 1e-5


def snake(x, alpha):
    return x + torch.sin(alpha * x) ** 2 / alpha


def adamw(w, m, v, g, step_size, root_correction):
    m.copy_(0.9 * m + 0.1 * g)
    v.copy_(0.999 * v + 0.001 * g * g)
    w.copy_(w * 0.99999 - step_size * m / (v.sqrt() / root_correction + 1e-8))


def microseconds(call):
    def seconds(calls):
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - began) / calls

    seconds(3)
    calls = int(BATCH_SECONDS / seconds(3)) + 1
    return statistics.median(seconds(calls) for _ in range(BATCHES)) * 1e6


def calls(work, dtype, rows, columns):
    """The eager call, and the compiled one."""

    def uniform(shape, low=-4, high=4):
        return torch.empty(shape, device="cuda", dtype=dtype).uniform_(low, high)

    x, y = uniform((rows, columns)), uniform((rows, columns))
    weight, bias, alpha = uniform(columns), uniform(columns), uniform((rows, 1), 0.5, 2)
    target = torch.randint(columns, (rows,), device="cuda")
    function, *args = {
        "add": (lambda x, y: x + y, x, y),
        "gelu": (lambda x: F.gelu(x), x),
        "sin": (lambda x: x.sin(), x),
        "tanh": (lambda x: x.tanh(), x),
        "silu": (lambda x: F.silu(x), x),
        "swiglu": (lambda gate, up: F.silu(gate) * up, x, y),
        "snake": (snake, x, alpha),
        "adamw": (adamw, y, torch.zeros_like(x), torch.zeros_like(x), x, 1e-3, 1.0),
        "broadcast": (lambda x, bias: x + bias, x, bias),
        "transpose": (lambda x: x.t().contiguous(), x),
        "softmax": (lambda x: x.softmax(-1), x),
        "rms_norm": (lambda x, weight: F.rms_norm(x, (columns,), weight, EPS), x, weight),
        "layer_norm": (lambda x, weight, bias: F.layer_norm(x, (columns,), weight, bias, EPS), x, weight, bias),
        "cross_entropy": (lambda x, target: F.cross_entropy(x, target, reduction="none"), x, target),
        "sum_columns": (lambda x: x.sum(0), x),
        "sum_all": (lambda x: x.sum(), x),
    }[work.removesuffix("_backward")]

    def forward(function):
        return lambda: function(*args)

    def backward(function):
        inputs = [arg.requires_grad_() for arg in args if arg.is_floating_point()]
        out = function(*args)
        dy = uniform(out.shape)
        return lambda: torch.autograd.grad(out, inputs, dy, retain_graph=True)

    torch.compiler.reset()
    form = backward if work.endswith("_backward") else forward
    compiled = form(torch.compile(function, dynamic=False, fullgraph=True))
    if work == "adamw":
        y.grad = x
        return torch.optim.AdamW([y], fused=True).step, compiled
    return form(function), compiled


def main():
    ordinal, *works = sys.argv[1:]
    torch.cuda.set_device(int(ordinal))
    # Otherwise a compiled backward pass can run only once.
    torch._functorch.config.donated_buffer = False
    print(torch.__version__)
    for each in works:
        work, dtype, rows, columns = each.split(":")
        dtype = {"f32": torch.float32, "bf16": torch.bfloat16}[dtype]
        print(*map(microseconds, calls(work, dtype, int(rows), int(columns))), flush=True)


if __name__ == "__main__":
    main()
