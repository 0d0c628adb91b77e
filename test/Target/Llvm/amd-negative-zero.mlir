// Left to itself, LLVM computes this product for AMD as a * b + 0, which is never -0.

// DEFINE: %{arch} =
// DEFINE: %{check} = rm -rf %t && kasuri compile %s --target rocm:%{arch} --emit hsaco -o %t \
// DEFINE:   && llvm-objdump -d %t/*.hsaco | FileCheck %s --implicit-check-not=v_fma_mix
// REDEFINE: %{arch} = gfx942
// RUN: %{check}
// REDEFINE: %{arch} = gfx1100
// RUN: %{check}
// RUN: %{verify} %s

// What all threads share is hidden too.
func.func @shared(%x: tensor<1xf16>, %at: tensor<100xi32>, %new: tensor<100xf16>) -> tensor<1xf16> {
  %y = ks.scatter add %x at %at with %new index_dim 1 index_map [0] collapsed_dims [0]
      : (tensor<1xf16>, tensor<100xi32>, tensor<100xf16>) -> tensor<1xf16>
  return %y : tensor<1xf16>
}

// CHECK: v_cvt_f16_f32
func.func @main(%x: tensor<1001xf32>, %y: tensor<1001xf32>) -> tensor<1001xf16> {
  %product = ks.mul %x, %y : tensor<1001xf32>
  %half = ks.convert %product : tensor<1001xf32> -> tensor<1001xf16>
  return %half : tensor<1001xf16>
}
