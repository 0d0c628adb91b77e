#include "Kernel.h"

#include "kasuri-c/Compiler.h"

#include <array>
#include <stdexcept>

#include <dlfcn.h>

namespace kasuri::sweep {

static void check(KsStatus status, const char *(*message)() = ksLastError) {
  if (status != KS_OK)
    throw std::runtime_error(message());
}

/// Owns what `create` stores through its last parameter.
template <typename Handle, typename Create>
static std::shared_ptr<Handle> own(Create create, void (*destroy)(Handle *),
                                   const char *(*message)() = ksLastError) {
  Handle *handle = nullptr;
  check(create(&handle), message);
  return {handle, destroy};
}

Device::Device(const std::string &name, const std::string &target)
    : device(own([&](KsDevice **out) { return ksDeviceOpen(name.c_str(), out); }, ksDeviceDestroy)),
      compileTarget(target.empty() ? ksDeviceGetInfo(get())->target : target) {}

/// An op of `ks` takes whole tensors. One of `math` or `arith` goes in a linalg body.
static std::string programFor(std::string_view op, int arity, const std::string &element) {
  std::string text = "!e = " + element + "\n!t = tensor<?x!e>\n";
  text += "func.func @main(%xs: !t, %ys: !t) -> !t {\n  %results = ";
  if (op.starts_with("ks.")) {
    text += std::string(op) + (arity == 2 ? " %xs, %ys" : " %xs") + " : !t\n";
  } else {
    text += "linalg.map ins(%xs, %ys : !t, !t) outs(%xs : !t) (%x: !e, %y: !e, %unread: !e) {\n";
    text += "    %result = " + std::string(op) + (arity == 2 ? " %x, %y" : " %x") + " : !e\n";
    text += "    linalg.yield %result : !e\n  }\n";
  }
  return text + "  return %results : !t\n}\n";
}

/// Linked, the compiler would lend its LLVM to a driver that was built for another.
static void *findInCompiler(const char *symbol) {
  static void *library = dlopen("libkasuri-compiler.so", RTLD_LAZY | RTLD_LOCAL);
  void *address = library ? dlsym(library, symbol) : nullptr;
  if (!address)
    throw std::runtime_error(dlerror());
  return address;
}

#define COMPILER(name) reinterpret_cast<decltype(&(name))>(findInCompiler(#name))

static std::string compile(const std::string &text, const std::string &target) {
  auto source = own(
      [&](KsSource **out) {
        return COMPILER(ksSourceCreate)(text.data(), text.size(), "sweep", out);
      },
      COMPILER(ksSourceDestroy), COMPILER(ksCompilerMessages));
  auto options = own(
      [](KsCompileOptions **out) { return COMPILER(ksCompileOptionsCreate)(KS_FORM_MODULE, out); },
      COMPILER(ksCompileOptionsDestroy), COMPILER(ksCompilerMessages));
  check(COMPILER(ksCompileOptionsAddTarget)(options.get(), target.c_str()),
        COMPILER(ksCompilerMessages));
  std::string module;
  auto append = [](void *module, const char *, const void *bytes, size_t size) {
    static_cast<std::string *>(module)->append(static_cast<const char *>(bytes), size);
    return KS_OK;
  };
  check(COMPILER(ksCompile)(source.get(), options.get(), append, &module),
        COMPILER(ksCompilerMessages));
  return module;
}

template <typename Real>
constexpr KsElementType elementType = sizeof(Real) == 4 ? KS_F32 : KS_F64;

template <typename Real>
Kernel<Real>::Kernel(const Device &device, std::string_view op, int arity) : device(device) {
  std::string bytes =
      compile(programFor(op, arity, ksElementTypeName(elementType<Real>)), device.target());
  auto module = own(
      [&](KsModule **out) {
        return ksModuleCreate(bytes.data(), bytes.size(), KS_MODULE_COPY, out);
      },
      ksModuleDestroy);
  program = own([&](KsProgram **out) { return ksProgramCreate(module.get(), device.get(), out); },
                ksProgramDestroy);
}

template <typename Real>
void Kernel<Real>::operator()(std::span<const Real> x, std::span<const Real> y,
                              std::span<Real> result) const {
  auto length = static_cast<int64_t>(x.size());
  size_t bytes = x.size_bytes();
  std::array<std::shared_ptr<KsBuffer>, 3> buffers;
  std::array<KsTensor, 3> tensors;
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i] = own([&](KsBuffer **out) { return ksBufferCreate(device.get(), bytes, out); },
                     ksBufferDestroy);
    tensors[i] = {
        .buffer = buffers[i].get(), .elementType = elementType<Real>, .rank = 1, .shape = &length};
  }
  check(ksBufferUpload(buffers[0].get(), 0, x.data(), bytes));
  check(ksBufferUpload(buffers[1].get(), 0, y.data(), bytes));
  check(ksProgramCall(program.get(), 0, tensors.data(), 2, &tensors[2], 1, nullptr));
  check(ksBufferDownload(buffers[2].get(), 0, result.data(), bytes));
}

template class Kernel<float>;
template class Kernel<double>;

} // namespace kasuri::sweep
