// Translates each kernel to the spirv dialect in one walk, with every vector split into its lanes.
//
// Upstream's conversions are not used, because too little of them would be left: a loop that runs
// no iteration returns an uninitialised variable, arithmetic lacks `NoContraction`, division is the
// device's approximate one, and dynamic memrefs, workgroup attributions and push constants are not
// handled. The dialect, its verifiers and its serialiser are upstream's.

#include "kasuri/Target/Spirv/Passes.h"

#include "Target/Spirv/KernelTranslator.h"
#include "Target/Spirv/OpenClBarriers.h"
#include "Target/Spirv/ScalarOps.h"
#include "kasuri/Dialect/Simt/SimtOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace kasuri {

#define GEN_PASS_DEF_KERNELSTOSPIRV
#include "kasuri/Target/Spirv/Passes.h.inc"

int64_t KernelTranslator::countLanes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

template <typename Op>
static bool contains(gpu::GPUFuncOp kernel) {
  return kernel.walk([](Op) { return WalkResult::interrupt(); }).wasInterrupted();
}

Lanes KernelTranslator::flatten(ValueRange sources) const {
  Lanes lanes;
  for (Value source : sources)
    lanes.append(values.at(source));
  return lanes;
}

void KernelTranslator::define(ValueRange destinations, ArrayRef<Value> lanes) {
  for (Value destination : destinations) {
    int64_t count = countLanes(destination.getType());
    values[destination] = Lanes(lanes.take_front(count));
    lanes = lanes.drop_front(count);
  }
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

LogicalResult KernelTranslator::unsupported(Operation *op) {
  return op->emitOpError() << "has no SPIR-V lowering in this form; kernels hold only what phase "
                              "'gpu' and --ks-expand-math produce";
}

LogicalResult KernelTranslator::checkSignature() {
  if (!kernel.getKnownBlockSize() || !kernel.getBody().hasOneBlock())
    return kernel.emitOpError() << "needs a 'known_block_size' and a body of one block";
  for (BlockArgument argument : kernel.front().getArguments()) {
    Type type = argument.getType();
    bool isValid = type.isSignlessInteger(32) || type.isSignlessInteger(64);
    if (auto array = dyn_cast<MemRefType>(type)) {
      Type element = array.getElementType();
      isValid = memory.holds(argument) && array.getRank() == 1 && array.getLayout().isIdentity() &&
                b.registerType(element) && !element.isIndex() &&
                llvm::is_contained({8U, 16U, 32U, 64U}, element.getIntOrFloatBitWidth()) &&
                (argument.getArgNumber() < kernel.getNumArguments() || array.hasStaticShape());
    }
    if (!isValid)
      return kernel.emitOpError() << "has an argument of type " << type
                                  << "; a SPIR-V kernel takes flat buffers, i32 and i64";
  }
  return success();
}

LogicalResult KernelTranslator::checkTypes(Operation *op) {
  auto isValid = [&](Type type) {
    auto vector = dyn_cast<VectorType>(type);
    if (vector && (vector.getRank() > 1 || vector.isScalable()))
      return false;
    return static_cast<bool>(b.registerType(vector ? vector.getElementType() : type));
  };
  auto isTranslated = [&](Value operand) { return values.contains(operand); };
  bool isAccess =
      isa<memref::LoadOp, memref::StoreOp, vector::LoadOp, vector::StoreOp, memref::AtomicRMWOp>(
          op);
  if (llvm::all_of(op->getResultTypes(), isValid) &&
      (isAccess || llvm::all_of(op->getOperands(), isTranslated)))
    return success();
  return unsupported(op);
}

LogicalResult KernelTranslator::checkWideType(bool isPresent, spirv::Capability capability,
                                              StringRef name) {
  Operation *user = b.findUserOf(capability);
  if (isPresent || !user)
    return success();
  return emitError(user->getLoc())
         << "'" << user->getName() << "' needs " << name << ", which target " << target.name
         << " lacks; use 32-bit types here, or another device";
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

Value KernelTranslator::threadId(gpu::Dimension dimension) {
  if (!numbersThreadsBySubgroup || dimension != gpu::Dimension::x)
    return b.builtIn(spirv::BuiltIn::LocalInvocationId, static_cast<int32_t>(dimension));
  // Shuffles assume that a subgroup is consecutive threads, which Vulkan does not promise of
  // `LocalInvocationId`.
  Value first = b.emit<spirv::IMulOp>(b.builtIn(spirv::BuiltIn::SubgroupId), target.subgroupSize);
  return b.emit<spirv::IAddOp>(first, b.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId));
}

LogicalResult KernelTranslator::translateShuffle(gpu::ShuffleOp op) {
  if (target.subgroupSize == 1 || getConstantIntValue(op.getWidth()) != target.subgroupSize)
    return op.emitOpError() << "must span one subgroup of a known size, and target " << target.name
                            << " has subgroups of " << target.subgroupSize;
  b.require(spirv::Capability::GroupNonUniform);
  b.require(spirv::Capability::GroupNonUniformShuffle);
  Value self = b.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId);
  Value other = scalar(op.getOffset());
  if (op.getMode() == gpu::ShuffleMode::XOR)
    other = b.emit<spirv::BitwiseXorOp>(self, other);
  else if (op.getMode() == gpu::ShuffleMode::UP)
    other = b.emit<spirv::ISubOp>(self, other);
  else if (op.getMode() == gpu::ShuffleMode::DOWN)
    other = b.emit<spirv::IAddOp>(self, other);
  Value isValid = b.test<spirv::ULessThanOp>(other, target.subgroupSize);
  other = b.select(isValid, other, self);

  Lanes results;
  for (Value lane : flatten(op.getValue()))
    results.push_back(spirv::GroupNonUniformShuffleOp::create(b, b.loc(), lane.getType(),
                                                              spirv::Scope::Subgroup, lane, other));
  results.push_back(isValid);
  define(op.getResults(), results);
  return success();
}

//===----------------------------------------------------------------------===//
// Straight-line code
//===----------------------------------------------------------------------===//

Lanes KernelTranslator::arrangeLanes(Operation *op) {
  if (op->getNumResults() == 0)
    return {};
  Type element = getElementTypeOrSelf(op->getResult(0));
  int64_t count = countLanes(op->getResult(0).getType());
  Lanes in = flatten(op->getOperands());
  // A negative position is poison.
  auto pick = [&](auto position) {
    Lanes out;
    for (int64_t lane = 0; lane < count; ++lane)
      out.push_back(position(lane) < 0 ? zero(element) : in[position(lane)]);
    return out;
  };
  auto front = [](ArrayAttr array) { return cast<IntegerAttr>(array[0]).getInt(); };
  // Writes the lanes of the first operand over those of the second.
  auto insert = [&](int64_t start) {
    int64_t inserted = std::ssize(in) - count;
    return pick([&](int64_t lane) {
      return lane >= start && lane < start + inserted ? lane - start : inserted + lane;
    });
  };

  return TypeSwitch<Operation *, Lanes>(op)
      .Case([&](arith::ConstantOp constant) -> Lanes {
        auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
        if (!dense && isa<IntegerAttr, FloatAttr>(constant.getValue()))
          return {emitScalarConstant(b, constant.getValue())};
        Lanes out;
        for (int64_t lane = 0; dense && lane < count; ++lane)
          out.push_back(emitScalarConstant(b, cast<TypedAttr>(dense.getValues<Attribute>()[lane])));
        return out;
      })
      .Case([&](ub::PoisonOp) { return Lanes(count, zero(element)); })
      .Case<vector::FromElementsOp, vector::ToElementsOp, vector::ShapeCastOp>(
          [&](Operation *) { return in; })
      .Case([&](vector::BroadcastOp) { return in.size() == 1 ? Lanes(count, in[0]) : in; })
      .Case([&](vector::ExtractOp extract) {
        if (extract.hasDynamicPosition())
          return Lanes();
        ArrayRef<int64_t> position = extract.getStaticPosition();
        return position.empty() ? in : pick([&](int64_t) { return position[0]; });
      })
      .Case([&](vector::InsertOp op) {
        if (op.hasDynamicPosition())
          return Lanes();
        return insert(op.getStaticPosition().empty() ? 0 : op.getStaticPosition()[0]);
      })
      .Case([&](vector::ShuffleOp shuffle) {
        return pick([&](int64_t lane) { return shuffle.getMask()[lane]; });
      })
      // Canonicalisation turns some of the ops above into these.
      .Case([&](vector::InterleaveOp) {
        return pick([&](int64_t lane) { return lane / 2 + lane % 2 * count / 2; });
      })
      .Case([&](vector::ExtractStridedSliceOp slice) {
        return pick([&](int64_t lane) { return front(slice.getOffsets()) + lane; });
      })
      .Case([&](vector::InsertStridedSliceOp slice) { return insert(front(slice.getOffsets())); })
      .Default(Lanes());
}

LogicalResult KernelTranslator::translateElementwise(Operation *op) {
  if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() == 0)
    return unsupported(op);
  for (int64_t lane = 0, count = countLanes(op->getResult(0).getType()); lane < count; ++lane) {
    Lanes operands;
    for (Value operand : op->getOperands())
      operands.push_back(values.at(operand)[isa<VectorType>(operand.getType()) ? lane : 0]);
    Lanes results = emitScalarOp(b, op, operands);
    if (results.empty())
      return unsupported(op);
    for (auto [result, value] : llvm::zip_equal(op->getResults(), results))
      values[result].push_back(value);
  }
  return success();
}

LogicalResult KernelTranslator::translateAccess(Operation *op, Value memref, ValueRange indices,
                                                Value stored, uint64_t alignment) {
  Value index = scalar(indices.front());
  auto access = [&](auto &arrays) {
    if (stored)
      arrays.store(memref, index, flatten(stored), alignment);
    else
      define(op->getResult(0),
             arrays.load(memref, index, countLanes(op->getResult(0).getType()), alignment));
    return success();
  };
  return target.backend == Backend::Vulkan && vectors.holds(memref) ? access(vectors)
                                                                    : access(memory);
}

LogicalResult KernelTranslator::translate(Operation *op) {
  auto defineAs = [&](Value value) {
    define(op->getResult(0), value);
    return success();
  };
  auto component = [](auto query) { return static_cast<int32_t>(query.getDimension()); };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::ForOp loop) { return translateFor(loop); })
      .Case([&](scf::WhileOp loop) { return translateWhile(loop); })
      .Case([&](scf::IfOp branch) { return translateIf(branch); })
      .Case([&](memref::LoadOp load) {
        return translateAccess(op, load.getMemRef(), load.getIndices(), nullptr, 1);
      })
      .Case([&](memref::StoreOp store) {
        return translateAccess(op, store.getMemRef(), store.getIndices(), store.getValue(), 1);
      })
      .Case([&](vector::LoadOp load) {
        return translateAccess(op, load.getBase(), load.getIndices(), nullptr,
                               load.getAlignment().value_or(1));
      })
      .Case([&](vector::StoreOp store) {
        return translateAccess(op, store.getBase(), store.getIndices(), store.getValueToStore(),
                               store.getAlignment().value_or(1));
      })
      .Case([&](memref::AtomicRMWOp atomic) { return translateAtomic(atomic); })
      .Case([&](gpu::ThreadIdOp id) { return defineAs(threadId(id.getDimension())); })
      .Case([&](gpu::BlockIdOp id) {
        return defineAs(b.builtIn(spirv::BuiltIn::WorkgroupId, component(id)));
      })
      .Case([&](gpu::GridDimOp size) {
        return defineAs(b.builtIn(spirv::BuiltIn::NumWorkgroups, component(size)));
      })
      .Case([&](gpu::ShuffleOp shuffle) { return translateShuffle(shuffle); })
      .Case([&](gpu::BarrierOp) {
        emitBarrier(b, spirv::Scope::Workgroup, barriersOrderBuffers);
        return success();
      })
      .Default([&](Operation *) {
        if (isa_and_nonnull<simt::SimtDialect>(op->getDialect()))
          return translateSimt(op);
        Lanes lanes = arrangeLanes(op);
        if (lanes.empty())
          return translateElementwise(op);
        define(op->getResults(), lanes);
        return success();
      });
}

LogicalResult KernelTranslator::translateBlock(Block &block) {
  for (Operation &op : block.without_terminator()) {
    b.setSource(&op);
    if (isa<memref::AllocaOp>(op) && memory.holds(op.getResult(0)))
      continue;
    if (isa<simt::SharedOp>(op) && vectors.holds(op.getResult(0)))
      continue;
    if (failed(checkTypes(&op)) || failed(translate(&op)))
      return failure();
  }
  b.setSource(block.getParentOp());
  return success();
}

OwningOpRef<spirv::ModuleOp> KernelTranslator::run() {
  if (failed(checkSignature()))
    return nullptr;
  workgroupSize = *kernel.getKnownBlockSize();
  numbersThreadsBySubgroup =
      (contains<gpu::ShuffleOp>(kernel) || contains<simt::CoopMmaOp>(kernel)) &&
      workgroupSize[0] % target.subgroupSize == 0 && workgroupSize[1] * workgroupSize[2] == 1;
  memory.loadScalars(values);
  if (failed(translateBlock(kernel.front())) ||
      failed(checkWideType(target.hasF64, spirv::Capability::Float64, "f64")) ||
      failed(checkWideType(target.hasI64, spirv::Capability::Int64, "i64")))
    return nullptr;
  memory.decorateBuffers(contains<gpu::BarrierOp>(kernel), barriersOrderBuffers);
  return b.finish(workgroupSize);
}

namespace {

struct KernelsToSpirvPass : impl::KernelsToSpirvBase<KernelsToSpirvPass> {
  void runOnOperation() override {
    FailureOr<TargetDescription> target = lookupTarget(getOperation());
    if (failed(target))
      return signalPassFailure();

    SmallVector<gpu::GPUFuncOp> kernels;
    for (auto module : getOperation().getOps<gpu::GPUModuleOp>())
      llvm::append_range(kernels, module.getOps<gpu::GPUFuncOp>());
    std::vector<OwningOpRef<spirv::ModuleOp>> shaders(kernels.size());
    if (failed(failableParallelForEachN(&getContext(), 0, kernels.size(), [&](size_t i) {
          if (target->backend == Backend::OpenCl)
            fenceUniformBranches(kernels[i]);
          shaders[i] = KernelTranslator(kernels[i], *target).run();
          return success(static_cast<bool>(shaders[i]));
        })))
      return signalPassFailure();

    for (auto [kernel, shader] : llvm::zip_equal(kernels, shaders)) {
      OpBuilder(kernel).insert(shader.release());
      kernel.erase();
    }
  }
};

} // namespace
} // namespace kasuri
