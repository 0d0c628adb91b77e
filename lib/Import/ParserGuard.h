#ifndef KASURI_IMPORT_PARSERGUARD_H
#define KASURI_IMPORT_PARSERGUARD_H

#include "kasuri/Import/Source.h"
#include "llvm/ADT/StringMap.h"

namespace kasuri {

/// Finds the first place where MLIR's parser would crash, or run out of stack, memory or time. It
/// is shown the text in order, less its comments and strings.
class ParserGuard {
public:
  explicit ParserGuard(llvm::StringRef text) : text(text) {}

  /// `name` is a part of the text: a word or a number.
  void seeName(llvm::StringRef name);
  void seeCharacter(size_t at);

  std::optional<TextExcess> excess;

private:
  void refuse(size_t at, std::string why);
  void countOperator(size_t at);
  void checkListedElements(size_t at, llvm::StringRef type);

  llvm::StringRef text, lastName;
  llvm::SmallVector<char> brackets;
  /// In the current expression.
  size_t operators = 0;
  /// The text from each alias's type on.
  llvm::StringMap<llvm::StringRef> typeAliases;
  /// Whether the next type is that of an op with an operand or result for each element.
  bool listsElements = false;
};

} // namespace kasuri

#endif // KASURI_IMPORT_PARSERGUARD_H
