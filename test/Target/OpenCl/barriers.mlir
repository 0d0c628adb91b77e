// Programs whose barriers PoCL got wrong, until kernels avoided what it cannot handle.
// REQUIRES: opencl-c || opencl-spirv

// RUN: %{validate} %s --target opencl
// DEFINE: %{check} = kasuri run %s --verify --results-first --device opencl
// RUN: %if opencl-c %{ %{opencl-c} %{check} --function product %}
// RUN: %if opencl-spirv %{ %{opencl-spirv} %{check} --all-functions %}

// Kernels are merged only on request.
// DEFINE: %{kernels} = kasuri compile %S/../../Execution/loops.mlir --emit gpu --target
// RUN: %{kernels} opencl:portable+merged -o - | grep 'launch @resident'
// RUN: %{kernels} opencl -o %t.mlir && grep 'launch @' %t.mlir | not grep resident

// Threads read local memory, and use what they read after a barrier and a store to it.
func.func @sums(%x: tensor<5x100xf32>) -> tensor<5x100xf32> {
  %y = ks.scan add %x along 1 : tensor<5x100xf32>
  return %y : tensor<5x100xf32>
}

// All the barriers are within a branch, which ends in stores that only some threads make.
func.func @product(%a: tensor<?x64xf32>, %b: tensor<64x48xf32>) -> tensor<?x48xf32> {
  %y = ks.contract %a, %b contracting [1] x [0]
      : (tensor<?x64xf32>, tensor<64x48xf32>) -> tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}
