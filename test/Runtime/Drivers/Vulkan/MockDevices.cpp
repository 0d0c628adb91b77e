// The driver on devices unlike lavapipe, through a table of entry points that the tests fill in.

#include "Drivers/Vulkan/AddressedShader.h"
#include "Drivers/Vulkan/LogicalDevice.h"
#include "Drivers/Vulkan/Shader.h"

#include <gtest/gtest.h>

#include <cstring>

using namespace kasuri::runtime;
using namespace kasuri::runtime::vulkan;

namespace {

/// What the mock reports. The defaults are a Vulkan 1.1 device with nothing optional.
struct Hardware {
  uint32_t apiVersion = VK_API_VERSION_1_1;
  std::vector<const char *> extensions;
  uint32_t vendor = 0;
  VkDriverId driver = {};
  std::vector<MatrixProperties> matrices;
  uint32_t minSubgroup = 8;
  uint32_t maxSubgroup = 32;
  bool hasWideTypes = false;
  VkShaderFloatControlsIndependence independence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  bool keepsOnlyHalfDenormals = false;
  VkResult waitResult = VK_SUCCESS;
  int submissions = 0;
} hardware;

template <typename Item>
Item *find(void *chain, uint32_t type) {
  auto *link = static_cast<VkBaseOutStructure *>(chain);
  while (link && link->sType != type)
    link = link->pNext;
  return reinterpret_cast<Item *>(link);
}

void getProperties(VkPhysicalDevice, VkPhysicalDeviceProperties *properties) {
  *properties = {.apiVersion = hardware.apiVersion,
                 .vendorID = hardware.vendor,
                 .deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                 .limits = {.maxPushConstantsSize = 128,
                            .maxPerStageDescriptorStorageBuffers = 16,
                            .maxPerStageResources = 128,
                            .maxDescriptorSetStorageBuffers = 24,
                            .maxComputeSharedMemorySize = 16384,
                            .maxComputeWorkGroupCount = {65535, 65535, 65535},
                            .maxComputeWorkGroupInvocations = 896,
                            .maxComputeWorkGroupSize = {896, 896, 64}}};
}

void getProperties2(VkPhysicalDevice, VkPhysicalDeviceProperties2 *all) {
  auto *subgroups = find<VkPhysicalDeviceSubgroupProperties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  subgroups->subgroupSize = hardware.maxSubgroup;
  subgroups->supportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
  subgroups->supportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if (auto *sizes = find<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT))
    *sizes = {sizes->sType,         sizes->pNext, hardware.minSubgroup,
              hardware.maxSubgroup, 56,           VK_SHADER_STAGE_COMPUTE_BIT};
  if (auto *driver = find<VkPhysicalDeviceDriverProperties>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES))
    driver->driverID = hardware.driver;
  if (auto *nvidia = find<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV))
    nvidia->shaderSMCount = 132;
  if (auto *floats = find<VkPhysicalDeviceFloatControlsPropertiesKHR>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES_KHR)) {
    floats->denormBehaviorIndependence = hardware.independence;
    floats->shaderDenormPreserveFloat16 = hardware.keepsOnlyHalfDenormals;
    floats->shaderDenormPreserveFloat32 = floats->shaderDenormPreserveFloat64 =
        !hardware.keepsOnlyHalfDenormals;
  }
}

void getFeatures2(VkPhysicalDevice, VkPhysicalDeviceFeatures2 *all) {
  all->features.shaderFloat64 = all->features.shaderInt64 = hardware.hasWideTypes;
  if (auto *sizes = find<VkPhysicalDeviceSubgroupSizeControlFeaturesEXT>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT))
    sizes->subgroupSizeControl = sizes->computeFullSubgroups = VK_TRUE;
  if (auto *matrices = find<MatrixFeatures>(all, MatrixFeatures().sType)) {
    matrices->cooperativeMatrix = VK_TRUE;
    auto *model = find<VkPhysicalDeviceVulkanMemoryModelFeatures>(
        all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES);
    model->vulkanMemoryModel = model->vulkanMemoryModelDeviceScope = VK_TRUE;
    auto *narrow = find<VkPhysicalDeviceShaderFloat16Int8Features>(
        all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES);
    narrow->shaderFloat16 = narrow->shaderInt8 = VK_TRUE;
  }
  if (auto *bfloat16 = find<Bfloat16Features>(all, Bfloat16Features().sType))
    bfloat16->type = bfloat16->cooperativeMatrix = VK_TRUE;
}

VkResult listMatrices(VkPhysicalDevice, uint32_t *count, MatrixProperties *matrices) {
  *count = hardware.matrices.size();
  if (matrices)
    std::ranges::copy(hardware.matrices, matrices);
  return VK_SUCCESS;
}

MatrixProperties product(uint32_t rows, uint32_t columns, uint32_t depth,
                         MatrixProperties::Component factor, MatrixProperties::Component sum) {
  return {.rows = rows,
          .columns = columns,
          .depth = depth,
          .left = factor,
          .right = factor,
          .sums = sum,
          .totals = sum,
          .scope = MatrixProperties::subgroupScope};
}

void offerMatrices(std::vector<MatrixProperties> matrices) {
  hardware.extensions = {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, MatrixFeatures::extension,
                         VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, Bfloat16Features::extension,
                         VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME};
  hardware.hasWideTypes = true;
  hardware.matrices = std::move(matrices);
}

VkResult listExtensions(VkPhysicalDevice, const char *, uint32_t *count,
                        VkExtensionProperties *extensions) {
  *count = hardware.extensions.size();
  for (uint32_t i = 0; extensions && i < *count; ++i)
    std::strcpy(extensions[i].extensionName, hardware.extensions[i]);
  return VK_SUCCESS;
}

void listQueues(VkPhysicalDevice, uint32_t *count, VkQueueFamilyProperties *families) {
  *count = 1;
  if (families)
    families->queueFlags = VK_QUEUE_COMPUTE_BIT;
}

class VulkanMock : public testing::Test {
protected:
  VulkanMock() {
    hardware = {};
#define KS_DO_NOTHING(name) doNothing(instance.name);
    KS_VULKAN_INSTANCE_FUNCTIONS(KS_DO_NOTHING)
#undef KS_DO_NOTHING
    instance.vkGetPhysicalDeviceProperties = getProperties;
    instance.vkGetPhysicalDeviceProperties2 = getProperties2;
    instance.vkGetPhysicalDeviceFeatures2 = getFeatures2;
    instance.vkEnumerateDeviceExtensionProperties = listExtensions;
    instance.vkGetPhysicalDeviceQueueFamilyProperties = listQueues;
    instance.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR = listMatrices;
    instance.vkWaitForFences = [](auto...) { return hardware.waitResult; };
    instance.vkQueueSubmit = [](auto...) { return ++hardware.submissions, VK_SUCCESS; };
  }

  template <typename Result, typename... Arguments>
  static void doNothing(Result (*&function)(Arguments...)) {
    function = [](Arguments...) { return Result(); };
  }

  PhysicalDevice query() {
    PhysicalDevice device(instance, VK_NULL_HANDLE);
    device.query();
    return device;
  }

  Instance instance;
};

/// The start of a module with `capability`, up to the entry point of function 7.
std::vector<uint32_t> startModule(uint32_t capability) {
  return {0x07230203, 0x10300, 0, 8, 0, 0x20011, capability, 0x4000F, 5, 7, 'k'};
}

Status prepare(const PhysicalDevice &device, const std::vector<uint32_t> &words, Shader &shader) {
  return prepareShader(std::as_bytes(std::span(words)), device.features, device.floatControls,
                       shader);
}

TEST_F(VulkanMock, PlainDeviceRunsPortableCodeAndPromisesNoSubgroupSize) {
  PhysicalDevice device = query();
  EXPECT_EQ(device.describe().target, "vulkan:portable+threads512+longloops+nof64+noi64");
  EXPECT_GT(device.fit(device.describe().target).rank, device.fit("vulkan:portable").rank);
  EXPECT_GT(device.fit("vulkan:portable").rank, 0);
  EXPECT_EQ(device.fit("vulkan:portable+subgroup32").reason,
            "it needs subgroups of 32 threads and the device guarantees no size");
}

TEST_F(VulkanMock, DeviceThatCannotBeQueriedIsUnusable) {
  instance.vkEnumerateDeviceExtensionProperties = [](auto...) { return VK_ERROR_DEVICE_LOST; };
  EXPECT_NE(query().describe().unusableReason.find("VK_ERROR_DEVICE_LOST"), std::string::npos);
}

TEST_F(VulkanMock, DeviceWithoutI64PrefersCodeThatAvoidsIt) {
  hardware.extensions = {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};
  auto prefersNarrow = [&] {
    PhysicalDevice device = query();
    return device.fit("vulkan:portable+noi64").rank > device.fit("vulkan:portable+subgroup32").rank;
  };
  EXPECT_TRUE(prefersNarrow());
  hardware.hasWideTypes = true;
  EXPECT_FALSE(prefersNarrow());
}

TEST_F(VulkanMock, SmallerSubgroupsLimitTheWorkgroup) {
  hardware.extensions = {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};
  hardware.hasWideTypes = true;
  PhysicalDevice device = query();
  EXPECT_EQ(device.describe().target, "vulkan:portable+subgroup32+threads512+longloops");
  EXPECT_GT(device.fit("vulkan:portable+subgroup8+threads256").rank, 0);
  EXPECT_EQ(device.fit("vulkan:portable+subgroup8+threads512").reason,
            "it needs 512 threads in a workgroup and the device allows 448");
  EXPECT_EQ(device.fit("vulkan:portable+subgroup64").rank, 0);
}

TEST_F(VulkanMock, FamilyFollowsTheDeviceAndLimitsAreItsOwn) {
  hardware.extensions = {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
                         VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME};
  hardware.vendor = 0x8086;
  EXPECT_EQ(query().describe().target, "vulkan:intel+shared16384+buffers16+nof64+noi64");
  EXPECT_EQ(query().fit("vulkan:intel").reason,
            "it needs 32768 bytes of workgroup memory and the device allows 16384");

  hardware.driver = VK_DRIVER_ID_MOLTENVK;
  EXPECT_TRUE(query().describe().target.starts_with("vulkan:moltenvk+"));
  hardware.driver = {};

  hardware.vendor = 0x1002;
  hardware.minSubgroup = hardware.maxSubgroup = 64;
  EXPECT_TRUE(query().describe().target.starts_with("vulkan:portable+subgroup64+"));
  hardware.minSubgroup = 32;
  EXPECT_TRUE(query().describe().target.starts_with("vulkan:rdna+threads512+"));

  hardware.vendor = 0x10DE;
  hardware.extensions.push_back(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME);
  EXPECT_EQ(query().describe().target, "vulkan:nvidia+threads512+shared16384+buffers16+push128"
                                       "+grid65535+groups528+nof64+noi64");
}

TEST_F(VulkanMock, MatrixShapeServesTheMostTypesWithWideSums) {
  using enum MatrixProperties::Component;
  MatrixProperties saturating = product(16, 16, 32, I8, I32);
  saturating.saturates = VK_TRUE;
  offerMatrices({product(16, 16, 16, F16, F32), product(16, 16, 16, BF16, BF16), saturating,
                 product(16, 8, 8, F16, F32), product(16, 8, 16, F16, F32),
                 product(16, 8, 32, I8, I32), product(64, 64, 16, U8, U32)});
  PhysicalDevice device = query();
  EXPECT_EQ(device.describe().target, "vulkan:portable+subgroup32+threads512+matrixcolumns8"
                                      "+f16depth16+i8depth32+longloops");
  EXPECT_GT(device.fit("vulkan:portable+subgroup32+f16depth16").rank,
            device.fit("vulkan:portable+subgroup32").rank);
  EXPECT_EQ(device.fit("vulkan:portable+subgroup32+i8depth32").reason,
            "it needs cooperative matrices of i8 in the shape 16x16x32, which the device lacks");
}

TEST_F(VulkanMock, ValidationLayerIsShownOnlyWhatItKnows) {
  using enum MatrixProperties::Component;
  offerMatrices({product(16, 16, 16, F16, F32), product(16, 16, 16, BF16, F32)});
  EXPECT_TRUE(query().describe().target.ends_with("+f16depth16+bf16depth16+longloops"));
  instance.validatedVersion = VK_MAKE_API_VERSION(0, 1, 3, 275);
  EXPECT_TRUE(query().describe().target.ends_with("+f16depth16+longloops"));
  instance.validatedVersion = VK_MAKE_API_VERSION(0, 1, 3, 239);
  EXPECT_TRUE(query().describe().target.ends_with("+threads512+longloops"));
}

TEST_F(VulkanMock, PortabilitySubsetIsEnabledWhereItIsListed) {
  hardware.extensions = {"VK_KHR_portability_subset"};
  instance.vkCreateDevice = [](VkPhysicalDevice, const VkDeviceCreateInfo *info, auto...) {
    bool enables =
        info->enabledExtensionCount == 1 &&
        info->ppEnabledExtensionNames[0] == std::string_view("VK_KHR_portability_subset");
    return enables ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED;
  };
  VkDevice device = VK_NULL_HANDLE;
  EXPECT_TRUE(query().createDevice(device).ok());
}

TEST_F(VulkanMock, ShortInstructionIsNotRewritten) {
  std::vector<uint32_t> words = startModule(1), addressed;
  EXPECT_TRUE(addressBuffers(words, addressed).ok());
  words.insert(words.end(), {0x2003D, 1}); // An OpLoad with one operand.
  EXPECT_EQ(addressBuffers(words, addressed).code(), KS_INVALID_MODULE);
}

TEST_F(VulkanMock, OldDeviceIsListedAsUnusable) {
  hardware.apiVersion = VK_API_VERSION_1_0;
  EXPECT_EQ(query().describe().unusableReason,
            "it has Vulkan 1.0.0 and Kasuri needs 1.1; update its driver");
}

TEST_F(VulkanMock, MissingTypeIsNamed) {
  for (auto [capability, use] : {std::pair(10, "uses f64"), std::pair(11, "uses i64"),
                                 std::pair(4433, "uses i16, f16"), std::pair(4448, "uses i8")}) {
    Shader shader;
    Status status = prepare(query(), startModule(capability), shader);
    EXPECT_EQ(status.code(), KS_UNSUPPORTED);
    EXPECT_TRUE(status.message().starts_with(use)) << status.message();
  }
}

TEST_F(VulkanMock, TruncatedShaderIsRefused) {
  for (std::vector<uint32_t> words = startModule(1); !words.empty();) {
    words.pop_back();
    Shader shader;
    EXPECT_EQ(prepare(query(), words, shader).code(), KS_INVALID_MODULE) << words.size();
  }
}

TEST_F(VulkanMock, DenormalModeIsSetOnlyForWidthsThatAreIndependent) {
  hardware.extensions = {VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME};
  Shader shader;
  ASSERT_TRUE(prepare(query(), startModule(1), shader).ok());
  EXPECT_EQ(shader.words, startModule(1));

  hardware.independence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY;
  ASSERT_TRUE(prepare(query(), startModule(1), shader).ok());
  // OpExecutionMode %7 DenormPreserve 32, straight after the entry point's name.
  EXPECT_EQ(std::vector(shader.words.end() - 5, shader.words.end()),
            (std::vector<uint32_t>{'k', 0x40010, 7, 4459, 32}));
}

TEST_F(VulkanMock, DenormalModeIsSetForHalvesAlone) {
  hardware.extensions = {VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME};
  hardware.independence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  hardware.keepsOnlyHalfDenormals = true;
  EXPECT_EQ(query().floatControls.keepsDenormals, std::vector<uint32_t>{16});
}

TEST_F(VulkanMock, LostDeviceStaysLost) {
  PhysicalDevice physical = query();
  LogicalDevice device(physical);
  ASSERT_TRUE(device.create().ok());
  auto batch = std::make_unique<Batch>(device, Batch::Room{});
  ASSERT_TRUE(device.submit(batch->commands, batch).ok());

  hardware.waitResult = VK_ERROR_DEVICE_LOST;
  EXPECT_EQ(device.waitUntilIdle().code(), KS_DEVICE_LOST);
  hardware.waitResult = VK_SUCCESS;
  EXPECT_EQ(device.waitUntilIdle().code(), KS_DEVICE_LOST);
  EXPECT_EQ(device.submit(batch->commands, batch).code(), KS_DEVICE_LOST);
  EXPECT_EQ(hardware.submissions, 1);
}

} // namespace
