// A ray walks a tree of boxes with a stack of its own, as path tracers do, on whole numbers.

struct Box { low: vec3i, high: vec3i }
struct Hit { found: bool, node: u32, inside: vec3<bool>, trail: array<u32, 3> }
struct Stack { size: i32, nodes: array<u32, 12> }
var<private> stack: Stack;
var<private> random = vec2(0x9e3779b9u, 7u);
const MISS = Hit(false, 0xffffu, vec3(false), array(1, 2, 3));

fn next() -> u32 {
    random = random.yx * 747796405u + vec2(2891336453u, 1);
    return ((random.x >> ((random.y >> 28) + 4)) ^ random.x) * 277803737u;
}

fn push(onto: ptr<private, Stack>, node: u32) { onto.nodes[onto.size] = node; onto.size++; }
fn pop() -> u32 { stack.size--; return stack.nodes[stack.size]; }

fn box_of(node: u32) -> Box {
    let corner = ((vec3(i32(input[node])) << vec3(0, 8, 16)) >> vec3(24)) / 4;
    return Box(corner - 40, corner + 40 - i32(firstLeadingBit(node)));
}

fn trace(point: vec3i) -> Hit {
    var best = MISS;
    push(&stack, 1);
    while stack.size > 0 {
        let node = pop();
        let bounds = box_of(node);
        let inside = (point >= bounds.low) & (point <= bounds.high);
        if !all(inside) && (node > 3 || next() % 4 == 0) { continue; }
        switch countLeadingZeros(node) {
            case 31, 30: { push(&stack, 2 * node + 1); push(&stack, 2 * node); }
            case 26: {
                if node % 11 == 0 { return Hit(true, node, !inside, best.trail); }
                if best.found && next() % 2 == 0 { break; }
                let earlier = best;
                best.trail = array(node, earlier.trail[0], best.trail[1]);
                best.found = any(inside);
                best.node = min(earlier.node, node);
            }
            case 27, default: {
                for (var child = 0u; ; child++) {
                    if child == 2 { break; }
                    if next() % 8 == 0 { continue; }
                    push(&stack, 2 * node + child);
                }
            }
        }
    }
    return best;
}

@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    random.y += id.x;
    let hit = trace(vec3i(vec3(next(), next(), next()) % 50) - 25);
    out[4 * id.x] = hit.node + u32(hit.found) * 0x10000 + dot(vec3u(hit.inside), vec3(1, 2, 4)) * 0x100000;
    out[4 * id.x + 1 + next() % 2] = hit.trail[next() % 3];
    out[4 * id.x + 3] = random.x;
}
