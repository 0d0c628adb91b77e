// ptxas gets each of these functions wrong if the PTX has an integer `neg` or `abs`.

// DEFINE: %{arch} =
// DEFINE: %{check} = rm -rf %t && kasuri compile %s --target cuda:%{arch} --emit ptx -o %t \
// DEFINE:   && cat %t/*.ptx | FileCheck %s --implicit-check-not=neg.s --implicit-check-not=abs.s
// REDEFINE: %{arch} = sm_80
// RUN: %{check}
// REDEFINE: %{arch} = sm_90a
// RUN: %{check}
// RUN: %if ptxas %{ kasuri compile %s --target cuda:sm_90a --emit cubin -o %t.cubin %}

// CHECK-DAG: add.s32 t, %r{{[0-9]+}}, -1; not.b32 %r{{[0-9]+}}, t;
func.func @negated_maximum(%x: tensor<64xi32>, %y: tensor<64xi32>, %z: tensor<64xi32>)
    -> tensor<64xi32> {
  %least = ks.min %x, %y : tensor<64xi32>
  %negated = ks.neg %least : tensor<64xi32>
  %inner = ks.max %z, %negated : tensor<64xi32>
  %product = ks.mul %x, %z : tensor<64xi32>
  %outer = ks.max %inner, %product : tensor<64xi32>
  return %outer : tensor<64xi32>
}

// The back end makes this negation.
// CHECK-DAG: add.s16 t, %rs{{[0-9]+}}, -1; not.b16 %rs{{[0-9]+}}, t;
func.func @widened_product(%x: tensor<64xi16>) -> tensor<64xi32> {
  %factor = ks.constant dense<-2> : tensor<64xi16>
  %product = ks.mul %x, %factor : tensor<64xi16>
  %wide = ks.convert %product : tensor<64xi16> -> tensor<64xi32>
  return %wide : tensor<64xi32>
}

// CHECK-DAG: shr.s16 s, [[H:%rs[0-9]+]], 15; add.s16 t, [[H]], s; xor.b16 %rs{{[0-9]+}}, t, s;
func.func @widened_magnitude(%x: tensor<64xi16>) -> tensor<64xi32> {
  %magnitude = ks.abs %x : tensor<64xi16>
  %wide = ks.convert %magnitude : tensor<64xi16> -> tensor<64xi32>
  return %wide : tensor<64xi32>
}

// CHECK-DAG: shr.s32 s, [[W:%r[0-9]+]], 31; add.s32 t, [[W]], s; xor.b32 %r{{[0-9]+}}, t, s;
func.func @negative_magnitude32(%x: tensor<64xi32>, %y: tensor<64xi32>) -> tensor<64xi32> {
  %zero = ks.constant dense<0> : tensor<64xi32>
  %magnitude = ks.abs %x : tensor<64xi32>
  %wrapped = ks.compare lt %magnitude, %zero : tensor<64xi32>
  %result = ks.select %wrapped, %y, %magnitude : tensor<64xi32>
  return %result : tensor<64xi32>
}

// CHECK-DAG: shr.s64 s, [[D:%rd[0-9]+]], 63; add.s64 t, [[D]], s; xor.b64 %rd{{[0-9]+}}, t, s;
func.func @negative_magnitude64(%x: tensor<64xi64>, %y: tensor<64xi64>) -> tensor<64xi64> {
  %zero = ks.constant dense<0> : tensor<64xi64>
  %magnitude = ks.abs %x : tensor<64xi64>
  %wrapped = ks.compare lt %magnitude, %zero : tensor<64xi64>
  %result = ks.select %wrapped, %y, %magnitude : tensor<64xi64>
  return %result : tensor<64xi64>
}
