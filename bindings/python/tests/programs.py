"""Programs that several tests use."""

from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SAXPY = EXAMPLES / "saxpy.wir"
CALLS_F = "wir 1\ndeclare func @f() -> i32\nkernel @k(%p: ptr) {\n%x = call @f()\nstore %p, %x\nreturn\n}"
DEFERS_F = CALLS_F.replace("-> i32", '-> i32 deferred("answer")')
F = "wir 1\nfunc @f() -> i32 {\nreturn 41\n}"
