// Each workgroup sorts its keys by their low byte, two bits a round, with a scan of packed counters.

const THREADS = 64u;
alias Counts = vec4<u32>;
struct Entry { key: u32, origin: u32 }
struct Tile { entries: array<array<Entry, THREADS>, 2>, counts: array<Counts, THREADS>, is_sorted: bool }
var<workgroup> tile: Tile;
var<workgroup> inversions: atomic<u32>;
var<workgroup> verdict: u32;
const_assert THREADS % 4 == 0;

fn inclusive_scan(t: u32, own: Counts) -> Counts {
    var sum = own;
    for (var step = 1u; step < THREADS; step <<= 1) {
        tile.counts[t] = sum;
        workgroupBarrier();
        if t >= step { sum += tile.counts[t - step]; }
        workgroupBarrier();
    }
    tile.counts[t] = sum;
    return sum;
}

struct Position { @builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) id: vec3u }

@compute @workgroup_size(THREADS) fn main(at: Position) {
    let t = at.t;
    var side = 0;
    tile.entries[side][t] = Entry(input[at.id.x] & 0xff, t);
    var shift = 0u;
    loop {
        let entry = tile.entries[side][t];
        let digit = extractBits(entry.key, shift, 2);
        var own = Counts();
        own[digit]++;
        let ranks = inclusive_scan(t, own) - own;
        let totals = workgroupUniformLoad(&tile.counts[THREADS - 1]);
        let before = dot(totals, select(Counts(), Counts(1), Counts(0, 1, 2, 3) < Counts(digit)));
        side ^= 1;
        let slot = &tile.entries[side][before + ranks[digit]];
        *slot = entry;
        workgroupBarrier();
        continuing {
            shift += 2;
            break if shift == 8;
        }
    }
    if t > 0 && tile.entries[side][t - 1].key > tile.entries[side][t].key { atomicAdd(&inversions, 1); }
    workgroupBarrier();
    if t == 0 { tile.is_sorted = atomicLoad(&inversions) == 0; verdict = 7; }
    if workgroupUniformLoad(&tile.is_sorted) {
        let entry = tile.entries[side][t];
        out[at.id.x] = entry.key * 1000 + entry.origin + verdict * 1000000;
    }
}
