// RUN: kasuri-opt %s --split-input-file --ks-to-gpu=target=cuda | FileCheck %s
// RUN: kasuri-opt %s --split-input-file --ks-to-gpu=target=vulkan | FileCheck %s --check-prefix=PORTABLE
// RUN: kasuri-opt %s --split-input-file --ks-to-gpu=target=cpu:x86-64-v3 | FileCheck %s --check-prefix=CPU

// Reshapes and a broadcast do not cost the 16-byte accesses.
// CHECK-LABEL: gpu.func @pointwise_0
//   CHECK-NOT:   memref.load
// CHECK-COUNT-2: vector.load {{.*}} {alignment = 16 : i64} {{.*}} vector<8xf16>
//       CHECK:   vector.store {{.*}} {alignment = 16 : i64} {{.*}} vector<8xf16>
func.func @bias(%x: tensor<262144xf16>, %bias: tensor<512xf16>) -> tensor<512x512xf16> {
  %square = ks.reshape %x : tensor<262144xf16> -> tensor<512x512xf16>
  %biases = ks.broadcast %bias dims [1] : tensor<512xf16> -> tensor<512x512xf16>
  %y = ks.add %square, %biases : tensor<512x512xf16>
  return %y : tensor<512x512xf16>
}

// -----

// A row is loaded once and kept in registers; its threads combine by shuffles, where they can.
// CHECK-LABEL: gpu.func @reduction_0
// CHECK-COUNT-4: vector.load {{.*}} vector<4xf32>
//   CHECK-NOT:   vector.load
// CHECK-COUNT-5: gpu.shuffle xor
//       CHECK:   gpu.barrier
//   CHECK-NOT:   vector.load
//       CHECK:   gpu.return
// PORTABLE-LABEL: gpu.func @reduction_0
//   PORTABLE-NOT:   gpu.shuffle
//       PORTABLE:   gpu.barrier
func.func @center(%x: tensor<1024x4096xf32>) -> tensor<1024x4096xf32> {
  %sum = ks.reduce add %x over [1] : tensor<1024x4096xf32> -> tensor<1024xf32>
  %sums = ks.broadcast %sum dims [0] : tensor<1024xf32> -> tensor<1024x4096xf32>
  %y = ks.sub %x, %sums : tensor<1024x4096xf32>
  return %y : tensor<1024x4096xf32>
}

// -----

// Two equal products share one kernel, which keeps 8x16 sums for each thread.
// CHECK-LABEL: gpu.func @contraction_0
//  CHECK-SAME:   workgroup(
//       CHECK:   %{{.+}}:32 = scf.for
//       CHECK:     math.fma {{.*}} vector<4xf32>
//   CHECK-NOT: gpu.func
// CHECK-COUNT-2: plan.launch @contraction_0
//   CPU-LABEL: gpu.func @contraction_0
//         CPU:   %{{.+}}:12 = scf.for
// CPU-COUNT-12:    math.fma {{.*}} vector<8xf32>
// PORTABLE-LABEL: gpu.func @contraction_0
//   PORTABLE-NOT:   arith.mulf
//       PORTABLE:   math.fma
func.func @products(%a: tensor<4096x4096xf32>, %b: tensor<4096x4096xf32>) -> tensor<4096x4096xf32> {
  %c = ks.contract %a, %b contracting [1] x [0]
      : (tensor<4096x4096xf32>, tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
  %d = ks.contract %c, %b contracting [1] x [0]
      : (tensor<4096x4096xf32>, tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
  return %d : tensor<4096x4096xf32>
}
