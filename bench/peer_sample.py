"""NumPyro's NUTS on the models of jobs/sample.R: peer_sample.py MODEL FOLDER CHAINS WARMUP DRAWS.

Prints the seconds of a first run, those of it that were not compiling, and those of a second run.
The draws of the first 256 chains go to FOLDER/draws.
"""

import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import sample
from numpyro.infer import MCMC, NUTS

name, folder = sys.argv[1], Path(sys.argv[2])
chains, warmup, draws = map(int, sys.argv[3:6])
jax.config.update("jax_default_matmul_precision", "highest")


def read(part: str) -> jax.Array:
    return jnp.asarray(np.fromfile(folder / part))


def schools(y: jax.Array, sigma: jax.Array) -> None:
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfCauchy(5))
    sample("y", dist.Normal(mu + tau * sample("z", dist.Normal().expand([8])), sigma), obs=y)


def intercepts(y: jax.Array, x: jax.Array, group: jax.Array) -> None:
    mu, tau = sample("mu", dist.Normal(0, 2.5)), sample("tau", dist.Exponential(1))
    alpha = sample("alpha", dist.Normal(mu, tau).expand([groups]))
    eta = alpha[group] + x @ sample("beta", dist.Normal(0, 2.5).expand([x.shape[1]]))
    numpyro.factor("y", jnp.sum(y * eta - jax.nn.softplus(eta)))


y = read("y")
if name == "schools":
    model, data = schools, (y, read("sigma"))
else:
    model, data = intercepts, (y, read("x").reshape(-1, y.size).T, read("group").astype(int) - 1)
    groups = int(data[2].max()) + 1

compiling: list[float] = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compiling.append(seconds) if "backend_compile" in event else None
)
mcmc = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, num_chains=chains,
            chain_method="vectorized", progress_bar=False)


def run(seed: int) -> tuple[float, float]:
    compiling.clear()
    start = time.perf_counter()
    mcmc.run(jax.random.PRNGKey(seed), *data)
    jax.block_until_ready(mcmc.get_samples(group_by_chain=True))
    seconds = time.perf_counter() - start
    return seconds, seconds - sum(compiling)


print(*run(0), run(1)[1], sep="\n")
kept = [np.asarray(v[:256], float) for v in mcmc.get_samples(group_by_chain=True).values()]
np.concatenate([v.reshape(len(v), draws, -1) for v in kept], axis=2).transpose(2, 0, 1).tofile(folder / "draws")
