#include "Codegen/Resident/Costs.h"
#include "Codegen/Resident/Partition.h"
#include "kasuri/Codegen/Candidate.h"
#include "kasuri/Plan/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace kasuri {

#define GEN_PASS_DEF_FORMRESIDENTLOOPS
#include "kasuri/Plan/Passes.h.inc"

namespace {

using namespace resident;

/// Longer kernels would take longer to compile than their launches save.
constexpr size_t longestChain = 24;

bool hasStaticShapes(plan::StageOp stage) {
  Shapes shapes;
  return llvm::all_of(stage.getBody()->getOperations(), [&](Operation &member) {
    return llvm::all_of(member.getResults(), [&](Value tensor) {
      return product(shapes.of(tensor)).constant().has_value();
    });
  });
}

bool isScalar(Operation *op) { return isa<arith::ArithDialect>(op->getDialect()); }

bool canRunInKernel(Operation *op, Operation *loop) {
  if (auto stage = dyn_cast<plan::StageOp>(op)) {
    Family family = familyOf(anchorOf(*stage.getBody()));
    return (family <= Family::Update || family == Family::Scatter) && family != Family::Attention &&
           hasStaticShapes(stage);
  }
  if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op))
    return isa<plan::ReadOp, scf::YieldOp, scf::ConditionOp>(op) || isScalar(op);
  // Only the outermost loop can be interrupted, so those within it must be short.
  auto counted = dyn_cast<scf::ForOp>(op);
  bool isBounded = op == loop || isa<scf::IfOp>(op) || (counted && counted.getStaticTripCount());
  return isBounded && op->getNumResults() == 0 &&
         llvm::all_of(op->getRegions(), [&](Region &region) {
           return llvm::all_of(region.getOps(),
                               [&](Operation &nested) { return canRunInKernel(&nested, loop); });
         });
}

double workOf(plan::StageOp stage) {
  Shapes shapes;
  return Stage(stage, shapes).work();
}

/// The type of a tensor that fills the buffers of `copy`, if the copy could be a stage.
RankedTensorType copiedType(plan::CopyOp copy) {
  // A donated argument may be the result's own buffer, and then the copy does nothing.
  auto function = copy->getParentOfType<plan::FuncOp>();
  if (auto argument = copy.getSource().getDefiningOp<plan::ArgumentOp>();
      argument && function.getDonations()[argument.getPosition()] >= 0)
    return {};
  for (Value buffer : {copy.getDestination(), copy.getSource()})
    for (Operation *user : buffer.getUsers()) {
      if (!isa<plan::ViewOp, plan::StoreOp>(user))
        continue;
      auto type = cast<RankedTensorType>(
          (isa<plan::ViewOp>(user) ? user->getResult(0) : user->getOperand(0)).getType());
      if (type.hasStaticShape() && getConstantIntValue(copy.getBytes()) ==
                                       type.getNumElements() * storageBytes(type.getElementType()))
        return type;
    }
  return {};
}

/// Merges the stages of one block.
class Merger {
public:
  Merger(Block &block, const TargetDescription &target) : block(block), target(target) {}

  void run() {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op))
        continue;
      if (std::optional<int64_t> parts = partsFor(op))
        loops.emplace_back(op, *parts);
      else
        for (Region &region : op->getRegions())
          for (Block &nested : region)
            Merger(nested, target).run();
    }
    for (auto [loop, parts] : loops)
      mergeAround(loop, parts);
    // On a CPU a launch is a call.
    if (!target.hasWorkgroupThreads())
      return;
    mergeSideBySide();
    mergeChains();
  }

private:
  //===--- Loops ----------------------------------------------------------===//

  /// Numbers of workgroups that divide a dimension of the loop's largest stage.
  SmallVector<int64_t> partsToTry(Operation *loop, const Partition &whole) const {
    SetVector<int64_t> counts;
    if (auto prepared = loop->getAttrOfType<IntegerAttr>(partsAttrName))
      counts.insert(prepared.getInt());
    const auto &[op, heaviest] = *llvm::max_element(
        whole.placements, [](auto &lhs, auto &rhs) { return lhs.second.work < rhs.second.work; });
    if (!isa<plan::StageOp>(op))
      return {};
    Shapes shapes;
    Stage stage(cast<plan::StageOp>(op), shapes);
    auto finest = static_cast<int64_t>(estimateCount(stage.domain.shape) / 512);
    for (const Index &size : stage.domain.row(stage.domain.shape))
      for (int64_t most : {int64_t{16}, cooperativeLimitOf(target), finest, finest / 8}) {
        int64_t count = std::min({most, *size.constant(), target.maxGrid[0]});
        while (count > 1 && !size.isMultipleOf(count))
          --count;
        if (count > 1)
          counts.insert(count);
      }
    return counts.takeVector();
  }

  /// The workgroups of the fastest kernel for `loop`, unless separate kernels are faster.
  std::optional<int64_t> partsFor(Operation *loop) const {
    if (!target.hasReliableBarriers || isa<scf::IfOp>(loop) || !canRunInKernel(loop, loop) ||
        (isa<scf::WhileOp>(loop) && !conditionBufferOf(loop)))
      return std::nullopt;
    Partition whole(loop, 1, target);
    if (whole.placements.empty())
      return std::nullopt;
    std::optional<int64_t> best;
    double bestTime = std::min(whole.separateTripTime(), sliceTime);
    auto consider = [&](const Partition &partition) {
      if (partition.isFeasible() && partition.tripTime() < bestTime)
        std::tie(best, bestTime) = std::pair(partition.parts, partition.tripTime());
    };
    consider(whole);
    if (target.hasWorkgroupThreads() && whole.placements.size() <= 4 * longestChain &&
        whole.tripTime() > (2 * stageTime * double(whole.placements.size())) + offChipTime)
      for (int64_t parts : partsToTry(loop, whole))
        consider(Partition(loop, parts, target));
    return best;
  }

  /// The small stages next to a loop, such as those that set up its state, join its kernel if that
  /// does not slow its trips.
  void mergeAround(Operation *loop, int64_t parts) {
    SmallVector<Operation *> before, after;
    if (target.hasWorkgroupThreads()) {
      before = chainFrom(loop->getPrevNode(), parts, /*forward=*/false);
      after = chainFrom(loop->getNextNode(), parts, /*forward=*/true);
    }
    Partition alone(loop, parts, target);
    for (auto [takesBefore, takesAfter] : {std::pair(true, true), {true, false}, {false, true}}) {
      SmallVector<Operation *> ops(takesBefore ? ArrayRef(before) : ArrayRef<Operation *>());
      ops.push_back(loop);
      llvm::append_range(ops, takesAfter ? ArrayRef(after) : ArrayRef<Operation *>());
      Partition together(ops, parts, target);
      if (together.isFeasible() && together.tripTime() <= alone.tripTime() &&
          together.gridBarriers.empty() == alone.gridBarriers.empty())
        return wrap<plan::ResidentOp>(ops, parts);
    }
    wrap<plan::ResidentOp>(loop, parts);
  }

  //===--- Chains ---------------------------------------------------------===//

  /// Whether `parts` workgroups do the stage in much less time than a launch takes.
  bool isTiny(plan::StageOp stage, int64_t parts) const {
    return !stage->hasAttr(scheduleAttrName) && !suitsMatrixUnits(stage, target) &&
           !hasSerialBody(stage) && canRunInKernel(stage, nullptr) &&
           workOf(stage) <= double(parts) * launchTime / 4;
  }

  /// The tiny stages from `op` on, in program order. Copies among them become stages.
  SmallVector<Operation *> chainFrom(Operation *op, int64_t parts, bool forward) {
    SmallVector<Operation *> chain;
    for (; op && chain.size() < longestChain;
         op = forward ? op->getNextNode() : op->getPrevNode()) {
      if (auto copy = dyn_cast<plan::CopyOp>(op))
        op = asStage(copy, parts);
      if (auto stage = dyn_cast<plan::StageOp>(op); stage && isTiny(stage, parts))
        chain.push_back(op);
      else if (!isScalar(op))
        break;
    }
    if (!forward)
      std::reverse(chain.begin(), chain.end());
    return chain;
  }

  /// Returns the copy itself if it is large or cannot be a stage.
  static Operation *asStage(plan::CopyOp copy, int64_t parts) {
    RankedTensorType type = copiedType(copy);
    if (!type || double(type.getNumElements()) > double(parts) * launchTime / 16)
      return copy;
    ImplicitLocOpBuilder builder(copy.getLoc(), copy);
    auto stage = plan::StageOp::create(builder);
    builder.createBlock(&stage.getRegion());
    plan::StoreOp::create(builder,
                          plan::ViewOp::create(builder, type, copy.getSource(), ValueRange()),
                          copy.getDestination());
    copy.erase();
    return stage;
  }

  void mergeChains() {
    if (!target.hasReliableBarriers)
      return;
    for (Operation *op = block.empty() ? nullptr : &block.front(); op; op = op->getNextNode()) {
      if (auto stage = dyn_cast<plan::StageOp>(op); !stage || !isTiny(stage, 1))
        continue;
      SmallVector<Operation *> chain = chainFrom(op, 1, /*forward=*/true);
      while (chain.size() > 1 && !Partition(chain, 1, target).isFeasible())
        chain.pop_back();
      if (chain.size() < 2)
        continue;
      wrap<plan::ResidentOp>(chain, 1);
      op = op->getParentOp();
    }
  }

  //===--- Side by side ---------------------------------------------------===//

  /// Merges each run of independent stages that are too small to fill the device. A few tiny ones
  /// are left to join a chain.
  void mergeSideBySide() {
    SmallVector<Operation *> run;
    DenseMap<Value, bool> isWritten;
    double work = 0;
    auto finish = [&] {
      if (run.size() > (work > launchTime / 2 ? 1 : 8))
        wrap<plan::ParallelOp>(run);
      run.clear();
      isWritten.clear();
      work = 0;
    };
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      auto stage = dyn_cast<plan::StageOp>(op);
      if (!stage || familyOf(anchorOf(*stage.getBody())) > Family::Reduction ||
          !isTiny(stage, 8 * processorsOf(target))) {
        if (!isScalar(op))
          finish();
        continue;
      }
      DenseMap<Value, bool> own;
      for (auto view : stage.getOps<plan::ViewOp>())
        own[view.getBuffer()] = false;
      for (auto store : stage.getOps<plan::StoreOp>())
        own[store.getBuffer()] = true;
      bool depends = llvm::any_of(own, [&](auto use) {
        return isWritten.contains(use.first) && (use.second || isWritten[use.first]);
      });
      if (depends || int64_t{isWritten.size()} + own.size() > target.maxKernelBuffers ||
          run.size() == 2 * longestChain)
        finish();
      run.push_back(op);
      isWritten.insert(own.begin(), own.end());
      work += workOf(stage);
    }
    finish();
  }

  /// The new op stands where the last of `ops` was, after the scalar ops that lay between them.
  template <typename Op, typename... Arguments>
  static void wrap(ArrayRef<Operation *> ops, Arguments... arguments) {
    OpBuilder builder(ops.back());
    Operation *const *loop = llvm::find_if(ops, llvm::IsaPred<scf::ForOp, scf::WhileOp>);
    auto merged =
        Op::create(builder, (loop == ops.end() ? ops.front() : *loop)->getLoc(), arguments...);
    Block *body = builder.createBlock(&merged.getRegion());
    for (Operation *op : ops)
      op->moveBefore(body, body->end());
  }

  Block &block;
  const TargetDescription &target;
  SmallVector<std::pair<Operation *, int64_t>> loops;
};

struct FormResidentLoops : impl::FormResidentLoopsBase<FormResidentLoops> {
  void runOnOperation() override {
    FailureOr<TargetDescription> target = lookupTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    for (plan::FuncOp function : getOperation().getOps<plan::FuncOp>())
      Merger(*function.getBody(), *target).run();
  }
};

} // namespace
} // namespace kasuri
