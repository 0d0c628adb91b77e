#include "kasuri/Target/TargetDescription.h"

#include "kasuri/Target/OpenCl.h"
#include "kasuri/Target/Spirv.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <limits>

using namespace mlir;

namespace kasuri {
namespace {

constexpr StringLiteral targetAttrName = "ks.target";
constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();
constexpr int64_t kibibyte = 1024;

struct CpuArchitecture {
  StringLiteral name;
  int64_t vectorBytes;
  int64_t vectorRegisters;
  bool hasFusedMultiplyAdd;
  /// Set if this is that level with dot products of bytes.
  StringLiteral extends = "";
};

constexpr CpuArchitecture cpuArchitectures[] = {
    {"x86-64", 16, 16, false},   {"x86-64-v2", 16, 16, false},
    {"x86-64-v3", 32, 16, true}, {"x86-64-v3-vnni", 32, 16, true, "x86-64-v3"},
    {"x86-64-v4", 64, 32, true}, {"x86-64-v4-vnni", 64, 32, true, "x86-64-v4"},
    {"aarch64", 16, 32, true},   {"aarch64-dotprod", 16, 32, true, "aarch64"},
};

struct GpuArchitecture {
  StringLiteral name;
  int64_t subgroupSize;
  /// Multiprocessors or compute units of a common card with this architecture.
  int64_t processors;
};

constexpr GpuArchitecture cudaArchitectures[] = {
    {"sm_75", 32, 40},    {"sm_80", 32, 108},   {"sm_86", 32, 84},    {"sm_87", 32, 16},
    {"sm_89", 32, 128},   {"sm_90", 32, 132},   {"sm_90a", 32, 132},  {"sm_100", 32, 148},
    {"sm_100a", 32, 148}, {"sm_100f", 32, 148}, {"sm_103", 32, 148},  {"sm_103a", 32, 148},
    {"sm_103f", 32, 148}, {"sm_110", 32, 20},   {"sm_110a", 32, 20},  {"sm_110f", 32, 20},
    {"sm_120", 32, 170},  {"sm_120a", 32, 170}, {"sm_120f", 32, 170}, {"sm_121", 32, 48},
    {"sm_121a", 32, 48},  {"sm_121f", 32, 48},
};

constexpr GpuArchitecture rocmArchitectures[] = {
    {"gfx906", 64, 60},  {"gfx908", 64, 120}, {"gfx90a", 64, 104}, {"gfx942", 64, 304},
    {"gfx950", 64, 256}, {"gfx1030", 32, 72}, {"gfx1031", 32, 40}, {"gfx1032", 32, 32},
    {"gfx1033", 32, 8},  {"gfx1034", 32, 16}, {"gfx1035", 32, 12}, {"gfx1036", 32, 2},
    {"gfx1100", 32, 96}, {"gfx1101", 32, 60}, {"gfx1102", 32, 32}, {"gfx1103", 32, 12},
    {"gfx1150", 32, 16}, {"gfx1151", 32, 40}, {"gfx1152", 32, 8},  {"gfx1153", 32, 4},
    {"gfx1200", 32, 32}, {"gfx1201", 32, 64},
};

} // namespace

/// The best of `cpuArchitectures` that this machine runs.
static StringRef detectHostArchitecture() {
  // LLVM reports a vector extension only if the operating system saves its registers.
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](std::initializer_list<StringRef> names) {
    return llvm::all_of(names, [&](StringRef name) { return features.lookup(name); });
  };
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64())
    return has({"dotprod"}) ? "aarch64-dotprod" : "aarch64";
  if (!has({"cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"}))
    return "x86-64";
  if (!has({"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}))
    return "x86-64-v2";
  if (!has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}))
    return has({"avxvnni"}) ? "x86-64-v3-vnni" : "x86-64-v3";
  return has({"avx512vnni"}) ? "x86-64-v4-vnni" : "x86-64-v4";
}

template <typename Architecture>
static llvm::Expected<const Architecture &> findArchitecture(ArrayRef<Architecture> known,
                                                             StringRef backend, StringRef name) {
  for (const Architecture &architecture : known)
    if (architecture.name == name)
      return architecture;
  auto names = llvm::map_range(known, [](const Architecture &each) { return each.name; });
  return llvm::createStringError("unknown " + backend + " architecture '" + name +
                                 "'; choose one of " + llvm::join(names, ", "));
}

/// What the three back ends that go through LLVM have in common.
static TargetDescription describeLlvmTarget(Backend backend, StringRef prefix,
                                            StringRef architecture) {
  TargetDescription target;
  target.backend = backend;
  target.name = (prefix + ":" + architecture).str();
  target.architecture = architecture.str();
  // Together these stay within the 4 KiB of arguments that CUDA and HIP pass to a kernel.
  target.maxKernelBuffers = 256;
  target.maxKernelScalarBytes = kibibyte;
  target.maxAllocationBytes = unlimited;
  return target;
}

static llvm::Expected<TargetDescription> describeCpu(std::optional<StringRef> name) {
  static const StringRef host = detectHostArchitecture();
  auto architecture = findArchitecture(ArrayRef(cpuArchitectures), "cpu", name.value_or(host));
  if (!architecture)
    return architecture.takeError();
  TargetDescription target = describeLlvmTarget(Backend::Cpu, "cpu", architecture->name);
  target.hasByteDotProducts = !architecture->extends.empty();
  if (target.hasByteDotProducts)
    target.architecture = architecture->extends.str();
  target.concurrentWorkgroups = 16;
  target.sharedBytes = 8 * kibibyte * kibibyte;
  target.maxGrid = {unlimited, 1, 1};
  target.vectorBytes = architecture->vectorBytes;
  target.vectorRegisters = architecture->vectorRegisters;
  target.hasMaskedAccess = true;
  target.hasFusedMultiplyAdd = architecture->hasFusedMultiplyAdd;
  target.bufferAlignment = 64;
  return target;
}

static TargetDescription describeGpu(Backend backend, StringRef prefix,
                                     const GpuArchitecture &architecture) {
  // A processor needs several workgroups of a few hundred threads to hide memory latency.
  constexpr int64_t workgroupsPerProcessor = 4;
  TargetDescription target = describeLlvmTarget(backend, prefix, architecture.name);
  target.maxThreads = 1024;
  target.subgroupSize = architecture.subgroupSize;
  target.concurrentWorkgroups = architecture.processors * workgroupsPerProcessor;
  target.workgroupsMayWait = true;
  target.rates.processors = architecture.processors;
  return target;
}

/// The limits are from the table of compute capabilities in NVIDIA's programming guide. The rates
/// follow from the data sheets of the T4, A100, RTX 4090 and H100, except the H100's rates of
/// `mma.sync` and of its cache, which were measured.
static void describeTensorCores(TargetDescription &target) {
  StringRef name = target.architecture;
  bool isTuring = name == "sm_75";
  bool isLarge = name.starts_with("sm_90") || name.starts_with("sm_10");
  target.matrixInstructions = isTuring ? MatrixInstructions::HalfMma : MatrixInstructions::Mma;
  target.hasAsyncCopies = !isTuring;
  target.hasWarpgroups = name == "sm_90a";
  // Code for an architecture with no suffix also runs on later cards, some of which have only 99.
  bool staysOnItsCard = isLarge && !llvm::isDigit(name.back());
  target.dynamicSharedBytes = (isTuring ? 64 : staysOnItsCard ? 227 : 99) * kibibyte;

  DeviceRates &rates = target.rates;
  rates.sharedBytes = (isTuring ? 64 : isLarge ? 228 : name == "sm_80" ? 164 : 100) * kibibyte;
  rates.subgroupProducts = isLarge ? 1250 : name == "sm_80" ? 1024 : 512;
  rates.warpgroupProducts = target.hasWarpgroups ? 2048 : 0;
  rates.cacheBytes = isLarge ? 57 : 32;
  rates.memoryBytes = isLarge ? 13 : name == "sm_80" ? 10 : 4;
}

static llvm::Expected<TargetDescription> describeCuda(std::optional<StringRef> name) {
  auto architecture = findArchitecture(ArrayRef(cudaArchitectures), "cuda", name.value_or("sm_80"));
  if (!architecture)
    return architecture.takeError();
  TargetDescription target = describeGpu(Backend::Cuda, "cuda", *architecture);
  target.sharedBytes = 48 * kibibyte; // The limit for statically declared memory.
  target.maxGrid = {std::numeric_limits<int32_t>::max(), 65535, 65535};
  describeTensorCores(target);
  return target;
}

/// The rates follow from the data sheets of the MI210, MI300X, MI355X, RX 7900 XTX and RX 9070 XT.
static void describeMatrixCores(TargetDescription &target) {
  using enum MatrixInstructions;
  StringRef name = target.architecture;
  std::tie(target.matrixInstructions, target.rates.subgroupProducts) =
      name == "gfx90a"            ? std::pair(Mfma, 512)
      : name == "gfx942"          ? std::pair(Mfma, 1024)
      : name == "gfx950"          ? std::pair(Mfma, 2048)
      : name.starts_with("gfx11") ? std::pair(RepeatedWmma, 256)
      : name.starts_with("gfx12") ? std::pair(Wmma, 512)
                                  : std::pair(None, 0);
  target.dynamicSharedBytes = target.sharedBytes;
  target.rates.sharedBytes = (name == "gfx950" ? 160 : 64) * kibibyte;
  if (target.matrixInstructions == Mfma) {
    target.rates.reservedSharedBytes = 0;
    target.rates.processorRegisters = 131072;
    // Nothing is fetched in the background, so each of the four vector units needs a second wave.
    target.rates.subgroupsToHideLoads = 8;
  }
}

/// RDNA spreads a workgroup over a pair of compute units, and HIP counts each pair as a processor.
static void pairComputeUnits(DeviceRates &rates) {
  rates.processors /= 2;
  rates.sharedBytes *= 2;
  rates.processorRegisters *= 2;
  rates.subgroupProducts *= 2;
  rates.cacheBytes *= 2;
  rates.memoryBytes *= 2;
}

static llvm::Expected<TargetDescription> describeRocm(std::optional<StringRef> name) {
  auto architecture =
      findArchitecture(ArrayRef(rocmArchitectures), "rocm", name.value_or("gfx942"));
  if (!architecture)
    return architecture.takeError();
  TargetDescription target = describeGpu(Backend::Rocm, "rocm", *architecture);
  target.sharedBytes = 64 * kibibyte;
  describeMatrixCores(target);
  if (architecture->name.starts_with("gfx1"))
    pairComputeUnits(target.rates);
  // A dispatch gives its size in threads, not workgroups, as a 32-bit number.
  target.maxGrid = {std::numeric_limits<uint32_t>::max() / target.maxThreads, 65535, 65535};
  return target;
}

int64_t CooperativeShapes::depthOf(Type factor) const {
  if (factor.isInteger(8))
    return factor.isUnsignedInteger() ? u8Depth : i8Depth;
  return factor.isF16() ? f16Depth : factor.isBF16() ? bf16Depth : 0;
}

bool TargetDescription::multipliesMatricesOf(Type factor) const {
  using enum MatrixInstructions;
  if (matrixInstructions == None || matrixInstructions == Cooperative)
    return cooperativeShapes.depthOf(factor) != 0;
  return factor.isF16() || factor.isSignedInteger(8) ||
         (factor.isUnsignedInteger(8) && matrixInstructions != Mfma) ||
         (factor.isBF16() && matrixInstructions != HalfMma) ||
         (factor.isTF32() && matrixInstructions == Mma);
}

llvm::Expected<TargetDescription> parseTarget(StringRef name) {
  auto [backend, suffix] = name.split(':');
  std::optional<StringRef> architecture;
  if (backend != name)
    architecture = suffix;
  if (backend == "cpu")
    return describeCpu(architecture);
  if (backend == "cuda")
    return describeCuda(architecture);
  if (backend == "rocm")
    return describeRocm(architecture);
  if (backend == "vulkan")
    return parseVulkanTarget(suffix);
  if (backend == "opencl")
    return parseOpenClTarget(suffix);
  return llvm::createStringError("unknown target '" + name +
                                 "'; the targets are cpu[:ARCH], cuda[:sm_80], rocm[:gfx942], "
                                 "vulkan[:PROFILE] and opencl[:PROFILE]");
}

void setTarget(ModuleOp module, const TargetDescription &target) {
  module->setAttr(targetAttrName, StringAttr::get(module.getContext(), target.name));
}

FailureOr<TargetDescription> lookupTarget(Operation *op) {
  while (Operation *parent = op->getParentOp())
    op = parent;
  StringRef name = "cpu";
  if (Attribute attribute = op->getAttr(targetAttrName)) {
    auto string = dyn_cast<StringAttr>(attribute);
    if (!string)
      return emitError(op->getLoc())
             << "'" << targetAttrName << "' must be a string such as \"cuda:sm_80\", not "
             << attribute;
    name = string.getValue();
  }
  llvm::Expected<TargetDescription> target = parseTarget(name);
  if (!target)
    return emitError(op->getLoc(), llvm::toString(target.takeError()));
  return std::move(*target);
}

} // namespace kasuri
