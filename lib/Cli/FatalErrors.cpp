#include "Cli/FatalErrors.h"

#include "kasuri/Io/Files.h"

#include <atomic>
#include <csignal>
#include <new>

#include <unistd.h>

namespace kasuri::cli {

static std::atomic<const char *> activity;
static std::atomic<void (*)()> fatalCleanUp;

void setFatalCleanUp(void (*cleanUp)()) { fatalCleanUp = cleanUp; }

Activity::Activity(const char *what) : outer(activity.exchange(what)) {}

Activity::~Activity() { activity = outer; }

/// Uses only what is safe in a signal handler.
[[noreturn]] static void die(std::string_view what, std::string_view advice) {
  static std::atomic_flag isDying;
  // Every thread of a kernel may fault at once; the first one speaks.
  while (isDying.test_and_set())
    pause();
  io::removeUnfinishedOutputs();
  if (void (*cleanUp)() = fatalCleanUp)
    cleanUp();
  const char *doing = activity;
  for (std::string_view part : std::initializer_list<std::string_view>{
           "kasuri: error: ", what, doing ? " while " : "", doing ? doing : "", advice, "\n"})
    if (write(STDERR_FILENO, part.data(), part.size()) < 0)
      break;
  _exit(1);
}

static void onSignal(int signal) {
  constexpr std::string_view ourFault =
      "; this is a fault in Kasuri or a driver; if `kasuri doctor` finds none, please report it "
      "with the input";
  switch (signal) {
  case SIGSEGV:
    die("internal error: invalid memory access", ourFault);
  case SIGBUS:
    die("bus error", "; was an input file shortened or its disk removed while it was in use?");
  case SIGFPE:
    die("internal error: arithmetic fault", ourFault);
  case SIGILL:
  case SIGTRAP:
    die("internal error: illegal instruction", ourFault);
  case SIGABRT:
    die("internal error: aborted", ourFault);
  case SIGXCPU:
    die("the limit on CPU time was reached", "");
  default:
    if (!io::Uninterrupted::postpone(signal))
      die("interrupted", "");
  }
}

void installFatalErrorHandlers() {
  std::set_new_handler([] { die("out of memory", ""); });
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);

  // A stack of its own lets the handler run when the fault is a stack overflow.
  static char stack[1 << 16];
  stack_t alternate = {.ss_sp = stack, .ss_flags = 0, .ss_size = sizeof stack};
  sigaltstack(&alternate, nullptr);

  struct sigaction action = {};
  action.sa_handler = onSignal;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU})
    sigaction(signal, &action, nullptr);
  for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    // One that the parent ignores, as nohup does, stays ignored.
    struct sigaction inherited = {};
    if (sigaction(signal, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

} // namespace kasuri::cli
