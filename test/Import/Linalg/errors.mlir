// RUN: kasuri-opt %s --split-input-file --verify-diagnostics --ks-check-supported --ks-import-linalg

// expected-error @below {{memrefs and vectors: give Kasuri the program on tensors}}
func.func @buffers(%x: memref<4xf32>) {
  return
}

// -----

func.func @branches() {
  // expected-error @below {{branches between blocks: use scf.for, scf.while and scf.if}}
  cf.br ^next
^next:
  return
}

// -----

ml_program.global private @weights(#ml_program.extern<tensor<2xf32>>) : tensor<2xf32>
func.func @no_value() -> tensor<2xf32> {
  // expected-error @below {{global 'weights' has no value in this file; make it an argument and bind it with --params}}
  %0 = ml_program.global_load @weights : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

func.func @checked(%x: tensor<2xi1>, %always: i1) -> tensor<2xi1> {
  cf.assert %always, "this one is kept"
  %y = linalg.map ins(%x : tensor<2xi1>) outs(%x : tensor<2xi1>) (%in: i1, %out: i1) {
    // expected-warning @below {{the assertion 'first' and 1 more in @checked will not be checked}}
    cf.assert %in, "first"
    cf.assert %always, "second"
    linalg.yield %in : i1
  }
  return %y : tensor<2xi1>
}

// -----

// expected-warning @below {{global 'count' starts from its initial value in every call}}
ml_program.global private mutable @count(dense<1> : tensor<i32>) : tensor<i32>
func.func @state() -> tensor<i32> {
  %0 = ml_program.global_load @count : tensor<i32>
  %1 = arith.addi %0, %0 : tensor<i32>
  ml_program.global_store @count = %1 : tensor<i32>
  return %1 : tensor<i32>
}

// -----

// expected-error @below {{global 'count' is stored to, and used in a loop, a branch or a called function}}
ml_program.global private mutable @count(dense<1> : tensor<i32>) : tensor<i32>
func.func @state_in_a_branch(%flag: i1, %x: tensor<i32>) {
  scf.if %flag {
    ml_program.global_store @count = %x : tensor<i32>
  }
  return
}

// -----

func.func @exclusive_scan(%x: tensor<4xf32>, %total: tensor<f32>) -> tensor<4xf32> {
  // expected-error @below {{'tm_tensor.scan' is supported only in the forms that torch-mlir writes}}
  %0:2 = tm_tensor.scan dimension(0) inclusive(false) ins(%x : tensor<4xf32>)
      outs(%x, %total : tensor<4xf32>, tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tm_tensor.yield %sum : f32
  } -> tensor<4xf32>, tensor<f32>
  return %0#0 : tensor<4xf32>
}
