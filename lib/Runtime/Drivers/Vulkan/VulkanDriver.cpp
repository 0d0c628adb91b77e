// The runtime's driver interface, on Vulkan.

#include "Drivers/Vulkan/PipelineCache.h"
#include "Drivers/Vulkan/Timestamps.h"

#include <cstring>

namespace kasuri::runtime::vulkan {
namespace {

class VulkanDevice final : public Device {
public:
  explicit VulkanDevice(const PhysicalDevice &physical)
      : logical(physical), allocator(logical), transfers(logical) {}

  Status create() {
    KS_TRY(logical.create());
    KS_TRY(transfers.create());
    if (logical.physical.usesAddresses())
      KS_TRY(allocator.allocate(tableBytes, addressTable));
    return allocator.allocate(placeholderBytes, placeholder);
  }

  Status allocate(uint64_t size, std::unique_ptr<Memory> &memory) override {
    return allocator.allocate(size, memory);
  }
  Status wrap(void *, uint64_t, std::unique_ptr<Memory> &) override {
    return fail(KS_UNSUPPORTED, "a Vulkan device cannot use memory by its address; create a "
                                "buffer and upload to it");
  }
  Status upload(const void *source, const MemoryRange &destination) override;
  Status download(const MemoryRange &source, void *destination) override;
  Status loadKernels(std::string_view target, std::span<const CodeImage> images,
                     std::span<const KernelDescription> descriptions,
                     std::vector<std::unique_ptr<Kernel>> &kernels) override;
  Status createQueue(std::unique_ptr<Queue> &queue) override;
  Status synchronize(void *) override { return logical.waitUntilIdle(); }

  /// What to bind for `range`. Vulkan has no empty bindings.
  Region locateBinding(const MemoryRange &range) const {
    return Allocator::locate(range.size == 0 ? MemoryRange{placeholder.get(), 0, placeholderBytes}
                                             : range);
  }
  Region locateAddressTable() const {
    return Allocator::locate({addressTable.get(), 0, tableBytes});
  }

  LogicalDevice logical;

private:
  static constexpr uint64_t tableBytes = Pipeline::maxBuffers * sizeof(VkDeviceAddress);
  static constexpr uint64_t placeholderBytes = 16;
  static constexpr uint64_t stagingBytes = uint64_t{16} << 20;

  /// Both need `transferMutex`.
  Status createStaging();
  Status copyAndWait(const Region &source, const Region &destination);

  Allocator allocator;
  std::unique_ptr<Memory> placeholder, addressTable;
  std::mutex transferMutex;
  std::unique_ptr<Buffer> staging;
  Recorder transfers;
};

class VulkanQueue final : public Queue {
public:
  explicit VulkanQueue(VulkanDevice &device) : device(device), recorder(device.logical) {}
  Status create() { return recorder.create(); }

  Status begin(void *) override { return {}; }
  Status launch(const Kernel &kernel, const Grid &grid, std::span<const MemoryRange> buffers,
                std::span<const int64_t> scalars) override {
    return dispatch(recorder,
                    {.kernel = &kernel, .grid = grid, .buffers = buffers, .scalars = scalars});
  }
  Status copy(const MemoryRange &source, const MemoryRange &destination) override {
    return recorder.copy(Allocator::locate(source), Allocator::locate(destination));
  }
  Status read(const MemoryRange &source, void *destination) override {
    KS_TRY(recorder.flush());
    return device.download(source, destination);
  }
  Status submit() override { return recorder.flush(); }
  void abandon() override { recorder.discard(); }

  ReplayLimits replayLimits() const override {
    return {.fewestCommands = 1, .mostCommands = Batch::maxSteps};
  }
  Status record(std::span<const Command> commands, std::unique_ptr<Recording> &recording) override;
  Status replay(Recording &recording) override {
    return recorder.replay(static_cast<const Batch &>(recording));
  }

  Status createStopwatch(std::unique_ptr<Stopwatch> &stopwatch) override {
    auto made = std::make_unique<Timestamps>(device.logical, recorder);
    KS_TRY(made->create());
    stopwatch = std::move(made);
    return {};
  }

private:
  Status dispatch(Recorder &into, const Command &launch) const;

  VulkanDevice &device;
  Recorder recorder;
};

class VulkanDriver final : public Driver {
public:
  Status create();

  TargetFit fitTarget(size_t device, std::string_view target) const override {
    return physicalDevices[device].fit(target);
  }
  Status open(size_t device, std::unique_ptr<Device> &opened) override {
    auto created = std::make_unique<VulkanDevice>(physicalDevices[device]);
    KS_TRY(created->create());
    opened = std::move(created);
    return {};
  }

private:
  Instance instance;
  std::vector<PhysicalDevice> physicalDevices;
};

} // namespace

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

Status VulkanDevice::createStaging() {
  if (staging)
    return {};
  auto buffer = std::make_unique<Buffer>(logical);
  KS_TRY(buffer->create(stagingBytes, Buffer::Use::Staging));
  staging = std::move(buffer);
  return {};
}

Status VulkanDevice::copyAndWait(const Region &source, const Region &destination) {
  transfers.discard();
  KS_TRY(transfers.copy(source, destination));
  KS_TRY(transfers.flush());
  return logical.waitUntilIdle();
}

Status VulkanDevice::upload(const void *source, const MemoryRange &destination) {
  Region to = Allocator::locate(destination);
  if (to.buffer->mapped) {
    KS_TRY(logical.waitUntilIdle());
    std::memcpy(to.buffer->mapped + to.offset, source, to.size);
    return {};
  }
  std::scoped_lock lock(transferMutex);
  KS_TRY(createStaging());
  // A download whose wait failed may still be writing to the staging buffer.
  KS_TRY(logical.waitUntilIdle());
  for (uint64_t done = 0; done < to.size; done += stagingBytes) {
    uint64_t size = std::min(to.size - done, stagingBytes);
    std::memcpy(staging->mapped, static_cast<const std::byte *>(source) + done, size);
    KS_TRY(copyAndWait({staging.get(), 0, size}, {to.buffer, to.offset + done, size}));
  }
  return {};
}

Status VulkanDevice::download(const MemoryRange &source, void *destination) {
  Region from = Allocator::locate(source);
  if (from.buffer->mapped) {
    KS_TRY(logical.waitUntilIdle());
    std::memcpy(destination, from.buffer->mapped + from.offset, from.size);
    return {};
  }
  std::scoped_lock lock(transferMutex);
  KS_TRY(createStaging());
  for (uint64_t done = 0; done < from.size; done += stagingBytes) {
    uint64_t size = std::min(from.size - done, stagingBytes);
    KS_TRY(copyAndWait({from.buffer, from.offset + done, size}, {staging.get(), 0, size}));
    std::memcpy(static_cast<std::byte *>(destination) + done, staging->mapped, size);
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

Status VulkanDevice::loadKernels(std::string_view target, std::span<const CodeImage> images,
                                 std::span<const KernelDescription> descriptions,
                                 std::vector<std::unique_ptr<Kernel>> &kernels) {
  std::string error;
  std::optional<VulkanProfile> profile = parseProfile(target, error);
  if (!profile)
    return fail(KS_UNSUPPORTED, error);
  PipelineCache cache(logical);
  KS_TRY(cache.open(images));
  for (const KernelDescription &description : descriptions) {
    auto image = std::ranges::find(description.images, CodeFormat::Spirv,
                                   [&](uint32_t index) { return images[index].format; });
    auto pipeline = std::make_unique<Pipeline>(logical, description);
    Status status = image == description.images.end()
                        ? fail(KS_INVALID_MODULE, "has no SPIR-V")
                        : pipeline->create(images[*image].bytes, *profile, cache.handle);
    if (!status.ok())
      return fail(status.code(), "kernel ", description.name,
                  description.location.empty() ? "" : concat(" (", description.location, ")"), " ",
                  status.message());
    kernels.push_back(std::move(pipeline));
  }
  return cache.save();
}

Status VulkanDevice::createQueue(std::unique_ptr<Queue> &queue) {
  auto created = std::make_unique<VulkanQueue>(*this);
  KS_TRY(created->create());
  queue = std::move(created);
  return {};
}

Status VulkanQueue::dispatch(Recorder &into, const Command &launch) const {
  std::span<const MemoryRange> buffers = launch.buffers;
  const PhysicalDevice &physical = device.logical.physical;
  uint64_t maxRange = std::min<uint64_t>(physical.properties.limits.maxStorageBufferRange,
                                         PhysicalDevice::maxTensorBytes);
  uint64_t maxBytes = physical.usesAddresses() ? PhysicalDevice::maxTensorBytes : maxRange;
  std::optional<Region> table;
  std::array<Region, Pipeline::maxBuffers> regions;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].size > maxBytes)
      return fail(KS_UNSUPPORTED, "its buffer ", i, " has ", buffers[i].size,
                  " bytes, and a kernel on this Vulkan device reaches at most ", maxBytes,
                  "; split the tensor, or use another device");
    if (buffers[i].size > maxRange)
      table = device.locateAddressTable();
    regions[i] = device.locateBinding(buffers[i]);
  }
  return into.dispatch(static_cast<const Pipeline &>(*launch.kernel), launch.grid,
                       std::span(regions).first(buffers.size()), launch.scalars,
                       table ? &*table : nullptr);
}

Status VulkanQueue::record(std::span<const Command> commands,
                           std::unique_ptr<Recording> &recording) {
  Batch::Room room = {static_cast<uint32_t>(commands.size()), 0, /*isKept=*/true};
  for (const Command &command : commands)
    room.descriptors += command.buffers.size();
  Recorder kept(device.logical);
  KS_TRY(kept.create(room));
  for (const Command &command : commands) {
    if (!command.kernel)
      KS_TRY(
          kept.copy(Allocator::locate(command.buffers[0]), Allocator::locate(command.buffers[1])));
    else if (Status status = dispatch(kept, command); !status.ok())
      return failLaunch(*command.description, status);
  }
  return kept.finish(recording);
}

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

Status VulkanDriver::create() {
  KS_TRY(instance.create());
  library = instance.library.name();
  version = describeVersion(instance.loaderVersion);

  // The loader gives this result when drivers are installed but none finds its hardware.
  uint32_t count = 0;
  std::vector<VkPhysicalDevice> handles;
  if (instance.vkEnumeratePhysicalDevices(instance.handle, &count, nullptr) !=
      VK_ERROR_INITIALIZATION_FAILED)
    KS_TRY(instance.enumerate(handles, "vkEnumeratePhysicalDevices",
                              instance.vkEnumeratePhysicalDevices, instance.handle));
  if (handles.empty())
    return fail(KS_UNAVAILABLE, library,
                " found no device; install your GPU's Vulkan driver, or mesa-vulkan-drivers");

  // `vulkan` means device 0, so better devices come first, and equal ones in the loader's order.
  auto rank = [](const DeviceDescription &device) {
    return std::pair(!device.unusableReason.empty(), device.kind);
  };
  for (VkPhysicalDevice handle : handles) {
    PhysicalDevice device(instance, handle);
    device.query();
    DeviceDescription description = device.describe();
    auto place = std::ranges::upper_bound(devices, rank(description), {}, rank);
    physicalDevices.insert(physicalDevices.begin() + (place - devices.begin()), std::move(device));
    devices.insert(place, std::move(description));
  }
  return {};
}

} // namespace kasuri::runtime::vulkan

kasuri::runtime::Status kasuri::runtime::createVulkanDriver(std::unique_ptr<Driver> &driver) {
  auto created = std::make_unique<vulkan::VulkanDriver>();
  KS_TRY(created->create());
  driver = std::move(created);
  return {};
}
