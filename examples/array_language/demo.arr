# Functions are generic: `clamp` is compiled once for integers and once for floats.
clamp(x, low, high) = max(low, min(x, high));
near(xs, i) = xs[clamp(i, 0, len(xs) - 1)];

# A function of an array and an index can be mapped over that array.
blur(xs, i) = clamp((near(xs, i - 1) + 2 * xs[i] + near(xs, i + 1)) / 4, 0.0, 40.0);
jitter(xs, i) = xs[i] + random() - random();
ahead(xs, i) = xs[i + 1];
