import numpy as np
import pytest

import warpline
from programs import F


def test_a_loop_with_block_parameters_slots_and_calls():
    module = warpline.Module('wir 1\nfunc @"a pair"() -> i32, i32 {\nreturn 1, 1000\n}')
    with module.define("kernel @sum(%out: ptr, %n: i32)") as b:
        total, loop, done = b.slot(4, 4), b.add_block("i32"), b.add_block()
        b.emit("store %0, %1", total, b.result(b.emit("call @%0()", "a pair"), 1))
        b.emit("jump %0(%1)", loop, b.constant("i32", -2))
        b.switch_to(loop)
        (i,) = loop.params
        so_far = b.emit("add %0, %1", b.emit("%x: i32 = load %0", total), i)
        b.emit("store %0, %1", total, so_far)
        following = b.emit("add %0, 1", i)
        more = b.emit("icmp slt %0, %1", following, b.arg(1))
        assert b.type_of(more) == "i1"
        b.emit("branch %0, %1(%2), %3", more, loop, following, done)
        b.switch_to(done)
        b.emit("store %0, %1", b.arg(0), so_far)
        b.emit("print %0, %1", 'the "sum" is %d\n', so_far)
        b.emit("return")
    out = np.zeros(1, "i4")
    assert warpline.run(module, [out, 10], grid=1, block=1).printed == 'the "sum" is 1042\n'
    assert out[0] == 1042
    assert str(warpline.Module(str(module))).count("\n") == str(module).count("\n")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda b: b.emit("stare"), "in the instruction `stare`"),
        (lambda b: b.emit(""), "in the instruction ``"),
        (lambda b: b.emit("add %0, %1", b.arg(0)), "no operand `%1`"),
        (lambda b: b.emit("return\nreturn"), "only one instruction"),
        (lambda b: b.emit("call @missing()"), "missing"),
        (lambda b: b.emit("jump %0", b.arg(0)), "in the instruction"),
        (lambda b: b.emit("add %0, 1", b.add_block()), "in the instruction"),
        (lambda b: b.arg(1), "no argument 1 among 1"),
        (lambda b: b.result(b.emit("barrier"), 0), "no result 0"),
        (lambda b: b.constant("i8", 256), "not a value of type i8"),
        (lambda b: b.constant("int", 1), "not a type"),
        (lambda b: b.slot(4, 3), "power of two"),
        (lambda b: b.switch_to(b.arg(0)), "expected a block"),
        (lambda b: b.type_of(warpline.Module().define("func @g(i32)").arg(0)), "not from this builder"),
    ],
)
def test_a_mistake_is_an_error_after_which_the_builder_goes_on(mistake, words):
    module = warpline.Module()
    with module.define("func @f(%x: i32) -> i32") as b:
        with pytest.raises(warpline.Error, match=words):
            mistake(b)
        b.emit("return %0", b.arg(0))
    assert "return %x" in warpline.compile(module, "wir").text


def test_a_function_that_does_not_verify_can_be_defined_again():
    module = warpline.Module()
    with pytest.raises(warpline.Error, match="f.lang:7:2"), module.define('func @f() -> i32 at "f.lang":1') as b:
        b.set_place(7, 2)
        b.emit("return f32 1.0")
    with pytest.raises(ZeroDivisionError), module.define("func @f() -> i32") as b:
        b.constant("i32", 1 // 0)
    with pytest.raises(warpline.Error, match="block"), module.define("func @f() -> i32") as b:
        b.emit("barrier")
    with module.define("func @f() -> i32") as b:
        with pytest.raises(warpline.Error, match="still being built"):
            warpline.compile(module, "ptx")
        b.emit("return 3")
        with pytest.raises(warpline.Error, match="has ended"):
            b.emit("return 4")
    with pytest.raises(warpline.Error, match="finished"):
        b.emit("barrier")
    with pytest.raises(warpline.Error, match="defined twice"):
        module.define("func @f() -> i32")
    assert "return 3" in str(module)


def test_a_failed_link_spoils_a_module_and_a_failed_parse_does_not():
    module = warpline.Module(F)
    with pytest.raises(warpline.Error, match="nonsense"):
        module.add("wir 1\nnonsense")
    assert "return 41" in str(module)
    with pytest.raises(warpline.Error, match="`f`"):
        module.add(F)
    with pytest.raises(warpline.Error, match="incomplete"):
        str(module)
