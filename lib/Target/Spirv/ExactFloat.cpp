// Vulkan allows 2.5 ULP of error in a division, over a limited range, and more in a square root.
// The usual repair computes the residual `a - q * b` with a fused multiply-add, which Vulkan does
// not promise either. Here the residual is computed on the significands as integers: the product
// overflows, but its high bits cancel against the dividend's, so wrapping arithmetic is exact.
// OpenCL allows as much in f32, and there the residual decides the rounding too.

#include "Target/Spirv/ExactFloat.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace mlir::spirv;

namespace kasuri {
namespace {

/// The layout of an IEEE binary type.
struct Format {
  explicit Format(Type type)
      : width(type.getIntOrFloatBitWidth()),
        fractionBits(static_cast<int>(cast<FloatType>(type).getFPMantissaWidth()) - 1),
        bias((uint64_t{1} << (width - fractionBits - 2)) - 1) {}

  uint64_t signBit() const { return uint64_t{1} << (width - 1); }
  uint64_t hiddenBit() const { return uint64_t{1} << fractionBits; }
  uint64_t infinity() const { return signBit() - hiddenBit(); }

  unsigned width;
  int fractionBits;
  uint64_t bias;
};

/// A magnitude as `fraction * 2^exponent`.
struct Decomposed {
  /// In [1, 2).
  Value fraction;
  /// The fraction as an integer, with the hidden bit.
  Value significand;
  Value exponent;
  /// Whether the value is finite and not zero; if not, the other fields mean nothing.
  Value isRegular;
};

} // namespace

/// `value >> shift`, with ties to even. `shift` is at least 1.
static Value shiftRightToNearest(ShaderBuilder &b, Value value, Value shift) {
  Value odd = b.emit<BitwiseAndOp>(b.emit<ShiftRightLogicalOp>(value, shift), 1);
  Value underHalf = b.emit<ISubOp>(
      b.emit<ShiftLeftLogicalOp>(b.integer(value.getType(), 1), b.emit<ISubOp>(shift, 1)), 1);
  return b.emit<ShiftRightLogicalOp>(b.emit<IAddOp>(value, b.emit<IAddOp>(underHalf, odd)), shift);
}

//===----------------------------------------------------------------------===//
// f16 and bf16
//===----------------------------------------------------------------------===//

Value emitHalfToFloat(ShaderBuilder &b, Value bits, Type half) {
  Type f32 = b.getF32Type();
  if (half.isBF16())
    return b.bitcast(b.emit<ShiftLeftLogicalOp>(bits, 16), f32);

  Format from(half), to(f32);
  Value magnitude = b.emit<BitwiseAndOp>(bits, from.signBit() - 1);
  Value aligned = b.emit<ShiftLeftLogicalOp>(magnitude, to.fractionBits - from.fractionBits);
  Value rebias = b.select(b.test<ULessThanOp>(magnitude, from.infinity()),
                          b.i32((to.bias - from.bias) << to.fractionBits),
                          b.i32(2 * (to.bias - from.bias) << to.fractionBits));
  Value denormal = b.emit<FMulOp>(b.emit<ConvertSToFOp>(f32, magnitude), b.real(f32, 0x1p-24));
  Value result = b.select(b.test<ULessThanOp>(magnitude, from.hiddenBit()), b.bitsOf(denormal),
                          b.emit<IAddOp>(aligned, rebias));
  Value sign = b.emit<ShiftLeftLogicalOp>(b.emit<BitwiseXorOp>(bits, magnitude), 16);
  return b.bitcast(b.emit<BitwiseOrOp>(result, sign), f32);
}

Value emitFloatToHalf(ShaderBuilder &b, Value value, Type half) {
  Format from(value.getType()), to(half);
  Value bits = b.bitsOf(value);
  Type word = bits.getType();
  Value magnitude = b.emit<BitwiseAndOp>(bits, from.signBit() - 1);

  // The result is `scaled >> shift`, rounded. A carry out of the fraction raises the exponent.
  Value scaled = magnitude;
  Value shift = b.integer(word, from.fractionBits - to.fractionBits);
  if (from.bias != to.bias) {
    // Below the least normal number, the exponent field is dropped and the shift grows instead.
    Value exponent = b.emit<ShiftRightLogicalOp>(magnitude, from.fractionBits);
    Value clamped = b.emit<GLUMinOp>(exponent, from.bias - to.bias + 1);
    scaled = b.emit<ISubOp>(b.emit<IAddOp>(magnitude, from.hiddenBit()),
                            b.emit<ShiftLeftLogicalOp>(clamped, from.fractionBits));
    uint64_t shiftAtZero = from.fractionBits - to.fractionBits + from.bias - to.bias + 1;
    shift = b.emit<GLUMinOp>(b.emit<ISubOp>(b.integer(word, shiftAtZero), clamped),
                             from.fractionBits + 2);
  }
  Value rounded = shiftRightToNearest(b, scaled, shift);

  Value payload = b.emit<BitwiseAndOp>(
      b.emit<ShiftRightLogicalOp>(magnitude, from.fractionBits - to.fractionBits),
      to.hiddenBit() - 1);
  Value result = b.select(b.test<UGreaterThanOp>(magnitude, from.infinity()),
                          b.emit<BitwiseOrOp>(payload, to.infinity() | to.hiddenBit() >> 1),
                          b.emit<GLUMinOp>(rounded, to.infinity()));
  Value sign =
      b.emit<BitwiseAndOp>(b.emit<ShiftRightLogicalOp>(bits, from.width - to.width), to.signBit());
  return b.resize(b.emit<BitwiseOrOp>(result, sign), b.getI32Type());
}

//===----------------------------------------------------------------------===//
// Division and square root
//===----------------------------------------------------------------------===//

static Decomposed decompose(ShaderBuilder &b, Value value) {
  Type type = value.getType();
  Format format(type);
  // A device that flushes denormals makes them zero here, which is not regular.
  constexpr int denormalShift = 64;
  Value magnitude = b.emit<GLFAbsOp>(value);
  Value isSmall = b.test<ULessThanOp>(b.bitsOf(magnitude), format.hiddenBit());
  Value bits = b.bitsOf(b.select(
      isSmall, b.emit<FMulOp>(magnitude, b.real(type, std::ldexp(1, denormalShift))), magnitude));
  Type word = bits.getType();

  Value stored = b.emit<BitwiseAndOp>(bits, format.hiddenBit() - 1);
  Value bias =
      b.select(isSmall, b.integer(word, format.bias + denormalShift), b.integer(word, format.bias));
  return {b.bitcast(b.emit<BitwiseOrOp>(stored, format.bias << format.fractionBits), type),
          b.emit<BitwiseOrOp>(stored, format.hiddenBit()),
          b.emit<ISubOp>(b.emit<ShiftRightLogicalOp>(bits, format.fractionBits), bias),
          b.test<ULessThanOp>(b.emit<ISubOp>(bits, 1), format.infinity() - 1)};
}

/// `value * 2^exponent`, for an exponent that a normal number can have.
static Value scale(ShaderBuilder &b, Value value, Value exponent) {
  Format format(value.getType());
  Value bits =
      b.emit<ShiftLeftLogicalOp>(b.emit<IAddOp>(exponent, format.bias), format.fractionBits);
  return b.emit<FMulOp>(value, b.bitcast(bits, value.getType()));
}

/// Newton steps that take an estimate to full precision: Vulkan asks no more of f64 than of f32.
static int countNewtonSteps(Type type) { return type.isF64() ? 2 : 0; }

/// OpenCL asks for correct rounding in f64.
static bool deviceRoundsCorrectly(ShaderBuilder &b, Type type) {
  return b.isOpenCl() && (type.isF64() || b.target.hasExactDivision);
}

/// Adds 1 to the integer `value` if `up` holds, and subtracts 1 if `down` does.
static Value nudge(ShaderBuilder &b, Value value, Value up, Value down) {
  return b.emit<IAddOp>(value, b.select(up, b.i32(1), b.select(down, b.i32(-1), b.i32(0))));
}

/// The f32 nearest to the quotient of two regular magnitudes.
static Value divideToNearest(ShaderBuilder &b, const Decomposed &x, const Decomposed &y) {
  Type f32 = b.getF32Type(), i32 = b.getI32Type();
  Format format(f32);
  // In units of 2^-26 the quotient has two or three bits to round away. An estimate within 4 ULP
  // is off by at most 64 units, so its residual fits an i32.
  constexpr int precision = 26;
  Value reciprocal = b.emit<FDivOp>(b.real(f32, 1), y.fraction);
  Value units = b.emit<ConvertFToSOp>(i32, b.emit<FMulOp>(b.emit<FMulOp>(x.fraction, reciprocal),
                                                          b.real(f32, std::ldexp(1, precision))));
  auto findResidual = [&] {
    return b.emit<ISubOp>(b.emit<ShiftLeftLogicalOp>(x.significand, precision),
                          b.emit<IMulOp>(units, y.significand));
  };
  Value error =
      b.emit<FMulOp>(b.emit<ConvertSToFOp>(f32, findResidual()),
                     b.emit<FMulOp>(reciprocal, b.real(f32, std::ldexp(1, -format.fractionBits))));
  units = b.emit<IAddOp>(units, b.emit<ConvertFToSOp>(i32, b.emit<GLFloorOp>(error)));
  Value residual = findResidual();
  units = nudge(b, units, b.test<SGreaterThanEqualOp>(residual, y.significand),
                b.test<SLessThanOp>(residual, 0));
  // The last bit now says whether anything follows.
  units = b.select(b.test<IEqualOp>(findResidual(), 0), units, b.emit<BitwiseOrOp>(units, 1));

  // `field` is one less than the exponent's, since the hidden bit is added to it. If it is negative
  // the result is denormal, and loses that many bits more.
  Value reachesOne = b.emit<ShiftRightLogicalOp>(units, precision);
  Value field = b.emit<IAddOp>(b.emit<ISubOp>(x.exponent, y.exponent),
                               b.emit<IAddOp>(reachesOne, format.bias - 2));
  Value shift = b.emit<ISubOp>(b.emit<IAddOp>(reachesOne, precision - 1 - format.fractionBits),
                               b.emit<GLSMinOp>(field, 0));
  Value rounded = shiftRightToNearest(b, units, b.emit<GLUMinOp>(shift, precision + 2));
  field = b.emit<GLSMinOp>(b.emit<GLSMaxOp>(field, 0), 2 * format.bias);
  Value bits = b.emit<IAddOp>(b.emit<ShiftLeftLogicalOp>(field, format.fractionBits), rounded);
  return b.bitcast(b.emit<GLUMinOp>(bits, format.infinity()), f32);
}

static Value divideWithinOneUlp(ShaderBuilder &b, const Decomposed &x, const Decomposed &y) {
  Type type = x.fraction.getType();
  Format format(type);
  Value reciprocal = b.emit<FDivOp>(b.real(type, 1), y.fraction);
  Value estimate = b.emit<FMulOp>(x.fraction, reciprocal);
  for (int step = countNewtonSteps(type); step > 0; --step) {
    Value error = b.emit<FSubOp>(x.fraction, b.emit<FMulOp>(estimate, y.fraction));
    estimate = b.emit<FAddOp>(estimate, b.emit<FMulOp>(error, reciprocal));
  }

  // The fractions' quotient exceeds 1/2, so it is an integer in units of 2^-precision.
  int precision = format.fractionBits + 1;
  Type word = x.significand.getType();
  Value units =
      b.emit<ConvertFToSOp>(word, b.emit<FMulOp>(estimate, b.real(type, std::ldexp(1, precision))));
  Value residual = b.emit<ISubOp>(b.emit<ShiftLeftLogicalOp>(x.significand, precision),
                                  b.emit<IMulOp>(units, y.significand));
  Value correction =
      b.emit<FMulOp>(b.emit<ConvertSToFOp>(type, residual),
                     b.emit<FMulOp>(reciprocal, b.real(type, std::ldexp(1, 1 - precision))));
  Value quotient = b.emit<FAddOp>(b.emit<ConvertSToFOp>(type, units), correction);

  // The exponent may be twice what one factor can have; past that, the result is 0 or infinite.
  Value exponent = b.emit<ISubOp>(b.emit<ISubOp>(x.exponent, y.exponent), precision);
  uint64_t limit = 2 * (format.bias - 1);
  exponent = b.emit<GLSMaxOp>(b.emit<GLSMinOp>(exponent, limit), -limit);
  Value half = b.emit<ShiftRightArithmeticOp>(exponent, 1);
  return scale(b, scale(b, quotient, half), b.emit<ISubOp>(exponent, half));
}

Value emitDivide(ShaderBuilder &b, Value dividend, Value divisor) {
  Type type = dividend.getType();
  APFloat known(0.0), inverse(0.0);
  if (matchPattern(divisor, m_ConstantFloat(&known)) && known.getExactInverse(&inverse))
    return b.emit<FMulOp>(dividend, b.constant(b.getFloatAttr(type, inverse)));
  if (deviceRoundsCorrectly(b, type))
    return b.emit<FDivOp>(dividend, divisor);

  Decomposed x = decompose(b, dividend), y = decompose(b, divisor);
  Value quotient = b.isOpenCl() ? divideToNearest(b, x, y) : divideWithinOneUlp(b, x, y);

  // With a zero, an infinity or a NaN, a regular operand might as well be its fraction. That keeps
  // the reciprocal that a device may take from overflowing or being flushed.
  Value special = b.emit<FDivOp>(b.select(x.isRegular, x.fraction, dividend),
                                 b.select(y.isRegular, y.fraction, divisor));
  Value magnitude = b.select(b.test<LogicalAndOp>(x.isRegular, y.isRegular), quotient, special);
  return emitCopySign(b, magnitude, b.emit<BitwiseXorOp>(b.bitsOf(dividend), b.bitsOf(divisor)));
}

Value emitSquareRoot(ShaderBuilder &b, Value value) {
  Type type = value.getType();
  if (deviceRoundsCorrectly(b, type))
    return b.emit<CLSqrtOp>(value);
  Format format(type);
  Decomposed x = decompose(b, value);
  Type word = x.significand.getType();
  Value odd = b.emit<BitwiseAndOp>(x.exponent, 1);
  Value square = scale(b, x.fraction, odd);
  Value inverse = b.emit<GLInverseSqrtOp>(square);
  Value estimate = b.emit<FMulOp>(square, inverse);
  for (int step = countNewtonSteps(type); step > 0; --step) {
    Value error = b.emit<FSubOp>(square, b.emit<FMulOp>(estimate, estimate));
    estimate =
        b.emit<FAddOp>(estimate, b.emit<FMulOp>(error, b.emit<FMulOp>(inverse, b.real(type, 0.5))));
  }

  // The root is in [1, 2), so it is an integer in units of 2^-fractionBits.
  double unit = std::ldexp(1, -format.fractionBits);
  Value units = b.emit<ConvertFToSOp>(word, b.emit<FMulOp>(estimate, b.real(type, 1 / unit)));
  Value radicand =
      b.emit<ShiftLeftLogicalOp>(x.significand, b.emit<IAddOp>(odd, format.fractionBits));
  Value residual = b.emit<ISubOp>(radicand, b.emit<IMulOp>(units, units));
  Value correction = b.emit<FMulOp>(b.emit<ConvertSToFOp>(type, residual),
                                    b.emit<FMulOp>(inverse, b.real(type, unit / 2)));
  Value root = b.emit<FAddOp>(b.emit<ConvertSToFOp>(type, units), correction);
  if (b.isOpenCl()) {
    // The integer r is the nearest to the root of n if -r < n - r^2 <= r.
    units = b.emit<ConvertFToSOp>(word, root);
    residual = b.emit<ISubOp>(radicand, b.emit<IMulOp>(units, units));
    units = nudge(b, units, b.test<SGreaterThanOp>(residual, units),
                  b.test<SLessThanEqualOp>(b.emit<IAddOp>(residual, units), 0));
    root = b.emit<ConvertSToFOp>(type, units);
  }
  Value exponent = b.emit<ShiftRightArithmeticOp>(x.exponent, 1);
  root = scale(b, root, b.emit<ISubOp>(exponent, format.fractionBits));

  // Zeros, +inf and NaN are their own roots. The sum flushes a denormal if the device does.
  Value special = b.emit<FAddOp>(value, value);
  return b.select(b.test<FOrdLessThanOp>(value, b.real(type, 0)), b.real(type, NAN),
                  b.select(x.isRegular, root, special));
}

//===----------------------------------------------------------------------===//
// Signs
//===----------------------------------------------------------------------===//

Value emitCopySign(ShaderBuilder &b, Value magnitude, Value sign) {
  uint64_t signBit = Format(magnitude.getType()).signBit();
  Value bits = b.emit<BitwiseOrOp>(b.emit<BitwiseAndOp>(b.bitsOf(magnitude), signBit - 1),
                                   b.emit<BitwiseAndOp>(b.bitsOf(sign), signBit));
  return b.bitcast(bits, magnitude.getType());
}

Value emitRoundEven(ShaderBuilder &b, Value value) {
  Type type = value.getType();
  Value half = b.real(type, 0.5), magnitude = b.emit<GLFAbsOp>(value);
  Value whole = b.emit<GLFloorOp>(magnitude), fraction = b.emit<FSubOp>(magnitude, whole);
  Value pairs = b.emit<FMulOp>(whole, half);
  Value isOdd = b.test<FOrdLessThanOp>(b.emit<GLFloorOp>(pairs), pairs);
  Value goesUp = b.select(isOdd, b.test<FOrdGreaterThanEqualOp>(fraction, half),
                          b.test<FOrdGreaterThanOp>(fraction, half));
  return emitCopySign(b, b.select(goesUp, b.emit<FAddOp>(whole, b.real(type, 1)), whole), value);
}

Value emitExtremum(ShaderBuilder &b, Value lhs, Value rhs, bool maximum) {
  // Equal operands differ at most in the sign of zero.
  Value tie = maximum ? b.emit<BitwiseAndOp>(b.bitsOf(lhs), b.bitsOf(rhs))
                      : b.emit<BitwiseOrOp>(b.bitsOf(lhs), b.bitsOf(rhs));
  Value wins = maximum ? b.test<FOrdGreaterThanOp>(lhs, rhs) : b.test<FOrdLessThanOp>(lhs, rhs);
  Value takesLhs = b.test<LogicalOrOp>(wins, b.emit<IsNanOp>(b.getI1Type(), lhs));
  return b.select(b.test<FOrdEqualOp>(lhs, rhs), b.bitcast(tie, lhs.getType()),
                  b.select(takesLhs, lhs, rhs));
}

} // namespace kasuri
