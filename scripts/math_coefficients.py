#!/usr/bin/env python3
"""Derives the math library's constants. It needs mpmath.

    python3 scripts/math_coefficients.py > passes/src/math/coefficients.rs && cargo fmt

Each polynomial has the lowest degree at which Remez's exchange brings its share of the error under a bound.
"""

from collections.abc import Callable
from functools import cache

import mpmath as mp
from mpmath import mpf

mp.mp.prec = 200
Real = Callable[[mpf], mpf]
DIGITS = (24, 53)
GRID = 300


def rounded(x: mpf, digits: int, mode: str = "n") -> mpf:
    return mp.fadd(x, 0, prec=digits, rounding=mode)


def alternating_peaks(errors: list[mpf], count: int) -> list[int]:
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(points: list[tuple[mpf, mpf, mpf]], terms: int) -> tuple[list[mpf], mpf]:
    """The best coefficients for (x, value, weight) points, and their largest weighted error."""
    nodes = [round((i + 0.5) * (len(points) - 1) / (terms + 1)) for i in range(terms + 1)]
    for _ in range(8):
        rows = [[points[n][0] ** k for k in range(terms)] + [(-1) ** i / points[n][2]] for i, n in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [points[n][1] for n in nodes])
        errors = [(mp.polyval(coefficients[::-1], x) - value) * weight for x, value, weight in points]
        worst = max(map(abs, errors))
        nodes = alternating_peaks(errors, terms + 1)
        if worst < 1.1 * abs(level) or len(nodes) <= terms:
            break
    return coefficients, worst


def literal(lists: list[list[mpf]]) -> str:
    single, double = (", ".join(repr(float(x)) for x in numbers) for numbers in lists)
    return f"Numbers {{ single: &[{single}], double: &[{double}] }}"


def emit(name: str, doc: str, lists: list[list[mpf]]) -> None:
    print(f"\n/// {doc}\npub const {name}: Numbers = {literal(lists)};")


def fitted(f: Real, weight: Real, low: float, high: float, spare_bits: tuple[int, int] = (1, 2)) -> list[list[mpf]]:
    """Fits `f`. `weight` turns an error of the polynomial into a relative error of the final result."""
    xs = [low + (mpf(high) - low) * (1 - mp.cospi((i + mpf(0.5)) / GRID)) / 2 for i in range(GRID)]
    points = [(x, f(x), abs(weight(x))) for x in xs]
    lists, terms = [], 1
    for digits, spare in zip(DIGITS, spare_bits):
        while True:
            coefficients, worst = remez(points, terms)
            missing_bits = mp.log(worst, 2) + digits + spare
            if missing_bits < 0:
                break
            terms += max(1, int(missing_bits / 12))
        lists.append([rounded(c, digits) for c in coefficients])
    return lists


def fit(
    name: str, doc: str, f: Real, weight: Real, low: float, high: float, spare_bits: tuple[int, int] = (1, 2)
) -> None:
    emit(name, doc, fitted(f, weight, low, high, spare_bits))


def fit_relative(f: Real, low: float, high: float) -> list[list[mpf]]:
    value = cache(f)
    return fitted(value, lambda x: 1 / value(x), low, high)


def fit_odd(name: str, f: Real, limit: float) -> None:
    doc = f"`{name.lower()}(x) = x + x³ p(x²)` up to {limit}."
    root = mp.sqrt
    fit(name, doc, lambda z: (f(root(z)) / root(z) - 1) / z, lambda z: z * root(z) / f(root(z)), 0, limit**2)


def split(
    name: str, doc: str, x: mpf, widths: tuple[list[int], list[int]] = ([24, 24], [53, 53]), mode: str = "n"
) -> None:
    lists: list[list[mpf]] = [[], []]
    for pieces, digits in zip(lists, widths):
        for width in digits:
            pieces.append(rounded(x - mp.fsum(pieces), width, mode))
    emit(name, doc, lists)


def erfcx(x: mpf) -> mpf:
    return mp.erfc(x) * mp.exp(x * x)


@cache
def erfinv_ratio(w: mpf) -> mpf:
    """`erfinv(x) / x`, where `w = -log(1 - x²)`."""
    x = mp.sqrt(-mp.expm1(-w))
    log_complement = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_complement, 0.9 * mp.sqrt(w)) / x


def constants() -> None:
    split("PI", "π, in two parts.", mp.pi)
    split("LN_2", "log 2, in two parts.", mp.ln2)
    split("LOG2_E", "1 / log 2, in two positive parts.", 1 / mp.ln2, mode="d")
    split("LOG10_E", "1 / log 10, in two parts.", 1 / mp.ln10)
    split("TWO_THIRDS", "2 / 3, in two parts.", mpf(2) / 3)
    split("HALF_LN_2PI", "log(2π) / 2, in two parts.", mp.log(2 * mp.pi) / 2)
    short = ([15, 24], [41, 53])
    split("LN_2_SHORT", "log 2. The first part times any exponent is exact.", mp.ln2, short)
    split("LOG10_2_SHORT", "log 2 / log 10. The first part times any exponent is exact.", mp.ln2 / mp.ln10, short)
    split("HALF_PI", "π / 2, in three positive parts.", mp.pi / 2, ([24] * 3, [53] * 3), "d")
    short = ([14, 14, 14, 24], [33, 33, 33, 53])
    split("HALF_PI_SHORT", "π / 2. All but the last part leave 10 or 20 bits for a factor.", mp.pi / 2, short, "d")
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
        print("\n/// The bits of 2 / π, after one word of zeros.")
        print(f"pub const TWO_OVER_PI: [u64; 20] = [{', '.join(f'{word:#018x}' for word in words)}];")
        print(f"\n/// π / 4, times 2⁶⁴.\npub const QUARTER_PI: u64 = {int(mp.ldexp(mp.pi, 62)):#x};")


def elementary() -> None:
    root = mp.sqrt
    doc = "`exp(x) = 1 + x + x² p(x)` within ±log(2) / 2."
    fit("EXP", doc, lambda x: (mp.expm1(x) - x) / x**2, lambda x: x * x / mp.expm1(x), -0.35, 0.35)
    doc = "`log(1 + x) = x + x² p(x)` for `1 + x` between √½ and √2, to the precision of `f32`."
    fit("LOG", doc, lambda x: (mp.log1p(x) - x) / x**2, lambda x: x * x / mp.log1p(x), -0.293, 0.4143, (0, -29))
    doc = "`2 atanh(x) = 2x + x³ (2/3 + x² p(x²))` up to 0.172, with the digits that `pow` needs."
    tail: Real = lambda z: ((2 * mp.atanh(root(z)) / root(z) - 2) / z - mpf(2) / 3) / z
    fit("ATANH", doc, tail, lambda z: z * z / 2, 0, 0.172**2, (9, 12))
    fit_odd("SIN", mp.sin, 0.8)
    doc = "`cos(x) = 1 + x² p(x²)` up to 0.8."
    fit("COS", doc, lambda z: (mp.cos(root(z)) - 1) / z, lambda z: z / mp.cos(root(z)), 0, 0.64)
    fit_odd("TAN", mp.tan, 0.8)
    fit_odd("ASIN", mp.asin, 0.57)
    fit_odd("ATAN", mp.atan, 1)
    fit_odd("SINH", mp.sinh, 1)
    fit_odd("TANH", mp.tanh, 0.625)
    fit("CBRT", "`cbrt(x)` from 1 to 8, to 8 bits.", mp.cbrt, lambda x: 1 / mp.cbrt(x), 1, 8, (-16, -45))


def special() -> None:
    root = mp.sqrt
    ratio: Real = lambda z: mp.erf(root(z)) / root(z)
    fit("ERF", "`erf(x) = x + x p(x²)` up to 1.", lambda z: ratio(z) - 1, lambda z: 1 / ratio(z), 0, 1)
    doc = "`erf(x) = 1 - exp(p(x - 1) - x²)` from 1 to 6."
    fit("ERF_TAIL", doc, lambda t: mp.log(erfcx(t + 1)), lambda t: mp.erfc(t + 1) + mp.exp(-4 * t - 20), 0, 5)
    times_erfcx: Real = lambda x: (1 + 2 * x) * erfcx(x)
    scaled: Real = lambda q: times_erfcx(3 * (1 + q) / (1 - q))
    doc = "`(1 + 2x) erfcx(x) = 1 + p((x - 3) / (x + 3))` from 0 on."
    fit("ERFCX", doc, lambda q: scaled(q) - 1, lambda q: 1 / scaled(q), -1, 1)
    doc = "`erfinv(x) = x p(w - 2)` for `w = -log(1 - x²)` up to 4."
    fit("ERFINV", doc, lambda t: erfinv_ratio(t + 2), lambda t: 1 / erfinv_ratio(t + 2), -2, 2)
    for name, centre, low, high in (("ERFINV_TAIL", 2.5, 4, 40), ("ERFINV_FAR_TAIL", 5, 40, 750)):
        doc = f"`erfinv(x) = x √w p(log(w) - {centre})` for `w` from {low} to {high}."
        tail: Real = lambda t: erfinv_ratio(mp.exp(t + centre)) / mp.exp((t + centre) / 2)
        fit(name, doc, tail, lambda t: 1 / tail(t), mp.log(low) - centre, mp.log(high) - centre)
    doc = "`1 / gamma(1 + x) = 1 + x p(x)` within ±1/2."
    fit("GAMMA", doc, lambda x: (mp.rgamma(1 + x) - 1) / x, lambda x: (abs(x) + 0.01) * mp.gamma(1 + x), -0.5, 0.5)
    for zero in (1, 2):
        doc = f"`lgamma({zero} + x) = x p(x)` within ±1/2."
        fit(f"LGAMMA_{zero}", doc, lambda x: mp.loggamma(zero + x) / x, lambda x: x / mp.loggamma(zero + x), -0.5, 0.5)
    rest: Real = lambda x: x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)
    doc = "`lgamma(x) = (x - 1/2) log(x) - x + log(2π) / 2 + p(1 / x²) / x` from 8 on."
    fit("STIRLING", doc, lambda z: rest(1 / root(z)), root, 0, 1 / 64, (3, 3))


def pieces(name: str, f: Real, ends: list[float], centres: list[mpf]) -> None:
    """Fits `f` from each end to the next. About a zero of `f`, the polynomial's first coefficient is 0."""
    print(f"\n/// `{name.lower()}` from {ends[0]} to {ends[-1]}.\npub const {name}_PIECES: &[Piece] = &[")
    for low, high, centre in zip(ends, ends[1:], centres):
        order = int(abs(f(centre)) < 1e-40)
        lists = fit_relative(lambda d: f(centre + d) / d**order, low - centre, high - centre)
        parts = [[rounded(centre, n), rounded(centre - rounded(centre, n), n)] for n in DIGITS]
        coefficients = literal([[mpf(0)] * order + numbers for numbers in lists])
        print(f"Piece {{ start: {float(low)}, centre: {literal(parts)}, coefficients: {coefficients} }},")
    print("];")


def bessel(n: int) -> None:
    root, factor = mp.sqrt, "x " * n
    j: Real = lambda x: mp.besselj(n, x)
    y: Real = lambda x: mp.bessely(n, x)
    i: Real = lambda x: mp.besseli(n, x)
    j_zeros, y_zeros = ([zero(n, k) for k in (1, 2, 3)] for zero in (mp.besseljzero, mp.besselyzero))
    j_ends = ([1.5, 4, 7, 8], [2.25, 5.5, 8])[n]
    y_ends = ([0.625, 1.25, 2.5, 5.5, 8], [1.25, 3.625, 7, 8])[n]
    y_centres = y_zeros if n else [y_zeros[0], mpf(1.875), *y_zeros[1:]]

    def near_origin(name: str, f: Real, end: float) -> None:
        doc = f"`{name.lower()}(x) = {factor}p(x²)` up to {end}."
        emit(name, doc, fit_relative(lambda z: f(root(z)) / root(z) ** n, 0, end**2))

    near_origin(f"J{n}", j, j_ends[0])
    pieces(f"J{n}", j, j_ends, j_zeros)
    doc = f"`y{n}(x) = {factor}p(x²) + 2 / π (log(x) j{n}(x){' - 1 / x' * n})` up to {y_ends[0]}."
    regular: Real = lambda x: (y(x) - 2 / mp.pi * (mp.log(x) * j(x) - n / x)) / x**n
    fit(f"Y{n}", doc, lambda z: regular(root(z)), lambda z: 4, 0, y_ends[0] ** 2)
    pieces(f"Y{n}", y, y_ends, y_centres)

    @cache
    def hankel(z: mpf) -> mp.mpc:
        x = 1 / root(z)
        return mp.mpc(j(x), y(x)) * root(mp.pi * x / 2) * mp.expj((2 * n + 1) * mp.pi / 4 - x)

    doc = f"`j{n}(x) + i y{n}(x) = (p(1 / x²) + i q(1 / x²) / x) exp(i (x - {'3' * n}π / 4)) √(2 / πx)` from 8 on: `p`."
    fit(f"HANKEL_{n}_REAL", doc, lambda z: hankel(z).real, lambda z: 1, 0, 1 / 64)
    fit(f"HANKEL_{n}_IMAGINARY", "Its `q`.", lambda z: hankel(z).imag / root(z), root, 0, 1 / 64)

    near_origin(f"I{n}", i, 6)
    doc = f"`i{n}(x) = exp(x) p(6 / x - 1/2) / √x` from 6 on."
    scaled: Real = lambda x: i(x) * mp.exp(-x) * root(x)
    emit(f"I{n}_TAIL", doc, fit_relative(lambda t: scaled(6 / (t + 0.5)), -0.5, 0.5))


if __name__ == "__main__":
    print("//! Constants and polynomials, lowest power first. `scripts/math_coefficients.py` writes this file.")
    print("\n#![allow(clippy::approx_constant)]\n\nuse super::bessel::Piece;\nuse warpline_ir::formula::Numbers;")
    constants()
    elementary()
    special()
    bessel(0)
    bessel(1)
