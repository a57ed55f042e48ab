import numpy as np
import pytest

import warpline
from programs import CALLS_F, DEFERS_F, F

FAILS = """wir 1
declare func @f() -> i64 deferred("size")
kernel @k(%out: ptr, %n: i32) {
  %size = call @f()
  %p = alloc %size
  store %p, %n
  %back: i32 = load volatile %p
  raise "bad %d", %back
}"""


class Everything(warpline.Hooks):
    def __init__(self):
        self.log = []

    def cache_key(self):
        return "everything"

    def setup_module(self, module):
        self.log.append("setup")

    def resolve_deferred(self, job, module):
        self.log.append("job")
        assert job == warpline.Job("size", "f", (), ("i64",), False, "link_once func @f() -> i64")
        with module.define(job.header) as b:
            b.emit("return 16")

    def finish_module(self, module):
        self.log.append("module")

    def process_linked_module(self, module):
        self.log.append("linked")

    def emit_raise(self, module, builder, format, args):
        self.log.append("raise")
        builder.emit("trap %0, %1", f"worse than {format}", *args)

    def emit_alloc(self, module, builder, size):
        self.log.append("alloc")
        module.add("wir 1\nglobal @pool size(64) align(16) = zero")
        assert "@pool" in str(module)
        return builder.emit("ptr_add @pool, %0 * 1", size)

    def finish_ir(self, module):
        self.log.append("ir")

    def activate(self, artifact):
        self.log.append("activate")
        assert "pool" in artifact.text


def test_each_hook_is_called_in_order_and_a_cache_hit_calls_few():
    compiler, miss, hit = warpline.Compiler("ptx", cache=warpline.Cache()), Everything(), Everything()
    assert compiler.compile(FAILS, hooks=miss) == compiler.compile(FAILS, hooks=hit)
    assert miss.log == ["module", "setup", "job", "module", "linked", "alloc", "raise", "ir", "activate"]
    assert hit.log == ["setup", "job", "module", "activate"]
    with pytest.raises(warpline.Error, match="without a key"):
        compiler.compile(FAILS, hooks=warpline.Hooks())


def test_what_hooks_write_runs():
    with pytest.raises(warpline.Error, match="worse than bad 7"):
        warpline.run(FAILS, [None, 7], grid=1, block=1, hooks=Everything())


def test_a_run_asks_for_each_job_once(device):
    asked = []

    class Answers(warpline.Hooks):
        def resolve_deferred(self, job, module):
            asked.append(job.key)
            # A hook may itself use the compiler.
            module.add(warpline.compile(F, "wir").text)

    out = np.zeros(1, "i4")
    warpline.run(DEFERS_F, [out], grid=1, block=1, device=device, hooks=Answers())
    assert (out[0], asked) == (41, ["answer"])


def test_a_hook_can_rewrite_the_program_as_text():
    class Rewrites(warpline.Hooks):
        def finish_ir(self, module):
            text = str(module)
            module.clear()
            module.add(text.replace("i32 41", "i32 42"))

    out = np.zeros(1, "i4")
    warpline.run([CALLS_F, F], [out], grid=1, block=1, hooks=Rewrites())
    assert out[0] == 42


def test_an_exception_reaches_the_caller_and_no_hook_follows_it():
    class Interrupted(Everything):
        def resolve_deferred(self, job, module):
            raise KeyboardInterrupt

    compiler, hooks = warpline.Compiler("ptx", cache=warpline.Cache()), Interrupted()
    compiler.compile(FAILS, hooks=Everything())
    with pytest.raises(KeyboardInterrupt):
        compiler.compile(FAILS, hooks=hooks)
    assert hooks.log == ["setup"]


def test_what_a_hook_keeps_is_dead():
    class Keeps(Everything):
        def emit_raise(self, module, builder, format, args):
            self.kept = module, builder

    hooks = Keeps()
    warpline.compile(FAILS, "ptx", hooks=hooks)
    with pytest.raises(warpline.Error, match="has returned"):
        str(hooks.kept[0])
    with pytest.raises(warpline.Error, match="finished"):
        hooks.kept[1].emit("barrier")


def _spoil(module, builder, size):
    with pytest.raises(warpline.Error):
        module.add("wir 1\nglobal @k = i32 1")


def _end_the_block(module, builder, size):
    address = builder.slot(16, 16)
    builder.emit("unreachable")
    return address


@pytest.mark.parametrize(
    ("emit_alloc", "kind", "words"),
    [
        (lambda module, builder, size: size, warpline.Error, "generic pointer"),
        (lambda module, builder, size: 5, TypeError, "expected a Value"),
        (lambda module, builder, size: module.clear(), warpline.Error, "cannot clear"),
        (lambda module, builder, size: builder.finish(), warpline.Error, "cannot be finished"),
        (lambda module, builder, size: builder.emit("fadd %0, %0", size) and None, warpline.Error, "emit_alloc"),
        (_spoil, warpline.Error, "incomplete"),
        (_end_the_block, warpline.Error, "emit_alloc"),
    ],
)
def test_misuse_in_a_hook(emit_alloc, kind, words):
    hooks = Everything()
    hooks.emit_alloc = emit_alloc
    with pytest.raises(kind, match=words):
        warpline.compile(FAILS, "ptx", hooks=hooks)


def test_a_job_needs_its_hook():
    with pytest.raises(warpline.Error, match="resolve_deferred"):
        warpline.compile(DEFERS_F, "ptx", hooks=warpline.Hooks())
