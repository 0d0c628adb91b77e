#include "Codegen/HandWritten/Fitting.h"
#include "kasuri/Codegen/HandWritten/Passes.h"

#include "kasuri/Dialect/Ks/EffectOps.h"
#include "kasuri/Plan/ShowOp.h"
#include "kasuri/Runtime/Printing.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace kasuri {
#define GEN_PASS_DEF_FITKERNELS
#include "kasuri/Codegen/HandWritten/Passes.h.inc"
} // namespace kasuri

namespace kasuri::hand_written {

/// The most loop iterations that a thread can run in `region`.
static double countIterations(Region &region) {
  double total = 0;
  for (Operation &op : region.getOps()) {
    auto atomic = dyn_cast<memref::AtomicRMWOp>(op);
    auto loop = dyn_cast<scf::ForOp>(op);
    std::optional<APInt> trips = loop ? loop.getStaticTripCount() : std::nullopt;
    // An atomic on a float tries again until it wins.
    if (isa<scf::WhileOp>(op) || (loop && !trips) || (atomic && isa<FloatType>(atomic.getType())))
      return INFINITY;
    for (Region &nested : op.getRegions())
      total +=
          (trips ? trips->roundToDouble() + 1 : 1) * (countIterations(nested) + (loop ? 1 : 0));
  }
  return total;
}

/// A driver that limits iterations ends every later loop after one. So a last loop of two, whose
/// length the driver cannot see, tells whether any was cut short.
static void guardLoops(KernelEditor &b, Log &log) {
  if (b.target.loopBudget == 0 ||
      2 * countIterations(b.kernel.getBody()) < static_cast<double>(b.target.loopBudget))
    return;
  b.moveTo(b.kernel.front().getTerminator());
  b.setLoc(b.kernel.getLoc());
  Value zero = arith::ShRUIOp::create(b, gpu::BlockIdOp::create(b, gpu::Dimension::y), b.index(31));
  Value two = arith::AddIOp::create(b, zero, b.index(2));
  auto loop = scf::ForOp::create(b, b.index(0), two, b.index(1), b.index(0),
                                 [](OpBuilder &inner, Location loc, Value counter, ValueRange) {
                                   scf::YieldOp::create(inner, loc, counter);
                                 });
  log.require(b.isBelow(b.index(0), loop.getResult(0)),
              "the driver stopped this kernel's loops after " + Twine(b.target.loopBudget) +
                  " iterations of one thread; give each thread less to do, or use another device");
}

static void warnOfBarriersInWhileLoops(const KernelEditor &b) {
  if (b.target.hasReliableBarriers)
    return;
  gpu::GPUFuncOp kernel = b.kernel;
  kernel.walk([&](gpu::BarrierOp barrier) {
    auto loop = barrier->getParentOfType<scf::WhileOp>();
    if (!loop)
      return WalkResult::advance();
    emitWarning(loop.getLoc()) << "threads wait for each other in this loop, whose trips are not "
                                  "counted in advance, and some drivers of "
                               << b.target.name
                               << " get that wrong; check it with --verify on your device";
    return WalkResult::interrupt();
  });
}

/// For a target whose grids have one dimension. The kernel takes the three sizes as scalars.
static void flattenGrid(KernelEditor &b) {
  SmallVector<Operation *> queries;
  b.kernel.walk([&](Operation *op) {
    if (isa<gpu::BlockIdOp, gpu::GridDimOp>(op))
      queries.push_back(op);
  });
  b.setInsertionPointToStart(&b.kernel.front());
  Value rest = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  std::array<Value, 3> sizes, positions;
  for (auto [size, position] : llvm::zip_equal(sizes, positions)) {
    size = b.addArgument(b.kernel.getNumArguments(), b.getIndexType());
    position = arith::RemUIOp::create(b, rest, size);
    rest = arith::DivUIOp::create(b, rest, size);
  }
  for (Operation *op : queries) {
    auto id = dyn_cast<gpu::BlockIdOp>(op);
    op->getResult(0).replaceAllUsesWith(
        id ? positions[static_cast<size_t>(id.getDimension())]
           : sizes[static_cast<size_t>(cast<gpu::GridDimOp>(op).getDimension())]);
    op->erase();
  }
}

/// Makes each scalar argument an i32 or an i64, and returns their widths.
static SmallVector<int32_t> widenScalars(KernelEditor &b) {
  SmallVector<int32_t> widths;
  Block::BlockArgListType arguments =
      b.kernel.getArguments().take_front(b.kernel.getNumArguments());
  b.setInsertionPointToStart(&b.kernel.front());
  for (Value argument : arguments) {
    Type type = argument.getType();
    if (isa<MemRefType>(type))
      continue;
    argument.setType(type.isIndex()       ? b.indexStorage()
                     : type.isInteger(64) ? type
                                          : b.getI32Type());
    widths.push_back(static_cast<int32_t>(argument.getType().getIntOrFloatBitWidth()));
    if (Value narrow = b.resize(argument, type); narrow != argument)
      argument.replaceAllUsesExcept(narrow, narrow.getDefiningOp());
  }
  b.kernel.setFunctionType(b.getFunctionType(ValueRange(arguments).getTypes(), {}));
  return widths;
}

static int64_t countSharedBytes(KernelEditor &b) {
  int64_t total = 0;
  for (Value array : b.kernel.getWorkgroupAttributions()) {
    auto type = cast<MemRefType>(array.getType());
    total += llvm::alignTo(type.getNumElements() * type.getElementTypeBitWidth() / 8,
                           b.target.hasWorkgroupThreads() ? 16 : 64);
  }
  return total;
}

namespace {

/// One kernel with all its launches.
class KernelFitter {
public:
  KernelFitter(gpu::GPUFuncOp kernel, const TargetDescription &target, ks::LaunchOp example)
      : b(kernel, target), writes(example.getUpdated().size(), true),
        log(b, example.getUpdated().size() + example.getInputs().size()) {
    writes.append(example.getInputs().size(), false);
  }

  LogicalResult fit(SymbolTable &symbols, size_t &declared) {
    bool isSerial = !b.target.hasWorkgroupThreads();
    log.absorbOps();
    if (lowerSubgroupOps(b) || isSerial)
      runInLockstep(b);
    warnOfBarriersInWhileLoops(b);
    guardLoops(b, log);
    if (hasFlatGrid())
      flattenGrid(b);
    SmallVector<int32_t> scalarBits = widenScalars(b);
    if (log.isUsed())
      writes.push_back(true);
    std::array<int32_t, 3> threads = {isSerial ? 1 : static_cast<int32_t>(b.threads), 1, 1};
    b.kernel.setKnownBlockSize(threads);
    int64_t sharedBytes = countSharedBytes(b), scalarBytes = 0;
    for (int32_t bits : scalarBits)
      scalarBytes = static_cast<int64_t>(llvm::alignTo(scalarBytes + bits / 8, bits / 8));
    if (failed(checkLimit("threads in a block", threads[0], b.target.maxThreads)) ||
        failed(checkLimit("bytes of workgroup memory", sharedBytes, b.target.sharedBytes)) ||
        failed(checkLimit("buffers", std::ssize(writes), b.target.maxKernelBuffers)) ||
        failed(checkLimit("bytes of scalars", scalarBytes, b.target.maxKernelScalarBytes)))
      return failure();

    // A C identifier that no library or assembler has a use for.
    std::string stem = b.kernel.getName().str();
    std::ranges::replace_if(stem, std::not_fn(llvm::isAlnum), '_');
    do
      name = (stem.empty() || !llvm::isAlpha(stem[0]) ? "kernel_" : "") + stem + "_k" +
             std::to_string(declared++);
    while (symbols.lookup(name));
    b.kernel.setName(name);
    b.setInsertionPointAfter(b.kernel->getParentOp());
    b.setLoc(b.kernel.getLoc());
    plan::EntryOp::create(b, name, threads, sharedBytes, writes, scalarBits);
    return success();
  }

  void replace(ks::LaunchOp launch) {
    Operation *stage = launch->getParentOp();
    b.moveTo(stage);
    Values buffers, scalars, grid(launch.getGrid());
    for (Value tensor : llvm::concat<Value>(launch.getUpdated(), launch.getInputs()))
      buffers.push_back(tensor.getDefiningOp<plan::ViewOp>().getBuffer());
    for (Value scalar : launch.getScalars())
      scalars.push_back(b.resize(scalar, b.getIndexType()));
    if (hasFlatGrid()) {
      scalars.append(grid);
      grid = {arith::MulIOp::create(b, grid[0], arith::MulIOp::create(b, grid[1], grid[2])),
              b.index(1), b.index(1)};
    }
    if (log.isUsed())
      buffers.push_back(startLog(stage->getParentOfType<plan::FuncOp>()));
    plan::LaunchOp::create(b, name, grid[0], grid[1], grid[2], buffers, scalars);
    if (log.isUsed())
      plan::ShowOp::create(b, "Log", log.table,
                           ValueRange{buffers.back(), b.index(log.recordLength)},
                           b.getTypeArrayAttr({RankedTensorType::get(log.bytes(), b.getI8Type()),
                                               RankedTensorType::get({}, b.getI64Type())}),
                           ValueRange());
    stage->erase();
  }

private:
  bool hasFlatGrid() const { return b.target.maxGrid[1] == 1; }

  LogicalResult checkLimit(StringRef what, int64_t needed, int64_t limit) {
    if (needed <= limit)
      return success();
    return emitError(b.kernel.getLoc())
           << "this kernel needs " << needed << " " << what << ", but " << b.target.name
           << " allows " << limit << "; use fewer, or another target";
  }

  Value startLog(plan::FuncOp function) {
    auto early = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), function.getBody());
    Type buffer = b.getType<plan::BufferType>();
    Value memory = plan::TemporaryOp::create(early, buffer,
                                             arith::ConstantIndexOp::create(early, log.bytes()));
    auto header = RankedTensorType::get(printing::KernelLog::HeaderWords, b.getI32Type());
    Value zeros =
        plan::ConstantOp::create(early, buffer, cast<ElementsAttr>(b.getZeroAttr(header)));
    plan::CopyOp::create(b, zeros, memory, b.index(4 * header.getNumElements()));
    return memory;
  }

  KernelEditor b;
  SmallVector<bool> writes;
  Log log;
  std::string name;
};

struct FitKernels : impl::FitKernelsBase<FitKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.getOps<gpu::GPUModuleOp>().empty())
      return markAllAnalysesPreserved();
    FailureOr<TargetDescription> target = lookupTarget(module);
    if (failed(target))
      return signalPassFailure();
    SymbolTableCollection symbols;
    llvm::MapVector<Operation *, SmallVector<ks::LaunchOp>> launches;
    module.walk([&](ks::LaunchOp launch) {
      launches[symbols.lookupSymbolIn(module, launch.getKernel())].push_back(launch);
    });
    SymbolTable &names = symbols.getSymbolTable(module);
    module.walk([&](gpu::GPUFuncOp kernel) {
      if (!launches.contains(kernel) && !names.lookup<plan::EntryOp>(kernel.getName()))
        kernel.erase();
    });
    size_t declared = 0;
    for (auto &[kernel, uses] : launches) {
      KernelFitter fitter(cast<gpu::GPUFuncOp>(kernel), *target, uses.front());
      if (failed(fitter.fit(names, declared)))
        return signalPassFailure();
      for (ks::LaunchOp launch : uses)
        fitter.replace(launch);
    }
  }
};

} // namespace
} // namespace kasuri::hand_written
