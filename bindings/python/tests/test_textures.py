import numpy as np
import pytest

import warpline

STRETCH = warpline.Source(
    "stretch.wir",
    """wir 1
kernel @stretch(%from: texture.2d.f32 texture(sampled, 0, 0), %filter: sampler sampler(filtering, 0, 1),
    %to: texture.2d.storage.f32 texture(write r32float, 0, 2), %level: f32 override(f32, 0, 0.0)) workgroup_size(4, 1, 1) {
  %x = local_id x
  %whole: f32 = uitofp %x
  %u = fma %whole, 0.25, 0.125
  %color: f32x4 = texture_sample level %from, %filter, %u, 0.5, %level
  %red = extract %color, 0
  texture_store %to, %x, 0, %red, 0.0, 0.0, 1.0
  return
}""",
)
ROW = np.array([[0, 8]], "f2")


def test_arrays_are_textures_and_strings_are_samplers(device):
    def reds(texture, sampler, level=0):
        out = np.zeros((1, 4), "f4")
        assert warpline.run(STRETCH, [texture, sampler, out], grid=1, device=device, overrides={"level": level}).warnings == ()
        return out[0].tolist()

    assert reds(ROW, "linear") == [0, 2, 6, 8]
    assert reds(warpline.Texture(ROW, levels=2), "nearest", level=1) == [4] * 4
    assert reds(warpline.Texture(np.array([[0, 0xFF0000]], "u4"), "bgra8unorm"), "nearest") == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("texture", "sampler", "words"),
    [
        (ROW[0], "linear", "not .rows, columns, channels"),
        (3, "linear", "it is a texture"),
        (warpline.Texture(ROW, "rgb"), "linear", "`rgb` is no format"),
        (warpline.Texture(ROW, levels=5), "linear", "from 1 to 2 levels"),
        (ROW, ROW, "it is a sampler"),
        (ROW, "cubic", "no setting of a sampler"),
    ],
)
def test_unsuitable_arguments_are_refused(texture, sampler, words):
    with pytest.raises(warpline.Error, match=words):
        warpline.run(STRETCH, [texture, sampler, np.zeros((1, 4), "f4")], grid=1)


def test_a_warning_fails_only_a_strict_run():
    args = [ROW, "nearest", np.zeros((1, 3), "f4")]
    [warning] = warpline.run(STRETCH, args, grid=1).warnings
    assert (warning.severity, warning.place.line) == ("warning", 9)
    with pytest.raises(warpline.Error, match="store of texel"):
        warpline.run(STRETCH, args, grid=1, strict=True)
