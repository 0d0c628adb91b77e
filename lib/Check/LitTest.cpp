// A folder that lit runs as it is: one kernel's program, its inputs, and a configuration.

#include "kasuri/Check/Checker.h"

using namespace mlir;

namespace kasuri::check {

static constexpr StringLiteral configuration = R"(import atexit
import os
import shutil
import tempfile

import lit.formats

config.name = "kasuri-kernel"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
# lit drops the variables that choose a driver and its devices.
config.environment = dict(os.environ)
config.test_source_root = __file__.removesuffix("lit.cfg.py")
config.test_exec_root = tempfile.mkdtemp()
atexit.register(shutil.rmtree, config.test_exec_root)
)";

static std::string toNpy(const reference::Tensor &tensor) {
  KsElementType type = viewOf(tensor).elementType;
  auto [name, kind, bytes] = printing::traitsOf(type);
  std::string header = llvm::formatv("{{'descr': '{0}{1}{2}', 'fortran_order': False, 'shape': (",
                                     bytes == 1 ? '|' : '<',
                                     type == KS_I1     ? 'b'
                                     : type == KS_BF16 ? 'V'
                                                       : kind,
                                     bytes);
  for (int64_t size : tensor.shape())
    header += std::to_string(size) + ",";
  header += "), }";
  std::string file("\x93NUMPY\1\0", 8);
  header.resize(llvm::alignTo(file.size() + 2 + header.size() + 1, 64) - file.size() - 3, ' ');
  header += '\n';
  file += {static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file + header + std::string(tensor.bytes().begin(), tensor.bytes().end());
}

void writeTest(const Finding &finding, const Checks &checks,
               function_ref<void(const std::string &, StringRef)> write) {
  constexpr int64_t longestLiteral = 16;
  std::string test;
  llvm::raw_string_ostream stream(test);
  for (StringRef line : llvm::split(finding.text, '\n'))
    stream << "// " << line << "\n";
  stream << "// RUN: kasuri run %s --device " << checks.device << " --quiet"
         << (checks.verify ? " --verify" : "") << (checks.checkNan ? " --check-nan" : "");
  if (checks.verify && checks.rule.isExact)
    stream << " --exact";
  else if (checks.verify && checks.rule.tolerance)
    stream << " --tolerance " << printing::toChars(*checks.rule.tolerance);
  for (auto [position, input] : llvm::enumerate(finding.launch.inputs)) {
    stream << " \\\n// RUN:   --input ";
    if (input.elementCount() <= longestLiteral) {
      stream << printing::formatLiteral(viewOf(input));
      continue;
    }
    std::string file = "input-" + std::to_string(position) + ".npy";
    stream << "\"%S/" << file << "\"";
    write(file, toNpy(input));
  }
  stream << "\n\n" << finding.launch.program << "\n";
  write("kernel.mlir", test);
  write("lit.cfg.py", configuration);
}

} // namespace kasuri::check
