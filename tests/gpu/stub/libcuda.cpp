// NVIDIA's driver API on the CPU, for the calls that edge makes through pycuda and cuda-bindings.
//
// It keeps the driver's rules. Each thread has its own stack of contexts, nothing survives a fork,
// work on a stream happens only once it is waited for, and a capture forbids whatever would wait.
// Fresh memory holds NaN, and touching freed memory, or the page past an allocation, is a crash.
// A module is a shared library from bin/nvcc.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

using Work = std::vector<std::function<bool()>>;  // each part says whether it succeeded

struct CUctx_st {};
struct CUgraph_st { Work work; };
struct CUgraphExec_st { Work work; };
struct CUstream_st { Work waiting; CUgraph capture = nullptr; };
struct CUfunc_st {
  void* kernel;
  bool (*launch)(void* kernel, const long* arguments, int across, int down, int threads);
};
struct CUmod_st { int file; void* library; std::map<std::string, CUfunc_st> functions; };

namespace {

enum Kind { DEVICE, PINNED, MAPPED };
struct Allocation { size_t size; Kind kind; };
constexpr size_t PAGE = 4096, ALIGNMENT = 256;

std::recursive_mutex state;  // guards all below
pid_t started_in = 0;
CUctx_st primary;
std::map<uintptr_t, Allocation> allocations;
int capability[2] = {8, 6}, handles = 0, captures = 0;
std::string calls;
thread_local int contexts = 0;  // on this thread's stack
thread_local bool capturing = false;

#define REQUIRE(condition, error) \
  if (!(condition)) return CUDA_ERROR_##error
#define STARTED                \
  std::lock_guard lock(state); \
  REQUIRE(started_in == getpid(), NOT_INITIALIZED)
#define IN_CONTEXT \
  STARTED;         \
  REQUIRE(contexts, INVALID_CONTEXT)

void note(const char* call) { calls.append(call).push_back(' '); }
size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

bool is_within(Kind kind, uintptr_t address, size_t size) {
  auto found = allocations.upper_bound(address);
  if (found-- == allocations.begin()) return false;
  return found->second.kind == kind && address + size <= found->first + found->second.size;
}

CUresult allocate(void** address, size_t size, Kind kind) {
  IN_CONTEXT;
  REQUIRE(size, INVALID_VALUE);
  REQUIRE(!capturing, STREAM_CAPTURE_UNSUPPORTED);
  const size_t usable = round_up(size, PAGE);
  char* pages = (char*)mmap(nullptr, usable + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED && !mprotect(pages, usable, PROT_READ | PROT_WRITE), OUT_OF_MEMORY);
  memset(pages, 0xff, usable);
  *address = pages + usable - round_up(size, ALIGNMENT);
  allocations[(uintptr_t)*address] = {size, kind};
  note("allocate");
  return CUDA_SUCCESS;
}

CUresult release(uintptr_t address) {
  IN_CONTEXT;
  REQUIRE(allocations.count(address), INVALID_VALUE);
  REQUIRE(!capturing, STREAM_CAPTURE_UNSUPPORTED);
  const size_t size = round_up(allocations.extract(address).mapped().size, PAGE);
  mmap((void*)(address / PAGE * PAGE), size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  return CUDA_SUCCESS;
}

CUresult enqueue(CUstream stream, const char* call, const Work& work) {
  IN_CONTEXT;
  REQUIRE(stream, INVALID_HANDLE);  // edge never uses the default stream
  Work& queue = stream->capture ? stream->capture->work : stream->waiting;
  queue.insert(queue.end(), work.begin(), work.end());
  note(call);
  return CUDA_SUCCESS;
}

CUresult copy(Kind to, uintptr_t target, Kind from, uintptr_t source, size_t size, CUstream stream) {
  IN_CONTEXT;
  REQUIRE(is_within(to, target, size) && is_within(from, source, size), INVALID_VALUE);
  return enqueue(stream, "copy", {[=] { return !!memmove((void*)target, (void*)source, size); }});
}

template <class Handle>
CUresult create(Handle** handle, Handle value) {
  IN_CONTEXT;
  *handle = new Handle(std::move(value)), handles++;
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult destroy(Handle* handle) {
  STARTED;
  delete handle, handles--;
  return CUDA_SUCCESS;
}

}  // namespace

// For the tests.

extern "C" void stub_note(const char* call) { std::lock_guard lock(state); note(call); }
extern "C" void stub_set_capability(int major, int minor) { capability[0] = major, capability[1] = minor; }
extern "C" int stub_resources() { std::lock_guard lock(state); return allocations.size() + handles; }
extern "C" const char* stub_take_calls() {
  static std::string taken;
  std::lock_guard lock(state);
  return (taken = std::exchange(calls, "")).c_str();
}

// The driver and the device.

CUresult cuInit(unsigned) {
  if (!started_in) started_in = getpid();
  STARTED;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult* status) {
  static void* self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  for (const char* version : {"_v2", ""})
    if ((*function = dlsym(self, (std::string(name) + version).c_str()))) break;
  if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  thread_local std::string number;
  *text = (number = "error " + std::to_string(error) + " of cuda.h").c_str();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = 13000, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int) { STARTED; return *device = 0, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return strncpy(name, "a stub GPU", size), CUDA_SUCCESS;
}
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
  return *major = capability[0], *minor = capability[1], CUDA_SUCCESS;
}

// Contexts. There is only the primary one.

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  STARTED;
  return *context = &primary, CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { STARTED; return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { STARTED; return contexts++, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext* context) {
  IN_CONTEXT;
  return *context = &primary, contexts--, CUDA_SUCCESS;
}
CUresult cuCtxDetach(CUcontext) { IN_CONTEXT; return contexts--, CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { IN_CONTEXT; return *device = 0, CUDA_SUCCESS; }
CUresult cuCtxSynchronize() {
  IN_CONTEXT;
  REQUIRE(!captures, STREAM_CAPTURE_UNSUPPORTED);
  return CUDA_SUCCESS;
}

// Memory.

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return allocate((void**)address, size, DEVICE); }
CUresult cuMemHostAlloc(void** address, size_t size, unsigned flags) {
  return allocate(address, size, flags & CU_MEMHOSTALLOC_DEVICEMAP ? MAPPED : PINNED);
}
CUresult cuMemFree(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeHost(void* address) { return release((uintptr_t)address); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned) {
  IN_CONTEXT;
  REQUIRE(is_within(MAPPED, (uintptr_t)host, 1), INVALID_VALUE);
  return *address = (CUdeviceptr)host, CUDA_SUCCESS;
}
CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  IN_CONTEXT;
  REQUIRE(!captures, STREAM_CAPTURE_IMPLICIT);
  REQUIRE(is_within(DEVICE, target, size), INVALID_VALUE);
  return memcpy((void*)target, source, size), CUDA_SUCCESS;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return copy(DEVICE, target, PINNED, (uintptr_t)source, size, stream);
}
CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return copy(PINNED, (uintptr_t)target, DEVICE, source, size, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return copy(DEVICE, target, DEVICE, source, size, stream);
}

// Streams and graphs.

CUresult cuStreamCreate(CUstream* stream, unsigned) { return create(stream, {}); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream stream) {
  Work work;
  {
    IN_CONTEXT;
    REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED);
    work.swap(stream->waiting), note("wait");
  }
  for (auto& part : work) REQUIRE(part(), LAUNCH_FAILED);  // unlocked, since a part may be Python
  return CUDA_SUCCESS;
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return enqueue(stream, "engine", {[=] { return function(data), true; }});
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  IN_CONTEXT;
  *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  IN_CONTEXT;
  REQUIRE(!stream->capture, ILLEGAL_STATE);
  capturing = true, captures++;
  return create(&stream->capture, {});
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  IN_CONTEXT;
  REQUIRE(stream->capture && capturing, STREAM_CAPTURE_WRONG_THREAD);
  capturing = false, captures--;
  return *graph = std::exchange(stream->capture, nullptr), CUDA_SUCCESS;
}
CUresult cuGraphInstantiate(CUgraphExec* runnable, CUgraph graph, unsigned long long) {
  return create(runnable, {graph->work});
}
CUresult cuGraphLaunch(CUgraphExec runnable, CUstream stream) {
  return enqueue(stream, "graph", runnable->work);
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec runnable) { return destroy(runnable); }

// Modules and kernels.

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  for (unsigned n = 0; n < count; n++)  // the logs are empty
    if (options[n] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || options[n] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      values[n] = nullptr;
  IN_CONTEXT;
  const auto* elf = (const Elf64_Ehdr*)image;
  const ssize_t size = elf->e_shoff + elf->e_shnum * elf->e_shentsize;
  const int file = memfd_create("module", MFD_CLOEXEC);  // kept open, so that its name is its own
  REQUIRE(write(file, image, size) == size, INVALID_IMAGE);
  void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  REQUIRE(library, INVALID_IMAGE);
  return create(module, {file, library});
}
CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  dlclose(module->library), close(module->file);
  return destroy(module);
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  IN_CONTEXT;
  *function = &module->functions[name];
  (*function)->launch = (decltype(CUfunc_st::launch))dlsym(module->library, "launch");
  REQUIRE((*function)->kernel = dlsym(module->library, name), NOT_FOUND);
  return CUDA_SUCCESS;
}
CUresult cuFuncSetBlockShape(CUfunction, int, int, int) { IN_CONTEXT; return CUDA_SUCCESS; }

// pycuda passes the arguments in one buffer, where each of edge's takes a word.
CUresult cuLaunchKernel(CUfunction function, unsigned across, unsigned down, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream stream, void**, void** extra) {
  std::vector<long> words(8);
  const size_t size = *(size_t*)extra[3];
  REQUIRE(across && down && threads && threads <= 1024 && size <= 8 * sizeof(long), INVALID_VALUE);
  memcpy(words.data(), extra[1], size);
  return enqueue(stream, "kernel", {[=] {
    std::lock_guard lock(state);  // a module's fibers run one launch at a time
    return function->launch(function->kernel, words.data(), across, down, threads);
  }});
}
