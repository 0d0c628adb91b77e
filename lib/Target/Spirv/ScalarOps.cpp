// Arithmetic on one lane. Operands are first widened to a type that every device computes in (a
// bool to an i32, a half to an f32), and results are then narrowed back to their own type.

#include "Target/Spirv/ScalarOps.h"

#include "Target/Spirv/ExactFloat.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace kasuri {

static bool isHalf(Type type) { return type.isF16() || type.isBF16(); }
static unsigned widthOf(Type type) { return type.isIndex() ? 32 : type.getIntOrFloatBitWidth(); }

static Value widen(ShaderBuilder &b, Value value, Type type) {
  if (type.isInteger(1))
    return b.select(value, b.i32(1), b.i32(0));
  return isHalf(type) ? emitHalfToFloat(b, value, type) : value;
}

static Type widenedType(ShaderBuilder &b, Type type) {
  if (type.isInteger(1))
    return b.getI32Type();
  return isHalf(type) ? b.getF32Type() : b.registerType(type);
}

static Value narrow(ShaderBuilder &b, Value value, Type type) {
  if (isHalf(type))
    return emitFloatToHalf(b, value, type);
  unsigned width = widthOf(type);
  if (width >= 32 || value.getType() == type)
    return value;
  value = b.emit<spirv::BitwiseAndOp>(value, (uint64_t{1} << width) - 1);
  return width == 1 ? b.test<spirv::INotEqualOp>(value, 0) : value;
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static bool hasSignedOperands(Operation *op) {
  using enum arith::CmpIPredicate;
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate());
  return isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp,
             arith::MinSIOp, arith::MaxSIOp, arith::ShRSIOp, arith::ExtSIOp, arith::IndexCastOp,
             arith::SIToFPOp, arith::MulSIExtendedOp>(op);
}

static Value signExtend(ShaderBuilder &b, Value value, unsigned width) {
  if (width >= 32)
    return value;
  return b.emit<spirv::ShiftRightArithmeticOp>(b.emit<spirv::ShiftLeftLogicalOp>(value, 32 - width),
                                               32 - width);
}

/// Lavapipe 22.3 gets comparisons wrong on the result of a widening `OpSConvert`.
static Value emitSignedResize(ShaderBuilder &b, Value value, Type type) {
  if (value.getType() == type || !type.isInteger(64))
    return b.resize(value, type);
  constexpr uint64_t signBit = uint64_t{1} << 31;
  return b.emit<spirv::ISubOp>(b.resize(b.emit<spirv::BitwiseXorOp>(value, signBit), type),
                               signBit);
}

static Value emitIntegerCompare(ShaderBuilder &b, arith::CmpIPredicate predicate, Value x,
                                Value y) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return b.test<spirv::IEqualOp>(x, y);
  case ne:
    return b.test<spirv::INotEqualOp>(x, y);
  case slt:
    return b.test<spirv::SLessThanOp>(x, y);
  case sle:
    return b.test<spirv::SLessThanEqualOp>(x, y);
  case sgt:
    return b.test<spirv::SGreaterThanOp>(x, y);
  case sge:
    return b.test<spirv::SGreaterThanEqualOp>(x, y);
  case ult:
    return b.test<spirv::ULessThanOp>(x, y);
  case ule:
    return b.test<spirv::ULessThanEqualOp>(x, y);
  case ugt:
    return b.test<spirv::UGreaterThanOp>(x, y);
  case uge:
    return b.test<spirv::UGreaterThanEqualOp>(x, y);
  }
  llvm_unreachable("unknown predicate");
}

/// The divisions that need a remainder. Vulkan leaves `OpSRem` undefined for negative operands.
static Value emitDivisionWithRemainder(ShaderBuilder &b, Operation *op, Value x, Value y) {
  bool isUnsigned = isa<arith::CeilDivUIOp>(op);
  Value quotient = isUnsigned ? b.emit<spirv::UDivOp>(x, y) : b.emit<spirv::SDivOp>(x, y);
  Value remainder = b.emit<spirv::ISubOp>(x, b.emit<spirv::IMulOp>(quotient, y));
  if (isa<arith::RemSIOp>(op))
    return remainder;

  bool roundsDown = isa<arith::FloorDivSIOp>(op);
  Value adjusts = b.test<spirv::INotEqualOp>(remainder, 0);
  if (!isUnsigned) {
    Value signs = b.emit<spirv::BitwiseXorOp>(x, y);
    adjusts = b.test<spirv::LogicalAndOp>(
        adjusts, roundsDown ? b.test<spirv::SLessThanOp>(signs, 0)
                            : b.test<spirv::SGreaterThanEqualOp>(signs, 0));
  }
  return b.select(adjusts, b.emit<spirv::IAddOp>(quotient, roundsDown ? -1 : 1), quotient);
}

/// The low and high words of an i64.
static std::pair<Value, Value> split(ShaderBuilder &b, Value value) {
  return {b.resize(value, b.getI32Type()),
          b.resize(b.emit<spirv::ShiftRightLogicalOp>(value, 32), b.getI32Type())};
}

// Vulkan counts bits only in 32-bit words.
static Value emitPopulationCount(ShaderBuilder &b, Value value, unsigned width) {
  if (width <= 32)
    return b.emit<spirv::BitCountOp>(value);
  auto [low, high] = split(b, value);
  return b.resize(
      b.emit<spirv::IAddOp>(b.emit<spirv::BitCountOp>(low), b.emit<spirv::BitCountOp>(high)),
      value.getType());
}

static Value emitLeadingZeros(ShaderBuilder &b, Value value, unsigned width) {
  // The dialect lacks OpenCL's `clz`, so this sets every bit below the highest and counts them.
  if (b.isOpenCl()) {
    for (unsigned shift = 1; shift < width; shift *= 2)
      value = b.emit<spirv::BitwiseOrOp>(value, b.emit<spirv::ShiftRightLogicalOp>(value, shift));
    return b.emit<spirv::ISubOp>(b.integer(value.getType(), width),
                                 b.emit<spirv::BitCountOp>(value));
  }
  // `FindUMsb` gives -1 for zero.
  auto count = [&](Value word, unsigned bits) {
    return b.emit<spirv::ISubOp>(b.i32(bits - 1), b.emit<spirv::GLFindUMsbOp>(word));
  };
  if (width <= 32)
    return count(value, width);
  auto [low, high] = split(b, value);
  return b.resize(b.select(b.test<spirv::IEqualOp>(high, 0), count(low, 64), count(high, 32)),
                  value.getType());
}

/// The upper `width` bits of a product.
static Value emitMultiplyHigh(ShaderBuilder &b, Value x, Value y, unsigned width, bool isSigned) {
  auto add = [&](Value lhs, Value rhs) { return b.emit<spirv::IAddOp>(lhs, rhs); };
  auto multiply = [&](Value lhs, Value rhs) { return b.emit<spirv::IMulOp>(lhs, rhs); };
  if (width <= 16)
    return b.emit<spirv::ShiftRightLogicalOp>(multiply(x, y), width);
  if (width == 32 && b.isOpenCl() && b.target.hasI64) {
    auto extend = [&](Value value) {
      return isSigned ? emitSignedResize(b, value, b.getI64Type())
                      : b.resize(value, b.getI64Type());
    };
    return split(b, multiply(extend(x), extend(y))).second;
  }
  if (width == 32 && !b.isOpenCl()) {
    Type pair = spirv::StructType::get({x.getType(), x.getType()});
    return b.extract(isSigned ? b.emit<spirv::SMulExtendedOp>(pair, {x, y})
                              : b.emit<spirv::UMulExtendedOp>(pair, {x, y}),
                     1);
  }

  // Shading languages have no 64-bit form of those instructions, so drivers rarely meet one.
  // OpenCL's meet neither form.
  auto low = [&](Value value) {
    return b.emit<spirv::BitwiseAndOp>(value, UINT64_MAX >> (64 - width / 2));
  };
  auto high = [&](Value value) { return b.emit<spirv::ShiftRightLogicalOp>(value, width / 2); };
  Value middle = add(multiply(high(x), low(y)), high(multiply(low(x), low(y))));
  Value carry = high(add(multiply(low(x), high(y)), low(middle)));
  Value result = add(add(multiply(high(x), high(y)), high(middle)), carry);
  if (!isSigned)
    return result;
  auto ifNegative = [&](Value sign, Value value) {
    return b.emit<spirv::BitwiseAndOp>(b.emit<spirv::ShiftRightArithmeticOp>(sign, width - 1),
                                       value);
  };
  return b.emit<spirv::ISubOp>(result, add(ifNegative(x, y), ifNegative(y, x)));
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

static Value emitIsNan(ShaderBuilder &b, Value value) {
  return b.emit<spirv::IsNanOp>(b.getI1Type(), value);
}

static Value emitFloatCompare(ShaderBuilder &b, arith::CmpFPredicate predicate, Value x, Value y) {
  using enum arith::CmpFPredicate;
  auto negate = [&](arith::CmpFPredicate opposite) {
    return b.emit<spirv::LogicalNotOp>(emitFloatCompare(b, opposite, x, y));
  };
  switch (predicate) {
  case AlwaysFalse:
    return b.integer(b.getI1Type(), 0);
  case OEQ:
    return b.test<spirv::FOrdEqualOp>(x, y);
  case OGT:
    return b.test<spirv::FOrdGreaterThanOp>(x, y);
  case OGE:
    return b.test<spirv::FOrdGreaterThanEqualOp>(x, y);
  case OLT:
    return b.test<spirv::FOrdLessThanOp>(x, y);
  case OLE:
    return b.test<spirv::FOrdLessThanEqualOp>(x, y);
  case ONE:
    return b.test<spirv::FOrdNotEqualOp>(x, y);
  case UNO:
    return b.test<spirv::LogicalOrOp>(emitIsNan(b, x), emitIsNan(b, y));
  case ORD:
    return negate(UNO);
  case UEQ:
    return negate(ONE);
  case UGT:
    return negate(OLE);
  case UGE:
    return negate(OLT);
  case ULT:
    return negate(OGE);
  case ULE:
    return negate(OGT);
  case UNE:
    return negate(OEQ);
  case AlwaysTrue:
    return negate(AlwaysFalse);
  }
  llvm_unreachable("unknown predicate");
}

//===----------------------------------------------------------------------===//
// Dispatch
//===----------------------------------------------------------------------===//

/// Emits `Instruction` if `op` is one of `Sources`.
template <typename Instruction, typename... Sources>
static bool translate(ShaderBuilder &b, Operation *op, Type type, ValueRange in, Value &result) {
  if (isa<Sources...>(op))
    result = b.emit<Instruction>(type, in);
  return static_cast<bool>(result);
}

/// The ops that are one instruction on widened operands.
static Value emitInstruction(ShaderBuilder &b, Operation *op, Type type, ValueRange in) {
  using namespace spirv;
  Value result;
  bool found = translate<IAddOp, arith::AddIOp>(b, op, type, in, result) ||
               translate<ISubOp, arith::SubIOp>(b, op, type, in, result) ||
               translate<IMulOp, arith::MulIOp>(b, op, type, in, result) ||
               translate<SDivOp, arith::DivSIOp>(b, op, type, in, result) ||
               translate<UDivOp, arith::DivUIOp>(b, op, type, in, result) ||
               translate<UModOp, arith::RemUIOp>(b, op, type, in, result) ||
               translate<GLSMinOp, arith::MinSIOp>(b, op, type, in, result) ||
               translate<GLSMaxOp, arith::MaxSIOp>(b, op, type, in, result) ||
               translate<GLUMinOp, arith::MinUIOp>(b, op, type, in, result) ||
               translate<GLUMaxOp, arith::MaxUIOp>(b, op, type, in, result) ||
               translate<BitwiseAndOp, arith::AndIOp>(b, op, type, in, result) ||
               translate<BitwiseOrOp, arith::OrIOp>(b, op, type, in, result) ||
               translate<BitwiseXorOp, arith::XOrIOp>(b, op, type, in, result) ||
               translate<ShiftLeftLogicalOp, arith::ShLIOp>(b, op, type, in, result) ||
               translate<ShiftRightLogicalOp, arith::ShRUIOp>(b, op, type, in, result) ||
               translate<ShiftRightArithmeticOp, arith::ShRSIOp>(b, op, type, in, result) ||
               translate<FAddOp, arith::AddFOp>(b, op, type, in, result) ||
               translate<FSubOp, arith::SubFOp>(b, op, type, in, result) ||
               translate<FMulOp, arith::MulFOp>(b, op, type, in, result) ||
               translate<FNegateOp, arith::NegFOp>(b, op, type, in, result) ||
               translate<GLFmaOp, math::FmaOp>(b, op, type, in, result) ||
               translate<GLFAbsOp, math::AbsFOp>(b, op, type, in, result) ||
               translate<GLFloorOp, math::FloorOp>(b, op, type, in, result) ||
               translate<GLCeilOp, math::CeilOp>(b, op, type, in, result) ||
               translate<GLRoundEvenOp, math::RoundEvenOp>(b, op, type, in, result) ||
               translate<ConvertSToFOp, arith::SIToFPOp>(b, op, type, in, result) ||
               translate<ConvertUToFOp, arith::UIToFPOp>(b, op, type, in, result) ||
               translate<ConvertFToSOp, arith::FPToSIOp>(b, op, type, in, result) ||
               translate<ConvertFToUOp, arith::FPToUIOp>(b, op, type, in, result);
  return found ? result : nullptr;
}

/// The one result of `op`, as a `type`. The first operand had `width` bits before it was widened.
static Value emitWidened(ShaderBuilder &b, Operation *op, Type type, unsigned width,
                         ArrayRef<Value> in) {
  // OpenCL's `fma` always rounds once, even if that takes it a hundred instructions.
  if (isa<math::FmaOp>(op) && b.isOpenCl() && !b.target.hasFusedMultiplyAdd)
    return b.emit<spirv::FAddOp>(b.emit<spirv::FMulOp>(in[0], in[1]), in[2]);
  if (isa<math::RoundEvenOp>(op) && type.isF64() && !b.isOpenCl())
    return emitRoundEven(b, in[0]);
  if (Value result = emitInstruction(b, op, type, in))
    return result;

  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return emitIntegerCompare(b, compare.getPredicate(), in[0], in[1]);
  if (isa<arith::RemSIOp, arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
    return emitDivisionWithRemainder(b, op, in[0], in[1]);
  if (isa<arith::ExtUIOp, arith::TruncIOp, arith::IndexCastUIOp>(op))
    return b.resize(in[0], type);
  if (isa<arith::ExtSIOp, arith::IndexCastOp>(op))
    return emitSignedResize(b, in[0], type);
  if (isa<math::CtPopOp>(op))
    return emitPopulationCount(b, in[0], width);
  if (isa<math::CountLeadingZerosOp>(op))
    return emitLeadingZeros(b, in[0], width);

  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return emitFloatCompare(b, compare.getPredicate(), in[0], in[1]);
  if (isa<arith::DivFOp>(op))
    return emitDivide(b, in[0], in[1]);
  if (isa<math::SqrtOp>(op))
    return emitSquareRoot(b, in[0]);
  if (isa<math::CopySignOp>(op))
    return emitCopySign(b, in[0], in[1]);
  if (isa<math::TruncOp>(op))
    return emitCopySign(b, b.emit<spirv::GLFloorOp>(b.emit<spirv::GLFAbsOp>(in[0])), in[0]);
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
    return emitExtremum(b, in[0], in[1], isa<arith::MaximumFOp>(op));
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
    return emitExtremum(b, b.select(emitIsNan(b, in[0]), in[1], in[0]),
                        b.select(emitIsNan(b, in[1]), in[0], in[1]), isa<arith::MaxNumFOp>(op));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    // An f64 becomes a half in one step, so that it is rounded once.
    bool converts = in[0].getType() != type && !isHalf(getElementTypeOrSelf(op->getResult(0)));
    return converts ? b.emit<spirv::FConvertOp>(type, in[0]) : in[0];
  }
  return nullptr;
}

/// The ops that need no widening.
static Value emitUnwidened(ShaderBuilder &b, Operation *op, ArrayRef<Value> in) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::SelectOp>(op))
    return b.select(in[0], in[1], in[2]);
  if (isa<arith::BitcastOp>(op))
    return b.bitcast(in[0], b.registerType(type));
  Value result;
  bool found = type.isInteger(1) &&
               (translate<spirv::LogicalAndOp, arith::AndIOp>(b, op, type, in, result) ||
                translate<spirv::LogicalOrOp, arith::OrIOp>(b, op, type, in, result) ||
                translate<spirv::LogicalNotEqualOp, arith::XOrIOp>(b, op, type, in, result));
  return found ? result : nullptr;
}

Lanes emitScalarOp(ShaderBuilder &b, Operation *op, ArrayRef<Value> operands) {
  if (Value result = emitUnwidened(b, op, operands))
    return {result};

  bool isSigned = hasSignedOperands(op);
  unsigned width = widthOf(getElementTypeOrSelf(op->getOperand(0)));
  Lanes in;
  for (auto [value, source] : llvm::zip_equal(operands, op->getOperands())) {
    in.push_back(widen(b, value, getElementTypeOrSelf(source)));
    if (isSigned)
      in.back() = signExtend(b, in.back(), width);
  }

  Type type = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp>(op))
    for (Value &operand : in)
      operand = b.hideIfFoldable(operand);
  if (isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op))
    return {narrow(b, b.emit<spirv::IMulOp>(in[0], in[1]), type),
            narrow(b, emitMultiplyHigh(b, in[0], in[1], width, isSigned), type)};
  if (isa<arith::AddUIExtendedOp>(op)) {
    Value sum = narrow(b, b.emit<spirv::IAddOp>(in[0], in[1]), type);
    return {sum, b.test<spirv::ULessThanOp>(widen(b, sum, type), in[0])};
  }
  if (Value result = emitWidened(b, op, widenedType(b, type), width, in))
    return {narrow(b, result, type)};
  return {};
}

Value emitScalarConstant(ShaderBuilder &b, TypedAttr value) {
  Type type = b.registerType(value.getType());
  auto real = dyn_cast<FloatAttr>(value);
  // Lavapipe turns `x + 0` into `x` and `x * 0` into 0, whatever the shader asks for.
  if (real && real.getValue().isZero() && !b.isOpenCl())
    return b.hiddenZero(real);
  if (type == value.getType())
    return b.constant(value);
  APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(value).getValue();
  return b.integer(type, bits.getZExtValue());
}

} // namespace kasuri
