// What one Vulkan device offers, and what that means for the code that can run on it.

#ifndef KASURI_RUNTIME_DRIVERS_VULKAN_PHYSICALDEVICE_H
#define KASURI_RUNTIME_DRIVERS_VULKAN_PHYSICALDEVICE_H

#include "Driver.h"
#include "Drivers/Vulkan/Matrices.h"
#include "kasuri/Target/VulkanProfile.h"

namespace kasuri::runtime::vulkan {

/// The optional features that kernels may use. All that a device has are enabled.
struct Features {
  bool float64 = false;
  bool int64 = false;
  bool int16 = false;
  bool int8 = false;
  bool storage16 = false;
  bool storage8 = false;
  /// Subgroups can shuffle, are full, and have a size that is known before compiling.
  bool shuffles = false;
  /// Cooperative matrices, with the Vulkan memory model; and their types.
  bool matrices = false;
  bool float16 = false;
  bool bfloat16 = false;
  /// Buffers can be reached by their addresses.
  bool addresses = false;
};

/// For each guarantee of VK_KHR_shader_float_controls, the widths at which a kernel may ask for it.
struct FloatControls {
  std::vector<uint32_t> keepsSpecialValues;
  std::vector<uint32_t> keepsDenormals;
  std::vector<uint32_t> roundsToEven;
};

class PhysicalDevice {
public:
  PhysicalDevice(const Instance &instance, VkPhysicalDevice handle)
      : instance(&instance), handle(handle) {}

  /// Fills in the fields below. A failure makes the device unusable, and hides no other.
  void query();

  DeviceDescription describe() const;
  TargetFit fit(std::string_view target) const;
  /// Creates a device with one compute queue.
  Status createDevice(VkDevice &device) const;

  bool isSoftware() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
  /// Whether a pipeline must name its subgroup size to be sure of it.
  bool hasVaryingSubgroups() const {
    return subgroupSizes.minSubgroupSize != subgroupSizes.maxSubgroupSize;
  }
  /// Kernels index with signed 32-bit integers, which reach every byte of a tensor of this size.
  static constexpr uint64_t maxTensorBytes = uint64_t{1} << 31;
  /// Whether some tensors are too large to bind, and are reached by their addresses instead.
  bool usesAddresses() const {
    return features.addresses && properties.limits.maxStorageBufferRange < maxTensorBytes;
  }

  const Instance *instance;
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  Features features;
  FloatControls floatControls;
  uint32_t queueFamily = 0;
  /// Of that family's clock; 0 if it has none.
  uint32_t timestampBits = 0;

private:
  Status queryAll();
  void queryFeatures();
  void queryProperties();
  bool findQueueFamily();
  bool enables(std::string_view extension) const;
  /// The most that a module may assume of this device.
  VulkanProfile chooseProfile() const;
  VulkanProfile::Family chooseFamily() const;
  /// The threads in the largest workgroup whose subgroups have `subgroup` threads.
  int64_t maxThreads(int64_t subgroup) const;

  std::vector<const char *> extensions;
  std::string unusableReason;
  std::string driverName;
  uint32_t defaultSubgroupSize = 1;
  /// Multiprocessors or compute units; 0 if the driver does not say.
  uint32_t processors = 0;
  bool isMoltenVk = false;
  MatrixShapes matrixShapes;
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT subgroupSizes = {};
  uint64_t maxAllocationBytes = 0;
  VulkanProfile profile;
};

/// Parses a whole target name, such as "vulkan:portable".
std::optional<VulkanProfile> parseProfile(std::string_view target, std::string &error);

} // namespace kasuri::runtime::vulkan

#endif // KASURI_RUNTIME_DRIVERS_VULKAN_PHYSICALDEVICE_H
