// Times for the choice between one kernel and many, counted in the scalar instructions that one
// workgroup would run meanwhile: 128 for each cycle of a GPU.

#ifndef KASURI_LIB_CODEGEN_RESIDENT_COSTS_H
#define KASURI_LIB_CODEGEN_RESIDENT_COSTS_H

#include "kasuri/Target/TargetDescription.h"

namespace kasuri::resident {

/// A kernel that does next to nothing, replayed after another.
constexpr double launchTime = 400'000;
/// The host waits for the device and reads a number.
constexpr double readBackTime = 4 * launchTime;
/// However small a stage is, its chain of dependent instructions and its barrier take this long.
constexpr double stageTime = 20'000;
/// A stage gets values that were just written from the last cache, not from workgroup memory.
constexpr double offChipTime = 50'000;
/// A processor takes some 40 bytes from the last cache in a cycle.
constexpr double byteTime = 3;
constexpr double gridBarrierTime = 300'000;

/// A loop runs in slices of at most this long, some tens of milliseconds, so that a display's
/// watchdog leaves it alone and the host can stop it.
constexpr double sliceTime = 4e9;

inline int64_t processorsOf(const TargetDescription &target) {
  return target.hasWorkgroupThreads() ? std::max<int64_t>(target.concurrentWorkgroups / 4, 1) : 1;
}

/// The most workgroups that may wait for each other. It leaves out some processors, as the cheaper
/// models of a card do.
inline int64_t cooperativeLimitOf(const TargetDescription &target) {
  return target.workgroupsMayWait ? std::max<int64_t>(target.rates.processors * 5 / 6, 1) : 1;
}

/// On a loop: the number of parts into which its long sums were cut, one for each workgroup.
constexpr llvm::StringLiteral partsAttrName = "ks.parts";
/// On a loop: the length of those sums.
constexpr llvm::StringLiteral cutLengthAttrName = "ks.cut_length";

} // namespace kasuri::resident

#endif // KASURI_LIB_CODEGEN_RESIDENT_COSTS_H
