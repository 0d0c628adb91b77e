// lld and ptxas, which both take their input and output as files.

#include "Target/Llvm/Toolchain.h"
#include "kasuri-c/Runtime.h"
#include "lld/Common/Driver.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"

#include <atomic>
#include <climits>
#include <csignal>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace kasuri {
namespace {

enum class State : uint8_t { Free, Taken, Named };

/// Names a folder where a signal handler can find it. Slots are used again, and never freed.
struct Slot {
  std::atomic<State> state = State::Taken;
  char path[PATH_MAX] = {};
  Slot *next = nullptr;
};
std::atomic<Slot *> slots;
std::atomic<bool> isProcessEnding;

Slot &takeSlot() {
  for (Slot *slot = slots; slot; slot = slot->next)
    if (auto idle = State::Free; slot->state.compare_exchange_strong(idle, State::Taken))
      return *slot;
  auto *slot = new Slot;
  while (!slots.compare_exchange_weak(slot->next, slot)) {
  }
  return *slot;
}

/// A private folder that is removed with this object.
class ScratchFolder {
public:
  ScratchFolder() : slot(takeSlot()) {
    // The name comes before the folder, so that no signal can fall between them.
    sys::fs::createUniquePath("kasuri-%%%%%%%%%%%%%%%%", root, /*MakeAbsolute=*/true);
    slot.path[std::string_view(root.str()).copy(slot.path, PATH_MAX - 1)] = '\0';
    slot.state = State::Named;
    creationError = isProcessEnding ? std::make_error_code(std::errc::interrupted)
                                    : sys::fs::create_directory(root, /*IgnoreExisting=*/false,
                                                                sys::fs::owner_all);
  }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder() {
    if (!creationError)
      std::ignore = sys::fs::remove_directories(root);
    slot.state = State::Free;
  }

  std::string path(const Twine &name) const { return (root + "/" + name).str(); }

  Error write(const Twine &name, StringRef bytes) const {
    std::error_code error = creationError;
    if (!error) {
      raw_fd_ostream file(path(name), error);
      if (!error) {
        file << bytes;
        file.close();
        error = file.error();
        file.clear_error();
      }
    }
    if (!error)
      return Error::success();
    return createStringError("cannot write a temporary file: " + error.message() +
                             "; set TMPDIR to a writable folder");
  }

  Expected<std::string> read(const Twine &name) const {
    ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path(name));
    if (!file)
      return createFileError(path(name), file.getError());
    return (*file)->getBuffer().str();
  }

private:
  Slot &slot;
  SmallString<128> root;
  std::error_code creationError;
};

} // namespace

/// Returns false if a tool has added a file meanwhile. Uses only what is safe in a signal handler.
static bool removeFlatFolder(const char *path) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0)
    return true;
  alignas(dirent64) char entries[4096];
  for (ssize_t size = 0; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto *entry = reinterpret_cast<const dirent64 *>(entries + at);
      unlinkat(folder, entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
  close(folder);
  return rmdir(path) == 0;
}

/// For the signal handler of the `kasuri` command, which ends the process without unwinding.
extern "C" KS_API void ksPrivateRemoveScratchFolders() {
  constexpr int mostTries = 8;
  isProcessEnding = true;
  for (const Slot *slot = slots; slot; slot = slot->next)
    for (int tries = 0; tries < mostTries; ++tries)
      if (slot->state != State::Named || removeFlatFolder(slot->path))
        break;
}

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
