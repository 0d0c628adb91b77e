// The vulkan driver against FakeVulkan.cpp, which must be first on the library path.

#include "FailingCalls.h"
#include "Harness.h"

#include <vulkan/vulkan_core.h>

namespace kasuri::test {
namespace {

FailingDriver findFakeVulkan() { return findFakeLoader("libvulkan.so.1", "vulkan"); }

TEST(FailingVulkan, RecoversFromEachShortage) {
  expectRecoveryFromEachShortage(findFakeVulkan(), VK_ERROR_OUT_OF_DEVICE_MEMORY);
}

TEST(FailingVulkan, ReportsEachLoss) {
  expectEachLossToBeReported(findFakeVulkan(), VK_ERROR_DEVICE_LOST);
}

TEST(ReplayingVulkan, SubmitsAWarmCallWithoutRecordingIt) {
  FailingDriver driver = findFakeVulkan();
  Device device = openDevice(driver.device);
  Program program(device, driver.module);
  Array x(device, KS_I32, {64}, ramp(64, 0, 1)), y(device, KS_I32, {64});
  for (int warming = 0; warming < 2; ++warming)
    check(program.call("main", {x}, {y}));
  long recordings = driver.gpu.recordings, replays = driver.gpu.replays;
  for (int call = 0; call < 10; ++call)
    check(program.call("main", {x}, {y}));
  EXPECT_EQ(driver.gpu.recordings, recordings);
  EXPECT_EQ(driver.gpu.replays, replays + 10);
  EXPECT_EQ(y.read<int32_t>(), ramp(64, 63, 64));
}

} // namespace
} // namespace kasuri::test
