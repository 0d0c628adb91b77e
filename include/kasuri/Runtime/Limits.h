// The limits of docs/limits.md. Each is far above real use, and may be raised but never lowered.

#ifndef KASURI_RUNTIME_LIMITS_H
#define KASURI_RUNTIME_LIMITS_H

#include <cstdint>
#include <span>

namespace kasuri::limits {

inline constexpr size_t rank = 64;
/// Leaves room in 64 bits for padding, tiles and sums of offsets.
inline constexpr uint64_t tensorBytes = uint64_t{1} << 48;

/// Of brackets in a text and of regions. MLIR's parser and most passes recurse once per level.
inline constexpr int nesting = 256;
/// Of an attribute, type or location with its aliases written out.
inline constexpr int aliasNesting = 4096;
inline constexpr uint64_t aliasParts = 1 << 24;
/// MLIR's parser recurses once for each term.
inline constexpr size_t affineOperators = 1 << 12;
/// Of the functions that call one another. Calls nest on the machine's stack.
inline constexpr uint32_t callDepth = 1024;

inline constexpr uint64_t programBytes = uint64_t{16} << 30;
/// Of an input that cannot be mapped, such as a pipe.
inline constexpr uint64_t streamBytes = uint64_t{4} << 30;
/// Of the text that describes the arrays of a file.
inline constexpr uint64_t headerBytes = 128 << 20;

/// Dynamic sizes, which are negative, and zeros count as 1: an empty tensor has strides too.
constexpr bool exceedsTensorBytes(std::span<const int64_t> shape, uint64_t elementBytes) {
  uint64_t bytes = elementBytes;
  for (int64_t size : shape)
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes))
      return true;
  return bytes > tensorBytes;
}

} // namespace kasuri::limits

#endif // KASURI_RUNTIME_LIMITS_H
