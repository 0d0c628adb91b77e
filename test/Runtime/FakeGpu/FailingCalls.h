// Fails each call to a fake driver in turn, in the middle of ordinary use.

#ifndef KASURI_TEST_RUNTIME_FAKEGPU_FAILINGCALLS_H
#define KASURI_TEST_RUNTIME_FAKEGPU_FAILINGCALLS_H

#include "FakeGpu.h"

namespace kasuri::test {

struct FailingDriver {
  FakeGpu &gpu;
  std::string device;
  /// Inputs/conformance.mlir, compiled for the device.
  std::string module;
};

/// The driver whose loader is `library`, which must resolve to the fake one.
FailingDriver findFakeLoader(const std::string &library, const std::string &device);

/// Whichever call gives `error`, it is named, the same operation then succeeds on the same objects
/// with the right results, and nothing leaks.
void expectRecoveryFromEachShortage(const FailingDriver &driver, int error);

/// From whichever call on `error` is given, the device is reported lost, and all is freed.
void expectEachLossToBeReported(const FailingDriver &driver, int error);

} // namespace kasuri::test

#endif // KASURI_TEST_RUNTIME_FAKEGPU_FAILINGCALLS_H
