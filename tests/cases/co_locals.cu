// Parameters with destructors, and arrays with run-time indexes, in elided frames that nest.
// check: launch(1, 32, below(32, 7), zeros(32, "u4"))
#include "range.h"
struct Record { u32 words[5]; float weight; };
struct Note {
  u32 *log, id;
  DEV Note(u32 *log, u32 id) : log(log), id(id) {}
  DEV Note(const Note &other) : log(other.log), id(other.id + 1) {}
  DEV ~Note() { *log = *log * 3 + id; }
};
static __device__ Generator<u32> shuffled(u32 n) {
  u32 table[8];
  for (u32 i = 0; i < 8; i++) table[i] = i * n;
  for (u32 i = 0; i < n; i++) {
    table[i * n & 7] += i;
    co_yield table[(i + n) & 7];
  }
}
static __device__ Range<Record> records(Record record, Note note, u32 n) {
  for (auto g = shuffled(n); g.next();) {
    Note inner(note);
    record.words[g.value() % 5] += note.id;
    record.weight += 1;
    co_yield record;
    co_yield Record{{g.value()}, 2};
  }
}
KERNEL co_locals(const u32 *in, u32 *out) {
  u32 n = in[threadIdx.x], hash = 0;
  for (auto &record : records({{n, 2, 3, 4, 5}, 1}, Note(&hash, 1), n)) {
    hash += record.words[n % 5];
    if (record.weight > 4) break;
  }
  out[threadIdx.x] = hash;
}
