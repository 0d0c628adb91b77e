// Rounding keeps the sign of zero, and is right up to where every float is whole.

// DEFINE: %{doubles} = %s --exact --function doubles \
// DEFINE:   --input 10xf64=-0.3,-0,2.5,-3.5,0.49999999999999994,33554432.25,-5000000001.5,4503599627370497,nan,-inf \
// DEFINE:   --expect 10xf64=-0,-0,2,-4,0,33554432,-5000000002,4503599627370497,nan,-inf \
// DEFINE:   --expect 10xf64=-0,-0,3,-4,0,33554432,-5000000002,4503599627370497,nan,-inf \
// DEFINE:   --expect 10xf64=-1,-0,2,-4,0,33554432,-5000000002,4503599627370497,nan,-inf \
// DEFINE:   --expect 10xf64=-0,-0,3,-3,1,33554433,-5000000001,4503599627370497,nan,-inf \
// DEFINE:   --expect 10xf64=-0,-0,2,-3,0,33554432,-5000000001,4503599627370497,nan,-inf
// DEFINE: %{singles} = %s --exact --function singles \
// DEFINE:   --input 8xf32=-0.3,-0,2.5,-3.5,0.49999997,8388609,nan,-inf \
// DEFINE:   --expect 8xf32=-0,-0,2,-4,0,8388609,nan,-inf --expect 8xf32=-0,-0,3,-4,0,8388609,nan,-inf \
// DEFINE:   --expect 8xf32=-1,-0,2,-4,0,8388609,nan,-inf --expect 8xf32=-0,-0,3,-3,1,8388609,nan,-inf \
// DEFINE:   --expect 8xf32=-0,-0,2,-3,0,8388609,nan,-inf
// RUN: %{run} %{doubles}
// RUN: %{run} %{singles}

// Lavapipe rounds by other means where a vector of f64 is wider than the processor's.
// DEFINE: %{wide} = env MESA_SHADER_CACHE_DISABLE=true LP_NATIVE_VECTOR_WIDTH=512 kasuri run --device vulkan
// RUN: %if lavapipe %{ %{wide} %{doubles} %}

func.func @doubles(%x: tensor<10xf64>)
    -> (tensor<10xf64>, tensor<10xf64>, tensor<10xf64>, tensor<10xf64>, tensor<10xf64>) {
  %even = ks.round_even %x : tensor<10xf64>
  %away = ks.round %x : tensor<10xf64>
  %down = ks.floor %x : tensor<10xf64>
  %up = ks.ceil %x : tensor<10xf64>
  %in = ks.trunc %x : tensor<10xf64>
  return %even, %away, %down, %up, %in
      : tensor<10xf64>, tensor<10xf64>, tensor<10xf64>, tensor<10xf64>, tensor<10xf64>
}

func.func @singles(%x: tensor<8xf32>)
    -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %even = ks.round_even %x : tensor<8xf32>
  %away = ks.round %x : tensor<8xf32>
  %down = ks.floor %x : tensor<8xf32>
  %up = ks.ceil %x : tensor<8xf32>
  %in = ks.trunc %x : tensor<8xf32>
  return %even, %away, %down, %up, %in
      : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}
