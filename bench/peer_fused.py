"""Milliseconds for the expressions of jobs/fused.R under jax.jit and cupy.fuse, as whole calls.

Usage: peer_fused.py N DRAWS CELLS, which prints a line for each library and expression.
"""

import math
import os
import sys
import time
from collections.abc import Callable

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import cupy as cp
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
n, draws, cells = map(int, sys.argv[1:4])


def milliseconds(call: Callable[[], object]) -> float:
    """The median of nine calls after three, of which the first compiles."""
    times = []
    for _ in range(12):
        start = time.perf_counter()
        jax.block_until_ready(call())
        cp.cuda.Device().synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return float(np.median(times[3:]))


def arithmetic(xp, v):
    return xp.log1p(xp.exp(0.5 * v + 1)) * (v > 0) - v * v / 2


def log_density(v, mean=0.0):
    return -0.5 * (v - mean) * (v - mean) - 0.5 * math.log(2 * math.pi)


def weights(xp, z):
    x = z + 4
    return xp.exp(log_density(x) - log_density(x, 4.0)) * (x > 4)


def jax_wave(e: jax.Array, h: jax.Array) -> tuple[jax.Array, jax.Array]:
    h = h.at[:-1].add(0.5 * (e[1:] - e[:-1]))
    return e.at[1:].add(0.5 * (h[1:] - h[:-1])), h


@cp.fuse()
def advance(field: cp.ndarray, right: cp.ndarray, left: cp.ndarray) -> None:
    field += 0.5 * (right - left)


rng = cp.random.default_rng(1)
x, e, h = rng.standard_normal(n), cp.zeros(cells), cp.zeros(cells)
values, fields, key = jnp.asarray(x.get()), (jnp.zeros(cells), jnp.zeros(cells)), jax.random.key(1)


def bind(function: Callable[..., object], *arguments: object) -> Callable[[], object]:
    return lambda: function(*arguments)


def fused_sum(terms: Callable[[cp.ndarray], cp.ndarray]) -> Callable[[cp.ndarray], cp.ndarray]:
    """A sum within cupy.fuse is far slower than one after it."""
    fused = cp.fuse(kernel_name="fused")(terms)
    return lambda v: fused(v).sum()


fused_weights = fused_sum(lambda z: weights(cp, z))
calls = [
    bind(jax.jit(lambda v: arithmetic(jnp, v).sum()), values),
    bind(jax.jit(lambda v: jax.scipy.stats.norm.logpdf(v).sum()), values),
    bind(jax.jit(lambda key: weights(jnp, jax.random.normal(key, (draws,))).sum()), key),
    bind(jax.jit(jax_wave), *fields),
    bind(fused_sum(lambda v: arithmetic(cp, v)), x),
    bind(fused_sum(lambda v: log_density(v)), x),
    lambda: fused_weights(rng.standard_normal(draws)),
    lambda: (advance(h[:-1], e[1:], e[:-1]), advance(e[1:], h[1:], h[:-1])),
    # A time step reads or writes six vectors, as do three copies.
    lambda: (cp.copyto(e, h), cp.copyto(h, e), cp.copyto(e, h)),
    # This also fetches JAX's sum to the host, as our calls do.
    lambda: float(calls[1]()),
]
print(*(milliseconds(call) for call in calls), sep="\n")
