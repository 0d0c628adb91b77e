#ifndef KASURI_CLI_FATALERRORS_H
#define KASURI_CLI_FATALERRORS_H

namespace kasuri::cli {

/// Makes a crash, an interruption or a lack of memory end in a message and exit status 1, with
/// unfinished outputs removed; and makes a closed pipe or a file size limit an ordinary error.
void installFatalErrorHandlers();

/// Has such an ending also call `cleanUp`, which must be safe in a signal handler.
void setFatalCleanUp(void (*cleanUp)());

/// While it lives, such a message says that Kasuri was doing `what`, a string literal.
class Activity {
public:
  explicit Activity(const char *what);
  Activity(const Activity &) = delete;
  Activity &operator=(const Activity &) = delete;
  ~Activity();

private:
  const char *outer;
};

} // namespace kasuri::cli

#endif // KASURI_CLI_FATALERRORS_H
