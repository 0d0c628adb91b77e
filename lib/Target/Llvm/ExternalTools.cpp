// lld and ptxas, which both take their input and output as files.

#include "Target/Llvm/ScratchFolder.h"
#include "Target/Llvm/Toolchain.h"
#include "lld/Common/Driver.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"

#include <csignal>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace kasuri {

Expected<std::string> linkSharedObject(ArrayRef<std::string> objects,
                                       ArrayRef<const char *> flags) {
  ScratchFolder folder;
  std::vector<std::string> paths = {folder.path("linked.so")};
  for (auto [number, object] : enumerate(objects)) {
    std::string name = std::to_string(number) + ".o";
    if (Error error = folder.write(name, object))
      return std::move(error);
    paths.push_back(folder.path(name));
  }
  // lld ends the process if the disk fills, whether or not it maps its output. So try for room.
  size_t room = size_t{64} << 10;
  for (const std::string &object : objects)
    room += object.size();
  if (Error error = folder.write("room", std::string(room, '\0')))
    return std::move(error);
  if (std::error_code error = sys::fs::remove(folder.path("room")))
    return createFileError(folder.path("room"), error);
  SmallVector<const char *> arguments = {"ld.lld", "-shared", "--no-undefined", "--threads=1"};
  append_range(arguments, flags);
  arguments.push_back("-o");
  for (const std::string &path : paths)
    arguments.push_back(path.c_str());

  std::unique_lock lock(llvmOptionsLock());
  static bool canRun = true;
  if (!canRun)
    return createStringError("lld cannot run again in this process after its earlier failure");
  std::string log;
  raw_string_ostream stream(log);
  // lld installs LLVM's signal handlers, which would hide the caller's from then on. If the caller
  // had installed those itself, nothing changes and they stay.
  struct sigaction before = {}, after = {};
  sigaction(SIGUSR1, nullptr, &before);
  lld::Result result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
  sigaction(SIGUSR1, nullptr, &after);
  if (after.sa_handler != before.sa_handler)
    sys::unregisterHandlers();
  canRun = result.canRunAgain;
  if (result.retCode != 0)
    return createStringError("linking failed:\n" + StringRef(log).rtrim());
  return folder.read("linked.so");
}

static Error checkSelfContained(StringRef image) {
  Expected<object::ELF64LEFile> file = object::ELF64LEFile::create(image);
  if (!file)
    return file.takeError();
  auto sections = file->sections();
  if (!sections)
    return sections.takeError();
  for (const object::ELF64LE::Shdr &section : *sections) {
    if (section.sh_type == ELF::SHT_RELA || section.sh_type == ELF::SHT_REL)
      return createStringError("CPU kernels may not need relocations");
    if (section.sh_flags & ELF::SHF_WRITE)
      return createStringError("CPU kernels may not have writable data");
  }
  return Error::success();
}

Expected<std::string> linkSelfContained(ArrayRef<std::string> objects) {
  // These flags keep lld from adding writable sections of its own.
  Expected<std::string> image =
      linkSharedObject(objects, {"-zrodynamic", "-znorelro", "--hash-style=both"});
  if (!image)
    return image;
  if (Error error = checkSelfContained(*image))
    return std::move(error);
  return image;
}

std::optional<std::string> findPtxas() {
  if (std::optional<std::string> chosen = sys::Process::GetEnv("KASURI_PTXAS"))
    return chosen->empty() ? std::nullopt : chosen;
  if (ErrorOr<std::string> onPath = sys::findProgramByName("ptxas"))
    return *onPath;
  for (const std::optional<std::string> &toolkit :
       {sys::Process::GetEnv("CUDA_HOME"), std::optional<std::string>("/usr/local/cuda")})
    if (toolkit && sys::fs::can_execute(*toolkit + "/bin/ptxas"))
      return *toolkit + "/bin/ptxas";
  return std::nullopt;
}

Expected<std::optional<std::string>> runPtxas(StringRef ptxas, StringRef ptx,
                                              StringRef architecture) {
  ScratchFolder folder;
  if (Error error = folder.write("kernels.ptx", ptx))
    return std::move(error);
  std::string input = folder.path("kernels.ptx"), output = folder.path("kernels.cubin");
  std::string logPath = folder.path("log"), failure;
  int status = sys::ExecuteAndWait(ptxas, {ptxas, "--gpu-name", architecture, input, "-o", output},
                                   /*Env=*/std::nullopt, {StringRef(), logPath, logPath},
                                   /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  if (status == 0)
    return folder.read("kernels.cubin");

  if (status > 0)
    failure = expectedToStdOptional(folder.read("log")).value_or("");
  if (StringRef(failure).contains("is not defined for option 'gpu-name'") ||
      StringRef(failure).contains("Unsupported .version"))
    return std::nullopt;
  return createStringError("'" + ptxas + "' failed: " + StringRef(failure).rtrim() +
                           "\nset KASURI_PTXAS to another ptxas, or to nothing for PTX alone");
}

} // namespace kasuri
