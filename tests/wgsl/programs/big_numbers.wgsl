// Arithmetic on numbers of many limbs, and a hash of the result, as proof systems write them.

const LIMBS = 6;
struct Big { limbs: array<u32, LIMBS> }
const MODULUS = Big(array(0xfd47, 0xd87c, 0x8c16, 0x3c20, 0xca8d, 0x3064));
const ROUNDS = array<array<u32, 2>, 3>(array(7, 0x428a2f98), array(18, 0x71374491), array(0, 0xb5c0fbcf));

fn is_less(a: Big, b: Big) -> bool {
    for (var i = LIMBS - 1; i >= 0; i--) {
        if a.limbs[i] != b.limbs[i] { return a.limbs[i] < b.limbs[i]; }
    }
    return false;
}

// `b` may be a copy of what `a` points to.
fn add_to(a: ptr<function, Big>, b: Big, sign: i32) {
    var carry = 0i;
    for (var i = 0; i < LIMBS; i++) {
        carry += i32(a.limbs[i]) + sign * i32(b.limbs[i]);
        a.limbs[i] = u32(carry) & 0xffff;
        carry >>= 16;
    }
}

fn reduced(given: Big) -> Big {
    var a = given;
    while !is_less(a, MODULUS) { add_to(&a, MODULUS, -1); }
    return a;
}

fn reversed(a: Big) -> Big {
    var b: Big;
    for (var i = 0; i < LIMBS; i++) { b.limbs[i] = a.limbs[LIMBS - 1 - i] & 0x3fff; }
    return b;
}

@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var pair: array<Big, 2>;
    for (var i = 0u; i < 2 * LIMBS; i++) { pair[i % 2].limbs[i / 2] = input[id.x + i] >> 18; }
    var product = Big();
    for (var bit = 5u; bit < 6; bit--) {
        add_to(&product, product, 1);
        product = reduced(product);
        if bool((id.x >> bit) & 1) { add_to(&product, pair[0], 1); }
        product = reversed(reduced(product));
        pair = array(pair[1], pair[0]);
    }
    var state = vec4(product.limbs[0], product.limbs[1], product.limbs[3], product.limbs[5]);
    for (var round = 0; round < 9; round++) {
        let turn = ROUNDS[round % 3][0];
        state = ((state << vec4(turn)) | (state >> vec4(32 - turn))).yzwx + ROUNDS[round % 3][1];
        state[round & 3] ^= insertBits(reverseBits(state.x), countOneBits(state.z), turn, 5);
    }
    for (var i = 0u; i < 4; i++) { out[4 * id.x + i] = state[i]; }
}
