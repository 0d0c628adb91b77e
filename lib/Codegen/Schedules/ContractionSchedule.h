#ifndef KASURI_LIB_CODEGEN_SCHEDULES_CONTRACTIONSCHEDULE_H
#define KASURI_LIB_CODEGEN_SCHEDULES_CONTRACTIONSCHEDULE_H

#include "kasuri/Codegen/Axis.h"
#include "kasuri/Codegen/Schedule.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace kasuri {

/// What all contraction schedules share: reading the operands, with whatever is fused before them,
/// as matrices, and handing finished sums to the epilogue.
class ContractionSchedule : public Schedule {
protected:
  explicit ContractionSchedule(const Stage &stage)
      : stage(stage), contraction(stage.contraction()),
        type(mlir::getElementTypeOrSelf(stage.anchor->getResult(0))),
        batchShape(contraction.shapeOf(contraction.batch)),
        rowShape(contraction.shapeOf(contraction.rows)),
        columnShape(contraction.shapeOf(contraction.columns)),
        depthShape(contraction.shapeOf(contraction.depth)), depth(product(depthShape)) {}

  /// The dimensions of an operand that are neither batch nor summed.
  const Indices &freeShape(Side side) const { return side == Side::Left ? rowShape : columnShape; }

  mlir::Value read(StageEmitter &emitter, Side side, llvm::ArrayRef<Index> batch,
                   llvm::ArrayRef<Index> free, llvm::ArrayRef<Index> summed) const {
    mlir::OpOperand *operand = side == Side::Left ? contraction.left : contraction.right;
    return emitter.element(operand->get(), contraction.indicesIn(operand, batch, free, summed));
  }

  /// Reads with the lanes on the free or the summed dimensions, anywhere else. For probing.
  auto reader(Side side, bool alongDepth) const {
    return [=, this](StageEmitter &emitter, llvm::ArrayRef<Index> chunk) {
      Indices batch = anyPoint(emitter.builder, batchShape);
      Indices other = anyPoint(emitter.builder, alongDepth ? freeShape(side) : depthShape);
      read(emitter, side, batch, alongDepth ? other : chunk, alongDepth ? chunk : other);
    };
  }

  /// Whether an operand's neighbours in memory lie along the summed dimensions.
  bool runsAlongDepth(const TargetDescription &target, Side side) const {
    return Axis::jumpsAlong(stage, target, depthShape, reader(side, true)) <
           Axis::jumpsAlong(stage, target, freeShape(side), reader(side, false));
  }

  Indices resultIndices(llvm::ArrayRef<Index> batch, llvm::ArrayRef<Index> row,
                        llvm::ArrayRef<Index> column) const {
    return contraction.indicesIn(&stage.anchor->getOpOperand(2), batch, row, column);
  }

  void finish(StageEmitter &emitter, llvm::ArrayRef<Index> batch, llvm::ArrayRef<Index> row,
              llvm::ArrayRef<Index> column, mlir::Value sum) const {
    emitter.provide(stage.anchor->getResult(0), sum);
    emitter.write(stage.outputs, resultIndices(batch, row, column), stage.domain.shape);
  }

  mlir::Value multiplyAdd(StageEmitter &emitter, mlir::Value lhs, mlir::Value rhs,
                          mlir::Value sum) const {
    KernelBuilder &builder = emitter.builder;
    // A sum does not need the single rounding, so a device that promises none may still fuse.
    if (llvm::isa<mlir::FloatType>(type))
      return mlir::math::FmaOp::create(builder, lhs, rhs, sum);
    return emitter.apply(stage.anchor->getRegion(0).front(), {lhs, rhs, sum}).front();
  }

  const Stage &stage;
  Contraction contraction;
  mlir::Type type;
  Indices batchShape, rowShape, columnShape, depthShape;
  Index depth;
};

} // namespace kasuri

#endif // KASURI_LIB_CODEGEN_SCHEDULES_CONTRACTIONSCHEDULE_H
