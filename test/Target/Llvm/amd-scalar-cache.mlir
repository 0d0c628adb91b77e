// Each trip reads a pivot that another thread stored in the trip before. Left to itself, LLVM reads
// it through AMD's scalar cache, which still has the old value.

// DEFINE: %{arch} =
// DEFINE: %{check} = rm -rf %t && kasuri compile %s --target rocm:%{arch} --emit hsaco -o %t \
// DEFINE:   && llvm-objdump -d %t/*.hsaco | FileCheck %s
// REDEFINE: %{arch} = gfx942
// RUN: %{check}
// REDEFINE: %{arch} = gfx1100
// RUN: %{check}
// RUN: %{verify} %s --exact

// CHECK-NOT: s_load_{{dword|b32}} s{{[0-9]+}},
// CHECK: s_barrier
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @eliminate(%x: memref<256xf32>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c128 = arith.constant 128 : index
      %thread = gpu.thread_id x
      scf.for %step = %c0 to %c128 step %c1 {
        %pivot = memref.load %x[%step] : memref<256xf32>
        %before = arith.addi %step, %thread : index
        %own = arith.addi %before, %c1 : index
        %old = memref.load %x[%own] : memref<256xf32>
        %new = arith.subf %old, %pivot : f32
        memref.store %new, %x[%own] : memref<256xf32>
        gpu.barrier
      }
      gpu.return
    }
  }

  func.func @main(%x: memref<256xf32>) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@eliminate blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1)
        args(%x : memref<256xf32>)
    return
  }
}
