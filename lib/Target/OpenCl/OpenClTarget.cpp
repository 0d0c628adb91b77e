// The two ends of the OpenCL back end: a profile becomes a target description, and lowered kernels
// become programs.

#include "kasuri/Target/OpenCl.h"

#include "Target/OpenCl/SpirvToC.h"
#include "kasuri/Target/OpenClProfile.h"
#include "mlir/Dialect/EmitC/IR/EmitC.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/SPIRV/Serialization.h"

using namespace mlir;

namespace kasuri {

llvm::Expected<TargetDescription> parseOpenClTarget(StringRef architecture) {
  std::string error;
  std::optional<OpenClProfile> profile = OpenClProfile::parse(architecture, error);
  if (!profile)
    return llvm::createStringError(error);

  TargetDescription target;
  target.backend = Backend::OpenCl;
  target.architecture = profile->spelling();
  target.name = "opencl:" + target.architecture;
  target.maxThreads = profile->threads;
  target.concurrentWorkgroups = profile->groups;
  target.sharedBytes = profile->shared;
  target.maxGrid = {openClMaxGridX, 65535, 65535};
  target.hasReliableBarriers = profile->merged;
  target.hasFusedMultiplyAdd = !profile->noFma;
  target.hasExactDivision = profile->exactDivision;
  target.hasF64 = !profile->noF64;
  target.hasI64 = !profile->noI64;
  // With an offset for each buffer, that is the 128 parameters that OpenCL promises.
  target.maxKernelBuffers = 32;
  target.maxKernelScalarBytes = 256;
  target.maxAllocationBytes = int64_t{1} << 30;
  return target;
}

/// A driver starts its compiler once for each program, so kernels share one until it has this many
/// ops. Some drivers read a whole program again for each of its kernels, so there is a limit.
constexpr int64_t opsPerProgram = 10000;

static std::vector<SmallVector<spirv::ModuleOp>> splitIntoPrograms(ModuleOp module) {
  std::vector<SmallVector<spirv::ModuleOp>> programs;
  int64_t ops = 0;
  module.walk<WalkOrder::PreOrder>([&](spirv::ModuleOp kernel) {
    if (programs.empty() || ops >= opsPerProgram) {
      programs.emplace_back();
      ops = 0;
    }
    programs.back().push_back(kernel);
    kernel.walk([&](Operation *) { ++ops; });
    return WalkResult::skip();
  });
  return programs;
}

/// Upstream's combiner would take any two workgroup arrays of one type for the same array.
static OwningOpRef<spirv::ModuleOp> link(ArrayRef<spirv::ModuleOp> kernels) {
  OpBuilder b(kernels.front()->getContext());
  OwningOpRef<spirv::ModuleOp> program = spirv::ModuleOp::create(
      b, kernels.front()->getLoc(), spirv::AddressingModel::Physical64, spirv::MemoryModel::OpenCL);
  b.setInsertionPointToEnd(program->getBody());
  DenseSet<Attribute> builtIns;
  SetVector<spirv::Capability> capabilities;
  for (spirv::ModuleOp kernel : kernels) {
    if (std::optional<spirv::VerCapExtAttr> needs = kernel.getVceTriple())
      capabilities.insert_range(needs->getCapabilities());
    for (Operation &op : *kernel.getBody())
      if (!op.hasAttr("built_in") || builtIns.insert(SymbolTable::getSymbolName(&op)).second)
        b.clone(op);
  }
  program->setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_0, capabilities.getArrayRef(), {}, b.getContext()));
  return program;
}

static LogicalResult emitProgram(ArrayRef<spirv::ModuleOp> kernels, const TargetDescription &target,
                                 CodeObject &binary, CodeObject &source) {
  OwningOpRef<spirv::ModuleOp> program = link(kernels);
  binary.format = CodeFormat::Spirv;
  for (auto entry : program->getOps<spirv::EntryPointOp>()) {
    StringRef name = entry.getFn();
    if (entry.getExecutionModel() != spirv::ExecutionModel::Kernel ||
        !name.consume_front(openClEntryPrefix))
      return entry.emitOpError() << "was not lowered for " << target.name;
    binary.kernels.push_back(name.str());
  }
  SmallVector<uint32_t, 0> words;
  if (failed(spirv::serialize(*program, words)))
    return program->emitError() << "cannot serialise this kernel for " << target.name;
  binary.bytes.assign(reinterpret_cast<const char *>(words.data()), words.size_in_bytes());

  source = {CodeFormat::OpenClC, binary.kernels};
  llvm::raw_string_ostream stream(source.bytes);
  return translateToOpenClC(*program, stream);
}

FailureOr<std::vector<CodeObject>> emitOpenCl(ModuleOp module, const TargetDescription &target) {
  module.getContext()->loadDialect<emitc::EmitCDialect>();
  std::vector<SmallVector<spirv::ModuleOp>> programs = splitIntoPrograms(module);
  std::vector<CodeObject> objects(2 * programs.size());
  if (failed(failableParallelForEachN(module.getContext(), 0, programs.size(), [&](size_t i) {
        return emitProgram(programs[i], target, objects[i], objects[programs.size() + i]);
      })))
    return failure();
  return objects;
}

} // namespace kasuri
