// What fusion and the schedules may know about a device. They ask these fields, never the vendor:
// to them a CPU is a device whose workgroups have one thread with wide vectors.

#ifndef KASURI_TARGET_TARGETDESCRIPTION_H
#define KASURI_TARGET_TARGETDESCRIPTION_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

#include <array>
#include <string>

namespace kasuri {

enum class Backend : uint8_t { Cpu, Cuda, Rocm, Vulkan, OpenCl };

/// The instructions with which a subgroup multiplies small matrices.
enum class MatrixInstructions : uint8_t {
  None,
  /// `simt.mma` on f16 and 8-bit integers.
  HalfMma,
  /// `simt.mma` on bf16 and tf32 too.
  Mma,
  /// `simt.block_mma` on f16, bf16 and signed bytes, by 64 threads.
  Mfma,
  /// The same and on unsigned bytes, by 32 threads.
  Wmma,
  /// The same, with fragments that both halves of the subgroup hold.
  RepeatedWmma,
  /// `simt.coop_mma`, on the types of `CooperativeShapes`.
  Cooperative
};

/// One `simt.coop_mma` adds to `rows` by `columns` sums. The depth is 0 for a type that it lacks.
struct CooperativeShapes {
  int64_t rows = 0, columns = 0;
  int64_t f16Depth = 0, bf16Depth = 0, i8Depth = 0, u8Depth = 0;

  int64_t depthOf(mlir::Type factor) const;
};

/// The speed of a typical device, for cost models. Rates are for one processor and one cycle.
struct DeviceRates {
  int64_t processors = 1;
  /// Workgroup memory, which the workgroups on a processor divide between them.
  int64_t sharedBytes = 0;
  /// What the system takes of that for each workgroup.
  int64_t reservedSharedBytes = 1024;
  /// Multiply-adds of 16-bit matrices, by subgroups and by warpgroups.
  double subgroupProducts = 0, warpgroupProducts = 0;
  /// Bytes from the last cache and from memory.
  double cacheBytes = 32, memoryBytes = 8;
  /// The 32-bit registers that one thread can have, and that a processor's threads divide.
  int64_t threadRegisters = 255, processorRegisters = 65536;
  /// With fewer subgroups than this on a processor, its matrix units wait for loads.
  int64_t subgroupsToHideLoads = 0;
};

struct TargetDescription {
  /// Selects the final lowering and the runtime's driver. Not for schedules.
  Backend backend = Backend::Cpu;
  /// The canonical spelling, such as `cuda:sm_80`, which `parseTarget` maps back to this target.
  std::string name;
  /// The part of `name` after the colon, less a CPU's extension such as `-vnni`.
  std::string architecture;

  /// Threads in the largest workgroup; 1 on a CPU.
  int64_t maxThreads = 1;
  /// Consecutive threads that `gpu.shuffle` can span; 1 where the size is not known in advance.
  int64_t subgroupSize = 1;
  /// Workgroups needed to occupy a typical device of this kind.
  int64_t concurrentWorkgroups = 1;
  /// Workgroup memory for one kernel; on a CPU, scratch memory for one thread.
  int64_t sharedBytes = 0;
  std::array<int64_t, 3> maxGrid = {1, 1, 1};

  /// The widest load or store; on a CPU, the size of a vector register.
  int64_t vectorBytes = 16;
  /// Vector registers of one thread, on a device that computes in vectors; otherwise 0.
  int64_t vectorRegisters = 0;
  /// Whether vector accesses may be masked, gathered or aligned only to their element.
  bool hasMaskedAccess = false;
  /// Whether `math.fma` rounds once.
  bool hasFusedMultiplyAdd = true;
  /// Whether the CPU has the extension that adds four products of bytes to each 32-bit lane.
  bool hasByteDotProducts = false;
  /// Whether the device's own f32 division and square root are correctly rounded.
  bool hasExactDivision = true;
  bool hasF64 = true;
  bool hasI64 = true;

  /// Buffers, and bytes of scalars, that one kernel can take.
  int64_t maxKernelBuffers = 0;
  int64_t maxKernelScalarBytes = 0;
  /// The largest allocation, and the boundary on which a buffer within one must start.
  int64_t maxAllocationBytes = 0;
  int64_t bufferAlignment = 256;
  /// Loop iterations, summed over all its loops, after which the driver may silently stop a
  /// thread; 0 if it never does.
  int64_t loopBudget = 0;

  /// Whether a workgroup that has started keeps running, so that a later one may wait for it.
  bool workgroupsMayWait = false;
  /// Whether the driver gets barriers right in any control flow, and not only in the schedules'.
  bool hasReliableBarriers = true;

  MatrixInstructions matrixInstructions = MatrixInstructions::None;
  CooperativeShapes cooperativeShapes;
  /// Workgroup memory for a kernel that asks for it at launch, as the matrix schedules do.
  int64_t dynamicSharedBytes = 0;
  /// Whether a thread can copy to workgroup memory in the background.
  bool hasAsyncCopies = false;
  /// Whether four subgroups can multiply matrices together in the background, and with that,
  /// whether there are tensor maps and signals.
  bool hasWarpgroups = false;
  DeviceRates rates;

  /// `factor` is f16, bf16, tf32, si8 or ui8 for the answer to be yes.
  bool multipliesMatricesOf(mlir::Type factor) const;
  bool hasMma() const {
    return matrixInstructions == MatrixInstructions::HalfMma ||
           matrixInstructions == MatrixInstructions::Mma;
  }
  bool hasBlockMma() const {
    using enum MatrixInstructions;
    return llvm::is_contained({Mfma, Wmma, RepeatedWmma}, matrixInstructions);
  }
  bool hasWorkgroupThreads() const { return maxThreads > 1; }
};

/// Parses one target, such as `cpu`, `cuda:sm_90a` or `vulkan:portable`. The error lists the
/// spellings that exist.
llvm::Expected<TargetDescription> parseTarget(llvm::StringRef name);

/// Records `target` in the `ks.target` attribute of `module`, where passes find it.
void setTarget(mlir::ModuleOp module, const TargetDescription &target);

/// The target of the outermost module around `op`, or this machine's CPU if it names none.
/// Reports an error if the attribute is not a valid target.
mlir::FailureOr<TargetDescription> lookupTarget(mlir::Operation *op);

} // namespace kasuri

#endif // KASURI_TARGET_TARGETDESCRIPTION_H
