// Virtual calls with multiple and virtual inheritance, virtual destructors, and pointers to members.
// check: launch(1, 32, words(32), zeros(64, "u4"))
#include "gpu.h"
DEV void *operator new(unsigned long, void *place) { return place; }
struct Base {
  u32 *log;
  DEV Base(u32 *log) : log(log) {}
  DEV virtual ~Base() { *log = *log * 7 + 1; }
  DEV virtual u32 area() const = 0;
  DEV u32 doubled() const { return 2 * area(); }
  static DEV void operator delete(void *) {}
};
struct Named {
  u16 id = 9;
  DEV virtual u32 name() { return id; }
};
struct Square : virtual Base {
  u32 side;
  DEV Square(u32 *log, u32 side) : Base(log), side(side) {}
  DEV u32 area() const override { return side * side; }
};
struct Tile : Named, Square {
  DEV Tile(u32 *log, u32 side) : Base(log), Square(log, side + 1) {}
  DEV ~Tile() override { *log += side; }
  DEV u32 area() const override { return Square::area() + id; }
  DEV u32 name() override { return id + side; }
};
KERNEL virtual_shapes(const u32 *in, u32 *out) {
  u32 x = in[threadIdx.x], log = 0;
  alignas(8) char room[sizeof(Tile)];
  Named plain, *named = &plain;
  Base *shape;
  if (x & 1) shape = new (room) Square(&log, x >> 20);
  else { Tile *tile = new (room) Tile(&log, x >> 24); shape = tile, named = tile; }
  u32 (Base::*measure)() const = x & 2 ? &Base::area : &Base::doubled;
  out[threadIdx.x] = (shape->*measure)() + named->name();
  shape->~Base();
  out[32 + threadIdx.x] = log;
}
