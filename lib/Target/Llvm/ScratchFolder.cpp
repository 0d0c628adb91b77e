#include "Target/Llvm/ScratchFolder.h"

#include "kasuri-c/Runtime.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <atomic>
#include <climits>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

namespace kasuri {

/// Names a folder where a signal handler can find it. Slots are used again, and never freed.
struct ScratchFolder::Slot {
  enum class State : uint8_t { Free, Taken, Named };

  std::atomic<State> state = State::Taken;
  char path[PATH_MAX] = {};
  Slot *next = nullptr;
};

using Slot = ScratchFolder::Slot;
using State = Slot::State;

static std::atomic<Slot *> slots;
static std::atomic<bool> isProcessEnding;

static Slot &takeSlot() {
  for (Slot *slot = slots; slot; slot = slot->next)
    if (auto idle = State::Free; slot->state.compare_exchange_strong(idle, State::Taken))
      return *slot;
  auto *slot = new Slot;
  while (!slots.compare_exchange_weak(slot->next, slot)) {
  }
  return *slot;
}

ScratchFolder::ScratchFolder() : slot(takeSlot()) {
  // The name comes before the folder, so that no signal can fall between them.
  sys::fs::createUniquePath("kasuri-%%%%%%%%%%%%%%%%", root, /*MakeAbsolute=*/true);
  slot.path[std::string_view(root.str()).copy(slot.path, PATH_MAX - 1)] = '\0';
  slot.state = State::Named;
  creationError = isProcessEnding ? std::make_error_code(std::errc::interrupted)
                                  : sys::fs::create_directory(root, /*IgnoreExisting=*/false,
                                                              sys::fs::owner_all);
}

ScratchFolder::~ScratchFolder() {
  if (!creationError)
    std::ignore = sys::fs::remove_directories(root);
  slot.state = State::Free;
}

Error ScratchFolder::write(const Twine &name, StringRef bytes) const {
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

Expected<std::string> ScratchFolder::read(const Twine &name) const {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path(name));
  if (!file)
    return createFileError(path(name), file.getError());
  return (*file)->getBuffer().str();
}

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

} // namespace kasuri
