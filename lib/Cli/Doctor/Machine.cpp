#include "Cli/Doctor/Machine.h"

#include "kasuri/Io/Error.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include <unistd.h>

namespace fs = std::filesystem;
using kasuri::io::concat;

namespace kasuri::cli {
namespace {

struct Maker {
  unsigned pciVendor;
  std::string_view name;
};
constexpr Maker makers[] = {{0x10de, "NVIDIA"}, {0x1002, "AMD"}, {0x8086, "Intel"}};

/// A back end that is not listed gets no hints.
struct Needs {
  std::string_view backend;
  /// Empty if any maker's GPU will do.
  std::string_view maker;
  std::string_view deviceFile;
  /// Those that hide or choose devices and drivers.
  std::vector<const char *> variables;
};

struct Card {
  std::string_view maker;
  std::string address, kernelDriver;
};

} // namespace

static unsigned readHexadecimal(const fs::path &path) {
  unsigned value = 0;
  std::ifstream(path) >> std::hex >> value;
  return value;
}

/// Nothing if the bus cannot be seen, as in some sandboxes.
static std::optional<std::vector<Card>> findCards(const fs::path &root) {
  constexpr unsigned displayClass = 0x03, acceleratorClass = 0x12;
  std::optional<std::vector<Card>> cards;
  std::error_code error;
  for (const fs::path &device : fs::directory_iterator(root / "sys/bus/pci/devices", error)) {
    if (!cards)
      cards.emplace();
    unsigned kind = readHexadecimal(device / "class") >> 16;
    const Maker *maker =
        std::ranges::find(makers, readHexadecimal(device / "vendor"), &Maker::pciVendor);
    if ((kind == displayClass || kind == acceleratorClass) && maker != std::end(makers))
      cards->push_back(
          {maker->name, device.filename(), fs::read_symlink(device / "driver", error).filename()});
  }
  return cards;
}

static void explainMissingGpu(const Needs &needs, const fs::path &root,
                              std::vector<std::string> &hints) {
  std::error_code error;
  fs::path file = root / needs.deviceFile;
  bool hasFile = fs::exists(file, error);
  if (hasFile && access(file.c_str(), R_OK | W_OK) != 0)
    hints.push_back(concat("you may not open /", needs.deviceFile,
                           "; join the group that owns it, and log in again"));
  // Under WSL and on a system on a chip, GPUs are not on the bus.
  std::optional<std::vector<Card>> cards = findCards(root);
  if (!cards || fs::exists(root / "dev/dxg", error))
    return;
  std::erase_if(
      *cards, [&](const Card &card) { return !needs.maker.empty() && card.maker != needs.maker; });
  if (cards->empty() && !hasFile)
    hints.push_back(concat("this machine shows no ", needs.maker, needs.maker.empty() ? "" : " ",
                           "GPU on its PCI bus, so installing a driver is unlikely to help"));
  for (const Card &card : *cards) {
    // NVIDIA's own driver serves every back end through its own files.
    bool isReachable =
        hasFile || (card.kernelDriver == "nvidia" && fs::exists(root / "dev/nvidiactl", error));
    hints.push_back(
        concat("there is an ", card.maker, " GPU at ", card.address,
               card.kernelDriver.empty() ? ", but no kernel driver has claimed it; install one"
               : isReachable ? concat(", with the kernel driver ", card.kernelDriver)
                             : concat(", with the kernel driver ", card.kernelDriver, ", but no /",
                                      needs.deviceFile,
                                      "; a container must be given the GPU when it starts")));
  }
}

std::vector<std::string> findHints(std::string_view backend, bool hasGpu, const std::string &root) {
  const Needs known[] = {
      {"cuda", "NVIDIA", "dev/nvidiactl", {"CUDA_VISIBLE_DEVICES"}},
      {"hip",
       "AMD",
       "dev/kfd",
       {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"}},
      {"vulkan", "", "dev/dri/renderD128", {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}},
      {"opencl",
       "",
       "dev/dri/renderD128",
       {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "RUSTICL_ENABLE", "KASURI_OPENCL_FORM"}}};
  const Needs *needs = std::ranges::find(known, backend, &Needs::backend);
  std::vector<std::string> hints;
  if (needs == std::end(known))
    return hints;
  if (!hasGpu)
    explainMissingGpu(*needs, root, hints);
  for (const char *variable : needs->variables)
    if (const char *value = std::getenv(variable))
      hints.push_back(concat(variable, " is '", value, "', which changes what the driver finds"));
  return hints;
}

} // namespace kasuri::cli
