#include "FailingCalls.h"

#include "Harness.h"

#include <dlfcn.h>
#include <optional>

namespace kasuri::test {
namespace {

struct Session {
  /// Each failure's message.
  std::vector<std::string> failures;
  bool isComplete = false;
};

/// Opens, loads, transfers, calls and waits. An operation that fails is tried once more, and must
/// have failed with `expected`.
Session useDevice(const FailingDriver &driver, KsStatus expected) {
  Session session;
  auto attempt = [&](const std::function<KsStatus()> &operation) {
    for (int tries = 0; tries < 2; ++tries) {
      KsStatus status = operation();
      if (status == KS_OK)
        return true;
      EXPECT_EQ(status, expected) << ksLastError();
      session.failures.emplace_back(ksLastError());
    }
    return false;
  };

  Module module = openModule(driver.module);
  KsDevice *device = nullptr;
  KsProgram *program = nullptr;
  KsBuffer *small = nullptr, *large = nullptr;
  Ints input = ramp(64, 0, 1), output(192);
  const int64_t size = 64, backwards = -1;
  auto call = [&](const char *name, KsTensor argument, KsTensor result) {
    size_t function = 0;
    check(ksModuleFindFunction(module.get(), name, &function));
    return ksProgramCall(program, function, &argument, 1, &result, 1, nullptr);
  };
  // The second call records, and the third replays.
  auto repeat = [&] {
    return attempt(
        [&] { return call("main", {small, 0, KS_I32, 1, &size}, {large, 512, KS_I32, 1, &size}); });
  };
  session.isComplete =
      attempt([&] { return ksDeviceOpen(driver.device.c_str(), &device); }) &&
      attempt([&] { return ksProgramCreate(module.get(), device, &program); }) &&
      attempt([&] { return ksBufferCreate(device, 256, &small); }) &&
      attempt([&] { return ksBufferCreate(device, 1 << 20, &large); }) &&
      attempt([&] { return ksBufferUpload(small, 0, input.data(), 256); }) && attempt([&] {
        return call("main", {small, 252, KS_I32, 1, &size, &backwards},
                    {large, 0, KS_I32, 1, &size});
      }) &&
      attempt([&] { return call("count_up", {small, 36, KS_I32}, {large, 256, KS_I32}); }) &&
      repeat() && repeat() && repeat() &&
      attempt([&] { return ksBufferDownload(large, 0, output.data(), 768); });
  if (session.isComplete) {
    Ints right = ramp(64, 63 * 64 + 63, -64);
    right.push_back(11);
    EXPECT_EQ(Ints(output.begin(), output.begin() + 65), right);
    EXPECT_EQ(Ints(output.begin() + 128, output.end()), ramp(64, 63, 64));
  }
  ksBufferDestroy(small);
  ksBufferDestroy(large);
  ksProgramDestroy(program);
  if (device)
    session.isComplete &= attempt([&] { return ksDeviceSynchronize(device, nullptr); });
  ksDeviceDestroy(device);
  return session;
}

template <typename Expect>
void failEachCall(const FailingDriver &driver, int error, KsStatus status, Expect expect) {
  FakeGpu &gpu = driver.gpu;
  // The first use also starts the driver.
  useDevice(driver, KS_OK);
  long start = gpu.calls;
  ASSERT_TRUE(useDevice(driver, KS_OK).isComplete);
  long count = gpu.calls - start, failedCount = 0;
  gpu.failure = error;
  for (long n = 0; n < count; ++n) {
    gpu.failingCall = gpu.calls + n;
    gpu.failedFunction.clear();
    Session session = useDevice(driver, status);
    SCOPED_TRACE("call " + std::to_string(n) + ", " + gpu.failedFunction);
    EXPECT_EQ(std::exchange(gpu.misuses, {}), std::vector<std::string>());
    EXPECT_EQ(std::exchange(gpu.liveObjects, 0), 0);
    // The last call is made when nobody is left to tell.
    if (gpu.failedFunction.empty() || gpu.failedFunction.find("CtxRelease") != std::string::npos)
      continue;
    ++failedCount;
    expect(session);
  }
  EXPECT_GT(failedCount, count / 2);
  gpu.failingCall = -1;
  gpu.failure = FakeGpu().failure;
}

} // namespace

FailingDriver findFakeLoader(const std::string &library, const std::string &device) {
  void *getGpu = dlsym(dlopen(library.c_str(), RTLD_NOW), "getFakeGpu");
  if (!getGpu)
    throw std::runtime_error(library + " is not the fake one");
  return {*reinterpret_cast<decltype(&getFakeGpu)>(getGpu)(), device,
          compileConformance(device + ":portable")};
}

void expectRecoveryFromEachShortage(const FailingDriver &driver, int error) {
  failEachCall(driver, error, KS_OUT_OF_MEMORY, [&](const Session &session) {
    EXPECT_TRUE(session.isComplete);
    ASSERT_EQ(session.failures.size(), 1U);
    EXPECT_NE(session.failures[0].find(driver.gpu.failedFunction), std::string::npos)
        << session.failures[0];
  });
}

void expectEachLossToBeReported(const FailingDriver &driver, int error) {
  driver.gpu.isFailureSticky = true;
  failEachCall(driver, error, KS_DEVICE_LOST, [](const Session &session) {
    EXPECT_FALSE(session.isComplete);
    EXPECT_GE(session.failures.size(), 2U);
  });
  driver.gpu.isFailureSticky = false;
}

} // namespace kasuri::test
