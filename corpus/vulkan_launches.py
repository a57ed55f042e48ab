"""Small, valid launches of ggml's Vulkan shaders. Sizes are odd where they may be, so that the edges are tested."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

Numbers = Sequence[int | float]


@dataclass(frozen=True)
class Launch:
    pushed: Numbers
    """The push constants, each a 32-bit integer or float."""
    grid: Sequence[int] = (1,)
    constants: dict[int, int] = field(default_factory=dict)
    """The specialisation constants, by id."""
    integers: dict[int, Sequence[int]] = field(default_factory=dict)
    """For a binding that must not be random, the words that repeat in it."""

    def pushed_bytes(self) -> bytes:
        return b"".join(struct.pack("f" if isinstance(it, float) else "I", it) for it in self.pushed).ljust(256, b"\0")


SHAPE = (64, 5, 3, 2)
COUNT, ROWS = math.prod(SHAPE), math.prod(SHAPE[1:])
SCATTERED = [3, 0, 4, 1, 2]


def strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[:axis]) for axis in range(4)]


def tensor(shape: Sequence[int], block: int = 1) -> list[int]:
    """Sizes, then strides in blocks of this many elements."""
    return [*shape, *strides([shape[0] // block, *shape[1:]])]


def divisor(number: int) -> list[int]:
    """The multiplier and the shift that ggml divides by."""
    shift = (number - 1).bit_length()
    return [(2**32 * (2**shift - number)) // number + 1, shift]


def unary(
    source: Sequence[int] = tensor(SHAPE), target: Sequence[int] = tensor(SHAPE), *, count: int = COUNT
) -> Numbers:
    def divisors(shape: Sequence[int]) -> list[int]:
        multipliers, shifts = zip(*(divisor(math.prod(shape[:axes])) for axes in (3, 2, 1)))
        return [*multipliers, int.from_bytes(bytes(shifts), "little")]

    return [count, *source, *target, 0, 0.75, 1.5, 0.5, 0.25, *divisors(source), *divisors(target)]


def binary(first: Sequence[int], second: Sequence[int], target: Sequence[int], parameter: int = 0) -> Numbers:
    return [math.prod(target[:4]), *first, *second, *target, 0, 1e-3, 0.0, parameter]


def block_size(name: str) -> int:
    sizes = {r"iq4_nl|q[458]_[01]|mxfp4": 32, r"q1_0": 128, r"q2_0|nvfp4": 64, r"q\d_": 256}
    return next((size for pattern, size in sizes.items() if re.search(pattern, name)), 1)


def exponents(name: str) -> dict[int, Sequence[int]]:
    """Any byte of MXFP4 may be a power of two, so all are near 1."""
    return {0: [0x7F7A817C, 0x787E8079, 0x7B827D77]} if "mxfp4" in name else {}


def get_rows(name: str, _: int) -> Launch:
    pushed = binary(tensor((256, 5, 2, 1), block_size(name)), tensor((7, 2, 1, 1)), tensor((256, 7, 2, 1)))
    return Launch(pushed, (1, 4, 2), integers={1: SCATTERED})


def set_rows(name: str, _: int) -> Launch:
    pushed = binary(tensor(SHAPE), tensor((5, 3, 2, 1)), tensor(SHAPE, block_size(name)))
    return Launch(pushed, (2,), integers={1: [word for row in SCATTERED for word in (row, 0)]})


def matrix_times_vector(name: str, lanes: int) -> Launch:
    rows, columns, depth = 7, 1 if "_id_" in name else 2, 1024
    sizes = [depth, depth, depth, rows, rows * depth, depth, rows, 1]
    threads = lanes if "no_shmem" in name else 64
    constants = {0: threads, 1: 2, 2: columns}
    if "_id_" in name:
        return Launch([*sizes, 2, 2, 0, 2], (4, 2), constants, {5: [2, 1], **exponents(name)})
    return Launch([*sizes, 0, 1, 1, 1, 1], (4,), constants, exponents(name))


def matrix_product(name: str, lanes: int) -> Launch:
    m, n, k = 70, 9, 256
    sizes = [m, n, k, k, k, m, m * k, n * k, m * n]
    # Four warps cover a tile of 64 by 64. The last constant is the type Q4_K, for the shader that takes any.
    constants = {0: 4 * lanes, 1: 64, 2: 64, 3: 32, 4: 32, 5: 32, 6: 2, 7: 4, 8: 2, 9: 1, 10: lanes, 12: 12}
    if "_id_" in name:
        experts: dict[int, Sequence[int]] = {3: [0, 1, 1, 0], 4: [5], **exponents(name)}
        return Launch([*sizes[:7], 2 * k, 2 * m, 2, 5, 2, 2, 2, 0], (2, 1, 2), constants, experts)
    return Launch([*sizes, 0, 2, k, 2, 2, 1, 1], (2, 1, 2), constants, exponents(name))


def rope(name: str, _: int) -> Launch:
    dimensions = 32 if "vision" in name else 48
    frequencies = [0.5, 1e4, 0.3, 1.0, 2.0, 9.0, 0.7, 0, 8, 8, 4, 4, 0, 0, 0]
    pushed = [0, ROWS, dimensions, 0, *frequencies, *SHAPE[:3], *strides(SHAPE)[1:], *strides(SHAPE)[1:], 0, 0]
    return Launch(pushed, (ROWS,), integers={1: SCATTERED})


def gated(_: str, __: int) -> Launch:
    divisors = [word for axes in (3, 2, 1) for word in divisor(math.prod(SHAPE[:axes]))]
    return Launch([COUNT, 64, 64, 2, 1.7, 0.8, *strides(SHAPE) * 3, *SHAPE[1:3], 0, *divisors], (4,))


BROADCAST = binary(tensor(SHAPE), tensor((64, 1, 3, 1)), tensor(SHAPE))
TRANSPOSED = [*SHAPE, 5, 1, 320, 960]
SUMS = [300, 5, 3, 300, 1500, 4500, 300, 1500, 4500, 0.5, 0, *divisor(15), *divisor(5)]
SOFT_MAX = [300, 5, 300, 5, 3, 1, 1, 300, 1500, 1500, 0.5, 8.0, 0.5, 0.7, 2, 15, 1]
TOP_K = [50, 50, 6, 6, 3, 1, 1]

LAUNCHES: dict[str, Launch | Callable[[str, int], Launch]] = {
    # Those that are left out unroll a loop of 256 rounds, which takes lavapipe many minutes.
    r"dequant_(?!q._k|tq2)": lambda name, _: Launch([8, 1024, 1024, 1024, 8192], (8,), integers=exponents(name)),
    r"mul_mat_vec_nc": Launch([100, 7, 100, 700, 100, 1, 2, 0, 0, 1400, 200, 14, 0], (1, 7, 2)),
    r"mul_mat_vec_p021": Launch([128, 7, 2, 2, 0, 0, 0], (1, 7, 2), {0: 32, 1: 1}),
    r"mul_mat_vec": matrix_times_vector,
    r"matmul": matrix_product,
    r"split_k_reduce": Launch([1000, 3]),
    r"get_rows_back": Launch(
        binary(tensor((64, 9, 1, 1)), tensor((9, 1, 1, 1)), tensor((64, 5, 1, 1))), (1, 2), integers={1: SCATTERED}
    ),
    r"get_rows": get_rows,
    r"set_rows": set_rows,
    r"rope": rope,
    r"(geglu|reglu|swiglu)": gated,
    r"(add1|div|mul|sub)_f": Launch(BROADCAST, (1, 4)),
    r"add_rms": Launch(BROADCAST, (1, 4)),
    r"acc": Launch(binary(tensor(SHAPE), tensor((20, 2, 2, 1)), tensor(SHAPE), 70), (4,)),
    r"concat": Launch(binary(tensor(SHAPE), tensor((64, 2, 3, 2)), tensor((64, 7, 3, 2)), 1), (6,)),
    r"out_prod": Launch(binary(tensor((9, 7, 2, 1)), tensor((5, 7, 2, 1)), tensor((9, 5, 2, 1)))),
    r"solve_tri": Launch(
        binary(tensor((6, 6, 1, 1)), tensor((4, 6, 1, 1)), tensor((4, 6, 1, 1))), (1,), {1: 6, 2: 4, 3: 6, 4: 64}
    ),
    r"add_id": Launch([100, 3, 100, 300, 100, 3], (3, 2), integers={2: SCATTERED}),
    r"cpy_f32_q": lambda name, _: Launch(unary(target=tensor(SHAPE, block_size(name))), (2,)),
    r"cpy_q": Launch(unary(tensor((256, 3, 1, 1), 128), tensor((256, 3, 1, 1)), count=768), (6,)),
    r"cpy_transpose_16": Launch(unary(TRANSPOSED), (2, 1, 6)),
    r"cpy_transpose_02": Launch(unary([*SHAPE, 15, 3, 1, 960]), (2, 1, 10)),
    r"cpy_i32": Launch(unary(TRANSPOSED), (4,)),
    r"(contig_cpy|scale)": Launch(unary(), (1, 4)),
    r"(diag_f|floor|log|sgn|sin|tri|xielu)": Launch(unary(), (4,)),
    r"repeat_i": Launch(unary(tensor((32, 5, 1, 2))), (4,)),
    r"repeat_back": Launch(unary(target=tensor((32, 5, 1, 2)), count=320)),
    r"(l2_)?norm": Launch(unary(), (ROWS,)),
    r"pad_f": Launch([COUNT, *tensor((60, 3, 3, 2)), *tensor(SHAPE), 0, 1, 1, 3, 1, 1, 0, 0, 0, 0], (4,)),
    r"upscale": Launch([720, 0, 0, 6, 5, 1, 6, 30, 60, 12, 15, 2, 2, 2.0, 3.0, 1.0, 1.0, 0.5], (2,), {0: 1}),
    r"(arange|fill|silu_back|opt_step_sgd)": Launch([1000, 0, 0.5, 0.25], (2,)),
    r"(argmax|soft_max_back|cross_entropy)": Launch([300, 7, 0.5, 0.0], (7,), {0: 64}),
    r"count_equal": Launch([1000, 0], (2,), {0: 32}, {0: [1, 2, 3], 1: [1, 2], 2: [0]}),
    r"(group_norm|rms_norm_back)": Launch([700, 2100, 1e-3], (3,)),
    r"sum_rows": Launch([*SUMS[:6], 1, 5, 15, *SUMS[9:]], (ROWS,), {0: 64}),
    r"cumsum_f": lambda _, lanes: Launch(SUMS, (ROWS,), {0: 64, 1: lanes, 2: 2}),
    r"cumsum_multipass": lambda _, lanes: Launch(SUMS, (3, ROWS), {0: 128, 1: lanes}),
    r"soft_max_f": Launch(SOFT_MAX, (15,), {0: 64}),
    r"soft_max_large": Launch(SOFT_MAX, (2, 15), {0: 64, 1: 4}),
    r"argsort_f": Launch([50, 64, 6, 3, 0], (1, 3), {0: 64, 1: 6}),
    r"argsort_large": Launch([100, 128, 7, 3, 1, 0, 7, 0, 100], (1, 3), {0: 64, 1: 2}),
    r"topk_argsort": Launch(TOP_K, (1, 3), {0: 64, 1: 6}),
    r"topk_moe": lambda _, lanes: Launch([6, 64, 4, 1e-4, 1e4, 0, 1, 1, 1.0, 0.0], (2,), {0: lanes, 1: 64, 2: 0}),
    r"diag_mask_inf": Launch([50, 5, 3], (10,)),
    r"timestep_embedding": Launch([64, 63, 1e4], (1, 4)),
    r"snake": Launch([300, 4], (2, 4)),
    r"quantize_q8_1": Launch([1024, 8], (8,), {0: 32}),
    r"fwht": lambda _, lanes: Launch([7, 0, 0, 0.125], (2,), {0: lanes, 1: 64}),
    r"pool1d": Launch([41, 20, 6, 120, 1, 3, 2, 0]),
    r"pool2d": Launch([9, 8, 5, 4, 3, 120, 0, 3, 3, 2, 2, 1, 1]),
    r"col2im": Launch([22, 3, 12, 10, 4, 2, 0], (1, 22)),
    r"conv_transpose_1d": Launch([3, 4, 5, 20, 43, 5, 15, 20, 43, 2], (3,)),
    r"conv2d_dw": Launch([336, 2, 3, 8, 7, 8, 7, 3, 3, 1, 1, 1, 1, 1, 1]),
    r"ssm_conv": Launch([32, 1280, 16, 4, 160, 800, 4, 8, 40, 5, 2], (2, 1, 2), {0: 32, 1: 8, 2: 1, 3: 1}),
    r"rwkv": Launch([2, 4, 128, 2], (4,)),
    r"gated_linear_attn": Launch([2, 4, 128, 2, 0.5], (4,)),
    r"fa_split_k_reduce": Launch([40, 3, 2, 1, 4, 0], (3, 2, 2), {0: 32}),
    r"flash_attn": lambda _, lanes: Launch(
        [
            3,
            64,
            2,
            3,
            1,
            2,
            1,
            2,
            1,
            2,
            1,
            3,
            1,
            1,
            32,
            384,
            768,
            32,
            4096,
            8192,
            32,
            4096,
            8192,
            0.2,
            0.0,
            0.0,
            0,
            1.0,
            1.0,
            1,
            64,
            1,
        ],
        (3, 2),
        {0: 4 * lanes, 1: 1, 2: 32, 3: 32, 4: 32, 5: 0, 6: 8, 7: 1, 8: lanes, 12: 1, 13: 1},
    ),
}


def launch_of(name: str, subgroup_size: int) -> Launch | None:
    """The first launch whose pattern starts the name."""
    found = next((launch for pattern, launch in LAUNCHES.items() if re.match(pattern, name)), None)
    return found(name, subgroup_size) if callable(found) else found
