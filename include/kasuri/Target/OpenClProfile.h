// What an OpenCL module assumes of its device, how a target name spells it, and how its kernels are
// called. The compiler and the runtime's driver share this, so it needs only the standard library.

#ifndef KASURI_TARGET_OPENCLPROFILE_H
#define KASURI_TARGET_OPENCLPROFILE_H

#include "kasuri/Target/ProfileModifiers.h"

#include <optional>

namespace kasuri {

/// Starts the name of each entry point, since a kernel called `exp` would clash with the built-in.
constexpr std::string_view openClEntryPrefix = "ks_";
/// A kernel takes each buffer as a whole allocation and an offset, which counts this many bytes.
constexpr uint64_t openClOffsetUnit = 16;
/// A launch gives its size in threads, which must fit a `size_t` of 32 bits.
constexpr int64_t openClMaxGridX = INT32_MAX / 1024;

/// The defaults are the `portable` profile.
struct OpenClProfile {
  int64_t threads = 128;
  int64_t shared = 16384;
  /// Workgroups that occupy the device. A tuning hint, which no device can contradict.
  int64_t groups = 128;
  /// The program is built with `-cl-fp32-correctly-rounded-divide-sqrt`.
  bool exactDivision = false;
  /// Kernels may be merged, with barriers between their stages.
  bool merged = false;
  /// `fma` is slow on this device, so kernels multiply and then add.
  bool noFma = false;
  bool noF64 = false;
  bool noI64 = false;

  /// Parses the part of a target name after `opencl:`, or explains in `error` why it cannot.
  static std::optional<OpenClProfile> parse(std::string_view text, std::string &error) {
    std::string_view base = text.substr(0, text.find('+'));
    OpenClProfile profile;
    if (text.empty() || base == "portable")
      error = modifiers().apply(text.substr(base.size()), profile);
    else
      error = "unknown OpenCL profile '" + std::string(base) +
              "'; use opencl:portable, or the target that 'kasuri devices' gives for a device";
    return error.empty() ? std::optional(profile) : std::nullopt;
  }

  /// The canonical spelling, which `parse` maps back to this profile.
  std::string spelling() const { return "portable" + modifiers().spell(*this, {}); }

private:
  using Modifiers = ProfileModifiers<OpenClProfile>;

  static Modifiers modifiers() {
    static constexpr Modifiers::Limit limits[] = {
        {"threads", &OpenClProfile::threads, 64, 1024, /*isPowerOfTwo=*/true},
        {"shared", &OpenClProfile::shared, 16384, 1 << 20},
        {"groups", &OpenClProfile::groups, 1, 65535}};
    static constexpr Modifiers::Flag flags[] = {{"exactdiv", &OpenClProfile::exactDivision},
                                                {"merged", &OpenClProfile::merged},
                                                {"nofma", &OpenClProfile::noFma},
                                                {"nof64", &OpenClProfile::noF64},
                                                {"noi64", &OpenClProfile::noI64}};
    return {"OpenCL", limits, flags};
  }
};

} // namespace kasuri

#endif // KASURI_TARGET_OPENCLPROFILE_H
