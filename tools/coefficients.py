#!/usr/bin/env python3
"""Fit the approximations in inst/include/gpubayes/math/coefficients.h. Needs mpmath.

Usage: tools/coefficients.py | clang-format > inst/include/gpubayes/math/coefficients.h
"""
from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from mpmath import (atan, atanh, cos, erfc, erfinv, exp, expm1, findroot, fdot, log, loggamma,
                    lu_solve, matrix, mp, mpf, pi, polyval, sin, sqrt)

mp.dps = 100
Function = Callable[[mpf], mpf]
Degrees = tuple[int, int]  # of the numerator and the denominator


@dataclass
class Approximation:
    name: str
    comment: str
    function: Function
    point: Function  # maps (0, 1) onto the domain
    double: Degrees
    single: Degrees | None = None  # None: only double precision calls it


def between(low: mpf | float, high: mpf | float) -> Function:
    return lambda t: low + (mpf(high) - low) * t


def fit(spec: Approximation, degrees: Degrees) -> tuple[list[mpf], list[mpf], mpf]:
    """Near-minimax in relative error: linearised least squares with Lawson's reweighting."""
    top, bottom = degrees
    count = 6 * (top + bottom + 2)
    xs = [spec.point((1 - cos(pi * (i + 0.5) / count)) / 2) for i in range(count)]
    ys = [spec.function(x) for x in xs]
    rows = [[x**j / y for j in range(top + 1)] + [-x**j for j in range(1, bottom + 1)]
            for x, y in zip(xs, ys)]
    weights, denominators = [mpf(1)] * count, [mpf(1)] * count
    fits = []
    for step in range(24):
        scales = [sqrt(w) / d for w, d in zip(weights, denominators)]
        columns = list(zip(*([s * v for v in row] for s, row in zip(scales, rows))))
        norms = [sqrt(fdot(c, c)) for c in columns]
        columns = [[v / n for v in c] for c, n in zip(columns, norms)]
        with mp.workdps(300):
            solution = lu_solve(matrix([[fdot(a, b) for b in columns] for a in columns]),
                                matrix([fdot(c, scales) for c in columns]))
        solution = [v / n for v, n in zip(solution, norms)]
        p, q = solution[:top + 1], [mpf(1)] + solution[top + 1:]
        denominators = [polyval(q[::-1], x) for x in xs]
        errors = [abs(polyval(p[::-1], x) / d / y - 1) for x, y, d in zip(xs, ys, denominators)]
        fits.append((p, q, max(errors)))
        if step >= 8:
            weights = [w * e / max(errors) for w, e in zip(weights, errors)]
    return min(fits, key=lambda f: f[2])


def expression(spec: Approximation, single: bool) -> tuple[str, str]:
    """The tables that a precision needs, and the statement that uses them."""
    p, q, error = fit(spec, spec.single if single else spec.double)
    tables, parts = "", []
    for suffix, part in (("Top", p), ("Bottom", q)) if len(q) > 1 else (("", p),):
        numbers = ", ".join(repr(float(c)) for c in part)
        name = "k" + spec.name.title().replace("_", "") + suffix
        tables += "" if single else f"GPUBAYES_TABLE({name}, {numbers});\n"
        parts.append(f"polynomial(x, {{{numbers}}})" if single else f"polynomial(x, GPUBAYES_READ({name}))")
    return tables, f"// Relative error {float(error):.1e} before rounding.\nreturn {' / '.join(parts)};"


def definition(spec: Approximation) -> str:
    tables, body = expression(spec, single=False)
    if spec.single:
        body = f"if constexpr (is_single<Real>) {{\n{expression(spec, single=True)[1]}\n}} else {{\n{body}\n}}"
    head = f"template <class Real>\nGPUBAYES_FN Real {spec.name}(Real x)"
    return f"{tables}\n// {spec.comment}\n{head} {{\n{body}\n}}\n"


def scaled_tail(z: mpf) -> mpf:
    return erfc(z / sqrt(2)) * exp(z * z / 2) / 2


def central_quantile(w: mpf) -> mpf:
    gap = sqrt(-expm1(-w))
    return sqrt(2) * erfinv(gap) / gap


def tail_quantile(s: mpf) -> mpf:
    return findroot(lambda z: log(scaled_tail(z)) - z * z / 2 + s * s, sqrt(2) * s)


APPROXIMATIONS = [
    Approximation("exp_remainder", "(exp(x) - 1 - x) / x^2 for |x| <= log(2) / 2.",
                  lambda x: (expm1(x) - x) / x**2, between(-0.3467, 0.3467), (9, 0), (4, 0)),
    Approximation("log_remainder", "(log((1 + s) / (1 - s)) - 2 s) / s^3 for x = s^2 <= 0.0295.",
                  lambda x: (log((1 + sqrt(x)) / (1 - sqrt(x))) / sqrt(x) - 2) / x,
                  between(0, 0.0295), (6, 0), (2, 0)),
    Approximation("sine_ratio", "sin(2 pi t) / t for x = t^2 <= 1 / 64.",
                  lambda x: sin(2 * pi * sqrt(x)) / sqrt(x), between(0, 1 / 64), (6, 0), (3, 0)),
    Approximation("cosine_remainder", "(cos(2 pi t) - 1) / t^2 for x = t^2 <= 1 / 64.",
                  lambda x: (cos(2 * pi * sqrt(x)) - 1) / x, between(0, 1 / 64), (6, 0), (3, 0)),
    Approximation("normal_tail_ratio", "P(Z > x) exp(x^2 / 2) for x >= 0, until x^11 overflows.",
                  scaled_tail, lambda t: 4 * t / (1 - t), (10, 11), (4, 5)),
    Approximation("normal_quantile_centre",
                  "qnorm(p) / (2 p - 1) for x = w - 3.125, where w = -log(4 p (1 - p)) <= 6.25.",
                  lambda x: central_quantile(x + 3.125), between(-3.125, 3.125), (23, 0), (10, 0)),
    Approximation("normal_quantile_tail", "-qnorm(p) for x = sqrt(-log(p)) - 2.75 in [0, 25.25].",
                  lambda x: tail_quantile(x + 2.75), lambda t: 2.75 * mpf(10.2)**t - 2.75,
                  (9, 8), (4, 3)),
    Approximation("arctangent_ratio", "atan(t) / (pi t) for x = t^2 <= 1.",
                  lambda x: atan(sqrt(x)) / sqrt(x) / pi, between(0, 1), (6, 7), (3, 3)),
    Approximation("atanh_remainder", "(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 for x = s^2 <= 0.0295.",
                  lambda x: (2 * atanh(sqrt(x)) / sqrt(x) - 2 - 2 * x / 3) / x**2,
                  between(0, 0.0295), (7, 0)),
    Approximation("log_gamma_ratio", "log(Gamma(1 + x)) / (x (x - 1)) for x in [0, 1].",
                  lambda x: loggamma(1 + x) / (x * (x - 1)), between(0, 1), (6, 7)),
    Approximation("stirling_ratio", "a times the error of Stirling's formula for log(a!), for x = 1 / a <= 1.",
                  lambda x: (loggamma(1 / x + 1) + (1 / x + 0.5) * log(x) + 1 / x - log(2 * pi) / 2) / x,
                  between(0, 1), (8, 8)),
]

if __name__ == "__main__":
    print("// Written by tools/coefficients.py; edit that script instead.\n#pragma once\n")
    print('#include "gpubayes/math/polynomial.h"\n\nnamespace gpubayes::detail {\n')
    print("\n".join(definition(spec) for spec in APPROXIMATIONS))
    print("}  // namespace gpubayes::detail")
