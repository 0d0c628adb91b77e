#include "Import/ParserGuard.h"

#include "kasuri/Runtime/Limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using llvm::StringRef;

namespace kasuri {

void ParserGuard::refuse(size_t at, std::string why) {
  if (!excess)
    excess = {at, std::move(why)};
}

/// The parser of affine expressions recurses for each operator, wherever it meets one.
void ParserGuard::countOperator(size_t at) {
  if (++operators > limits::affineOperators && !excess)
    refuse(at, llvm::formatv("this expression has more than {0} operators; simplify it",
                             limits::affineOperators));
}

/// The parser makes a type for each element before it counts the values that are written.
void ParserGuard::checkListedElements(size_t at, StringRef type) {
  StringRef sizes = type.split('<').second.ltrim();
  uint64_t count = 1;
  for (uint64_t size = 0; !sizes.consumeInteger(10, size); sizes = sizes.ltrim(" \t\nx"))
    count = llvm::SaturatingMultiply(count, size);
  if (count > text.size() || sizes.starts_with("?") || sizes.starts_with("*"))
    refuse(at, "this type needs fixed sizes, with as many elements as the op lists");
}

void ParserGuard::seeCharacter(size_t at) {
  char c = text[at];
  if (StringRef("([{<").contains(c) && !text.substr(at).starts_with("<=")) {
    if (brackets.size() < limits::nesting)
      brackets.push_back(c);
    else if (!excess)
      refuse(at, llvm::formatv("brackets nest more than {0} levels deep; move the inner part into "
                               "a function or an alias",
                               limits::nesting));
  } else if (StringRef(")]}>").contains(c) && !brackets.empty()) {
    // Neither an arrow nor the `>=` of an affine set closes anything.
    if (c != '>' || (text[at - 1] != '-' && brackets.back() == '<'))
      brackets.pop_back();
  } else if (StringRef("+-*").contains(c)) {
    countOperator(at);
  } else if (StringRef(",:=").contains(c)) {
    operators = 0;
  }
}

void ParserGuard::seeName(StringRef name) {
  size_t at = name.begin() - text.begin();
  char sigil = at > 0 ? text[at - 1] : ' ';
  if (name.contains("mod") || name.contains("div"))
    countOperator(at);

  // The lexer scans the rest of a shape again for each size. Shorter ones are refused once parsed.
  if (name.size() > 1000 &&
      name.take_while([](char c) { return llvm::isDigit(c) || c == 'x'; }).count('x') > 1000)
    refuse(at,
           llvm::formatv("a tensor here has a rank far above the limit of {0}; merge dimensions",
                         limits::rank));

  // For `%y#N` the parser makes room for N values before it looks at %y.
  uint64_t number = 0;
  if (sigil == '#' && !StringRef(name).consumeInteger(10, number) && number > text.size())
    refuse(at, llvm::formatv("no op here has a result number {0}", number));

  // The parser asks an array's type for its width, which an index lacks.
  if (lastName == "array" && !brackets.empty() && brackets.back() == '<' &&
      (name == "index" || sigil == '!'))
    refuse(at, "an array needs an integer or float type written out, such as i64");

  if (StringRef rest = text.substr(at + name.size()).ltrim(); sigil == '!' && rest.starts_with("="))
    typeAliases[name] = rest.drop_front();
  bool isType = sigil == '!' || (sigil != '%' && (name == "tensor" || name == "vector"));
  if (isType && std::exchange(listsElements, false))
    checkListedElements(at, sigil == '!' ? typeAliases.lookup(name) : text.substr(at));
  listsElements |=
      sigil != '%' && sigil != '@' &&
      llvm::is_contained({"tensor.from_elements", "vector.from_elements", "vector.to_elements"},
                         name);
  lastName = name;
}

} // namespace kasuri
