// The layouts of `simt.block_mma`, on AMD's matrix cores.
//
// Thread t holds line t % 16 of each fragment. The subgroup's groups of 16 threads take 16 bytes of
// the depth each; any order of the depth will do, since both operands have the same. On RDNA 3 each
// group holds all of a shorter depth instead. A thread's sums lie in one column of the
// instruction's result, so the operands are exchanged, and the sums then lie in row t % 16.

#ifndef KASURI_LIB_CODEGEN_MATRIX_BLOCKUNIT_H
#define KASURI_LIB_CODEGEN_MATRIX_BLOCKUNIT_H

#include "Codegen/Matrix/MatrixUnit.h"

namespace kasuri {

class BlockUnit : public MatrixUnit {
public:
  BlockUnit(const TargetDescription &target, mlir::Type left, mlir::Type right)
      : groups(target.subgroupSize / side),
        isRepeated(target.matrixInstructions == MatrixInstructions::RepeatedWmma), left(left),
        right(right) {}

  int64_t depth() const override;
  int64_t fragmentWords() const override { return isRepeated && !left.isInteger() ? 8 : 4; }
  bool readsAcrossDepth() const override { return false; }
  Values zeros(KernelBuilder &builder) const override;
  Values load(KernelBuilder &builder, Side operand, const SharedTile &tile, const Index &free,
              const Index &depth) const override;
  Values multiply(KernelBuilder &builder, mlir::ValueRange lhs, mlir::ValueRange rhs,
                  mlir::ValueRange sums) const override;
  void store(KernelBuilder &builder, const Memory &memory, const Index &corner, int64_t pitch,
             mlir::ValueRange sums) const override;

  /// A fragment for which each thread names its own line.
  Values loadLine(KernelBuilder &builder, const SharedTile &tile, const Index &line,
                  const Index &depth) const;
  Index groupOf(KernelBuilder &builder) const { return builder.threadId() / side % groups; }
  bool repeatsFragments() const { return isRepeated; }

private:
  int64_t groups;
  bool isRepeated;
  mlir::Type left, right;
};

} // namespace kasuri

#endif // KASURI_LIB_CODEGEN_MATRIX_BLOCKUNIT_H
