"""Prints the name and the version of each Python peer that is installed, without importing it."""

from importlib import metadata, util


def version(module: str) -> str:
    """CuPy's wheels are named for their CUDA."""
    for name in (module, f"{module}-cuda13x", f"{module}-cuda12x"):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            pass
    return ""


for module in ("cupy", "torch", "jax", "numpyro", "diffrax"):
    if util.find_spec(module):
        print(module, version(module))
