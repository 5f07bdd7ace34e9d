"""NumPyro's NUTS on the models of jobs/sample.R: peer_sample.py MODEL FOLDER CHAINS WARMUP DRAWS.

Prints the seconds of a run, and those of it that were not tracing or compiling.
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
from numpyro.infer import MCMC, NUTS, init_to_uniform, init_to_value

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


def process(y: jax.Array, squares: jax.Array) -> None:
    rho = sample("rho", dist.Gamma(3, 2))
    alpha, sigma = sample("alpha", dist.HalfNormal(1)), sample("sigma", dist.HalfNormal(1))
    covariance = alpha**2 * jnp.exp(-0.5 * squares / rho**2) + sigma**2 * jnp.eye(y.size)
    sample("y", dist.MultivariateNormal(jnp.zeros(y.size), covariance), obs=y)


def markov(y: jax.Array) -> None:
    """Multiplies the steps' matrices in a tree, which on a GPU is far quicker than lax.scan."""
    transitions = sample("transitions", dist.Dirichlet(jnp.ones(3)).expand([3]))
    mu = sample("mu", dist.ImproperUniform(dist.constraints.ordered_vector, (), (3,)))
    sigma = sample("sigma", dist.LogNormal(0, 1))
    emissions = dist.Normal(mu, sigma).log_prob(y[:, None])
    levels = jax.lax.stop_gradient(emissions.max(1, keepdims=True))
    steps, total = transitions * jnp.exp(emissions - levels)[:, None, :], levels.sum()
    while len(steps) > 1:
        if len(steps) % 2:
            steps = jnp.concatenate([steps, jnp.eye(3)[None]])
        steps = (steps[0::2, :, :, None] * steps[1::2, None, :, :]).sum(2)
        scales = jax.lax.stop_gradient(steps.max((1, 2), keepdims=True))
        steps, total = steps / scales, total + jnp.log(scales).sum()
    prior = dist.Normal(jnp.array([-3.0, 0.0, 3.0]), 1).log_prob(mu).sum()
    numpyro.factor("y", total + jnp.log(steps.sum() / 3) + prior)


y = read("y")
start, first_step = init_to_uniform, 1.0
if name == "schools":
    model, data = schools, (y, read("sigma"))
elif name == "process":
    model, data = process, (y, read("squares").reshape(y.size, y.size))
elif name == "markov":
    # Its chains would otherwise stay in local modes, and the run would not converge.
    model, data, first_step = markov, (y,), 0.002
    start = init_to_value(values={"mu": jnp.array([-3.0, 0.0, 3.0]), "sigma": 1.0,
                                  "transitions": 0.7 * jnp.eye(3) + 0.1})
else:
    model, data = intercepts, (y, read("x").reshape(-1, y.size).T, read("group").astype(int) - 1)
    groups = int(data[2].max()) + 1

compiling: list[tuple[float, float]] = []
jax.monitoring.register_event_time_span_listener(
    lambda event, start, end, **_: compiling.append((start, end)) if "/compile/" in event else None
)
mcmc = MCMC(NUTS(model, step_size=first_step, init_strategy=start), num_warmup=warmup, num_samples=draws,
            num_chains=chains, chain_method="vectorized", progress_bar=False)
began = time.perf_counter()
mcmc.run(jax.random.PRNGKey(0), *data)
jax.block_until_ready(mcmc.get_samples(group_by_chain=True))
seconds = time.perf_counter() - began

# The spans of nested functions overlap.
compiled = reached = 0.0
for first, last in sorted(compiling):
    compiled += max(last - max(first, reached), 0)
    reached = max(reached, last)
print(seconds, seconds - compiled, sep="\n")
kept = [np.asarray(v[:256], float) for v in mcmc.get_samples(group_by_chain=True).values()]
np.concatenate([v.reshape(len(v), draws, -1) for v in kept], axis=2).transpose(2, 0, 1).tofile(folder / "draws")
