#include "Target/Spirv/ShaderMemory.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace kasuri {

constexpr unsigned wordBits = 32;
constexpr uint64_t widestAccessBytes = 16;

static spirv::StructType getBlockType(ArrayRef<Type> members, ArrayRef<uint32_t> offsets) {
  spirv::StructType::StructDecorationInfo block(spirv::Decoration::Block,
                                                UnitAttr::get(members.front().getContext()));
  return spirv::StructType::get(members, offsets, {}, block);
}

ShaderMemory::ShaderMemory(ShaderBuilder &builder, gpu::GPUFuncOp kernel) : b(builder) {
  unsigned binding = 0;
  for (Value argument : kernel.getArguments().take_front(kernel.getNumArguments())) {
    if (auto type = dyn_cast<MemRefType>(argument.getType()))
      arrays[argument] = Array{type, binding++};
    else
      scalars.push_back(argument);
  }
  unsigned position = 0;
  for (Value attribution : kernel.getWorkgroupAttributions())
    arrays[attribution] =
        Array{cast<MemRefType>(attribution.getType()), position++, spirv::StorageClass::Workgroup};
  for (auto array : kernel.front().getOps<memref::AllocaOp>())
    if (array.getType().getRank() == 1 && array.getType().hasStaticShape())
      arrays[array] = Array{array.getType(), position++, spirv::StorageClass::Private};
  for (auto &[memref, array] : arrays) {
    if (!isa<FloatType>(array.type.getElementType()) ||
        llvm::none_of(memref.getUsers(), llvm::IsaPred<memref::AtomicRMWOp>))
      continue;
    array.floatType = array.type.getElementType();
    array.type =
        cast<MemRefType>(array.type.clone(b.getIntegerType(array.type.getElementTypeBitWidth())));
  }
}

void ShaderMemory::loadScalars(DenseMap<Value, Lanes> &values) {
  if (b.isOpenCl())
    return declareOpenClParameters(values);
  SmallVector<Value> used;
  SmallVector<uint32_t> offsets;
  uint32_t end = 0;
  for (Value scalar : scalars) {
    uint32_t bytes = scalar.getType().getIntOrFloatBitWidth() / 8;
    end = llvm::alignTo(end, bytes) + bytes;
    // An unused i64 must not cost the capability.
    if (scalar.use_empty())
      continue;
    used.push_back(scalar);
    offsets.push_back(end - bytes);
  }
  if (used.empty())
    return;

  Type type = getBlockType(llvm::to_vector(ValueRange(used).getTypes()), offsets);
  Value block =
      b.addressOf(b.createGlobal("push.constants", type, spirv::StorageClass::PushConstant));
  for (auto [member, scalar] : llvm::enumerate(used))
    values[scalar] = {b.load(spirv::AccessChainOp::create(b, b.loc(), block, b.i32(member)))};
}

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

int64_t ShaderMemory::chooseAccessLanes(const Array &array, int64_t count,
                                        uint64_t alignment) const {
  uint64_t elementBytes = array.type.getElementTypeBitWidth() / 8;
  uint64_t bytes = std::min(llvm::MinAlign(count * elementBytes, alignment), widestAccessBytes);
  // OpenCL's vectors have a lane for each element, and the dialect's parser takes at most four.
  if (b.isOpenCl())
    bytes = std::min(bytes, 4 * elementBytes);
  bool hasViews = b.isOpenCl() ? array.storage != spirv::StorageClass::Private : array.isBuffer();
  if (!hasViews || bytes <= elementBytes || bytes < wordBits / 8)
    return 1;
  return static_cast<int64_t>(bytes / elementBytes);
}

Type ShaderMemory::accessType(const Array &array, int64_t lanes) {
  Type element = array.type.getElementType();
  unsigned bits = element.getIntOrFloatBitWidth();
  if (bits < wordBits && lanes == 1)
    return b.getIntegerType(bits);
  // C's aliasing rules forbid packing narrow elements into words.
  if (bits < wordBits && b.isOpenCl())
    return VectorType::get(lanes, b.getIntegerType(bits));
  int64_t components = bits < wordBits ? lanes * bits / wordBits : lanes;
  Type component = b.registerType(element);
  return components == 1 ? component : VectorType::get(components, component);
}

spirv::GlobalVariableOp ShaderMemory::declareView(const Array &array, int64_t lanes) {
  using spirv::Capability;
  Type type = accessType(array, lanes);
  if (type.isInteger(8))
    b.require(array.isBuffer() ? Capability::StorageBuffer8BitAccess : Capability::Int8);
  if (type.isInteger(16))
    b.require(array.isBuffer() ? Capability::StorageBuffer16BitAccess : Capability::Int16);

  if (!array.isBuffer()) {
    // SPIR-V has no empty arrays.
    int64_t size = std::max<int64_t>(array.type.getNumElements(), 1);
    return b.createGlobal(
        Twine(array.storage == spirv::StorageClass::Private ? "private." : "workgroup.") +
            Twine(array.position),
        spirv::ArrayType::get(type, size), array.storage);
  }
  unsigned stride = lanes * array.type.getElementTypeBitWidth() / 8;
  spirv::GlobalVariableOp view =
      b.createGlobal("buffer" + Twine(array.position) + ".x" + Twine(lanes),
                     getBlockType(spirv::RuntimeArrayType::get(type, stride), {0u}),
                     spirv::StorageClass::StorageBuffer);
  view.setDescriptorSet(0);
  view.setBinding(array.position);
  return view;
}

Value ShaderMemory::pointTo(Array &array, Value index, int64_t offset, int64_t lanes) {
  if (offset != 0)
    index = b.emit<spirv::IAddOp>(index, offset);
  if (b.isOpenCl())
    return castPointer(advancePointer(array.base, index), accessType(array, lanes));
  spirv::GlobalVariableOp &view = array.views[lanes];
  if (!view)
    view = declareView(array, lanes);
  if (lanes != 1)
    index = b.emit<spirv::ShiftRightLogicalOp>(index, llvm::Log2_64(lanes));
  Lanes path;
  if (array.isBuffer())
    path.push_back(b.i32(0));
  path.push_back(index);
  return spirv::AccessChainOp::create(b, b.loc(), b.addressOf(view), path);
}

std::pair<Value, spirv::Scope> ShaderMemory::pointToAtomic(Value memref, Value index) {
  Array &array = arrays[memref];
  array.isRead = array.isWritten = true;
  return {pointTo(array, index, 0, 1),
          array.isBuffer() || b.isOpenCl() ? spirv::Scope::Device : spirv::Scope::Workgroup};
}

void ShaderMemory::decorateBuffers(bool hasBarrier, bool ordersBuffers) {
  if (b.isOpenCl())
    return restrictOpenClBuffers(hasBarrier);
  for (auto &[memref, array] : arrays) {
    if (!array.isBuffer())
      continue;
    for (auto [lanes, view] : array.views) {
      if (!array.isWritten)
        view->setAttr("non_writable", b.getUnitAttr());
      bool viewsConflict = array.isWritten && array.views.size() > 1;
      view->setAttr(viewsConflict ? "aliased" : "restrict", b.getUnitAttr());
      // A barrier orders one thread's stores before another's accesses only in a coherent buffer.
      if (hasBarrier && array.isWritten && (array.isRead || ordersBuffers))
        view->setAttr("coherent", b.getUnitAttr());
    }
  }
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

Lanes ShaderMemory::load(Value memref, Value index, int64_t count, uint64_t alignment) {
  Array &array = arrays[memref];
  array.isRead = true;
  int64_t lanes = chooseAccessLanes(array, count, alignment);
  unsigned bits = array.type.getElementTypeBitWidth();
  int64_t lanesPerComponent = b.isOpenCl() ? 1 : std::max(wordBits / bits, 1U);

  Lanes values;
  for (int64_t offset = 0; offset < count; offset += lanes) {
    Value loaded = b.load(pointTo(array, index, offset, lanes));
    if (lanes == 1) {
      values.push_back(bits < wordBits ? b.resize(loaded, b.getI32Type()) : loaded);
      continue;
    }
    for (int64_t i = 0; i < lanes / lanesPerComponent; ++i) {
      Value component = isa<VectorType>(loaded.getType()) ? b.extract(loaded, i) : loaded;
      if (lanesPerComponent == 1) {
        values.push_back(bits < wordBits ? b.resize(component, b.getI32Type()) : component);
        continue;
      }
      for (unsigned shift = 0; shift < wordBits; shift += bits)
        values.push_back(b.emit<spirv::BitwiseAndOp>(
            b.emit<spirv::ShiftRightLogicalOp>(component, shift), (1U << bits) - 1));
    }
  }
  if (array.floatType)
    for (Value &value : values)
      value = b.bitcast(value, array.floatType);
  return values;
}

void ShaderMemory::store(Value memref, Value index, ArrayRef<Value> values, uint64_t alignment) {
  Array &array = arrays[memref];
  array.isWritten = true;
  int64_t count = std::ssize(values);
  int64_t lanes = chooseAccessLanes(array, count, alignment);
  Type type = accessType(array, lanes);
  unsigned bits = array.type.getElementTypeBitWidth();

  for (int64_t offset = 0; offset < count; offset += lanes) {
    Lanes components;
    for (auto [lane, value] : llvm::enumerate(values.slice(offset, lanes))) {
      unsigned shift = b.isOpenCl() ? 0 : lane * bits % wordBits;
      if (shift == 0)
        components.push_back(array.floatType ? b.bitsOf(value) : value);
      else
        components.back() = b.emit<spirv::BitwiseOrOp>(
            components.back(), b.emit<spirv::ShiftLeftLogicalOp>(value, shift));
    }
    for (Value &component : components)
      component = b.resize(component, getElementTypeOrSelf(type));
    Value stored = isa<VectorType>(type) ? b.emit<spirv::CompositeConstructOp>(type, components)
                                         : components.front();
    b.store(pointTo(array, index, offset, lanes), stored);
  }
}

} // namespace kasuri
