#include "Cli/Source.h"

#include "Cli/Commands.h"
#include "Cli/FatalErrors.h"
#include "Cli/Progress.h"

#include <dlfcn.h>

namespace kasuri::cli {

static void *findInCompiler(const char *symbol) {
  // Found through the executable's run path. Local, because drivers bring their own LLVM.
  static void *library = dlopen("libkasuri-compiler.so", RTLD_LAZY | RTLD_LOCAL);
  void *address = library ? dlsym(library, symbol) : nullptr;
  if (!address)
    throw io::Error("kasuri", "cannot load the compiler (", dlerror(),
                    "); without libkasuri-compiler.so only .ksm modules can be used");
  return address;
}

/// The compiler's function `name`.
#define COMPILER(name) reinterpret_cast<decltype(&(name))>(findInCompiler(#name))

static std::string takeMessages() {
  std::string messages = COMPILER(ksCompilerMessages)();
  if (messages.ends_with('\n'))
    messages.pop_back();
  return messages.starts_with("error: ") ? "kasuri: " + messages : messages;
}

/// Throws the errors of the latest call, or prints its warnings.
static void check(KsStatus status) {
  std::string messages = takeMessages();
  if (status != KS_OK)
    throw io::Error::located(messages);
  if (!messages.empty())
    report(messages);
}

static void checkUsage(KsStatus status) {
  constexpr std::string_view prefix = "kasuri: error: ";
  if (status != KS_OK)
    throw UsageError(takeMessages().substr(prefix.size()));
}

static std::vector<KsHostTensor> viewsOf(std::span<const io::Array> arrays) {
  std::vector<KsHostTensor> views;
  for (const io::Array &array : arrays)
    views.push_back(array.view());
  return views;
}

Request::Request(KsForm form, std::span<const std::string> targets) {
  KsCompileOptions *created = nullptr;
  checkUsage(COMPILER(ksCompileOptionsCreate)(form, &created));
  options = {created, COMPILER(ksCompileOptionsDestroy)};
  for (const std::string &target : targets)
    addTarget(target);
}

void Request::addTarget(const std::string &target) {
  checkUsage(COMPILER(ksCompileOptionsAddTarget)(options.get(), target.c_str()));
}

void Request::addTuning(const std::string &name, std::string_view text) {
  check(COMPILER(ksCompileOptionsAddTuning)(options.get(), text.data(), text.size(), name.c_str()));
}

void Request::addTuningFiles(std::span<const std::string> paths) {
  for (const std::string &path : paths)
    addTuning(io::inputName(path), io::Bytes::ofFile(path).view());
}

void Request::bindArgument(const char *function, size_t position, const io::Array &value) {
  KsHostTensor view = value.view();
  checkUsage(COMPILER(ksCompileOptionsBindArgument)(options.get(), function, position, &view));
  boundArrays.push_back(value);
  boundPositions.emplace(function, position);
}

void Request::addKnownAnswer(const char *function, std::span<const io::Array> arguments,
                             std::span<const io::Array> results,
                             std::span<const double> tolerances) {
  // A copy of an array shares its bytes, and so keeps them alive.
  boundArrays.insert(boundArrays.end(), arguments.begin(), arguments.end());
  boundArrays.insert(boundArrays.end(), results.begin(), results.end());
  std::vector<KsHostTensor> passed, returned;
  for (size_t position = 0; position < arguments.size(); ++position)
    if (!boundPositions.contains({function, position}))
      passed.push_back(arguments[position].view());
  for (const io::Array &result : results)
    returned.push_back(result.view());
  checkUsage(COMPILER(ksCompileOptionsAddKnownAnswer)(options.get(), function, passed.data(),
                                                      passed.size(), returned.data(),
                                                      returned.size(), tolerances.data()));
}

void Request::bindExternalWeight(const char *function, size_t position, const std::string &name) {
  checkUsage(COMPILER(ksCompileOptionsBindExternalWeight)(options.get(), function, position,
                                                          name.c_str()));
}

void Request::setLibraryName(const std::string &name) {
  checkUsage(COMPILER(ksCompileOptionsSetLibraryName)(options.get(), name.c_str()));
}

void Request::watchKernels() {
  checkUsage(COMPILER(ksCompileOptionsWatchKernels)(options.get()));
  isWatched = true;
}

Source::Source(const io::Bytes &contents, const std::string &name) {
  Activity activity("reading the program");
  setFatalCleanUp(reinterpret_cast<void (*)()>(findInCompiler("ksPrivateRemoveScratchFolders")));
  KsSource *created = nullptr;
  check(COMPILER(ksSourceCreate)(contents.data(), contents.size(), name.c_str(), &created));
  source = {created, COMPILER(ksSourceDestroy)};
}

void Source::setPrecision(const std::string &precision) {
  check(COMPILER(ksSourceSetPrecision)(source.get(), precision.c_str()));
}

const KsSourceInfo &Source::info() const { return *COMPILER(ksSourceGetInfo)(source.get()); }

/// Calls `produce` with a KsWriteFunction and its data that lead to `write`.
template <typename Produce>
static KsStatus relayWrites(const Source::Write &write, Produce produce) {
  // An exception must not pass through the compiler, so it waits here.
  struct Relay {
    const Source::Write &write;
    std::exception_ptr error;
  } relay = {write, nullptr};
  auto forward = [](void *userData, const char *file, const void *bytes, size_t size) {
    auto &relay = *static_cast<Relay *>(userData);
    try {
      relay.write(file, {static_cast<const char *>(bytes), size});
      return KS_OK;
    } catch (...) {
      relay.error = std::current_exception();
      return KS_DRIVER_ERROR;
    }
  };
  KsStatus status = produce(forward, &relay);
  if (relay.error)
    std::rethrow_exception(relay.error);
  return status;
}

void Source::compile(const Request &request, const Write &write) const {
  Activity activity("compiling");
  SlowProgress progress;
  auto announce = [](void *shown, const char *what, size_t step, size_t stepCount) {
    static_cast<SlowProgress *>(shown)->show(io::concat("[", step, "/", stepCount, "] ", what));
  };
  check(COMPILER(ksCompileOptionsSetProgress)(request.options.get(), announce, &progress));
  auto writeAfterProgress = [&](const char *file, std::string_view bytes) {
    progress.finish();
    write(file, bytes);
  };
  KsStatus status = relayWrites(writeAfterProgress, [&](KsWriteFunction function, void *userData) {
    return COMPILER(ksCompile)(source.get(), request.options.get(), function, userData);
  });
  progress.finish();
  // A watched module is a second copy, whose warnings are no news.
  if (status != KS_OK || !request.isWatched)
    check(status);
}

Tunables Source::findTunables(const char *function, const std::string &target,
                              const Request &weights) const {
  Activity activity("compiling");
  KsTunables *created = nullptr;
  check(COMPILER(ksTunablesCreate)(source.get(), function, target.c_str(), weights.options.get(),
                                   &created));
  Tunables tunables{{created, COMPILER(ksTunablesDestroy)}};
  while (const KsTunableInfo *kernel = COMPILER(ksTunablesGet)(created, tunables.kernels.size()))
    tunables.kernels.push_back(kernel);
  return tunables;
}

std::vector<io::Array> Source::interpret(const char *function, std::span<const io::Array> arguments,
                                         bool prints) const {
  Activity activity("running the reference interpreter");
  std::vector<KsHostTensor> views = viewsOf(arguments);
  KsPrintFunction drop = [](void *, const char *, size_t) {};
  COMPILER(ksSourceSetPrintFunction)(source.get(), prints ? nullptr : drop, nullptr);
  KsResults *created = nullptr;
  check(COMPILER(ksInterpret)(source.get(), function, views.data(), views.size(), &created));
  std::shared_ptr<KsResults> results(created, COMPILER(ksResultsDestroy));

  std::vector<io::Array> arrays;
  while (const KsHostTensor *result = COMPILER(ksResultsGet)(created, arrays.size())) {
    io::ArrayType type = {result->elementType, {result->shape, result->shape + result->rank}};
    io::Bytes bytes({results, static_cast<const char *>(result->data)}, type.byteCount(function));
    arrays.push_back({std::move(type), std::move(bytes)});
  }
  return arrays;
}

Checker::Checker(const KsCheckOptions &options) {
  KsChecker *created = nullptr;
  check(COMPILER(ksCheckerCreate)(&options, &created));
  checker = {created, COMPILER(ksCheckerDestroy)};
}

KsCallOptions Checker::callOptions() const {
  return {.structSize = sizeof(KsCallOptions),
          .watch = COMPILER(ksCheckerWatch),
          .watchContext = checker.get()};
}

const KsCheckInfo &Checker::info() const { return *COMPILER(ksCheckerGetInfo)(checker.get()); }

void Checker::checkResults(const Source &source, const char *function,
                           std::span<const io::Array> arguments,
                           std::span<const io::Array> results) {
  Activity activity("running the reference interpreter");
  check(COMPILER(ksCheckerCheckResults)(checker.get(), source.source.get(), function,
                                        viewsOf(arguments).data(), arguments.size(),
                                        viewsOf(results).data(), results.size()));
}

void Checker::writeTest(const Source::Write &write) const {
  check(relayWrites(write, [&](KsWriteFunction function, void *userData) {
    return COMPILER(ksCheckerWriteTest)(checker.get(), function, userData);
  }));
}

} // namespace kasuri::cli
