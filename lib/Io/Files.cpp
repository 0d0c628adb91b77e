#include "kasuri/Io/Files.h"

#include "kasuri/Io/Error.h"
#include "kasuri/Runtime/Limits.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace kasuri::io {

//===----------------------------------------------------------------------===//
// Input
//===----------------------------------------------------------------------===//

Bytes Bytes::allocate(size_t size, std::string_view purpose, char *&contents) {
  constexpr size_t alignment = 64;
  void *memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max(size, alignment)) != 0)
    throw Error("kasuri", "out of memory: cannot allocate ", size, " bytes for ", purpose);
  contents = static_cast<char *>(memory);
  return {std::shared_ptr<const char>(contents, [](char *start) { std::free(start); }), size};
}

std::string inputName(const std::string &path) { return path == "-" ? "<stdin>" : path; }

static Bytes readDescriptor(int descriptor, const std::string &name, bool mayMap) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0)
    throw Error(name, "cannot read the file: ", std::strerror(errno));
  if (S_ISDIR(status.st_mode))
    throw Error(name, "this is a folder; name a file in it");
  if (mayMap && S_ISREG(status.st_mode) && status.st_size > 0) {
    auto size = static_cast<size_t>(status.st_size);
    void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start != MAP_FAILED)
      return {{static_cast<char *>(start), [size](char *at) { munmap(at, size); }}, size, true};
    if (errno == ENOMEM)
      throw Error(name, "out of memory: cannot map the file's ", size, " bytes");
  }

  bool isDevice = S_ISCHR(status.st_mode) && !isatty(descriptor);
  std::unique_ptr<char, decltype(&std::free)> contents(nullptr, std::free);
  for (size_t size = 0, capacity = 0;;) {
    if (size == capacity) {
      // A large block grows by remapping, so its bytes are never in memory twice.
      capacity = std::min<size_t>(size + size / 4 + (1 << 16), limits::streamBytes + 1);
      char *old = contents.release();
      contents.reset(static_cast<char *>(std::realloc(old, capacity)));
      if (!contents) {
        std::free(old);
        throw Error(name, "out of memory after reading ", size, " bytes; save them in a file");
      }
    }
    ssize_t count = read(descriptor, contents.get() + size, capacity - size);
    if (count == 0)
      return {std::move(contents), size};
    if (count < 0 && errno != EINTR)
      throw Error(name, "cannot read the file: ", std::strerror(errno));
    if (isDevice)
      throw Error(name, "this is a device; name a file or a pipe");
    size += std::max<ssize_t>(count, 0);
    if (size > limits::streamBytes)
      throw Error(name, "this stream is above the limit of ", limits::streamBytes >> 30,
                  " GiB; save it in a file, and name that");
  }
}

Bytes Bytes::ofFile(const std::string &path) {
  if (path == "-")
    return readDescriptor(STDIN_FILENO, inputName(path), /*mayMap=*/false);
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    throw Error(path, "cannot read the file: ", std::strerror(errno));
  auto closeIt = [](const int *open) { ::close(*open); };
  std::unique_ptr<const int, decltype(closeIt)> closer(&descriptor, closeIt);
  return readDescriptor(descriptor, path, /*mayMap=*/true);
}

void Bytes::evict() const {
  if (!isMapped)
    return;
  // The pages are read again if they are needed, so neighbours lose nothing, and nor does failure.
  size_t lead = reinterpret_cast<uintptr_t>(data()) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char *>(data()) - lead, length + lead, MADV_DONTNEED);
}

//===----------------------------------------------------------------------===//
// Temporary names
//===----------------------------------------------------------------------===//

namespace {
/// A list that only grows, newest first, so that a signal handler may walk it at any moment.
struct Unfinished {
  std::string path;
  const Unfinished *next;
};
} // namespace

static std::atomic<const Unfinished *> unfinished;

static void removeOnSignal(const std::string &path) {
  unfinished = new Unfinished{path, unfinished};
}

void removeUnfinishedOutputs() noexcept {
  for (const Unfinished *entry = unfinished; entry; entry = entry->next)
    if (unlink(entry->path.c_str()) != 0)
      rmdir(entry->path.c_str());
}

static std::atomic<int> uninterruptedDepth, postponedSignal;

Uninterrupted::Uninterrupted() { ++uninterruptedDepth; }

Uninterrupted::~Uninterrupted() {
  if (--uninterruptedDepth == 0 && postponedSignal != 0)
    (void)std::raise(postponedSignal.exchange(0));
}

bool Uninterrupted::postpone(int signal) noexcept {
  postponedSignal = signal;
  return uninterruptedDepth > 0;
}

static constexpr std::string_view temporaryPrefix = ".kasuri-";

/// Calls `create` with new names beside `destination` until one is free. Empty if it fails.
template <typename Create>
static std::string createTemporary(const fs::path &destination, Create create) {
  static int serial = 0;
  Uninterrupted untilRegistered;
  while (true) {
    fs::path name = destination.parent_path() / concat(temporaryPrefix, getpid(), "-", serial++);
    if (create(name.c_str())) {
      removeOnSignal(name);
      return name;
    }
    if (errno != EEXIST)
      return {};
  }
}

/// Where `path` leads, so that renaming replaces what a link points to and not the link.
static std::string resolve(const std::string &path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(path, error);
  if (error || resolved.empty())
    throw Error(path, "cannot write here: ", error ? error.message() : "the name is empty");
  return resolved;
}

//===----------------------------------------------------------------------===//
// Output
//===----------------------------------------------------------------------===//

static bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

void print(std::string_view text) {
  if (!writeAll(STDOUT_FILENO, text))
    throw Error("<stdout>", "cannot write: ", std::strerror(errno));
}

OutputFile::OutputFile(std::string outputPath) : path(std::move(outputPath)) {
  struct stat status = {};
  bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-") {
    path = "<stdout>";
    descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    destination = resolve(path);
    temporary = createTemporary(destination, [&](const char *name) {
      mode_t mode = exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE;
      descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      return descriptor >= 0;
    });
  }
  if (descriptor < 0)
    fail();
}

OutputFile::~OutputFile() {
  if (descriptor >= 0)
    ::close(descriptor);
  if (!temporary.empty())
    unlink(temporary.c_str());
}

void OutputFile::fail() const {
  throw Error(
      path, "cannot write: ", errno == ENOENT ? "its folder does not exist" : std::strerror(errno));
}

void OutputFile::write(std::string_view bytes) {
  if (!writeAll(descriptor, bytes))
    fail();
}

void OutputFile::close() {
  if (descriptor >= 0 && ::close(std::exchange(descriptor, -1)) != 0)
    fail();
}

void OutputFile::commit() {
  close();
  if (!temporary.empty() && rename(temporary.c_str(), destination.c_str()) != 0)
    fail();
  temporary.clear();
}

OutputFolder::OutputFolder(std::string outputPath, const char *marker,
                           bool (*mayReplace)(std::string_view))
    : path(std::move(outputPath)), destination(resolve(path)) {
  if (destination.size() > 1 && destination.ends_with('/'))
    destination.pop_back();
  std::error_code error;
  bool exists = fs::exists(destination, error);
  if (exists) {
    bool isOurs = fs::exists(fs::path(destination) / marker, error);
    for (const fs::directory_entry &entry : fs::directory_iterator(destination, error)) {
      std::string name = entry.path().filename();
      if (name.starts_with(temporaryPrefix))
        continue;
      if (!isOurs || !entry.is_regular_file() || !mayReplace(name))
        throw Error(path, "this folder holds '", name,
                    "', which Kasuri did not write; name a new or empty folder");
    }
    if (error)
      throw Error(path, "cannot write a folder here: ", error.message());
  }
  // The parent of an existing folder may be read-only, or on another file system.
  temporary = createTemporary(exists ? fs::path(destination) / marker : fs::path(destination),
                              [](const char *name) { return mkdir(name, ACCESSPERMS) == 0; });
  if (temporary.empty())
    throw Error(path, "cannot write a folder here: ", std::strerror(errno));
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(temporary, ignored);
}

void OutputFolder::write(const std::string &file, std::string_view bytes) {
  if (names.empty() || names.back() != file) {
    if (!files.empty())
      files.back()->commit();
    names.push_back(file);
    removeOnSignal(temporary + "/" + file);
    files.push_back(std::make_unique<OutputFile>(temporary + "/" + file));
  }
  files.back()->write(bytes);
}

void OutputFolder::commit() {
  if (!files.empty())
    files.back()->commit();
  Uninterrupted untilWhole;
  std::error_code error;
  if (!fs::exists(destination, error)) {
    fs::rename(temporary, destination, error);
  } else {
    // The folder itself stays, since it may be someone's working directory or a mount point.
    for (const fs::directory_entry &entry : fs::directory_iterator(destination))
      if (!entry.path().filename().string().starts_with(temporaryPrefix))
        fs::remove(entry.path());
    for (const std::string &name : names)
      if (!error)
        fs::rename(fs::path(temporary) / name, fs::path(destination) / name, error);
  }
  if (error)
    throw Error(path, "cannot write the folder: ", error.message());
}

} // namespace kasuri::io
