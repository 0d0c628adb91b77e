// Programs whose barriers PoCL got wrong, until kernels avoided what it cannot handle.
// REQUIRES: opencl-c || opencl-spirv

// RUN: %{validate} %s --target opencl
// DEFINE: %{check} = kasuri run %s --verify --results-first --device opencl
// RUN: %if opencl-c %{ %{opencl-c} %{check} --function product %}
// RUN: %if opencl-spirv %{ %{opencl-spirv} %{check} --all-functions %}

// A while loop with barriers stays on the host, where other targets put it in a kernel.
// DEFINE: %{kernels} = kasuri compile %S/../../Execution/loops.mlir --emit gpu -o - --target
// RUN: %{kernels} vulkan | sed -n '/plan.func @open_loop/,/plan.func/p' | grep 'launch @resident'
// RUN: %{kernels} opencl | sed -n '/plan.func @open_loop/,/plan.func/p' | not grep 'launch @resident'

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
