// Floating-point operations that Vulkan leaves approximate or undefined, built from ones that it
// defines.

#ifndef KASURI_TARGET_SPIRV_EXACTFLOAT_H
#define KASURI_TARGET_SPIRV_EXACTFLOAT_H

#include "Target/Spirv/ShaderBuilder.h"

namespace kasuri {

/// The f32 with the value of `bits`, which hold an f16 or a bf16.
mlir::Value emitHalfToFloat(ShaderBuilder &b, mlir::Value bits, mlir::Type half);

/// The bits of the f16 or bf16 nearest to the f32 or f64 `value`, with ties to even.
mlir::Value emitFloatToHalf(ShaderBuilder &b, mlir::Value value, mlir::Type half);

/// On OpenCL both are correctly rounded. On Vulkan they are within 1 ULP, and exact whenever the
/// result is representable.
mlir::Value emitDivide(ShaderBuilder &b, mlir::Value dividend, mlir::Value divisor);
mlir::Value emitSquareRoot(ShaderBuilder &b, mlir::Value value);

mlir::Value emitCopySign(ShaderBuilder &b, mlir::Value magnitude, mlir::Value sign);

/// For f64. Without AVX-512, lavapipe's own gets ties and -0 wrong, and leaves a number above 2^24
/// as it is.
mlir::Value emitRoundEven(ShaderBuilder &b, mlir::Value value);

/// IEEE 754's maximum or minimum: NaN if either operand is, and -0 is less than +0.
mlir::Value emitExtremum(ShaderBuilder &b, mlir::Value lhs, mlir::Value rhs, bool maximum);

} // namespace kasuri

#endif // KASURI_TARGET_SPIRV_EXACTFLOAT_H
