// A kernel's arguments as shader variables, and the loads and stores through them.
//
// A SPIR-V array has one element type, so a buffer is declared once for each width of access, all
// on the same binding: `vector<4xf32>` goes through an array of `vec4`, and `vector<8xf16>` through
// an array of `uvec4`. Workgroup memory cannot be aliased like that and is accessed by element.
// OpenCL has pointers, so there each access casts one; see OpenClKernel.cpp.

#ifndef KASURI_TARGET_SPIRV_SHADERMEMORY_H
#define KASURI_TARGET_SPIRV_SHADERMEMORY_H

#include "Target/Spirv/ShaderBuilder.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kasuri {

class ShaderMemory {
public:
  ShaderMemory(ShaderBuilder &builder, mlir::gpu::GPUFuncOp kernel);

  /// Loads each scalar argument that the kernel uses from the push constants.
  void loadScalars(llvm::DenseMap<mlir::Value, Lanes> &values);

  /// Whether `memref` is a buffer argument, a workgroup attribution or a private array.
  bool holds(mlir::Value memref) const { return arrays.contains(memref); }

  /// Both access consecutive elements from `index`, whose address is a multiple of `alignment`.
  Lanes load(mlir::Value memref, mlir::Value index, int64_t count, uint64_t alignment);
  void store(mlir::Value memref, mlir::Value index, llvm::ArrayRef<mlir::Value> values,
             uint64_t alignment);

  /// A pointer to one element, as an integer, and the scope in which an atomic on it must hold.
  std::pair<mlir::Value, spirv::Scope> pointToAtomic(mlir::Value memref, mlir::Value index);

  /// Tells the driver how each buffer was used. Call it after the last access.
  void decorateBuffers(bool hasBarrier, bool ordersBuffers);

private:
  struct Array {
    mlir::MemRefType type;
    /// Among the buffers, its binding; or among the other arrays.
    unsigned position = 0;
    spirv::StorageClass storage = spirv::StorageClass::StorageBuffer;
    bool isRead = false;
    bool isWritten = false;
    /// By the number of elements in one access.
    llvm::SmallDenseMap<int64_t, spirv::GlobalVariableOp, 4> views{};
    /// If set, the array holds the bits of these floats, since atomics work on integers.
    mlir::Type floatType = nullptr;
    /// On OpenCL: a buffer's parameter, and a pointer to the first element.
    mlir::BlockArgument parameter = nullptr;
    mlir::Value base = nullptr;

    bool isBuffer() const { return storage == spirv::StorageClass::StorageBuffer; }
  };

  int64_t chooseAccessLanes(const Array &array, int64_t count, uint64_t alignment) const;
  mlir::Type accessType(const Array &array, int64_t lanes);
  spirv::GlobalVariableOp declareView(const Array &array, int64_t lanes);
  /// A pointer to the `lanes` elements that start at `index + offset`.
  mlir::Value pointTo(Array &array, mlir::Value index, int64_t offset, int64_t lanes);

  void declareOpenClParameters(llvm::DenseMap<mlir::Value, Lanes> &values);
  mlir::Value declareOpenClArray(const Array &array);
  mlir::Value castPointer(mlir::Value pointer, mlir::Type pointee);
  mlir::Value advancePointer(mlir::Value pointer, mlir::Value count);
  void restrictOpenClBuffers(bool hasBarrier);

  ShaderBuilder &b;
  llvm::MapVector<mlir::Value, Array> arrays;
  llvm::SmallVector<mlir::Value> scalars;
};

} // namespace kasuri

#endif // KASURI_TARGET_SPIRV_SHADERMEMORY_H
