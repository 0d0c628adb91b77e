#include "kasuri/Import/Source.h"

#include "Import/ParserGuard.h"
#include "kasuri/Import/CheckLimits.h"
#include "kasuri/Import/SourceText.h"
#include "kasuri/Import/UnsupportedReport.h"
#include "kasuri/Runtime/Limits.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using llvm::MemoryBuffer;
using llvm::SourceMgr;

namespace kasuri {

static constexpr StringLiteral versionedAdvice =
    "this is StableHLO's versioned form (vhlo), which Kasuri does not read; save the program as "
    "text instead, with `exported.mlir_module()` or `lowered.as_text()` in JAX, or convert it with "
    "`stablehlo-translate --deserialize`";

static constexpr StringLiteral torchAdvice =
    "the torch dialect is not supported; export with torch-mlir's "
    "output_type=\"linalg-on-tensors\", \"stablehlo\" or \"tosa\" instead";

static constexpr StringLiteral oldTosaAdvice =
    "this is TOSA from before version 1.0, which Kasuri does not read; convert the model again "
    "with a current release of its producer";

static InFlightDiagnostic emitFileError(MLIRContext &context, StringRef name) {
  return emitError(FileLineColLoc::get(&context, name, 0, 0));
}

static FileLineColLoc locationOf(const char *position, MLIRContext &context, SourceMgr &sources) {
  unsigned id = sources.getMainFileID();
  auto [line, column] = sources.getLineAndColumn(SMLoc::getFromPointer(position), id);
  return FileLineColLoc::get(&context, sources.getMemoryBuffer(id)->getBufferIdentifier(), line,
                             column);
}

namespace {
/// What one pass over a text finds without parsing it.
struct Survey {
  std::optional<TextExcess> excess;
  const char *versioned = nullptr;
  const char *torchType = nullptr;
  SmallVector<StringRef> torchOps;
  SmallVector<StringRef> oldTosaOps;
};
} // namespace

static bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$'; }

/// The position of the quote that ends the string opened at `open`, or the end of `text`.
static size_t findClosingQuote(StringRef text, size_t open) {
  for (size_t at = text.find('"', open + 1); at != StringRef::npos; at = text.find('"', at + 1)) {
    size_t backslashes = at - 1 - text.find_last_not_of('\\', at);
    if (backslashes % 2 == 0)
      return at;
  }
  return text.size();
}

static Survey surveyText(StringRef text) {
  Survey survey;
  auto noteOp = [&](StringRef name) {
    if (name.starts_with("torch."))
      survey.torchOps.push_back(name);
    else if (name.starts_with("vhlo.") && !survey.versioned)
      survey.versioned = name.data();
    else if (name.starts_with("tosa.") &&
             isTosaBeforeOne(name, text.substr(name.end() - text.begin()).split('\n').first))
      survey.oldTosaOps.push_back(name);
  };
  ParserGuard guard(text);
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    char previous = at > 0 ? text[at - 1] : ' ';
    if (c == '/' && previous == '/') {
      at = std::min(text.find('\n', at), text.size());
    } else if (c == '"') {
      size_t end = findClosingQuote(text, at);
      if (previous != '(' && text.substr(end).starts_with("\"("))
        noteOp(text.slice(at + 1, end));
      at = end;
    } else if (isNameCharacter(c)) {
      StringRef name = text.substr(at).take_while(isNameCharacter);
      StringRef rest = text.substr(at + name.size()).ltrim(' ');
      // Attribute names such as torch.debug_module_name outlive the dialect, and are harmless.
      bool isAttributeName = !rest.empty() && StringRef("=,}").contains(rest.front());
      if (previous == '!' && name.starts_with("torch.") && !survey.torchType)
        survey.torchType = name.data();
      else if (llvm::isSpace(previous) && !isAttributeName)
        noteOp(name);
      guard.seeName(name);
      at += name.size() - 1;
    } else {
      guard.seeCharacter(at);
    }
  }
  survey.excess = std::move(guard.excess);
  return survey;
}

std::optional<TextExcess> findExcess(StringRef text) { return surveyText(text).excess; }

/// Refuses the texts on which MLIR's parser would crash or give an unhelpful message.
static LogicalResult checkText(StringRef text, MLIRContext &context, SourceMgr &sources) {
  auto at = [&](const char *position) { return locationOf(position, context, sources); };
  Survey survey = surveyText(text);
  if (survey.versioned)
    return emitError(at(survey.versioned), versionedAdvice);
  auto refuse = [&](const char *first, StringRef advice, ArrayRef<StringRef> ops) -> LogicalResult {
    InFlightDiagnostic error = emitError(at(first), advice);
    for (StringRef op : ops) {
      FileLineColLoc place = at(op.data());
      error << "\n  " << place.getFilename().strref() << ":" << place.getLine() << ":"
            << place.getColumn() << ": " << op;
    }
    return error;
  };
  if (survey.torchType || !survey.torchOps.empty())
    return refuse(survey.torchOps.empty() ? survey.torchType : survey.torchOps[0].data(),
                  torchAdvice, survey.torchOps);
  if (!survey.oldTosaOps.empty())
    return refuse(survey.oldTosaOps[0].data(), oldTosaAdvice, survey.oldTosaOps);
  if (survey.excess)
    return emitError(at(text.data() + survey.excess->offset), survey.excess->message);
  return success();
}

/// Exporters locate ops in the script that made them, or nowhere. Puts each op at its place in
/// the text instead, as if called from the line of the script.
static void locateInText(const AsmParserState &state, MLIRContext &context, SourceMgr &sources) {
  DenseMap<Location, FileLineColLoc> scriptLines;
  for (const AsmParserState::OperationDefinition &definition : state.getOpDefs()) {
    FileLineColLoc place = locationOf(definition.loc.Start.getPointer(), context, sources);
    Location own = definition.op->getLoc();
    auto [entry, isNew] = scriptLines.try_emplace(own);
    if (isNew)
      entry->second = own->findInstanceOf<FileLineColLoc>();
    FileLineColLoc line = entry->second;
    if (line && line.getFilename() != place.getFilename())
      definition.op->setLoc(CallSiteLoc::get(place, line));
    else
      definition.op->setLoc(place);
  }
}

static LogicalResult parseText(std::unique_ptr<MemoryBuffer> buffer, Block &block,
                               const ParserConfig &config, SourceMgr &sources) {
  MLIRContext &context = *config.getContext();
  std::string name = buffer->getBufferIdentifier().str();
  buffer = normalizeText(std::move(buffer));
  if (!buffer)
    return emitFileError(context, name) << "the file is not valid UTF-16; save it again as UTF-8";
  StringRef text = buffer->getBuffer();
  if (text.contains('\0'))
    return emitFileError(context, name)
           << "this is a binary file, not MLIR text or bytecode; Kasuri reads programs in "
              "StableHLO, TOSA, linalg or ks, so export the model as one of them";
  sources.AddNewSourceBuffer(std::move(buffer), SMLoc());

  AsmParserState state;
  if (failed(checkText(text, context, sources)) ||
      failed(parseAsmSourceFile(sources, &block, config, &state)))
    return failure();
  auto locate = [&](Operation *op) -> Location {
    const AsmParserState::OperationDefinition *definition = state.getOpDef(op);
    return locationOf(definition ? definition->loc.Start.getPointer() : text.data(), context,
                      sources);
  };
  for (Operation &op : block)
    if (failed(checkLimits(&op, locate)))
      return failure();
  locateInText(state, context, sources);
  return success();
}

static LogicalResult parseBytecode(const MemoryBuffer &buffer, Block &block,
                                   const ParserConfig &config) {
  MLIRContext &context = *config.getContext();
  StringRef name = buffer.getBufferIdentifier();
  // The reader stops at the first thing that it does not know; say what to do about it instead.
  std::string reason;
  bool isRead = false;
  {
    ScopedDiagnosticHandler capture(&context, [&](Diagnostic &diagnostic) {
      if (reason.empty())
        reason = diagnostic.str();
    });
    isRead = succeeded(readBytecodeFile(buffer.getMemBufferRef(), &block, config));
  }
  auto locate = [&](Operation *) -> Location { return FileLineColLoc::get(&context, name, 0, 0); };
  if (isRead)
    return success(
        llvm::all_of(block, [&](Operation &op) { return succeeded(checkLimits(&op, locate)); }));
  InFlightDiagnostic error = emitFileError(context, name);
  StringRef why = reason;
  if (why.contains("vhlo"))
    return error << versionedAdvice;
  if (why.contains("'torch'"))
    return error << torchAdvice;
  return error << "cannot read this MLIR bytecode (" << why
               << "); if the file is whole, its producer encodes ops in a way of its own, so save "
                  "the program as text instead";
}

static OwningOpRef<ModuleOp> load(std::unique_ptr<MemoryBuffer> buffer, MLIRContext &context,
                                  SourceMgr &sources) {
  std::string name = buffer->getBufferIdentifier().str();
  // Verification waits until ops have locations that the user can open.
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  Block block;
  // Unknown dialects may decorate a text harmlessly; import lists their ops as unsupported.
  bool isText = !isBytecode(buffer->getMemBufferRef());
  llvm::scope_exit restore([&context, allowed = context.allowsUnregisteredDialects()] {
    context.allowUnregisteredDialects(allowed);
  });
  context.allowUnregisteredDialects(isText);
  if (failed(isText ? parseText(std::move(buffer), block, config, sources)
                    : parseBytecode(*buffer, block, config)))
    return nullptr;
  if (block.empty()) {
    emitFileError(context, name) << "the file holds no program; it needs at least one func.func";
    return nullptr;
  }

  OwningOpRef<ModuleOp> module;
  if (llvm::hasSingleElement(block) && isa<ModuleOp>(block.front())) {
    module = cast<ModuleOp>(block.front());
    (*module)->remove();
  } else {
    module = ModuleOp::create(FileLineColLoc::get(&context, name, 1, 1));
    module->getBody()->getOperations().splice(module->getBody()->end(), block.getOperations());
  }
  if (failed(verify(*module)))
    return nullptr;
  return module;
}

static LogicalResult checkSize(uint64_t bytes, StringRef name, MLIRContext &context) {
  if (bytes <= limits::programBytes)
    return success();
  return emitFileError(context, name)
         << "the program has " << bytes << " bytes, and the limit is "
         << (limits::programBytes >> 30) << " GiB; make its weights arguments, and bind them with "
         << "--params";
}

OwningOpRef<ModuleOp> loadSource(StringRef bytes, StringRef name, MLIRContext &context,
                                 SourceMgr &sources) {
  if (failed(checkSize(bytes.size(), name, context)))
    return nullptr;
  return load(MemoryBuffer::getMemBufferCopy(bytes, name), context, sources);
}

OwningOpRef<ModuleOp> loadSourceFile(StringRef path, MLIRContext &context, SourceMgr &sources) {
  if (path != "-" && llvm::sys::fs::is_directory(path)) {
    emitFileError(context, path) << "this is a folder; name the .mlir file in it";
    return nullptr;
  }
  uint64_t size = 0;
  if (path != "-" && !llvm::sys::fs::file_size(path, size) &&
      failed(checkSize(size, path, context)))
    return nullptr;
  llvm::ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer) {
    emitFileError(context, path) << "cannot read the file: " << buffer.getError().message();
    return nullptr;
  }
  return load(std::move(*buffer), context, sources);
}

} // namespace kasuri
