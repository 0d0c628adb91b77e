// The opencl driver against FakeOpenCl.cpp, which must be first on the library path.

#include "Drivers/OpenCl/Api.h"
#include "FailingCalls.h"
#include "Harness.h"
#include "ModuleEditor.h"

namespace kasuri::test {
namespace {

FailingDriver findFakeOpenCl() { return findFakeLoader("libOpenCL.so.1", "opencl"); }

TEST(FailingOpenCl, RecoversFromEachShortage) {
  expectRecoveryFromEachShortage(findFakeOpenCl(), CL_OUT_OF_HOST_MEMORY);
}

TEST(FailingOpenCl, ReportsEachLoss) {
  expectEachLossToBeReported(findFakeOpenCl(), CL_INVALID_COMMAND_QUEUE);
}

TEST(FailingOpenCl, ReadsALackOfResourcesByWhereItArises) {
  FailingDriver driver = findFakeOpenCl();
  FakeGpu &gpu = driver.gpu;
  Device device = openDevice(driver.device);
  Program program(device, driver.module);
  Array x(device, KS_I32, {64}, ramp(64, 0, 1));
  gpu.failure = CL_OUT_OF_RESOURCES;

  KsBuffer *buffer = nullptr;
  gpu.failingCall = gpu.calls;
  EXPECT_TRUE(failsWith(ksBufferCreate(device.get(), 64, &buffer), KS_OUT_OF_MEMORY,
                        "clCreateBuffer failed with CL_OUT_OF_RESOURCES, allocating 64 bytes"));
  gpu.failingCall = gpu.calls + 1;
  EXPECT_TRUE(failsWith(program.call("in_place", {x}, {x}), KS_DRIVER_ERROR,
                        "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES"));
  gpu.failingCall = gpu.calls + 1;
  EXPECT_TRUE(failsWith(ksDeviceSynchronize(device.get(), nullptr), KS_DEVICE_LOST,
                        "clWaitForEvents failed with CL_OUT_OF_RESOURCES"));
}

TEST(FailingOpenCl, GivesUpAWorkspaceThatFailsAtItsFirstUse) {
  FailingDriver driver = findFakeOpenCl();
  FakeGpu &gpu = driver.gpu;
  Device device = openDevice(driver.device);
  Program program(device, driver.module);
  Array x(device, KS_I32, {64}, ramp(64, 0, 1)), y(device, KS_I32, {64});
  long objects = gpu.liveObjects;

  gpu.failure = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  gpu.failingCall = gpu.calls + 1;
  EXPECT_TRUE(failsWith(program.call("growing", {x}, {y}), KS_OUT_OF_MEMORY, "the call needs"));
  EXPECT_EQ(gpu.failedFunction, "clEnqueueCopyBuffer");
  EXPECT_EQ(gpu.liveObjects, objects);
  check(program.call("growing", {x}, {y}));
  EXPECT_EQ(y.read<int32_t>(), ramp(64, 1, 1));
}

TEST(OpenCl, StaysOnlySoFarAheadOfTheDevice) {
  FailingDriver driver = findFakeOpenCl();
  Device device = openDevice(driver.device);
  Program program(device, driver.module);
  Array x(device, KS_I32, {64}, ramp(64, 0, 1));
  long waits = driver.gpu.deviceWaits;
  for (int call = 1; call <= 1024; ++call) {
    check(program.call("in_place", {x}, {x}));
    ASSERT_EQ(driver.gpu.deviceWaits - waits, std::max(call / 256 - 1, 0)) << call;
  }
  EXPECT_EQ(x.read<int32_t>(), ramp(64, 1024, 1));
}

/// Loads the conformance module with `source` in place of its OpenCL C.
KsStatus loadSource(const std::string &source) {
  ModuleEditor editor(findFakeOpenCl().module);
  for (auto &image : editor.metadata.targets[0]->images)
    if (image->format == ksm::CodeFormat::OpenClC)
      *image->extent = editor.addSegment(source);
  KsProgram *program = nullptr;
  KsStatus status =
      ksProgramCreate(openModule(editor.finish()).get(), openDevice("opencl").get(), &program);
  ksProgramDestroy(program);
  return status;
}

TEST(OpenCl, GivesTheBuildLog) {
  KsStatus status = loadSource("kernel void ks_sum() { no_such_name = 1; }");
  EXPECT_TRUE(failsWith(status, KS_DRIVER_ERROR, "failed with CL_BUILD_PROGRAM_FAILURE"));
  EXPECT_TRUE(failsWith(status, KS_DRIVER_ERROR, "no_such_name"));
}

TEST(OpenCl, RefusesCodeThatIsMissingOrNeedsMoreThanItKnows) {
  EXPECT_TRUE(failsWith(loadSource("kernel void other() {}"), KS_DRIVER_ERROR,
                        "clCreateKernel failed with CL_INVALID_KERNEL_NAME"));
  EXPECT_TRUE(failsWith(loadSource("// needs f128: sum\n"), KS_UNSUPPORTED, "it needs f128"));
}

} // namespace
} // namespace kasuri::test
