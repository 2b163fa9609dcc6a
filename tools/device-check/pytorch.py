#!/usr/bin/env python3
"""Times in PyTorch, eager and compiled, the work that `device-check time` does."""

import argparse
import statistics
import time

import torch
import torch.nn.functional as F


def snake(x, alpha):
    return x + torch.sin(alpha * x) ** 2 / alpha


def adamw(w, m, v, g, step_size, root_correction):
    m.copy_(0.9 * m + 0.1 * g)
    v.copy_(0.999 * v + 0.001 * g * g)
    w.copy_(w * 0.99999 - step_size * m / (v.sqrt() / root_correction + 1e-8))


def microseconds(call, device, batches, calls):
    """The median time of a warm call on the device, and on the host."""
    for _ in range(3):
        call()
    on_device, on_host = [], []
    for _ in range(batches):
        if device.type == "cuda":
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
        began = time.perf_counter()
        for _ in range(calls):
            call()
        on_host.append((time.perf_counter() - began) * 1e6 / calls)
        if device.type == "cuda":
            end.record()
            end.synchronize()
            on_device.append(start.elapsed_time(end) * 1e3 / calls)
    return statistics.median(on_device or on_host), statistics.median(on_host)


def works(device, dtype, side):
    """For each kind of work: its name, the whole tensors that it moves, its eager call, and its compiled one."""

    def uniform(shape, low, high):
        return torch.empty(shape, device=device, dtype=dtype).uniform_(low, high)

    def both(function, *args, eager=None):
        compiled = torch.compile(function, dynamic=False, fullgraph=True)
        return eager or (lambda: function(*args)), lambda: compiled(*args)

    x, y = uniform((side, side), -4, 4), uniform((side, side), -4, 4)
    bias, alpha = uniform((1, side), -4, 4), uniform((side, 1), 0.5, 2)
    out, m, v = (torch.zeros_like(x) for _ in range(3))
    out.grad = x
    fused = torch.optim.AdamW([out], fused=True)
    return [
        ("copy", 2, lambda: out.copy_(x), None),
        ("add", 3, *both(lambda x, y: x + y, x, y)),
        ("gelu", 2, *both(lambda x: F.gelu(x), x)),
        ("swiglu", 3, *both(lambda gate, up: F.silu(gate) * up, x, y)),
        ("snake", 2, *both(snake, x, alpha)),
        ("adamw", 7, *both(adamw, out, m, v, x, 1e-3, 1.0, eager=fused.step)),
        ("broadcast", 2, *both(lambda x, bias: x + bias, x, bias)),
        ("transpose", 2, *both(lambda x: x.t().contiguous(), x)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda:0", help="such as cuda:1 or cpu")
    parser.add_argument("--side", type=int, default=8192, help="time SIDE x SIDE elements")
    parser.add_argument("--eager", action="store_true", help="leave out torch.compile")
    options = parser.parse_args()
    device, side = options.device, options.side
    if device.type == "cuda":
        if not torch.cuda.is_available():
            parser.error("this PyTorch finds no GPU: try --device cpu")
        torch.cuda.set_device(device.index or 0)
    name = torch.cuda.get_device_name() if device.type == "cuda" else device
    print(f"PyTorch {torch.__version__} on {name}: {side} x {side} elements")
    print(f"  {'work':<10} {'dtype':<5} {'microseconds':>12} {'GB/s':>9} {'of copy':>8}  mode")
    for label, dtype in [("f32", torch.float32), ("bf16", torch.bfloat16)]:
        copy_rate = None
        for work, passes, eager, compiled in works(device, dtype, side):
            for mode, call in [("eager", eager), ("compiled", None if options.eager else compiled)]:
                if call:
                    taken, _ = microseconds(call, device, batches=21, calls=20)
                    rate = passes * side * side * dtype.itemsize / taken / 1e3
                    copy_rate = copy_rate or rate
                    print(f"  {work:<10} {label:<5} {taken:>12.1f} {rate:>9.1f} {rate / copy_rate:>8.0%}  {mode}", flush=True)

    x, out = torch.zeros(1, device=device), torch.zeros(1, device=device)
    _, into = microseconds(lambda: torch.add(x, x, out=out), device, batches=21, calls=200)
    _, new = microseconds(lambda: x + x, device, batches=21, calls=200)
    print(f"  host microseconds a call: add with out {into:.2f}, add {new:.2f}")


if __name__ == "__main__":
    main()
