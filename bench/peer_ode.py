"""diffrax on the drug model of jobs/ode.R: peer_ode.py TASK FILE [CHAINS ...].

FILE has the units' ka, then their vm and their km. The task "units" prints the milliseconds of the
solution and of its gradient, and leaves the first 1,000 solutions in FILE. The task "population"
prints those of one gradient of all the units, for each number of chains.
"""

import os
import sys
import time
from collections.abc import Callable

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import diffrax
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
task, path = sys.argv[1:3]
parameters = jnp.asarray(np.fromfile(path).reshape(3, -1).T)
hours = jnp.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])


def field(_: jax.Array, state: jax.Array, p: jax.Array) -> jax.Array:
    absorbed = p[0] * state[0]
    return jnp.array([-absorbed, absorbed / 2 - p[1] * state[1] / (p[2] + state[1])])


def solve(p: jax.Array) -> jax.Array:
    """With three parameters, forward mode is diffrax's quicker gradient."""
    return diffrax.diffeqsolve(
        diffrax.ODETerm(field), diffrax.Tsit5(), 0, 24, 0.01, jnp.array([30.0, 0.0]), p,
        adjoint=diffrax.ForwardMode(), saveat=diffrax.SaveAt(ts=hours),
        stepsize_controller=diffrax.PIDController(1e-6, 1e-8), max_steps=512,
    ).ys


def timed(function: Callable[[jax.Array], jax.Array], values: jax.Array) -> jax.Array:
    """Prints the median of three calls after one that compiles."""
    compiled, times = jax.jit(jax.vmap(function)), []
    for _ in range(4):
        start = time.perf_counter()
        result = jax.block_until_ready(compiled(values))
        times.append(1e3 * (time.perf_counter() - start))
    print(np.median(times[1:]), flush=True)
    return result


gradient = jax.jacfwd(lambda p: jnp.sum(solve(p)[:, 1] ** 2))
if task == "units":
    np.asarray(timed(solve, parameters)[:1000]).transpose(2, 1, 0).tofile(path)
    timed(gradient, parameters)
else:
    for chains in sys.argv[3:]:
        timed(gradient, jnp.tile(parameters, (int(chains), 1)))
