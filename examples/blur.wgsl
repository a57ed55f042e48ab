// Averages each sample with its two neighbours, and scales the result.

override gain: f32 = 1;

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> samples: array<f32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<f32>;

@compute @workgroup_size(64)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    if id.x < count {
        let sum = samples[max(id.x, 1) - 1] + samples[id.x] + samples[min(id.x + 1, count - 1)];
        blurred[id.x] = gain * sum / 3;
    }
}
