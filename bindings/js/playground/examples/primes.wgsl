// Fermat's test for primes. WGSL has no 64-bit integers and cannot print,
// so those two jobs are linked in from the other tabs.

@group(0) @binding(0) var<storage, read> numbers: array<u32>;
@group(0) @binding(1) var<storage, read_write> verdicts: array<u32>;

// @import
fn power_mod(base: u32, exponent: u32, modulus: u32) -> u32 { return 0; }

// @import
fn announce(prime: u32) {}

@compute @workgroup_size(64)
fn primes(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&numbers) {
        return;
    }
    let n = numbers[id.x];
    if n > 3 && power_mod(2, n - 1, n) == 1 && power_mod(3, n - 1, n) == 1 {
        verdicts[id.x] = 1;
        announce(n);
    }
}
