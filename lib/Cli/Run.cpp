#include "Cli/KernelChecks.h"
#include "kasuri/Io/Literal.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unistd.h>

namespace kasuri::cli {

static void printResults(std::span<const io::Array> results, std::string_view prefix) {
  // A person wants a glance; a program wants every value.
  constexpr size_t glance = 100;
  size_t limit = isatty(STDOUT_FILENO) ? glance : SIZE_MAX;
  for (const io::Array &result : results)
    io::print(io::concat(prefix, io::formatLiteral(result, limit), "\n"));
}

static bool hasNan(const io::Array &array) {
  for (size_t index = 0, size = array.size(); index < size; ++index)
    if (std::isnan(array[index]))
      return true;
  return false;
}

/// Returns whether every check passed.
static bool runTrial(Trial &trial, Executor &executor, KernelChecks &kernels,
                     const RunOptions &options) {
  if (!executor.isReference() && !kernels.before(trial))
    return false;
  std::unique_ptr<Call> call = trial.prepare(executor, /*isRepeated=*/false);
  call->run(1);
  std::vector<io::Array> results = call->results();
  trial.save(results);
  if (options.checkNan && !executor.isReference() && std::ranges::any_of(results, hasNan) &&
      std::ranges::none_of(trial.arguments(), hasNan))
    report(io::concat("kasuri: warning: a result of ", trial.name(), " has a NaN and no argument ",
                      "does; look at its constants, and at the ops that read only constants, ",
                      "which are computed while compiling"));
  if (!options.quiet && !options.allFunctions)
    printResults(std::span(results).subspan(options.outputs.size()),
                 options.devices.size() > 1 ? executor.device() + ": " : "");
  if (trial.check(executor, *call, results))
    return true;
  if (!executor.isReference())
    kernels.explain(trial, results);
  return false;
}

ExitStatus run(const RunOptions &options) {
  checkRunOptions(options);
  Model model(options.model);
  std::vector<const KsFunctionInfo *> functions;
  if (options.allFunctions)
    functions.assign(model.functions().begin(), model.functions().end());
  else
    functions = {&chooseFunction(model.functions(), options.model.function, model.name)};

  std::vector<std::unique_ptr<Executor>> executors;
  std::map<std::string, KernelChecks> kernelChecks;
  bool allPassed = true;
  for (const KsFunctionInfo *function : functions) {
    std::span sizes(options.dynamicSizes);
    for (int64_t size : hasDynamicArgument(*function) ? sizes : sizes.first(1)) {
      Trial trial(model, *function, options, size,
                  /*mayInvent=*/options.verify || options.checkNan);
      if (executors.empty())
        executors = openExecutors(model, options);
      for (std::unique_ptr<Executor> &executor : executors) {
        try {
          std::string device = executor->device();
          KernelChecks &kernels =
              kernelChecks.try_emplace(device, model, options, device).first->second;
          allPassed &= runTrial(trial, *executor, kernels, options);
        } catch (const io::Error &error) {
          if (functions.size() == 1 && executors.size() == 1)
            throw;
          // The other devices and functions still have something to say.
          report(io::concat(error.what(), "\n", model.name, ": note: in @", function->name, " on ",
                            executor->device()));
          allPassed = false;
        }
      }
    }
  }
  return allPassed ? ExitStatus::Success : ExitStatus::Failure;
}

} // namespace kasuri::cli
