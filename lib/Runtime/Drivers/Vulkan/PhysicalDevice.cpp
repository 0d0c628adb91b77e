#include "Drivers/Vulkan/PhysicalDevice.h"

namespace kasuri::runtime::vulkan {
namespace {

/// Links `item` into the chain of structures that starts at `head`.
template <typename Head, typename Item>
void chain(Head &head, Item &item) {
  item.pNext = std::exchange(head.pNext, &item);
}

/// The structures that both ask for features and enable them.
struct FeatureChain {
  explicit FeatureChain(std::span<const char *const> extensions) {
    chain(all, storage16);
    for (std::string_view extension : extensions) {
      if (extension == VK_KHR_8BIT_STORAGE_EXTENSION_NAME)
        chain(all, storage8);
      else if (extension == VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)
        chain(all, int8);
      else if (extension == VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)
        chain(all, subgroups);
      else if (extension == VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME)
        chain(all, addresses);
      else if (extension == VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME)
        chain(all, memoryModel);
      else if (extension == MatrixFeatures::extension)
        chain(all, matrices);
      else if (extension == Bfloat16Features::extension)
        chain(all, bfloat16);
    }
  }
  FeatureChain(const FeatureChain &) = delete;

  VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeaturesKHR storage8 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES_KHR};
  VkPhysicalDeviceShaderFloat16Int8FeaturesKHR int8 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
  VkPhysicalDeviceBufferDeviceAddressFeaturesKHR addresses = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES_KHR};
  VkPhysicalDeviceVulkanMemoryModelFeaturesKHR memoryModel = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES_KHR};
  MatrixFeatures matrices;
  Bfloat16Features bfloat16;
};

} // namespace

/// Enabled wherever they are present. A device that lists the last one must have it enabled.
constexpr const char *wantedExtensions[] = {
    VK_KHR_8BIT_STORAGE_EXTENSION_NAME,           VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
    VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME,  VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
    VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME,      VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME,
    VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,    VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME,
    VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME, "VK_KHR_portability_subset"};

constexpr uint32_t nvidiaVendorId = 0x10DE, amdVendorId = 0x1002, intelVendorId = 0x8086;

std::optional<VulkanProfile> parseProfile(std::string_view target, std::string &error) {
  size_t colon = target.find(':');
  return VulkanProfile::parse(colon == std::string_view::npos ? "" : target.substr(colon + 1),
                              error);
}

//===----------------------------------------------------------------------===//
// Queries
//===----------------------------------------------------------------------===//

bool PhysicalDevice::enables(std::string_view extension) const {
  return std::ranges::find(extensions, extension) != extensions.end();
}

bool PhysicalDevice::findQueueFamily() {
  uint32_t count = 0;
  instance->vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  instance->vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families.data());
  for (queueFamily = 0; queueFamily < count; ++queueFamily) {
    timestampBits = families[queueFamily].timestampValidBits;
    if (families[queueFamily].queueFlags & VK_QUEUE_COMPUTE_BIT)
      return true;
  }
  return false;
}

/// The widths for which a mode can be set, given that some must be set together.
static std::vector<uint32_t> listWidths(VkShaderFloatControlsIndependence independence, bool has16,
                                        bool has32, bool has64) {
  if (has16 && has32 && has64)
    return {16, 32, 64};
  std::vector<uint32_t> widths;
  if (has32 && independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE)
    widths.push_back(32);
  // Cooperative matrices compute in 16 bits.
  if (has16 && independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)
    widths.push_back(16);
  if (has64 && independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)
    widths.push_back(64);
  else if (has64 && has16 && independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY)
    widths.insert(widths.end(), {16, 64});
  return widths;
}

void PhysicalDevice::queryProperties() {
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocation = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceFloatControlsPropertiesKHR floats = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES_KHR};
  VkPhysicalDeviceDriverPropertiesKHR driver = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCorePropertiesAMD amd = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  subgroupSizes.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT;
  chain(all, subgroups);
  chain(all, allocation);
  if (enables(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
    chain(all, floats);
  if (enables(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
    chain(all, driver);
  if (enables(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
    chain(all, subgroupSizes);
  if (enables(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    chain(all, nvidia);
  if (enables(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME))
    chain(all, amd);
  instance->vkGetPhysicalDeviceProperties2(handle, &all);
  subgroupSizes.pNext = nullptr;

  driverName = driver.driverInfo;
  isMoltenVk = driver.driverID == VK_DRIVER_ID_MOLTENVK;
  processors =
      std::max(nvidia.shaderSMCount, amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
                                         amd.computeUnitsPerShaderArray);
  maxAllocationBytes = allocation.maxMemoryAllocationSize;
  defaultSubgroupSize = subgroups.subgroupSize;
  floatControls = {
      listWidths(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
                 floats.shaderSignedZeroInfNanPreserveFloat16,
                 floats.shaderSignedZeroInfNanPreserveFloat32,
                 floats.shaderSignedZeroInfNanPreserveFloat64),
      listWidths(floats.denormBehaviorIndependence, floats.shaderDenormPreserveFloat16,
                 floats.shaderDenormPreserveFloat32, floats.shaderDenormPreserveFloat64),
      listWidths(floats.roundingModeIndependence, floats.shaderRoundingModeRTEFloat16,
                 floats.shaderRoundingModeRTEFloat32, floats.shaderRoundingModeRTEFloat64)};

  bool canFixSize = !hasVaryingSubgroups() ||
                    (subgroupSizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
  // Lavapipe can be set to report 32 lanes, and then shuffles wrongly.
  bool isTrusted = !isSoftware() || defaultSubgroupSize <= 16;
  features.shuffles &= canFixSize && isTrusted &&
                       (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                       (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT);
  // Lavapipe gives each row of its 8x8 matrices one thread, however many a subgroup has.
  features.matrices &= features.shuffles && (!isSoftware() || defaultSubgroupSize == 8);
}

void PhysicalDevice::queryFeatures() {
  FeatureChain offered(extensions);
  instance->vkGetPhysicalDeviceFeatures2(handle, &offered.all);
  features.float64 = offered.all.features.shaderFloat64;
  features.int64 = offered.all.features.shaderInt64;
  features.int16 = offered.all.features.shaderInt16;
  features.int8 = offered.int8.shaderInt8;
  features.storage16 = offered.storage16.storageBuffer16BitAccess;
  features.storage8 = offered.storage8.storageBuffer8BitAccess;
  features.shuffles =
      offered.subgroups.subgroupSizeControl && offered.subgroups.computeFullSubgroups;
  features.matrices = offered.matrices.cooperativeMatrix && offered.memoryModel.vulkanMemoryModel &&
                      offered.memoryModel.vulkanMemoryModelDeviceScope &&
                      instance->vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  features.float16 = offered.int8.shaderFloat16;
  features.bfloat16 = offered.bfloat16.type && offered.bfloat16.cooperativeMatrix;
  features.addresses =
      offered.addresses.bufferDeviceAddress && instance->vkGetBufferDeviceAddressKHR;
}

void PhysicalDevice::query() {
  if (Status status = queryAll(); !status.ok())
    unusableReason = status.message();
}

Status PhysicalDevice::queryAll() {
  instance->vkGetPhysicalDeviceProperties(handle, &properties);
  instance->vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  if (properties.apiVersion < VK_API_VERSION_1_1) {
    unusableReason = concat("it has Vulkan ", describeVersion(properties.apiVersion),
                            " and Kasuri needs 1.1; update its driver");
    return {};
  }
  std::vector<VkExtensionProperties> available;
  KS_TRY(instance->enumerate(available, "vkEnumerateDeviceExtensionProperties",
                             instance->vkEnumerateDeviceExtensionProperties, handle, nullptr));
  for (const char *extension : wantedExtensions)
    if (hasExtension(available, extension))
      extensions.push_back(extension);
  for (auto [extension, since] : {std::pair(MatrixFeatures::extension, MatrixFeatures::since),
                                  {Bfloat16Features::extension, Bfloat16Features::since}})
    if (hasExtension(available, extension) && instance->validatedVersion >= since)
      extensions.push_back(extension);
  queryFeatures();
  queryProperties();
  if (features.matrices)
    KS_TRY(matrixShapes.query(*instance, handle, features));
  profile = chooseProfile();

  std::string error;
  if (!findQueueFamily())
    unusableReason = "it has no compute queue";
  else if (!VulkanProfile::parse(profile.spelling(), error))
    unusableReason = concat("its limits are too low: ", error);
  return {};
}

//===----------------------------------------------------------------------===//
// Profiles
//===----------------------------------------------------------------------===//

int64_t PhysicalDevice::maxThreads(int64_t subgroup) const {
  int64_t threads = std::min(properties.limits.maxComputeWorkGroupInvocations,
                             properties.limits.maxComputeWorkGroupSize[0]);
  if (subgroup > 1 && hasVaryingSubgroups())
    threads = std::min(threads, subgroup * subgroupSizes.maxComputeWorkgroupSubgroups);
  return threads;
}

VulkanProfile::Family PhysicalDevice::chooseFamily() const {
  using enum VulkanProfile::Family;
  if (isMoltenVk)
    return features.float64 ? Portable : MoltenVk;
  if (isSoftware())
    return properties.vendorID == VK_VENDOR_ID_MESA ? Lavapipe : Portable;
  // AMD's earlier GPUs have only subgroups of 64.
  if (properties.vendorID == amdVendorId && subgroupSizes.minSubgroupSize == 32)
    return Rdna;
  return properties.vendorID == nvidiaVendorId  ? Nvidia
         : properties.vendorID == intelVendorId ? Intel
                                                : Portable;
}

VulkanProfile PhysicalDevice::chooseProfile() const {
  const VkPhysicalDeviceLimits &limits = properties.limits;
  VulkanProfile best = VulkanProfile::of(chooseFamily());
  // On Intel's GPUs, twice as many threads would have half as many registers.
  uint32_t preferred = best.family == VulkanProfile::Family::Intel ? 16 : 32;
  best.subgroup = features.shuffles ? std::max(std::min(preferred, subgroupSizes.maxSubgroupSize),
                                               subgroupSizes.minSubgroupSize)
                                    : 1;
  if (best.subgroup >= 8 && best.subgroup <= VulkanProfile::maxMatrixSubgroup)
    matrixShapes.choose(best);
  best.threads = std::bit_floor<uint32_t>(std::min<int64_t>(maxThreads(best.subgroup), 1024));
  best.shared = std::min(limits.maxComputeSharedMemorySize, 1U << 20);
  best.buffers =
      std::min({limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers,
                limits.maxPerStageResources, 64U});
  best.push = std::min(limits.maxPushConstantsSize, 256U);
  best.grid = std::min<int64_t>(limits.maxComputeWorkGroupCount[0], INT32_MAX);
  if (isSoftware())
    best.groups = 16;
  else if (processors != 0)
    best.groups = std::min<int64_t>(VulkanProfile::groupsPerProcessor * processors, 65535);
  else if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    best.groups = 512;
  // Vulkan 1.1 cannot be asked about either. Other makers' drivers split `Fma` on some chips.
  best.fma = properties.vendorID == nvidiaVendorId;
  best.longLoops = !isSoftware();
  best.noF64 = !features.float64;
  best.noI64 = !features.int64;
  return best;
}

TargetFit PhysicalDevice::fit(std::string_view target) const {
  std::string error;
  std::optional<VulkanProfile> wanted = parseProfile(target, error);
  if (!wanted)
    return {0, error};

  if (wanted->subgroup > 1) {
    std::string needs =
        concat("it needs subgroups of ", wanted->subgroup, " threads and the device ");
    if (!features.shuffles)
      return {0, needs + "guarantees no size"};
    if (wanted->subgroup < subgroupSizes.minSubgroupSize ||
        wanted->subgroup > subgroupSizes.maxSubgroupSize)
      return {0, concat(needs, "has ", profile.subgroup)};
  }
  struct Limit {
    const char *what;
    int64_t needed;
    int64_t offered;
  };
  for (const Limit &limit :
       {Limit{"threads in a workgroup", wanted->threads, maxThreads(wanted->subgroup)},
        Limit{"bytes of workgroup memory", wanted->shared, profile.shared},
        Limit{"buffers in a kernel", wanted->buffers, profile.buffers},
        Limit{"bytes of push constants", wanted->push, profile.push},
        Limit{"workgroups along x", wanted->grid, profile.grid}})
    if (limit.needed > limit.offered)
      return {0, concat("it needs ", limit.needed, " ", limit.what, " and the device allows ",
                        limit.offered)};
  if (wanted->fma && !profile.fma)
    return {0, "it needs a fused multiply-add, which the device does not guarantee"};
  if (wanted->longLoops && !profile.longLoops)
    return {0, "it needs unbounded loops, which the device cuts short"};
  if (std::string missing = matrixShapes.findMissing(*wanted); !missing.empty())
    return {0, concat("it needs cooperative matrices of ", missing, ", which the device lacks")};

  if (wanted->spelling() == profile.spelling())
    return {17};
  // Without `+noi64`, kernels may use i64 where the program has none, and then fail to load.
  return {1 + (wanted->noI64 && profile.noI64 ? 8 : 0) + (wanted->hasMatrices() ? 4 : 0) +
          (wanted->subgroup > 1 ? 2 : 0) + (wanted->family == profile.family ? 1 : 0)};
}

DeviceDescription PhysicalDevice::describe() const {
  const VkPhysicalDeviceLimits &limits = properties.limits;
  DeviceDescription device;
  device.description = properties.deviceName;
  if (!driverName.empty())
    device.description += concat(", driver ", driverName);
  device.target = "vulkan:" + (unusableReason.empty() ? profile : VulkanProfile()).spelling();
  device.unusableReason = unusableReason;
  if (isSoftware())
    device.kind = KS_DEVICE_SOFTWARE_GPU;
  else if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    device.kind = KS_DEVICE_INTEGRATED_GPU;
  device.subgroupSize = features.shuffles ? profile.subgroup : defaultSubgroupSize;
  device.maxWorkgroupThreads = maxThreads(1);
  device.maxSharedBytes = limits.maxComputeSharedMemorySize;
  for (const VkMemoryHeap &heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      device.memoryBytes = std::max(device.memoryBytes, heap.size);
  device.maxAllocationBytes = std::min(maxAllocationBytes, device.memoryBytes);
  device.tensorAlignment = std::max<uint64_t>(limits.minStorageBufferOffsetAlignment, 16);
  std::ranges::copy(limits.maxComputeWorkGroupCount, device.maxGrid.begin());
  for (auto [isPresent, types] :
       {std::pair(features.storage8, 1U << KS_I1 | 1U << KS_I8 | 1U << KS_UI8),
        {features.storage16, 1U << KS_I16 | 1U << KS_UI16 | 1U << KS_F16 | 1U << KS_BF16},
        {features.int64, 1U << KS_I64 | 1U << KS_UI64},
        {features.float64, 1U << KS_F64}})
    if (!isPresent)
      device.elementTypes &= ~uint64_t{types};
  device.driverBuild = concat(properties.driverVersion);
  return device;
}

Status PhysicalDevice::createDevice(VkDevice &device) const {
  FeatureChain enabled(extensions);
  enabled.all.features.shaderFloat64 = features.float64;
  enabled.all.features.shaderInt64 = features.int64;
  enabled.all.features.shaderInt16 = features.int16;
  enabled.int8.shaderInt8 = features.int8;
  enabled.storage16.storageBuffer16BitAccess = features.storage16;
  enabled.storage8.storageBuffer8BitAccess = features.storage8;
  enabled.subgroups.subgroupSizeControl = features.shuffles;
  enabled.subgroups.computeFullSubgroups = features.shuffles;
  enabled.matrices.cooperativeMatrix = enabled.memoryModel.vulkanMemoryModel = features.matrices;
  // Once that model is on, every shader needs this for atomics on buffers, whatever its own model.
  enabled.memoryModel.vulkanMemoryModelDeviceScope = features.matrices;
  enabled.int8.shaderFloat16 = features.float16;
  enabled.bfloat16.type = enabled.bfloat16.cooperativeMatrix = features.bfloat16;
  enabled.addresses.bufferDeviceAddress = usesAddresses();

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = queueFamily,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &enabled.all,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                             .ppEnabledExtensionNames = extensions.data()};
  return KS_VK_MAKE(*instance, device, vkCreateDevice, handle, &info, nullptr);
}

} // namespace kasuri::runtime::vulkan
