#include "IndexArithmetic.h"
#include "Steps.h"
#include "kasuri/Import/Linalg/Passes.h"

#include "kasuri/Dialect/Ks/KsOps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace kasuri {
#define GEN_PASS_DEF_IMPORTLINALG
#include "kasuri/Import/Linalg/Passes.h.inc"
} // namespace kasuri

using namespace mlir;

namespace kasuri::linalg_import {

SmallVector<Operation *> hostOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<scf::ForOp, scf::WhileOp, scf::IfOp, ks::ForOp, ks::WhileOp, ks::IfOp>(op)
               ? WalkResult::advance()
               : WalkResult::skip();
  });
  return ops;
}

Value createMap(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> shape, Type type, ValueRange inputs,
                ArrayRef<AffineMap> maps, function_ref<Value(ValueRange)> element) {
  Value empty = tensor::EmptyOp::create(b, shape, type);
  SmallVector<AffineMap> allMaps(maps);
  allMaps.push_back(b.getMultiDimIdentityMap(shape.size()));
  SmallVector<utils::IteratorType> iterators(shape.size(), utils::IteratorType::parallel);
  auto fill = [&](OpBuilder &nested, Location, ValueRange arguments) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(nested.getInsertionBlock());
    linalg::YieldOp::create(b, element(arguments.drop_back()));
  };
  return linalg::GenericOp::create(b, empty.getType(), inputs, empty, allMaps, iterators, fill)
      .getResult(0);
}

Value toTensor(ImplicitLocOpBuilder &b, Value scalar) {
  if (auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
      extract && extract.getIndices().empty())
    return extract.getTensor();
  Attribute constant;
  if (matchPattern(scalar, m_Constant(&constant)) && isa<IntegerAttr, FloatAttr>(constant))
    return arith::ConstantOp::create(
        b, DenseElementsAttr::get(RankedTensorType::get({}, scalar.getType()), constant));
  return createMap(b, {}, scalar.getType(), {}, {}, [&](ValueRange) { return scalar; });
}

static Value expandAffine(ImplicitLocOpBuilder &b, Operation *op) {
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  SmallVector<Value, 8> terms = *affine::expandAffineMap(b, op->getLoc(), map, op->getOperands());
  Value result = terms.front();
  for (Value term : llvm::drop_begin(terms))
    result = isa<affine::AffineMinOp>(op) ? b.createOrFold<arith::MinSIOp>(result, term)
                                          : b.createOrFold<arith::MaxSIOp>(result, term);
  return result;
}

/// The `arith` op that does what an op of the `index` dialect does, if there is one.
static Value convertIndexOp(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto constant = dyn_cast<index::ConstantOp>(op))
    return arith::ConstantOp::create(b, constant.getValueAttr());
  if (auto constant = dyn_cast<index::BoolConstantOp>(op))
    return arith::ConstantOp::create(b, constant.getValueAttr());
  if (auto compare = dyn_cast<index::CmpOp>(op))
    return arith::CmpIOp::create(b,
                                 *arith::symbolizeCmpIPredicate(stringifyEnum(compare.getPred())),
                                 compare.getLhs(), compare.getRhs());
  // The others have the same names, but for an `i` at the end.
  std::string name = isa<index::CastSOp>(op) ? "arith.index_cast"
                     : isa<index::CastUOp>(op)
                         ? "arith.index_castui"
                         : ("arith." + op->getName().stripDialect() + "i").str();
  if (!b.getContext()->isOperationRegistered(name))
    return {};
  return b
      .OpBuilder::create(op->getLoc(), b.getStringAttr(name), op->getOperands(),
                         op->getResultTypes())
      ->getResult(0);
}

/// Producers write Python's floats as f64 constants and narrow them in the body. Upstream folds
/// that only if it is exact, and the leftover would need a device that has f64.
static Value narrowConstant(ImplicitLocOpBuilder &b, arith::TruncFOp op) {
  FloatAttr constant;
  if (!matchPattern(op.getIn(), m_Constant(&constant)) || op.getRoundingmode())
    return {};
  APFloat value = constant.getValue();
  bool isInexact = false;
  value.convert(cast<FloatType>(op.getType()).getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &isInexact);
  return arith::ConstantOp::create(b, b.getFloatAttr(op.getType(), value));
}

void simplifyScalarOps(Operation *function) {
  function->walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value replacement;
    if (isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(op))
      replacement = expandAffine(b, op);
    else if (isa_and_present<index::IndexDialect>(op->getDialect()))
      replacement = convertIndexOp(b, op);
    else if (auto narrowing = dyn_cast<arith::TruncFOp>(op))
      replacement = narrowConstant(b, narrowing);
    if (!replacement)
      return;
    op->getResult(0).replaceAllUsesWith(replacement);
    op->erase();
  });
}

/// A kernel cannot fail, so assertions in bodies go. Producers put them before reads at indices
/// that are data, and those reads are clamped instead.
static void convertAssertions(func::FuncOp function) {
  for (Operation *op : hostOps(function)) {
    auto assertion = dyn_cast<cf::AssertOp>(op);
    if (!assertion)
      continue;
    // Braces would read as placeholders.
    std::string message = assertion.getMsg().str();
    llvm::replace(message, '{', '(');
    llvm::replace(message, '}', ')');
    ImplicitLocOpBuilder b(op->getLoc(), op);
    ks::AssertOp::create(b, assertion.getArg(), message, ValueRange());
    assertion.erase();
  }
  SmallVector<cf::AssertOp> dropped;
  function.walk([&](cf::AssertOp assertion) { dropped.push_back(assertion); });
  if (dropped.empty())
    return;
  // One warning for all, since a model has two assertions for each table that it reads.
  InFlightDiagnostic warning = emitWarning(dropped.front().getLoc());
  warning << "the assertion '" << dropped.front().getMsg().str() << "'";
  if (dropped.size() > 1)
    warning << " and " << dropped.size() - 1 << " more";
  warning << " in @" << function.getSymName().str()
          << " will not be checked, since a kernel cannot fail, and reads out of range are "
             "clamped; check the inputs before the call, or assert outside the op's body";
  for (cf::AssertOp assertion : dropped)
    assertion.erase();
}

static void convertConstants(func::FuncOp function) {
  for (Operation *op : hostOps(function)) {
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (!constant || !isa<TensorType>(constant.getType()))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    op->replaceAllUsesWith(ks::ConstantOp::create(b, cast<ElementsAttr>(constant.getValue())));
    op->erase();
  }
}

/// Whether `op` is anything but `ks` and the host arithmetic that goes with it.
static bool isForeign(Operation *op) {
  if (isa_and_present<ks::KsDialect, func::FuncDialect>(op->getDialect()) ||
      isa<ModuleOp, tensor::DimOp>(op))
    return false;
  auto isHostScalar = [](Type type) { return type.isIntOrIndex(); };
  return !isa_and_present<arith::ArithDialect>(op->getDialect()) ||
         !llvm::all_of(op->getResultTypes(), isHostScalar);
}

namespace {
struct ImportLinalg : impl::ImportLinalgBase<ImportLinalg> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.walk([](Operation *op) { return WalkResult(success(!isForeign(op))); })
             .wasInterrupted())
      return markAllAnalysesPreserved();

    for (auto function : module.getOps<func::FuncOp>())
      if (failed(convertTmTensorOps(function)))
        return signalPassFailure();
    // Folding first turns shapes that are passed around as small tensors back into host scalars.
    OpPassManager cleanUp(ModuleOp::getOperationName());
    cleanUp.addNestedPass<func::FuncOp>(createCanonicalizerPass());
    if (failed(forwardGlobals(module)) || failed(runPipeline(cleanUp, module)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>()) {
      if (failed(generalize(function)))
        return signalPassFailure();
      convertTensorOps(function);
      convertAssertions(function);
      simplifyScalarOps(function);
      moveScalarsToDevice(function);
      widenIndexTensors(function);
      convertConstants(function);
    }
  }
};
} // namespace

} // namespace kasuri::linalg_import
