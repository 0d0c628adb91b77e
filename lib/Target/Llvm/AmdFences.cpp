// Fences that keep LLVM 22 from miscompiling for AMD's GPUs. They emit next to no code. The
// simulator stops before the back end, so only the instructions of an hsaco show these faults.

#include "Target/Llvm/Toolchain.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

/// `scalar`, from a register of the class that `constraints` names, whose contents LLVM cannot see.
static Value *throughRegister(IRBuilder<> &builder, Value *scalar, StringRef constraints) {
  auto *identity = FunctionType::get(scalar->getType(), scalar->getType(), false);
  CallInst *call = builder.CreateCall(
      InlineAsm::get(identity, "", constraints, /*hasSideEffects=*/false), scalar);
  call->setDoesNotAccessMemory();
  return call;
}

// LLVM divides in f32 if it knows that both operands have at most 24 bits, and the quotient of a
// large dividend can then be one too high. A zero that it takes for any 31 bits rules that out, and
// still lets it narrow a 64-bit division to 32 bits.
static void hideNarrowDividends(Function &function) {
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().getFirstInsertionPt());
  Value *zero = nullptr;
  for (Instruction &division : instructions(function)) {
    Type *type = division.getType();
    unsigned bits = type->getScalarSizeInBits();
    // By a constant, a 32-bit division becomes a product.
    if (!division.isIntDivRem() || bits <= 22 ||
        (bits <= 32 && isa<Constant>(division.getOperand(1))))
      continue;
    if (!zero)
      zero = builder.CreateLShr(throughRegister(builder, builder.getInt32(0), "=s,0"), 1);
    IRBuilder<> before(&division);
    Value *hidden = before.CreateZExtOrTrunc(zero, type->getScalarType());
    if (auto *vector = dyn_cast<VectorType>(type))
      hidden = before.CreateVectorSplat(vector->getElementCount(), hidden);
    division.setOperand(0, before.CreateXor(division.getOperand(0), hidden));
  }
}

// LLVM reads through the scalar cache, which no store or fence updates, unless it finds a store
// that this thread may have made to the address in this trip of a loop. So a load after a barrier
// can miss what was stored before it. This counts as a store to every buffer that is not `noalias`,
// and those are the ones that a kernel with a barrier writes.
static void avoidScalarCache(Function &function) {
  if (none_of(instructions(function), IsaPred<FenceInst>))
    return;
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().getFirstInsertionPt());
  builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "", "~{memory}",
                                    /*hasSideEffects=*/true));
}

/// `value`, from a vector register whose contents LLVM does not know. Its own arithmetic fence
/// fails to compile for a value that all threads share.
static Value *hide(IRBuilder<> &builder, Value *value) {
  Type *type = value->getType();
  if (auto *vector = dyn_cast<FixedVectorType>(type)) {
    Value *hidden = PoisonValue::get(type);
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane)
      hidden = builder.CreateInsertElement(
          hidden, hide(builder, builder.CreateExtractElement(value, lane)), lane);
    return hidden;
  }
  return throughRegister(builder, value, "=v,0");
}

// LLVM turns a product that is rounded to f16 into `v_fma_mix` with an addend of +0, so -0 becomes
// +0. It cannot compile for RDNA with those instructions turned off.
static void hideRoundedProducts(Function &function) {
  for (Instruction &rounding : instructions(function)) {
    if (!isa<FPTruncInst>(rounding) || !rounding.getType()->getScalarType()->isHalfTy())
      continue;
    IRBuilder<> before(&rounding);
    rounding.setOperand(0, hide(before, rounding.getOperand(0)));
  }
}

// LLVM takes x for the constant wherever `x < constant || x > constant` fails, also if x is NaN.
static void hideComparedConstants(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *test = dyn_cast<FCmpInst>(&instruction);
    if (!test || !is_contained({FCmpInst::FCMP_ONE, FCmpInst::FCMP_UEQ}, test->getPredicate()))
      continue;
    IRBuilder<> before(test);
    if (auto *bound = dyn_cast<Constant>(test->getOperand(1)); bound && !bound->isZeroValue())
      test->setOperand(1, hide(before, bound));
  }
}

void kasuri::fenceForAmd(llvm::Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    hideNarrowDividends(function);
    avoidScalarCache(function);
    hideRoundedProducts(function);
    hideComparedConstants(function);
  }
}
