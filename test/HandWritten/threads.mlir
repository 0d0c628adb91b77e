// Threads that work together get the same results on every device, whatever its subgroups.
// RUN: kasuri run %s --device %{devices} --all-functions --verify --quiet
// RUN: %{run} %s --function block_sum --input 200xf32=1.5 --expect f32=300
// RUN: %{run} %s --function partial --input 5xi32=1,2,3,4,5 \
// RUN:   --expect 5xi32=3,4,1,2,-1 --expect 5xi32=9,0,9,0,9 --expect 5xi32=120
// RUN: %{run} %s --function rows --input 3x32xi64=5000000000 --expect 3xi64=160000000000
// RUN: %{run} %s --function tiles --input 4x4xf32=0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15 \
// RUN:   --expect 4x4xf32=0,4,8,12,1,5,9,13,2,6,10,14,3,7,11,15
// RUN: %{run} %s --function private_memory --input 8xf16=1,2,3,4,5,6,7,8 \
// RUN:   --expect 8xf16=8,6,4,2,16,14,12,10
// RUN: kasuri run %s --device sim:sm_80,sim:gfx942 --all-functions --verify --results-first
// RUN: %{validate} %s

// RUN: kasuri compile %s --target opencl -o %t.ksm 2>&1 | FileCheck %s --check-prefix=OPENCL
// OPENCL-COUNT-2: warning: threads wait for each other in this loop
//     OPENCL-NOT: warning:

// A target with subgroups of 32 uses its own shuffles where all of a subgroup is sure to be there.
// RUN: kasuri-opt %s --ks-to-gpu=target=cuda:sm_80 | FileCheck %s
// CHECK-LABEL: gpu.func @block_sum
//       CHECK: gpu.shuffle
// CHECK-LABEL: gpu.func @partial
//   CHECK-NOT: gpu.shuffle
// CHECK-LABEL: gpu.func @rows
//       CHECK: gpu.shuffle

// The usual two stages: within each subgroup, then by the first subgroup alone.
func.func @block_sum(%x: memref<200xf32>) -> memref<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %total = memref.alloc() : memref<f32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%partial : memref<2xf32, #gpu.address_space<workgroup>>) {
    %zero = arith.constant 0.0 : f32
    %n = arith.constant 200 : index
    %first = gpu.global_id x
    %step = arith.muli %gx, %sx : index
    %own = scf.for %i = %first to %n step %step iter_args(%sum = %zero) -> f32 {
      %value = memref.load %x[%i] : memref<200xf32>
      %next = arith.addf %sum, %value : f32
      scf.yield %next : f32
    }
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %i5 = arith.constant 5 : i32
    %width = arith.constant 32 : i32
    %all = scf.for %k = %i0 to %i5 step %i1 iter_args(%sum = %own) -> f32 : i32 {
      %distance = arith.shli %i1, %k : i32
      %other, %valid = gpu.shuffle xor %sum, %distance, %width : f32
      %next = arith.addf %sum, %other : f32
      scf.yield %next : f32
    }
    %lane = gpu.lane_id
    %subgroup = gpu.subgroup_id : index
    %leads = arith.cmpi eq, %lane, %c0 : index
    scf.if %leads {
      memref.store %all, %partial[%subgroup] : memref<2xf32, #gpu.address_space<workgroup>>
    }
    gpu.barrier
    %finishes = arith.cmpi eq, %subgroup, %c0 : index
    scf.if %finishes {
      %has = arith.cmpi ult, %lane, %c2 : index
      %part = scf.if %has -> f32 {
        %value = memref.load %partial[%lane] : memref<2xf32, #gpu.address_space<workgroup>>
        scf.yield %value : f32
      } else {
        scf.yield %zero : f32
      }
      %sum = gpu.subgroup_reduce add %part : (f32) -> f32
      scf.if %leads {
        %old = memref.atomic_rmw addf %sum, %total[] : (f32, memref<f32>) -> f32
      }
    }
    gpu.terminator
  }
  return %total : memref<f32>
}

// Part of a subgroup: a shuffle past its end, a reduction in a branch, and one of the workgroup.
func.func @partial(%x: memref<5xi32>) -> (memref<5xi32>, memref<5xi32>, memref<5xi32>) {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %shuffled = memref.alloc() : memref<5xi32>
  %odd = memref.alloc() : memref<5xi32>
  %product = memref.alloc() : memref<5xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1) {
    %two = arith.constant 2 : i32
    %none = arith.constant -1 : i32
    %value = memref.load %x[%tx] : memref<5xi32>
    %width = arith.index_cast %sx : index to i32
    %other, %valid = gpu.shuffle xor %value, %two, %width : i32
    cf.cond_br %valid, ^store(%other : i32), ^store(%none : i32)
  ^store(%stored: i32):
    memref.store %stored, %shuffled[%tx] : memref<5xi32>
    %is_odd = arith.trunci %value : i32 to i1
    scf.if %is_odd {
      %sum = gpu.subgroup_reduce add %value : (i32) -> i32
      memref.store %sum, %odd[%tx] : memref<5xi32>
    }
    %all = gpu.all_reduce %value uniform {
    ^bb0(%left: i32, %right: i32):
      %both = arith.muli %left, %right : i32
      gpu.yield %both : i32
    } : (i32) -> i32
    memref.store %all, %product[%tx] : memref<5xi32>
    gpu.terminator
  }
  return %shuffled, %odd, %product : memref<5xi32>, memref<5xi32>, memref<5xi32>
}

// Two subgroups share three rows, so one leaves the loop before the other.
func.func @rows(%x: memref<3x32xi64>) -> memref<3xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %sums = memref.alloc() : memref<3xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c2, %sz = %c1) {
    scf.for %row = %ty to %c3 step %sy {
      %value = memref.load %x[%row, %tx] : memref<3x32xi64>
      %sum = gpu.subgroup_reduce add %value : (i64) -> i64
      %leads = arith.cmpi eq, %tx, %c0 : index
      scf.if %leads {
        memref.store %sum, %sums[%row] : memref<3xi64>
      }
    }
    gpu.terminator
  }
  return %sums : memref<3xi64>
}

// Views, dynamic shared memory, and a barrier in a while loop.
func.func @tiles(%x: memref<4x4xf32>) -> memref<4x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %bytes = arith.constant 16 : i32
  %y = memref.alloc() : memref<4x4xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c2, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c2, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %memory = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %tile = memref.view %memory[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<2x2xf32, #gpu.address_space<workgroup>>
    %top = affine.apply affine_map<(d0) -> (d0 * 2)>(%by)
    %end = scf.while (%left = %c0) : (index) -> index {
      %more = arith.cmpi ult, %left, %c4 : index
      scf.condition(%more) %left : index
    } do {
    ^bb0(%left: index):
      %from = memref.subview %x[%top, %left] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, strided<[4, 1], offset: ?>>
      %to = memref.subview %y[%left, %top] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, strided<[4, 1], offset: ?>>
      %in = memref.load %from[%ty, %tx] : memref<2x2xf32, strided<[4, 1], offset: ?>>
      memref.store %in, %tile[%ty, %tx] : memref<2x2xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %out = memref.load %tile[%tx, %ty] : memref<2x2xf32, #gpu.address_space<workgroup>>
      memref.store %out, %to[%ty, %tx] : memref<2x2xf32, strided<[4, 1], offset: ?>>
      gpu.barrier
      %next = arith.addi %left, %c2 : index
      scf.yield %next : index
    }
    gpu.terminator
  }
  return %y : memref<4x4xf32>
}

func.func private @twice(%x: vector<4xf16>) -> vector<4xf16> {
  %y = arith.addf %x, %x : vector<4xf16>
  return %y : vector<4xf16>
}

// Each thread doubles four elements, and reverses them in an array of its own.
func.func @private_memory(%x: memref<8xf16>) -> memref<8xf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %y = memref.alloc() : memref<8xf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %own = memref.alloca() : memref<4xf16>
    %padding = arith.constant 0.0 : f16
    %first = arith.muli %tx, %c4 : index
    %values = vector.transfer_read %x[%first], %padding : memref<8xf16>, vector<4xf16>
    %doubled = func.call @twice(%values) : (vector<4xf16>) -> vector<4xf16>
    scf.for %i = %c0 to %c4 step %c1 {
      %value = vector.extract %doubled[%i] : f16 from vector<4xf16>
      %j = arith.subi %c3, %i : index
      memref.store %value, %own[%j] : memref<4xf16>
    }
    gpu.barrier
    %reversed = vector.load %own[%c0] : memref<4xf16>, vector<4xf16>
    vector.store %reversed, %y[%first] : memref<8xf16>, vector<4xf16>
    gpu.terminator
  }
  return %y : memref<8xf16>
}
