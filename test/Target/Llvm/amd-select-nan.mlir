// Left to itself, LLVM selects x in place of the constant for AMD, which is wrong for a NaN.

// DEFINE: %{arch} =
// DEFINE: %{check} = rm -rf %t && kasuri compile %s --target rocm:%{arch} --emit hsaco -o %t \
// DEFINE:   && llvm-objdump -d %t/*.hsaco | FileCheck %s
// REDEFINE: %{arch} = gfx942
// RUN: %{check}
// REDEFINE: %{arch} = gfx1100
// RUN: %{check}
// RUN: %{verify} %s --exact

// CHECK: v_cmp_{{n?}}lg_f32{{[^,]*}}, {{[^,]*}}, [[X:v[0-9]+]]
// CHECK-NOT: v_cndmask_b32{{[^,]*}}, [[X]],
func.func @main(%x: tensor<63xf32>, %y: tensor<63xf32>) -> tensor<63xf32> {
  %three = ks.constant dense<3.0> : tensor<63xf32>
  %below = ks.compare lt %x, %three : tensor<63xf32>
  %above = ks.compare gt %x, %three : tensor<63xf32>
  %differs = ks.or %below, %above : tensor<63xi1>
  %z = ks.select %differs, %y, %three : tensor<63xf32>
  return %z : tensor<63xf32>
}
