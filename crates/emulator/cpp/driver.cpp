// A stand-in for libcuda: the calls that goalsum makes, with the checks that the driver's manual
// states for them. The kernels are linked into this library, compiled for the host.
#include <dlfcn.h>

#include <cstdio>
#include <mutex>
#include <thread>
#include <utility>

#include "allocations.h"
#include "arguments.h"
#include "asynchronous.h"
#include "shared_memory.h"
#include "stream.h"

using namespace emulator;

namespace {

enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  NOT_FOUND = 500,
  LAUNCH_FAILED = 719,
  STREAM_CAPTURE_UNSUPPORTED = 900,
};

// Few, so that small inputs make blocks take several tiles; odd, so that they share them unevenly.
constexpr int MULTIPROCESSORS = 3;

struct Function {
  std::string name;
  void (*kernel)(const void*);
  const Signature* signature;
  unsigned max_shared_bytes = 48 * 1024;
};

// Each backend gets its own, so that a fault in one test spares the others.
struct Context {
  std::deque<Stream> streams;
  std::deque<Function> functions;
  std::string fault;
  int device = 0;
  long batches = 0;
};

struct LaunchConfig {
  Dim3 grid, threads;
  unsigned shared_bytes;
  Stream* stream;
};

std::mutex one_call_at_a_time;
std::deque<Context> contexts;
thread_local Context* current;
thread_local std::string last_fault, removed_call;
thread_local int allocations;

// Tests describe other machines through the environment.
long setting(const char* name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }
// Whether the variable holds the start of this kernel's name.
bool is_named_by(const char* name, const Function& kernel) { return getenv(name) && kernel.name.starts_with(getenv(name)); }
int capability() { return setting("EMULATED_CAPABILITY", 90); }

// A call that needs a context, and that reports a kernel's fault once there has been one.
template <class Body> Status in_context(Body body) {
  const std::lock_guard lock(one_call_at_a_time);
  if (!current) return INVALID_CONTEXT;
  const Status status = body();
  return (last_fault = current->fault).empty() ? status : LAUNCH_FAILED;
}

// A call that waits for the device or allocates, which a capture forbids.
template <class Body> Status outside_capture(Body body) {
  return in_context([&] {
    for (Stream& stream : current->streams)
      if (stream.capture) return STREAM_CAPTURE_UNSUPPORTED;
    return body();
  });
}

Status release(Allocations& memory, void* start) {
  return outside_capture([&] {
    if (&memory == &device_memory)
      for (Stream& stream : current->streams) Stream::reach(stream.end());
    return memory.release(start) ? SUCCESS : INVALID_VALUE;
  });
}

void* find_symbol(const std::string& name) {
  static void* const library = dlopen("libcuda.so", RTLD_NOW | RTLD_NOLOAD);
  return dlsym(library, name.c_str());
}

bool is_signature(const void* address) {
  Dl_info symbol;
  return dladdr(address, &symbol) && symbol.dli_saddr == address;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// ---- For tests, each about the calling thread

void emulator_remove_call(const char* file_and_line) { removed_call = file_and_line; }
// Counts memory, events and graphs.
int emulator_allocations() { return allocations; }

// ---- The device

Status cuDriverGetVersion(int* version) { return *version = setting("EMULATED_DRIVER", 12040), SUCCESS; }
Status cuInit(unsigned) { return setting("EMULATED_GPUS", 1) ? SUCCESS : NO_DEVICE; }
Status cuDeviceGetCount(int* count) { return *count = setting("EMULATED_GPUS", 1), SUCCESS; }
Status cuDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
Status cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "Emulator"), SUCCESS; }
Status cuDeviceGetUuid(char* uuid, int device) { return memset(uuid, device, 16), SUCCESS; }

Status cuDeviceGetAttribute(int* value, int attribute, int) {
  switch (attribute) {
    case 16: return *value = MULTIPROCESSORS, SUCCESS;
    case 75: return *value = capability() / 10, SUCCESS;
    case 76: return *value = capability() % 10, SUCCESS;
    case 115: return *value = 0, SUCCESS;  // memory pools
    default: return INVALID_VALUE;
  }
}

Status cuGetErrorString(Status status, const char** text) {
  switch (status) {
    case LAUNCH_FAILED: return *text = last_fault.c_str(), SUCCESS;
    case OUT_OF_MEMORY: return *text = "out of memory", SUCCESS;
    default: return *text = "refused by the emulator", SUCCESS;
  }
}

Status cuDevicePrimaryCtxRetain(Context** context, int device) {
  const std::lock_guard lock(one_call_at_a_time);
  return *context = &contexts.emplace_back(Context{.device = device}), SUCCESS;
}
Status cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Status cuCtxGetCurrent(Context** context) { return *context = current, SUCCESS; }
Status cuCtxSetCurrent(Context* context) { return current = context, SUCCESS; }

// ---- Memory

Status cuMemAlloc_v2(void** start, size_t size) {
  return outside_capture([&] {
    if (!size) return INVALID_VALUE;
    if (device_memory.total() + size > size_t(setting("EMULATED_BYTES", 8l << 30))) return OUT_OF_MEMORY;
    return allocations++, *start = device_memory.allocate(size), SUCCESS;
  });
}
Status cuMemHostAlloc(void** start, size_t size, unsigned) {
  return outside_capture([&] { return allocations++, *start = pinned_memory.allocate(size), SUCCESS; });
}
Status cuMemFree_v2(void* start) { return release(device_memory, start); }
Status cuMemFreeHost(void* start) { return release(pinned_memory, start); }

Status cuMemcpyHtoDAsync_v2(void* to, const char* from, size_t size, Stream* stream) {
  return in_context([&] {
    if (!device_memory.holds(to, size)) return INVALID_VALUE;
    // Pageable memory is staged at once; pinned memory is read when the copy's turn comes.
    if (pinned_memory.holds(from, size)) stream->push({[=] { memcpy(to, from, size); }});
    else stream->push({[=, staged = std::string(from, size)] { memcpy(to, staged.data(), size); }});
    return SUCCESS;
  });
}
Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, Stream* stream) {
  return in_context([&] {
    if (!device_memory.holds(from, size) && !is_signature(from)) return INVALID_VALUE;
    // Only a batch's results come back through pinned memory.
    if (pinned_memory.holds(to, size) && current->device == setting("EMULATED_FAILING_GPU", -1) &&
        current->batches++ >= setting("EMULATED_FAILS_AFTER", 0))
      stream->push({[context = current] { context->fault = "the GPU has fallen off the bus"; }});
    return stream->push({[=] { memcpy(to, from, size); }}), SUCCESS;
  });
}

// ---- Streams, events and graphs

Status cuStreamCreate(Stream** stream, unsigned) {
  return in_context([&] { return *stream = &current->streams.emplace_back(), SUCCESS; });
}
Status cuStreamDestroy_v2(Stream*) { return SUCCESS; }
Status cuStreamSynchronize(Stream* stream) {
  return outside_capture([&] { return Stream::reach(stream->end()), SUCCESS; });
}
Status cuStreamWaitEvent(Stream* stream, Mark* event, unsigned) {
  return outside_capture([&] { return stream->push({.after = *event}), SUCCESS; });
}

Status cuEventCreate(Mark** event, unsigned) { return allocations++, *event = new Mark, SUCCESS; }
Status cuEventDestroy_v2(Mark* event) { return delete event, SUCCESS; }
Status cuEventRecord(Mark* event, Stream* stream) {
  return outside_capture([&] { return *event = stream->end(), SUCCESS; });
}
Status cuEventSynchronize(Mark* event) {
  return outside_capture([&] { return Stream::reach(*event), SUCCESS; });
}

Status cuStreamBeginCapture_v2(Stream* stream, int) {
  return outside_capture([&] { return stream->capture.emplace(), SUCCESS; });
}
Status cuStreamEndCapture(Stream* stream, Graph** graph) {
  return in_context([&] {
    if (!stream->capture) return INVALID_VALUE;
    return *graph = new Graph(*std::exchange(stream->capture, {})), SUCCESS;
  });
}
Status cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t) {
  return allocations++, *executable = new Graph(*graph), SUCCESS;
}
Status cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphLaunch(Graph* graph, Stream* stream) {
  return in_context([&] {
    for (const Job& job : *graph) stream->push(job);
    return SUCCESS;
  });
}

// ---- Kernels

// The one image that it takes is the kernels' source, so it is never mistaken for a GPU.
Status cuModuleLoadData(Context** module, const char* image) {
  return in_context([&] { return *module = current, memcmp(image, "//", 2) ? NO_BINARY_FOR_GPU : SUCCESS; });
}
Status cuModuleUnload(Context*) { return SUCCESS; }

Status cuModuleGetGlobal_v2(void** address, size_t* size, Context*, const char* name) {
  *address = find_symbol(name), *size = sizeof(Signature);
  return *address ? SUCCESS : NOT_FOUND;
}

Status cuModuleGetFunction(Function** function, Context* module, const char* name) {
  const auto kernel = reinterpret_cast<void (*)(const void*)>(find_symbol(name));
  const auto signature = static_cast<Signature*>(find_symbol(name + std::string("_signature")));
  if (!kernel || !signature) return NOT_FOUND;
  return *function = &module->functions.emplace_back(Function{name, kernel, signature}), SUCCESS;
}

Status cuFuncSetAttribute(Function* function, int attribute, unsigned bytes) {
  const unsigned most = capability() == 90 ? SharedMemory::MAX_BYTES : 99 * 1024;
  if (attribute != 8 || bytes > most) return INVALID_VALUE;
  return function->max_shared_bytes = bytes, SUCCESS;
}

Status cuLaunchKernelEx(const LaunchConfig* config, Function* function, void** arguments, void**) {
  const auto [grid, threads, shared_bytes, stream] = *config;
  const size_t argument_bytes = function->signature->argument_bytes;
  if (!grid.x || !grid.y || !grid.z || grid.y > 65535 || grid.z > 65535 || argument_bytes > 4096 ||
      int(threads.x) != function->signature->geometry.threads || threads.y != 1 || threads.z != 1 ||
      shared_bytes > function->max_shared_bytes)
    return INVALID_VALUE;

  // In units of the most aligned argument.
  std::vector<TensorMap> copy(argument_bytes / sizeof(TensorMap) + 1);
  memcpy(copy.data(), arguments[0], argument_bytes);
  const Launch launch = {function->kernel, nullptr, grid, threads.x, shared_bytes, removed_call,
                         is_named_by("EMULATED_WRONG_KERNELS", *function),
                         is_named_by("EMULATED_REORDERED_KERNELS", *function)};
  auto work = [function, copy, launch = launch, context = current]() mutable {
    while (is_named_by("EMULATED_HANGING_KERNELS", *function)) std::this_thread::sleep_for(std::chrono::seconds(1));
    if (is_named_by("EMULATED_FAULTING_KERNELS", *function)) context->fault = "an illegal instruction";
    if (!context->fault.empty()) return;
    launch.arguments = copy.data();
    if (const std::string fault = run(launch); !fault.empty()) context->fault = function->name + ", " + fault;
  };
  return in_context([&] { return config->stream->push({work}), SUCCESS; });
}

Status cuTensorMapEncodeTiled(TensorLayout* map, int type, unsigned rank, const uint8_t* data,
                              const int64_t* size, const int64_t* pitch, const unsigned* box,
                              const unsigned* steps, int interleave, int swizzle, int, int fill) {
  constexpr int UINT16 = 1, SWIZZLE_128_BYTES = 3;
  const bool allowed = uintptr_t(map) % 64 == 0 && uintptr_t(data) % 16 == 0 && pitch[0] % 16 == 0 &&
                       size[0] > 0 && size[1] > 0 && pitch[0] >= 2 * size[0] && box[1] <= 256;
  const bool modelled = type == UINT16 && rank == 2 && box[0] == 64 && size[0] % 8 == 0 &&
                        steps[0] == 1 && steps[1] == 1 && !interleave && swizzle == SWIZZLE_128_BYTES && !fill;
  *map = {data, size[0], size[1], pitch[0], box[1]};
  return in_context([&] { return allowed && modelled ? SUCCESS : INVALID_VALUE; });
}

}  // extern "C"
#pragma GCC visibility pop
