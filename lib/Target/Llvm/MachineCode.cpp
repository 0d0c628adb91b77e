#include "Target/Llvm/Toolchain.h"
#include "kasuri/Target/Llvm/Passes.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/TargetParser/Triple.h"

// The C interface does all that is needed here, and its headers compile in a fraction of the time.
#include "llvm-c/Core.h"
#include "llvm-c/Target.h"
#include "llvm-c/TargetMachine.h"
#include "llvm-c/Transforms/PassBuilder.h"

namespace kasuri {

void registerLlvmTranslations(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  mlir::registerNVVMDialectTranslation(registry);
  mlir::registerROCDLDialectTranslation(registry);
}

std::shared_mutex &llvmOptionsLock() {
  static std::shared_mutex lock;
  return lock;
}

/// Kernels arrive vectorised and unrolled, so most of -O2 would only cost time, and some of it
/// makes calls to memset and memcpy. What is left removes redundancy and hoists invariants;
/// strength reduction is part of code generation.
constexpr llvm::StringLiteral optimisations =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,reassociate,"
    "loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars,loop-deletion),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

namespace {
struct Machine {
  const char *triple;
  std::string processor;
  std::string features = {};
  std::string passes = optimisations.str();
  LLVMCodeGenFileType output = LLVMObjectFile;
  LLVMCodeGenOptLevel level = LLVMCodeGenLevelDefault;
};
} // namespace

static Machine machineFor(const TargetDescription &target) {
  if (target.backend == Backend::Cuda) {
    // With no PTX feature, LLVM picks the oldest version that has the architecture.
    Machine machine = {.triple = "nvptx64-nvidia-cuda",
                       .processor = target.architecture,
                       .output = LLVMAssemblyFile};
    if (target.architecture == "sm_75")
      machine.features = "+ptx65"; // The first version with its matrix instructions.
    // From sm_100 LLVM computes on pairs of floats, and ptxas 13.0 fuses mul.rn.f32x2 with
    // add.rn.f32x2 although `.rn` forbids that.
    if (llvm::StringRef(target.architecture).starts_with("sm_1"))
      machine.passes += ",function(scalarizer)";
    return machine;
  }
  // Without the attributor a kernel asks the driver for a heap, a queue and a host-call buffer.
  if (target.backend == Backend::Rocm)
    return {.triple = "amdgcn-amd-amdhsa",
            .processor = target.architecture,
            .passes = (optimisations + ",amdgpu-attributor").str()};
  if (target.architecture == "aarch64")
    return {.triple = "aarch64-unknown-linux-gnu",
            .processor = "generic",
            .features = target.hasByteDotProducts ? "+dotprod" : ""};
  // The levels are tuned to avoid gathers and 512-bit registers; the schedules have decided both.
  Machine machine = {.triple = "x86_64-unknown-linux-gnu",
                     .processor = target.architecture,
                     .features = "+fast-gather,-prefer-256-bit"};
  if (target.hasByteDotProducts)
    machine.features += target.architecture == "x86-64-v4" ? ",+avx512vnni" : ",+avxvnni";
  return machine;
}

static void initialiseBackEnds() {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  // This pass of LLVM 22 aborts on a masked load that has become a plain one, whose size it cannot
  // tell. The default is what changes, since lld resets every option.
  if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup("x86-disable-avoid-SFB"))
    static_cast<llvm::cl::opt<bool> *>(option)->setInitialValue(true);
}

static std::string takeMessage(char *message) {
  std::string copy = message;
  LLVMDisposeMessage(message);
  return copy;
}

/// Without a handler, LLVM prints an error and ends the process.
static void collectErrors(LLVMDiagnosticInfoRef diagnostic, void *errors) {
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    static_cast<llvm::SmallVector<std::string> *>(errors)->push_back(
        takeMessage(LLVMGetDiagInfoDescription(diagnostic)));
}

namespace {

/// LLVM's code generator for one machine.
class Generator {
public:
  explicit Generator(Machine described) : machine(std::move(described)) {
    LLVMTargetRef backEnd = nullptr;
    if (char *message = nullptr; LLVMGetTargetFromTriple(machine.triple, &backEnd, &message))
      whyAbsent = takeMessage(message);
    else
      generator = LLVMCreateTargetMachine(backEnd, machine.triple, machine.processor.c_str(),
                                          machine.features.c_str(), machine.level, LLVMRelocPIC,
                                          LLVMCodeModelDefault);
  }
  Generator(const Generator &) = delete;
  ~Generator() { LLVMDisposeTargetMachine(generator); }

  llvm::Error optimise(llvm::Module &module) const {
    if (!generator)
      return llvm::createStringError(whyAbsent);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(generator);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    llvm::scope_exit dispose([&] {
      LLVMDisposePassBuilderOptions(options);
      LLVMDisposeTargetData(layout);
    });
    module.setTargetTriple(llvm::Triple(machine.triple));
    LLVMSetModuleDataLayout(wrap(&module), layout);
    return llvm::unwrap(LLVMRunPasses(wrap(&module), machine.passes.c_str(), generator, options));
  }

  llvm::Expected<std::string> optimiseAndEmit(llvm::Module &module) const {
    if (llvm::Error error = optimise(module))
      return std::move(error);
    if (machine.processor == "x86-64-v3")
      hideLoadMasks(module);
    if (machine.processor == "x86-64-v4")
      hideStoredTruncations(module);
    if (module.getTargetTriple().isAMDGCN())
      fenceForAmd(module);
    char *message = nullptr;
    LLVMMemoryBufferRef buffer = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(generator, wrap(&module), machine.output, &message,
                                            &buffer))
      return llvm::createStringError(takeMessage(message));
    std::string code(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    if (module.getTargetTriple().isNVPTX())
      return avoidPtxasFaults(code);
    return code;
  }

private:
  Machine machine;
  LLVMTargetMachineRef generator = nullptr;
  std::string whyAbsent;
};

} // namespace

/// Translates `module` to LLVM IR, and has `emit` compile that.
static llvm::Expected<std::string>
translateAndEmit(mlir::ModuleOp module, const TargetDescription &target, Imports imports,
                 llvm::function_ref<llvm::Expected<std::string>(llvm::Module &)> emit) {
  static std::once_flag initialised;
  std::call_once(initialised, initialiseBackEnds);
  std::shared_lock lock(llvmOptionsLock());

  llvm::SmallVector<std::string> errors;
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  LLVMContextSetDiagnosticHandler(wrap(&context), collectErrors, &errors);
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(module, context, "kasuri");
  if (!translated)
    return llvm::createStringError("the kernels do not translate to LLVM IR");
  for (llvm::Function &function : *translated) {
    if (imports == Imports::Refused && function.isDeclaration() && !function.isIntrinsic())
      return llvm::createStringError("kernels link no library, but one calls '" +
                                     function.getName() + "'");
  }
  // Older ROCm releases load version 5 but not LLVM's default, version 6.
  if (target.backend == Backend::Rocm)
    translated->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);

  llvm::Expected<std::string> code = emit(*translated);
  if (code && !errors.empty())
    return llvm::createStringError(errors.front());
  return code;
}

llvm::Expected<std::string> compileToMachineCode(mlir::ModuleOp module,
                                                 const TargetDescription &target, Imports imports) {
  return translateAndEmit(module, target, imports, [&](llvm::Module &translated) {
    return Generator(machineFor(target)).optimiseAndEmit(translated);
  });
}

llvm::Expected<std::string> compileForHost(mlir::ModuleOp module, const TargetDescription &target,
                                           llvm::function_ref<llvm::Error(llvm::Module &)> port) {
  auto emit = [&](llvm::Module &translated) -> llvm::Expected<std::string> {
    if (llvm::Error error = Generator(machineFor(target)).optimise(translated))
      return std::move(error);
    if (llvm::Error error = port(translated))
      return std::move(error);
    Machine host = machineFor(llvm::cantFail(parseTarget("cpu")));
    host.passes = "no-op-module";
    host.level = LLVMCodeGenLevelNone;
    return Generator(host).optimiseAndEmit(translated);
  };
  return translateAndEmit(module, target, Imports::Refused, emit);
}

} // namespace kasuri
