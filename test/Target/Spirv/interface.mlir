// RUN: kasuri-opt %s --ks-kernels-to-spirv | kasuri-opt | FileCheck %s

module attributes {ks.target = "vulkan:portable+subgroup8"} {
  gpu.module @kernels {
    // An unused scalar keeps its place among the push constants.
    // CHECK-LABEL: spirv.module @scalars_are_push_constants
    //  CHECK-SAME:   #spirv.vce<v1.3, [Shader, Int64], []>
    //       CHECK:   !spirv.struct<(i32 [0], i64 [8], i32 [20]), Block>, PushConstant>
    //       CHECK:   spirv.GlobalVariable @buffer1.x1 bind(0, 1) {restrict}
    //       CHECK:   spirv.EntryPoint "GLCompute" @scalars_are_push_constants
    //       CHECK:   "LocalSize", 64, 1, 1
    gpu.func @scalars_are_push_constants(%unused: memref<?xf64>, %out: memref<?xi32>, %a: i32,
                                         %b: i64, %skipped: i32, %c: i32)
        kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %at = arith.index_cast %b : i64 to index
      %sum = arith.addi %a, %c : i32
      memref.store %sum, %out[%at] : memref<?xi32>
      gpu.return
    }

    // Whole vectors of halves need no 16-bit feature, and an unused i64 no 64-bit one.
    // CHECK-LABEL: spirv.module @vector_access_is_one_access
    //  CHECK-SAME:   #spirv.vce<v1.3, [Shader], []>
    //       CHECK:   @buffer0.x8 bind(0, 0) {non_writable, restrict} {{.*}}rtarray<vector<4xi32>, stride=16>
    //       CHECK:   @buffer1.x4 bind(0, 1) {restrict} {{.*}}rtarray<vector<4xf32>, stride=16>
    //       CHECK:   spirv.Load "StorageBuffer" %{{.+}} : vector<4xi32>
    //   CHECK-NOT:   spirv.Load "StorageBuffer"
    //       CHECK:   spirv.Store "StorageBuffer" %{{.+}} : vector<4xf32>
    //   CHECK-NOT:   spirv.Store
    gpu.func @vector_access_is_one_access(%in: memref<?xbf16>, %out: memref<?xf32>, %unused: i64)
        kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %at = arith.constant 8 : index
      %halves = vector.load %in[%at] {alignment = 16} : memref<?xbf16>, vector<8xbf16>
      %odd = vector.shuffle %halves, %halves [1, 3, 5, 7] : vector<8xbf16>, vector<8xbf16>
      %floats = arith.extf %odd : vector<4xbf16> to vector<4xf32>
      vector.store %floats, %out[%at] {alignment = 16} : memref<?xf32>, vector<4xf32>
      gpu.return
    }

    // CHECK-LABEL: spirv.module @barrier_orders_buffers
    //  CHECK-SAME:   [Shader, StorageBuffer8BitAccess, Int8], [SPV_KHR_8bit_storage]
    //       CHECK:   @buffer0.x4 bind(0, 0) {aliased, coherent}
    //       CHECK:   @buffer0.x1 bind(0, 0) {aliased, coherent}
    //       CHECK:   !spirv.ptr<!spirv.array<32 x i8>, Workgroup>
    //       CHECK:   spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|UniformMemory|WorkgroupMemory>
    gpu.func @barrier_orders_buffers(%state: memref<?xi8>)
        workgroup(%tile: memref<32xi8, #gpu.address_space<workgroup>>)
        kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %first = arith.constant 0 : index
      %ones = arith.constant dense<1> : vector<4xi8>
      %thread = gpu.thread_id x
      vector.store %ones, %state[%first] {alignment = 4} : memref<?xi8>, vector<4xi8>
      gpu.barrier
      %byte = memref.load %state[%thread] : memref<?xi8>
      memref.store %byte, %tile[%thread] : memref<32xi8, #gpu.address_space<workgroup>>
      gpu.return
    }

    // No store comes before this barrier, so it need not wait for buffers.
    // CHECK-LABEL: spirv.module @workgroup_memory_in_vectors
    //       CHECK:   !spirv.ptr<!spirv.array<8 x vector<4xi32>>, Workgroup>
    //       CHECK:   spirv.Store "Workgroup" %{{.+}} : i32
    //       CHECK:   spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
    //       CHECK:   spirv.Load "Workgroup" %{{.+}} : vector<4xi32>
    //   CHECK-NOT:   spirv.Load "Workgroup"
    gpu.func @workgroup_memory_in_vectors(%in: memref<?xf32>, %out: memref<?xf32>)
        workgroup(%tile: memref<32xf32, #gpu.address_space<workgroup>>)
        kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %first = arith.constant 0 : index
      %thread = gpu.thread_id x
      %x = memref.load %in[%thread] : memref<?xf32>
      memref.store %x, %tile[%thread] : memref<32xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %four = vector.load %tile[%first] {alignment = 16}
          : memref<32xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      vector.store %four, %out[%first] {alignment = 16} : memref<?xf32>, vector<4xf32>
      gpu.return
    }

    // CHECK-LABEL: spirv.module @a_store_comes_round_to_the_barrier
    //       CHECK:   @buffer0.x1 bind(0, 0) {coherent, restrict}
    //       CHECK:   spirv.ControlBarrier {{.*}}UniformMemory
    gpu.func @a_store_comes_round_to_the_barrier(%out: memref<?xi32>, %count: i32)
        kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %thread = gpu.thread_id x
      scf.for %step = %zero to %count step %one : i32 {
        gpu.barrier
        memref.store %step, %out[%thread] : memref<?xi32>
      }
      gpu.return
    }

    // CHECK-LABEL: spirv.module @shuffles_number_threads_by_subgroup
    //  CHECK-SAME:   GroupNonUniformShuffle
    //   CHECK-NOT:   built_in("LocalInvocationId")
    //       CHECK:   built_in("SubgroupId")
    //       CHECK:   spirv.GroupNonUniformShuffle <Subgroup>
    gpu.func @shuffles_number_threads_by_subgroup(%data: memref<?xf32>)
        kernel attributes {known_block_size = array<i32: 16, 1, 1>} {
      %one = arith.constant 1 : i32
      %width = arith.constant 8 : i32
      %thread = gpu.thread_id x
      %mine = memref.load %data[%thread] : memref<?xf32>
      %theirs, %valid = gpu.shuffle xor %mine, %one, %width : f32
      memref.store %theirs, %data[%thread] : memref<?xf32>
      gpu.return
    }

    // CHECK-LABEL: spirv.module @nothing_is_contracted
    //       CHECK:   spirv.FMul %{{.+}} {no_contraction} : f32
    //       CHECK:   spirv.FAdd %{{.+}} {no_contraction} : f32
    //       CHECK:   spirv.FConvert %{{.+}} {no_contraction} : f32 to f64
    gpu.func @nothing_is_contracted(%in: memref<?xf32>, %out: memref<?xf64>)
        kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %at = gpu.block_id x
      %x = memref.load %in[%at] : memref<?xf32>
      %square = arith.mulf %x, %x : f32
      %sum = arith.addf %square, %x : f32
      %wide = arith.extf %sum : f32 to f64
      memref.store %wide, %out[%at] : memref<?xf64>
      gpu.return
    }
  }
}
