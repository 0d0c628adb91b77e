#ifndef KASURI_TARGET_LLVM_SCRATCHFOLDER_H
#define KASURI_TARGET_LLVM_SCRATCHFOLDER_H

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Error.h"

namespace kasuri {

/// A private folder of files. It is removed with this object, or when a signal ends the command.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  std::string path(const llvm::Twine &name) const { return (root + "/" + name).str(); }
  llvm::Error write(const llvm::Twine &name, llvm::StringRef bytes) const;
  llvm::Expected<std::string> read(const llvm::Twine &name) const;

  struct Slot;

private:
  Slot &slot;
  llvm::SmallString<128> root;
  std::error_code creationError;
};

} // namespace kasuri

#endif // KASURI_TARGET_LLVM_SCRATCHFOLDER_H
