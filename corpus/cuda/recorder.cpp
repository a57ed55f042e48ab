// A CUDA runtime that runs nothing. It calls each workload, and prints its buffers and launches as a line of JSON.
//
// Standard input has a line for each kernel: its name, and the sizes of its parameters. With SMALL in the
// environment, the workloads have their small sizes.
#include "workload.h"
#include <cstdint>
#include <cstdlib>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

namespace {
// Buffers get addresses that no other argument is likely to equal, so that they can be found inside structs.
constexpr uint64_t FIRST_ADDRESS = 0x5a17ull << 48, ADDRESS_STRIDE = 1ull << 36;
// Textures and tensor maps are made when the launches are replayed. Until then, these words stand for them.
constexpr uint64_t FIRST_PLACEHOLDER = 0x7e57ull << 48;

// Launchers size their grids for an H100 that runs sm_80 code, half occupied.
constexpr int ARCHITECTURE = 80, MULTIPROCESSORS = 132, RESIDENT_THREADS = 1024;

struct Workload {
  const char *name;
  bool is_held_out;
  void (*launch)();
};

struct JsonList {
  std::ostringstream text;
  size_t size = 0;
  std::ostream &next() { return text << (size++ ? ", " : "") << std::boolalpha << std::setprecision(17); }
};

std::ostream &operator<<(std::ostream &out, const JsonList &list) { return out << '[' << list.text.str() << ']'; }
std::ostream &operator<<(std::ostream &out, dim3 d) { return out << '[' << d.x << ", " << d.y << ", " << d.z << ']'; }

// Static constructors fill these two, so they are made on first use.
std::vector<Workload> &workloads() {
  static std::vector<Workload> all;
  return all;
}

std::map<const void *, std::string> &kernel_names() {
  static std::map<const void *, std::string> all;
  return all;
}

std::map<std::string, std::vector<size_t>> parameter_sizes;
std::map<const void *, JsonList> cluster_attributes;
JsonList buffers, objects, steps;
struct {
  dim3 grid, block;
  size_t shared;
} configuration;

template <class T> JsonList list_of(const T *numbers, size_t count) {
  JsonList list;
  for (size_t i = 0; i < count; i++) list.next() << +numbers[i];
  return list;
}

std::ostream &add_object(const char *kind, uint64_t *placeholder, const void *address) {
  *placeholder = FIRST_PLACEHOLDER + objects.size;
  return objects.next() << R"({"kind": ")" << kind << R"(", "placeholder": )" << *placeholder << R"(, "address": )"
                        << uint64_t(address);
}

CUresult encode_tiled(CUtensorMap *map, int type, unsigned rank, void *address, const uint64_t *sizes,
                      const uint64_t *strides, const unsigned *box, const unsigned *steps, int interleave, int swizzle,
                      int promotion, int fill) {
  const int modes[] = {interleave, swizzle, promotion, fill};
  add_object("tensor_map", map->opaque, address)
      << R"(, "type": )" << type << R"(, "sizes": )" << list_of(sizes, rank) << R"(, "strides": )"
      << list_of(strides, rank - 1) << R"(, "box": )" << list_of(box, rank) << R"(, "steps": )" << list_of(steps, rank)
      << R"(, "modes": )" << list_of(modes, 4) << '}';
  return CUDA_SUCCESS;
}
} // namespace

bool recorder::is_small() { return getenv("SMALL"); }

bool recorder::add_workload(const char *name, bool is_held_out, void (*launch)()) {
  workloads().push_back({name, is_held_out, launch});
  return true;
}

void *recorder::add_buffer(const char *dtype, size_t count, double low, double high, bool is_compared) {
  uint64_t address = FIRST_ADDRESS + buffers.size * ADDRESS_STRIDE;
  buffers.next() << R"({"address": )" << address << R"(, "dtype": ")" << dtype << R"(", "count": )" << count
                 << R"(, "low": )" << low << R"(, "high": )" << high << R"(, "is_compared": )" << is_compared << '}';
  return (void *)address;
}

extern "C" {
void **__cudaRegisterFatBinary(void *) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
void __cudaRegisterVar(void **, ...) {}
void __cudaRegisterFunction(void **, const void *stub, const char *name, ...) { kernel_names()[stub] = name; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *) {
  configuration = {grid, block, shared};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *) {
  *grid = configuration.grid, *block = configuration.block, *shared = configuration.shared;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **values, size_t shared, cudaStream_t) {
  const std::string &name = kernel_names().at(stub);
  JsonList arguments;
  for (size_t size : parameter_sizes.at(name)) {
    JsonList bytes = list_of(static_cast<uint8_t *>(values[arguments.size]), size);
    arguments.next() << bytes;
  }
  steps.next() << R"({"kernel": ")" << name << R"(", "grid": )" << grid << R"(, "block": )" << block
               << R"(, "shared": )" << shared << R"(, "attributes": )" << cluster_attributes[stub]
               << R"(, "arguments": )" << arguments << '}';
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *address, int byte, size_t size, cudaStream_t) {
  steps.next() << R"({"fill": )" << uint64_t(address) << R"(, "byte": )" << byte << R"(, "size": )" << size << '}';
  return cudaSuccess;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling, const cudaResourceViewDesc *) {
  if (resource->resType != cudaResourceTypePitch2D) abort();
  const auto &image = resource->res.pitch2D;
  const int format[] = {image.desc.x, image.desc.y, image.desc.z, image.desc.w, image.desc.f};
  add_object("texture", (uint64_t *)texture, image.devPtr)
      << R"(, "format": )" << list_of(format, 5) << R"(, "width": )" << image.width << R"(, "height": )" << image.height
      << R"(, "pitch": )" << image.pitchInBytes << R"(, "edges": )" << list_of(sampling->addressMode, 2)
      << R"(, "filter": )" << sampling->filterMode << '}';
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long,
                                    cudaDriverEntryPointQueryResult *status) {
  if (name != std::string("cuTensorMapEncodeTiled")) abort();
  *function = (void *)encode_tiled, *status = cudaDriverEntryPointSuccess;
  return cudaSuccess;
}

// CUB and CUTLASS mention these, for cases that no workload has.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *, const void *, void **) { abort(); }
cudaError_t cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t) { abort(); }

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  static const std::map<cudaDeviceAttr, int> device = {
      {cudaDevAttrComputeCapabilityMajor, ARCHITECTURE / 10},
      {cudaDevAttrComputeCapabilityMinor, ARCHITECTURE % 10},
      {cudaDevAttrMultiProcessorCount, MULTIPROCESSORS},
      {cudaDevAttrMaxGridDimX, INT32_MAX},
      {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
  };
  *value = device.at(attribute);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *stub, cudaFuncAttribute attribute, int value) {
  if (attribute >= cudaFuncAttributeRequiredClusterWidth && attribute <= cudaFuncAttributeRequiredClusterDepth)
    cluster_attributes[stub].next() << '[' << attribute << ", " << value << ']';
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
  *attributes = {};
  attributes->ptxVersion = attributes->binaryVersion = ARCHITECTURE;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *, int threads, size_t,
                                                                   unsigned) {
  return *blocks = RESIDENT_THREADS / threads, cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int *count) { return *count = 1, cudaSuccess; }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char *cudaGetErrorString(cudaError_t) { return "an error"; }
}

int main() {
  for (std::string line, name; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    fields >> name;
    parameter_sizes[name].assign(std::istream_iterator<size_t>(fields), {});
  }
  for (const Workload &workload : workloads()) {
    buffers = {}, objects = {}, steps = {};
    workload.launch();
    std::cout << std::boolalpha << R"({"name": ")" << workload.name << R"(", "is_held_out": )" << workload.is_held_out
              << R"(, "buffers": )" << buffers << R"(, "objects": )" << objects << R"(, "steps": )" << steps
              << "}\n";
  }
}
