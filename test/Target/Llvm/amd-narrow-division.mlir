// Left to itself, LLVM divides these 24-bit numbers in f32 for AMD, and truncates a quotient that
// may have been rounded up.

// DEFINE: %{arch} =
// DEFINE: %{check} = rm -rf %t && kasuri compile %s --target rocm:%{arch} --emit hsaco -o %t \
// DEFINE:   && llvm-objdump -d %t/*.hsaco | FileCheck %s --implicit-check-not=v_trunc_f32
// REDEFINE: %{arch} = gfx942
// RUN: %{check}
// REDEFINE: %{arch} = gfx1100
// RUN: %{check}
// RUN: %{verify} %s --exact

// CHECK: v_mul_hi_u32
func.func @by_variable(%x: tensor<4096xui32>, %n: tensor<4096xui16>) -> tensor<4096xui32> {
  %shift = ks.constant dense<8> : tensor<4096xui32>
  %high = ks.shr %x, %shift : tensor<4096xui32>
  %wide = ks.convert %n : tensor<4096xui16> -> tensor<4096xui32>
  %y = ks.rem %high, %wide : tensor<4096xui32>
  return %y : tensor<4096xui32>
}

func.func @by_constant(%x: tensor<4096xui64>) -> tensor<4096xui64> {
  %shift = ks.constant dense<40> : tensor<4096xui64>
  %divisor = ks.constant dense<3122> : tensor<4096xui64>
  %high = ks.shr %x, %shift : tensor<4096xui64>
  %y = ks.rem %high, %divisor : tensor<4096xui64>
  return %y : tensor<4096xui64>
}
