// The runtime's driver interface, on OpenCL 1.2 or later.

#include "Drivers/OpenCl/EventClock.h"
#include "Drivers/OpenCl/Kernels.h"

#include <CL/cl_ext.h>

#include <algorithm>

namespace kasuri::runtime::opencl {
namespace {

class OpenClDevice final : public Device {
public:
  explicit OpenClDevice(const PhysicalDevice &physical) : context(physical) {}

  Status allocate(uint64_t size, std::unique_ptr<Memory> &memory) override {
    auto buffer = std::make_unique<Buffer>(context);
    Status status = KS_CL_MAKE(context.api, buffer->handle, clCreateBuffer, context.handle,
                               CL_MEM_READ_WRITE, size, nullptr);
    if (!status.ok())
      return fail(status.code(), status.message(), ", allocating ", size, " bytes");
    memory = std::move(buffer);
    return {};
  }
  Status wrap(void *, uint64_t, std::unique_ptr<Memory> &) override {
    return fail(KS_UNSUPPORTED, "an OpenCL device cannot use memory by its address; create a "
                                "buffer and upload to it");
  }

  // Both block, so that the caller's memory is free again even if the wait fails.
  Status upload(const void *source, const MemoryRange &destination) override {
    Owned<cl_event> end(context);
    KS_TRY(KS_CL(context.api, clEnqueueWriteBuffer, context.queue, Buffer::of(destination), CL_TRUE,
                 destination.offset, destination.size, source, 0, nullptr, &end.handle));
    return context.await(end.handle);
  }
  Status download(const MemoryRange &source, void *destination) override {
    Owned<cl_event> end(context);
    KS_TRY(KS_CL(context.api, clEnqueueReadBuffer, context.queue, Buffer::of(source), CL_TRUE,
                 source.offset, source.size, destination, 0, nullptr, &end.handle));
    return context.await(end.handle);
  }

  Status loadKernels(std::string_view target, std::span<const CodeImage> images,
                     std::span<const KernelDescription> descriptions,
                     std::vector<std::unique_ptr<Kernel>> &kernels) override {
    return buildKernels(context, target, images, descriptions, kernels);
  }
  Status createQueue(std::unique_ptr<Queue> &queue) override;
  Status synchronize(void *) override { return context.synchronize(); }

  Context context;
};

class OpenClQueue final : public Queue {
public:
  explicit OpenClQueue(OpenClDevice &device)
      : device(device), context(device.context), checkpoint(context) {}

  Status begin(void *) override { return {}; }
  Status launch(const Kernel &kernel, const Grid &grid, std::span<const MemoryRange> buffers,
                std::span<const int64_t> scalars) override {
    KS_TRY(keepPace());
    return static_cast<const BuiltKernel &>(kernel).enqueue(grid, buffers, scalars, nextEvent());
  }
  Status copy(const MemoryRange &source, const MemoryRange &destination) override {
    KS_TRY(keepPace());
    return KS_CL(context.api, clEnqueueCopyBuffer, context.queue, Buffer::of(source),
                 Buffer::of(destination), source.offset, destination.offset, source.size, 0,
                 nullptr, nextEvent());
  }
  Status read(const MemoryRange &source, void *destination) override {
    return device.download(source, destination);
  }
  Status submit() override { return KS_CL(context.api, clFlush, context.queue); }
  void abandon() override {}

  Status createStopwatch(std::unique_ptr<Stopwatch> &stopwatch) override {
    stopwatch = std::make_unique<EventClock>(context, clock);
    return {};
  }

private:
  cl_event *nextEvent() { return clock ? clock->addStep() : nullptr; }

  /// A driver may queue commands until memory runs out, and a loop that is far ahead of the device
  /// cannot be stopped. So the host stays one or two stretches ahead.
  Status keepPace() {
    constexpr unsigned stretch = 256;
    if (++stepCount % stretch != 0)
      return {};
    if (checkpoint.handle)
      KS_TRY(context.await(checkpoint.handle));
    checkpoint.reset();
    KS_TRY(KS_CL(context.api, clEnqueueMarkerWithWaitList, context.queue, 0, nullptr,
                 &checkpoint.handle));
    return submit();
  }

  OpenClDevice &device;
  Context &context;
  EventClock *clock = nullptr;
  Owned<cl_event> checkpoint;
  unsigned stepCount = 0;
};

class OpenClDriver final : public Driver {
public:
  Status create();

  TargetFit fitTarget(size_t device, std::string_view target) const override {
    return physicalDevices[device].fit(target);
  }
  Status open(size_t device, std::unique_ptr<Device> &opened) override {
    auto created = std::make_unique<OpenClDevice>(physicalDevices[device]);
    KS_TRY(created->context.create());
    opened = std::move(created);
    return {};
  }

private:
  Status addDevicesOf(cl_platform_id platform, std::optional<CodeFormat> forcedForm);
  void add(const PhysicalDevice &device, DeviceDescription description);

  Api api;
  std::vector<PhysicalDevice> physicalDevices;
};

} // namespace

Status OpenClDevice::createQueue(std::unique_ptr<Queue> &queue) {
  queue = std::make_unique<OpenClQueue>(*this);
  return {};
}

static Status readForcedForm(std::optional<CodeFormat> &form) {
  std::optional<std::string> setting = readEnvironment("KASURI_OPENCL_FORM");
  if (setting && setting != "spirv" && setting != "c")
    return fail(KS_INVALID_ARGUMENT, "KASURI_OPENCL_FORM is '", *setting,
                "'; unset it, or set it to spirv or c");
  if (setting)
    form = setting == "c" ? CodeFormat::OpenClC : CodeFormat::Spirv;
  return {};
}

/// Better devices come first, and equal ones in the library's order.
void OpenClDriver::add(const PhysicalDevice &device, DeviceDescription description) {
  auto rank = [](const DeviceDescription &each) {
    return std::pair(!each.unusableReason.empty(), each.kind);
  };
  auto place = std::ranges::upper_bound(devices, rank(description), {}, rank);
  physicalDevices.insert(physicalDevices.begin() + (place - devices.begin()), device);
  devices.insert(place, std::move(description));
}

Status OpenClDriver::addDevicesOf(cl_platform_id platform, std::optional<CodeFormat> forcedForm) {
  cl_uint count = 0;
  cl_int error = api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (error == CL_DEVICE_NOT_FOUND || (error == CL_SUCCESS && count == 0))
    return {};
  KS_TRY(check(error, "clGetDeviceIDs"));
  std::vector<cl_device_id> handles(count);
  KS_TRY(KS_CL(api, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, handles.data(), nullptr));
  for (cl_device_id handle : handles) {
    PhysicalDevice device(api, platform, handle);
    DeviceDescription description = device.describe(forcedForm);
    add(device, std::move(description));
  }
  return {};
}

Status OpenClDriver::create() {
  std::optional<CodeFormat> forcedForm;
  KS_TRY(readForcedForm(forcedForm));
  KS_TRY(api.load());
  library = api.library.name();

  cl_uint count = 0;
  if (cl_int error = api.clGetPlatformIDs(0, nullptr, &count); error != CL_PLATFORM_NOT_FOUND_KHR)
    KS_TRY(check(error, "clGetPlatformIDs"));
  std::vector<cl_platform_id> platforms(count);
  if (count != 0)
    KS_TRY(KS_CL(api, clGetPlatformIDs, count, platforms.data(), nullptr));
  // One maker's broken driver must not hide another's devices.
  for (cl_platform_id platform : platforms)
    if (Status status = addDevicesOf(platform, forcedForm); !status.ok())
      add({api, platform, nullptr}, {.description = "an OpenCL driver",
                                     .target = "opencl:portable",
                                     .unusableReason = std::string(status.message()),
                                     .kind = KS_DEVICE_SOFTWARE_GPU});
  if (!devices.empty() && std::ranges::none_of(physicalDevices, &PhysicalDevice::handle))
    return fail(KS_DRIVER_ERROR,
                "an OpenCL driver cannot list its devices: ", devices.front().unusableReason,
                "; reinstall it, or remove it");
  if (devices.empty())
    return fail(KS_UNAVAILABLE, library,
                " found no device; install your GPU's OpenCL driver, or pocl-opencl-icd");
  int newest = std::ranges::max(physicalDevices, {}, &PhysicalDevice::version).version;
  version = concat("OpenCL ", newest / 10, ".", newest % 10);
  return {};
}

} // namespace kasuri::runtime::opencl

kasuri::runtime::Status kasuri::runtime::createOpenClDriver(std::unique_ptr<Driver> &driver) {
  auto created = std::make_unique<opencl::OpenClDriver>();
  KS_TRY(created->create());
  driver = std::move(created);
  return {};
}
