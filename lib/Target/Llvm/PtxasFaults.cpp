// Instructions that ptxas 13.0 optimises wrongly. They are replaced in the PTX, since LLVM's back
// end also makes them from other operations, such as a product with -2.

#include "Target/Llvm/Toolchain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

/// What computes {0} from {1} in place of `opcode`, or null if that can stay.
static const char *replacementFor(StringRef opcode) {
  return StringSwitch<const char *>(opcode)
      // For sm_90 and sm_100, ptxas compiles max(max(a, -b), c) as max(a, b, c). The PTX of an
      // older architecture may be compiled for them too.
      .Case("neg.s32", ".reg .b32 t; add.s32 t, {1}, -1; not.b32 {0}, t;")
      // It computes these two in 32 bits and does not wrap, so -32768 gives 32768.
      .Case("neg.s16", ".reg .b16 t; add.s16 t, {1}, -1; not.b16 {0}, t;")
      .Case("abs.s16", ".reg .b16 s, t; shr.s16 s, {1}, 15; add.s16 t, {1}, s; xor.b16 {0}, t, s;")
      // It takes these never to be negative, but they are for the least integer.
      .Case("abs.s32", ".reg .b32 s, t; shr.s32 s, {1}, 31; add.s32 t, {1}, s; xor.b32 {0}, t, s;")
      .Case("abs.s64", ".reg .b64 s, t; shr.s64 s, {1}, 63; add.s64 t, {1}, s; xor.b64 {0}, t, s;")
      .Default(nullptr);
}

std::string kasuri::avoidPtxasFaults(StringRef ptx) {
  std::string result;
  raw_string_ostream stream(result);
  ListSeparator newline("\n");
  for (StringRef line : split(ptx, '\n')) {
    stream << newline;
    auto [opcode, operands] = getToken(line);
    if (const char *replacement = replacementFor(opcode)) {
      auto [target, source] = operands.split(';').first.split(',');
      stream << "\t{ " << formatv(replacement, target.trim(), source.trim()) << " }";
    } else {
      stream << line;
    }
  }
  return result;
}
