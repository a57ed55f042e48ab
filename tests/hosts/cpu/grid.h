// Runs a grid on the CPU: one thread for each GPU thread, and one block at a time.
// The reference run of CUDA C++ and the stand-in for Metal are both built on it.
#pragma once

namespace grid {
constexpr unsigned LANES = 32;

struct Dim { unsigned x, y, z; };
extern Dim size, block_size, block;
extern thread_local Dim position;
extern thread_local unsigned index;

// Waits for every thread of the block that has not ended, and returns how many of them voted yes.
unsigned barrier(bool vote = false);

// What the lanes of one subgroup brought to a meeting. A lane that has ended, or waits at a barrier, is absent.
struct Meeting {
  unsigned present;
  unsigned long long values[LANES];
};
Meeting meet(unsigned long long value);

template <class T> Meeting meet_with(T value) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return meet(bits);
}
template <class T> T value_of(const Meeting &meeting, unsigned lane) {
  T value;
  __builtin_memcpy(&value, &meeting.values[lane], sizeof value);
  return value;
}
inline unsigned ballot(bool vote) {
  Meeting meeting = meet(vote);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < LANES; lane++) bits |= (meeting.present >> lane & meeting.values[lane] & 1) << lane;
  return bits;
}

// The program supplies these two. `files` are its data files, mapped so that writes go back to them.
void prepare(char **files);
void run_thread(char **files);
}  // namespace grid
