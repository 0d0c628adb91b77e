// Devices unlike PoCL, through a library that changes its answers.

// REQUIRES: opencl-c
// DEFINE: %{fails} = %{root}/test/Cli/Inputs/fails
// DEFINE: %{fake} = %{opencl-c} KASURI_OPENCL_FORM= LD_LIBRARY_PATH=%{fakes}/opencl \
// DEFINE:   VK_DRIVER_FILES=none.json VK_ICD_FILENAMES=none.json CUDA_VISIBLE_DEVICES=-1 \
// DEFINE:   HIP_VISIBLE_DEVICES=-1 KASURI_CACHE_DIR= KASURI_DRIVER_TIMEOUT=120
// DEFINE: %{call} = kasuri run --input 2xf64=1,2 --input 2xi64=3,4 --expect 2xf64=3,8 --quiet

// SPIR-V needs a driver that takes it, and 64-bit addresses.
// DEFINE: %{takes-spirv} = %{fake} FAKE_CL_DEVICE_VERSION="OpenCL 2.1 x" FAKE_CL_DEVICE_IL_VERSION=SPIR-V_1.2
// RUN: %{takes-spirv} kasuri devices | grep 'opencl:0: .*given SPIR-V'
// RUN: %{takes-spirv} KASURI_OPENCL_FORM=c kasuri devices | grep 'opencl:0: .*given OpenCL C'
// RUN: %{takes-spirv} FAKE_CL_DEVICE_ADDRESS_BITS=32 kasuri devices | grep 'opencl:0: .*given OpenCL C'
// RUN: %{takes-spirv} FAKE_CL_DEVICE_VERSION="OpenCL 1.2 x" kasuri devices | grep 'opencl:0: .*given OpenCL C'
// RUN: %{fake} FAKE_CL_DEVICE_IL_VERSION= KASURI_OPENCL_FORM=spirv kasuri devices \
// RUN:   | grep 'unusable: KASURI_OPENCL_FORM asks for SPIR-V, and its driver takes none'
// RUN: %{fails} 1 "KASURI_OPENCL_FORM is 'ptx'" %{fake} KASURI_OPENCL_FORM=ptx %{call} %s --device opencl

// No buffer is so large that an offset within it would be negative to a kernel.
// RUN: %{fake} FAKE_CL_DEVICE_MAX_MEM_ALLOC_SIZE=68719476736 kasuri devices --json \
// RUN:   | grep '"max_allocation_bytes": *34359738368'

// Devices that cannot be used say why.
// RUN: %{fake} FAKE_CL_DEVICE_VERSION="OpenCL 1.1 x" kasuri devices | grep 'unusable: it has OpenCL 1.1'
// RUN: %{fake} FAKE_CL_DEVICE_OPENCL_C_VERSION="OpenCL C 1.1" FAKE_CL_DEVICE_IL_VERSION= kasuri devices \
// RUN:   | grep 'unusable: it compiles OpenCL C 1.1'
// RUN: %{fake} FAKE_CL_DEVICE_ENDIAN_LITTLE=0 kasuri devices | grep 'unusable: it is big-endian'
// RUN: %{fake} FAKE_CL_DEVICE_COMPILER_AVAILABLE=0 kasuri devices | grep 'unusable: .* no compiler'
// RUN: %{fake} FAKE_CL_DEVICE_SINGLE_FP_CONFIG=8 kasuri devices | grep 'unusable: .* round to nearest'
// RUN: %{fake} FAKE_CL_DEVICE_MAX_WORK_GROUP_SIZE=32 kasuri devices | grep 'unusable: its limits are too low'
// RUN: %{fails} 1 "clGetDeviceIDs failed with CL_OUT_OF_RESOURCES" \
// RUN:   %{fake} FAKE_GPU_FAULT=unlisted kasuri doctor
// RUN: %{fake} FAKE_GPU_FAULT=unlisted %{call} %s 2>&1 | grep 'note: .* cannot list its devices'
// RUN: %{fails} 1 "libOpenCL.so.1 found no device" env OCL_ICD_VENDORS=none %{call} %s --device opencl

// A small device gets a target of its own, and refuses what it cannot run.
// DEFINE: %{small} = %{fake} FAKE_CL_DEVICE_MAX_WORK_GROUP_SIZE=192 FAKE_CL_DEVICE_LOCAL_MEM_SIZE=20000 \
// DEFINE:   FAKE_CL_DEVICE_SINGLE_FP_CONFIG=6
// RUN: %{small} FAKE_CL_DEVICE_DOUBLE_FP_CONFIG=0 kasuri devices | FileCheck %s --check-prefix=SMALL
// SMALL:      target opencl:portable+shared20000+groups{{[0-9]+}}+nofma+nof64{{$}}
// SMALL:      types {{.*}} f32{{$}}
// RUN: kasuri compile %s --target opencl:portable+threads256,opencl:portable+shared32768,opencl:portable+exactdiv -o %t.large.ksm
// RUN: %{small} not %{call} %t.large.ksm --device opencl 2>&1 | FileCheck %s --check-prefix=LARGE
// LARGE:      it needs 256 threads in a workgroup and the device allows 192
// LARGE-SAME: it needs 32768 bytes of workgroup memory and the device allows 20000
// LARGE-SAME: it needs correctly rounded division
// RUN: kasuri compile %s --target opencl -o %t.ksm
// RUN: %{small} %{call} %t.ksm --device opencl
// RUN: %{fails} 1 "uses f64, which this device lacks" %{fake} FAKE_CL_DEVICE_DOUBLE_FP_CONFIG=0 %{call} %t.ksm --device opencl
// RUN: %{fails} 1 "uses i64, which this device lacks" %{fake} FAKE_CL_DEVICE_PROFILE=EMBEDDED_PROFILE %{call} %t.ksm --device opencl
// RUN: %{fails} 1 "the driver can run it with 1;" %{fake} FAKE_CL_KERNEL_WORK_GROUP_SIZE=1 %{call} %t.ksm --device opencl

// Only PoCL's CPU goes without merged kernels.
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=2 kasuri devices | grep 'target opencl' | not grep merged
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=4 kasuri devices | grep 'target opencl.*+merged'
// RUN: kasuri compile %s --target opencl:portable+merged -o %t.merged.ksm
// RUN: %{fails} 1 "it has merged kernels" %{fake} FAKE_CL_DEVICE_TYPE=2 %{call} %t.merged.ksm --device opencl

// `auto` takes a GPU that passes its self-test, and never another kind of device.
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=2 not %{call} %t.ksm 2>&1 | grep 'opencl:0 .* is not a GPU; to use it, name it'
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=15 not %{call} %t.ksm 2>&1 | grep 'opencl:0 .* is not a GPU'
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=4 FAKE_CL_DEVICE_HOST_UNIFIED_MEMORY=0 kasuri devices | grep 'opencl:0: .*(discrete GPU)'
// RUN: %{fake} FAKE_CL_DEVICE_TYPE=4 FAKE_GPU_FAULT=idle %{call} %s 2>&1 | FileCheck %s --check-prefix=IDLE
// IDLE:      using device cpu
// IDLE-NEXT: opencl:0 {{.*}} fails its self-test: step 'copy': {{.*}} never written
// RUN: %if full %{ %{fake} FAKE_CL_DEVICE_TYPE=4 %{call} %s 2>&1 | grep 'using device opencl:0' %}

func.func @main(%x: tensor<2xf64>, %n: tensor<2xi64>) -> tensor<2xf64> {
  %float = ks.convert %n : tensor<2xi64> -> tensor<2xf64>
  %y = ks.mul %x, %float : tensor<2xf64>
  return %y : tensor<2xf64>
}
