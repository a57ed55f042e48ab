// usage: PROGRAM GRID_X GRID_Y GRID_Z BLOCK_X BLOCK_Y BLOCK_Z FILE...
#include "grid.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <mutex>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace grid {
Dim size, block_size, block;
thread_local Dim position;
thread_local unsigned index;

namespace {
struct Subgroup {
  unsigned running = 0, round = 0;
  Meeting gathering = {}, last = {};
  std::condition_variable met;
};

// Everything below is guarded by `lock`.
std::mutex lock;
std::condition_variable released;
Subgroup subgroups[1024 / LANES];
unsigned alive, waiting, votes, last_votes, round;
unsigned waiting_in[1024 / LANES];

// The calling thread has stopped running: lets go whoever was waiting only for that.
void stop_running() {
  Subgroup &own = subgroups[index / LANES];
  if (--own.running == 0 && own.gathering.present) {
    own.running = __builtin_popcount(own.gathering.present);
    own.last = own.gathering, own.gathering = {}, own.round++;
    own.met.notify_all();
  }
  if (waiting == alive) {
    for (unsigned i = 0; i < 1024 / LANES; i++) subgroups[i].running = waiting_in[i], waiting_in[i] = 0;
    last_votes = votes, votes = waiting = 0, round++;
    released.notify_all();
  }
}

void run_block(char **files) {
  unsigned count = block_size.x * block_size.y * block_size.z;
  alive = count;
  for (unsigned i = 0; i < count; i++) subgroups[i / LANES].running++;
  std::vector<std::thread> threads;
  for (unsigned i = 0; i < count; i++)
    threads.emplace_back([=] {
      index = i, position = {i % block_size.x, i / block_size.x % block_size.y, i / block_size.x / block_size.y};
      run_thread(files);
      std::lock_guard guard(lock);
      alive--;
      stop_running();
    });
  for (std::thread &thread : threads) thread.join();
}

char *map(const char *path) {
  int file = open(path, O_RDWR);
  off_t bytes = lseek(file, 0, SEEK_END);
  void *data = mmap(nullptr, bytes ? bytes : 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (data == MAP_FAILED) std::perror(path), std::exit(1);
  return static_cast<char *>(data);
}
}  // namespace

unsigned barrier(bool vote) {
  std::unique_lock guard(lock);
  unsigned entered = round;
  waiting++, waiting_in[index / LANES]++, votes += vote;
  stop_running();
  released.wait(guard, [&] { return round != entered; });
  return last_votes;
}

Meeting meet(unsigned long long value) {
  std::unique_lock guard(lock);
  Subgroup &own = subgroups[index / LANES];
  unsigned entered = own.round;
  own.gathering.present |= 1u << index % LANES, own.gathering.values[index % LANES] = value;
  stop_running();
  own.met.wait(guard, [&] { return own.round != entered; });
  return own.last;
}
}  // namespace grid

int main(int count, char **words) {
  using namespace grid;
  constexpr unsigned SECONDS_ALLOWED = 120;
  alarm(SECONDS_ALLOWED);
  auto number = [&](int i) { return static_cast<unsigned>(std::atoi(words[i])); };
  size = {number(1), number(2), number(3)}, block_size = {number(4), number(5), number(6)};
  std::vector<char *> files;
  for (int i = 7; i < count; i++) files.push_back(map(words[i]));
  prepare(files.data());
  for (block.z = 0; block.z < size.z; block.z++)
    for (block.y = 0; block.y < size.y; block.y++)
      for (block.x = 0; block.x < size.x; block.x++) run_block(files.data());
}
