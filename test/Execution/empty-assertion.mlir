// RUN: not kasuri run %s --device cpu --input 3xf32=1 2>&1 | grep 'an assertion failed'

func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  %size = tensor.dim %x, %zero : tensor<?xf32>
  %isEmpty = arith.cmpi eq, %size, %zero : index
  ks.assert %isEmpty, "\00"
  return %x : tensor<?xf32>
}
