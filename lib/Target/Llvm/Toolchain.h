// The tools that take kernels from the LLVM dialect to files that a driver loads. Every function
// may be called from several threads at once.

#ifndef KASURI_TARGET_LLVM_TOOLCHAIN_H
#define KASURI_TARGET_LLVM_TOOLCHAIN_H

#include "kasuri/Target/TargetDescription.h"

#include <optional>
#include <shared_mutex>

namespace llvm {
class Module;
} // namespace llvm

namespace kasuri {

/// Whether code may call functions that it does not define. Kernels may not.
enum class Imports : bool { Refused, Allowed };

/// Translates, optimises and compiles `module`, to PTX for CUDA and otherwise to an ELF object.
llvm::Expected<std::string> compileToMachineCode(mlir::ModuleOp module,
                                                 const TargetDescription &target,
                                                 Imports imports = Imports::Refused);

/// Gives `port` the LLVM IR that the back end of `target` would get, and quickly compiles what it
/// makes of that to an ELF object for this machine.
llvm::Expected<std::string> compileForHost(mlir::ModuleOp module, const TargetDescription &target,
                                           llvm::function_ref<llvm::Error(llvm::Module &)> port);

/// Keeps the x86 back end from folding the masks of loads, which it gets wrong for AVX2.
void hideLoadMasks(llvm::Module &module);
/// The same for AVX-512 and masked stores.
void hideStoredTruncations(llvm::Module &module);
/// Hides from the AMDGPU back end the patterns that it gets wrong.
void fenceForAmd(llvm::Module &module);
/// `ptx` without the instructions that ptxas gets wrong.
std::string avoidPtxasFaults(llvm::StringRef ptx);

/// Links ELF objects into a shared object with no undefined symbols.
llvm::Expected<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects,
                                             llvm::ArrayRef<const char *> flags = {});

/// Links ELF objects into a shared object that runs wherever its segments are mapped: it has no
/// relocations and no writable data either.
llvm::Expected<std::string> linkSelfContained(llvm::ArrayRef<std::string> objects);

/// lld keeps global state and resets LLVM's options, so it holds this lock alone. Code generation,
/// which reads those options, shares it.
std::shared_mutex &llvmOptionsLock();

/// The path of NVIDIA's assembler, or nothing if this machine has none or the user turned it off.
std::optional<std::string> findPtxas();

/// Assembles `ptx` into a cubin. Gives nothing if this `ptxas` is too old for `architecture`.
llvm::Expected<std::optional<std::string>> runPtxas(llvm::StringRef ptxas, llvm::StringRef ptx,
                                                    llvm::StringRef architecture);

} // namespace kasuri

#endif // KASURI_TARGET_LLVM_TOOLCHAIN_H
