// A libOpenCL.so.1 that passes calls on to the real one, counts objects, and fails the call that
// FakeGpu names. In a process that is not a test's own, the environment directs it:
//   FAKE_GPU_FAULT=idle         drops every launch
//   FAKE_GPU_FAULT=unlisted     fails to list its devices
//   FAKE_CL_DEVICE_ADDRESS_BITS and the like, for those in `properties`, replace the real answers

#include "Drivers/OpenCl/Api.h"
#include "FakeGpu.h"

#include <cstring>
#include <set>

#include <dlfcn.h>

using namespace kasuri;

namespace {

test::FakeGpu gpu;
std::multiset<void *> liveHandles;
/// Building is slow, so there is one context and one program for each text, which never go.
std::map<std::string, void *> kept;
std::set<void *> builtPrograms;

#define PROPERTY(name) {name, "FAKE_" #name}
const std::map<cl_uint, const char *> properties = {PROPERTY(CL_DEVICE_ADDRESS_BITS),
                                                    PROPERTY(CL_DEVICE_COMPILER_AVAILABLE),
                                                    PROPERTY(CL_DEVICE_DOUBLE_FP_CONFIG),
                                                    PROPERTY(CL_DEVICE_ENDIAN_LITTLE),
                                                    PROPERTY(CL_DEVICE_HOST_UNIFIED_MEMORY),
                                                    PROPERTY(CL_DEVICE_IL_VERSION),
                                                    PROPERTY(CL_DEVICE_LOCAL_MEM_SIZE),
                                                    PROPERTY(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                                                    PROPERTY(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                                    PROPERTY(CL_DEVICE_OPENCL_C_VERSION),
                                                    PROPERTY(CL_DEVICE_PROFILE),
                                                    PROPERTY(CL_DEVICE_SINGLE_FP_CONFIG),
                                                    PROPERTY(CL_DEVICE_TYPE),
                                                    PROPERTY(CL_DEVICE_VERSION),
                                                    PROPERTY(CL_KERNEL_WORK_GROUP_SIZE)};

/// A call's arguments, each as a word.
using Words = std::vector<uintptr_t>;

template <typename T>
T *pointerIn(uintptr_t word) {
  return reinterpret_cast<T *>(word);
}

/// A `clGet...Info` ends in the property, the room for the answer, the answer and its size.
bool replaceAnswer(const Words &words) {
  auto last = words.end();
  auto property = properties.find(last[-4]);
  const char *text = property == properties.end() ? nullptr : std::getenv(property->second);
  if (!text)
    return false;
  uint64_t number = std::strtoull(text, nullptr, 10);
  if (last[-2])
    std::memcpy(pointerIn<void>(last[-2]), std::isdigit(*text) ? (const char *)&number : text,
                last[-3]);
  if (last[-1])
    *pointerIn<size_t>(last[-1]) = std::strlen(text) + 1;
  return true;
}

bool shouldFail(std::string_view name, const Words &words) {
  // Nobody is left to tell of the first three, and one argument of a kernel stands for all.
  if (name == "clFinish" || name == "clReleaseCommandQueue" || name == "clReleaseContext" ||
      (name == "clSetKernelArg" && words[1] != 0))
    return false;
  long call = gpu.calls++;
  bool usesQueue = name.starts_with("clEnqueue") || name == "clFlush" || name == "clWaitForEvents";
  bool fails = gpu.isFailureSticky ? gpu.failingCall >= 0 && call >= gpu.failingCall && usesQueue
                                   : call == gpu.failingCall;
  if (fails)
    gpu.failedFunction = name;
  return fails;
}

/// Empty for an object that is not kept.
std::string identifyKept(std::string_view name, const Words &words) {
  if (name == "clCreateProgramWithSource")
    return {*pointerIn<const char *>(words[2]), *pointerIn<size_t>(words[3])};
  if (name == "clCreateProgramWithIL")
    return {pointerIn<const char>(words[1]), words[2]};
  return name == "clCreateContext" ? "context" : "";
}

void noteMade(void *handle) {
  liveHandles.insert(handle);
  ++gpu.liveObjects;
}

/// Whether the real library is to release it too.
bool noteReleased(std::string_view name, void *handle) {
  auto found = liveHandles.find(handle);
  if (found == liveHandles.end()) {
    gpu.misuses.push_back(std::string(name) + " of something that is not there");
    return false;
  }
  liveHandles.erase(found);
  --gpu.liveObjects;
  return name != "clReleaseContext" && name != "clReleaseProgram";
}

void *makeObject(std::string_view name, const Words &words, const std::function<void *()> &real) {
  cl_int &error = *pointerIn<cl_int>(words.back());
  error = shouldFail(name, words) ? gpu.failure : CL_SUCCESS;
  if (error != CL_SUCCESS)
    return nullptr;
  std::string identity = identifyKept(name, words);
  void *made = kept.contains(identity) ? kept[identity] : real();
  if (made && !identity.empty())
    kept[identity] = made;
  if (made)
    noteMade(made);
  return made;
}

cl_int act(std::string_view name, const Words &words, const std::function<cl_int()> &real) {
  bool fails = shouldFail(name, words);
  if (name.starts_with("clRelease")) {
    // A leak is an object that nobody tried to free.
    cl_int error = noteReleased(name, pointerIn<void>(words[0])) ? real() : CL_SUCCESS;
    return fails ? gpu.failure : error;
  }
  if (fails)
    return gpu.failure;
  if (name == "clGetDeviceIDs" && test::fakeFault() == "unlisted")
    return CL_OUT_OF_RESOURCES;
  gpu.launches += name == "clEnqueueNDRangeKernel";
  gpu.deviceWaits += name == "clWaitForEvents";
  if ((name.ends_with("Info") && replaceAnswer(words)) ||
      (name == "clEnqueueNDRangeKernel" && test::fakeFault() == "idle") ||
      (name == "clBuildProgram" && builtPrograms.contains(pointerIn<void>(words[0]))))
    return CL_SUCCESS;
  cl_int error = real();
  if (error == CL_SUCCESS && name == "clBuildProgram")
    builtPrograms.insert(pointerIn<void>(words[0]));
  if (error == CL_SUCCESS && name.starts_with("clEnqueue") && words.back())
    noteMade(*pointerIn<void *>(words.back()));
  return error;
}

template <const char *Name, typename Result, typename... Parameters>
Result forward(Parameters... arguments) {
  // Under its usual name, this library would find itself.
  static auto real = reinterpret_cast<Result (*)(Parameters...)>(
      dlsym(dlopen(REAL_OPENCL_LOADER, RTLD_NOW | RTLD_LOCAL), Name));
  Words words = {(uintptr_t)arguments...};
  if constexpr (std::is_pointer_v<Result>)
    return static_cast<Result>(makeObject(Name, words, [&] { return real(arguments...); }));
  else
    return act(Name, words, [&] { return real(arguments...); });
}

} // namespace

test::FakeGpu *test::getFakeGpu() { return &gpu; }

// An indirect function is exported without spelling out its parameters.
#define EXPORT(function)                                                                           \
  static constexpr char function##Name[] = #function;                                              \
  extern "C" decltype(&function) function##Resolver() { return forward<function##Name>; }          \
  extern "C" [[gnu::ifunc(#function "Resolver")]] decltype(function) function;
KS_OPENCL_FUNCTIONS(EXPORT)
EXPORT(clCreateProgramWithIL)
