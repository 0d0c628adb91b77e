#include "Codegen/Attention/BandLayout.h"

#include "Codegen/Matrix/BlockUnit.h"
#include "Codegen/Matrix/MmaUnit.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace kasuri {
namespace {

constexpr int64_t side = MatrixUnit::side;

Value rounded(KernelBuilder &builder, Value run, Type factor) {
  if (getElementTypeOrSelf(run) == factor)
    return run;
  return arith::TruncFOp::create(builder, VectorType::get(lanesOf(run), factor), run);
}

/// The pairs of a block of sums are the words of a left fragment as they stand.
class MmaBands : public BandLayout {
public:
  explicit MmaBands(Type factor)
      : BandLayout({.rows = 2,
                    .lanes = 2,
                    .valuesPerBlock = MmaUnit::sumsPerBlock,
                    .sharers = 4,
                    .distance = 1}),
        mma(factor, factor), factor(factor) {}

  const MatrixUnit &unit() const override { return mma; }

  Index rowOf(KernelBuilder &builder, int64_t row) const override {
    return MmaUnit::placeOfPair(builder, row).first;
  }
  Indices columnsOf(KernelBuilder &builder, int64_t width) const override {
    Indices columns;
    for (int64_t pair = 0; pair < width / 4; pair += 2)
      columns.push_back(MmaUnit::placeOfPair(builder, pair).second);
    return columns;
  }
  int64_t rowOfSum(size_t value) const override { return static_cast<int64_t>(value / 2 % 2); }
  Values runsOf(KernelBuilder &builder, ValueRange sums, int64_t row) const override {
    Values runs;
    for (size_t at = 2 * row; at < sums.size(); at += 4)
      runs.push_back(builder.fromLanes(sums.slice(at, 2)));
    return runs;
  }

  Values leftFragment(KernelBuilder &builder, ValueRange runs, int64_t column) const override {
    Values words;
    for (size_t pair = 0; pair < 4; ++pair) {
      Value run = runs[(pair % 2 * runs.size() / 2) + (column / 8) + (pair / 2)];
      words.push_back(MmaUnit::packPair(builder, rounded(builder, run, factor)));
    }
    return words;
  }
  Values rightFragment(KernelBuilder &builder, const SharedTile &tile, int64_t free,
                       int64_t depth) const override {
    return mma.load(builder, Side::Right, tile, free, depth);
  }

private:
  MmaUnit mma;
  Type factor;
};

/// Each group of 16 threads gives 8 neighbours of a left fragment, but gets 4 neighbouring sums of
/// a block from MFMA, and every other one on RDNA 3. So the lines of a right operand are read in
/// the order that gives each group its 8 neighbours of the span.
class BlockBands : public BandLayout {
public:
  BlockBands(const TargetDescription &target, Type factor)
      : BandLayout({.rows = 1,
                    .lanes = 8,
                    .valuesPerBlock = 1,
                    .sharers = target.subgroupSize / side,
                    .distance = side}),
        block(target, factor, factor), factor(factor), flushes(target.architecture == "gfx90a") {}

  const MatrixUnit &unit() const override { return block; }
  bool flushesSubnormals() const override { return flushes; }

  Index rowOf(KernelBuilder &builder, int64_t) const override { return builder.threadId() % side; }
  Indices columnsOf(KernelBuilder &builder, int64_t width) const override {
    Indices columns;
    for (int64_t first = 0; first < width; first += span())
      columns.push_back(block.groupOf(builder) * counts.lanes + first +
                        builder.indices.lane(counts.lanes));
    return columns;
  }
  int64_t rowOfSum(size_t) const override { return 0; }
  Values runsOf(KernelBuilder &builder, ValueRange sums, int64_t) const override {
    if (span() == side)
      return sums;
    Values runs;
    for (size_t at = 0; at < sums.size(); at += 2)
      runs.push_back(joined(builder, sums[at], sums[at + 1]));
    return runs;
  }

  Values leftFragment(KernelBuilder &builder, ValueRange runs, int64_t column) const override {
    Value own = vector::BitCastOp::create(builder, VectorType::get(4, builder.getI32Type()),
                                          rounded(builder, runs[column / span()], factor));
    if (!block.repeatsFragments())
      return {own};
    Value other = builder.shuffleXor(own, side), isFirst = builder.less(block.groupOf(builder), 1);
    Value low = builder.select(isFirst, own, other), high = builder.select(isFirst, other, own);
    return {joined(builder, low, high)};
  }
  Values rightFragment(KernelBuilder &builder, const SharedTile &tile, int64_t free,
                       int64_t depth) const override {
    int64_t perGroup = side / counts.sharers;
    auto [group, sum] = divMod(builder.threadId() % side, perGroup);
    if (block.repeatsFragments())
      std::tie(sum, group) = divMod(builder.threadId() % side, counts.sharers);
    int64_t first = (free / span() * span()) + (free % span() / side * perGroup);
    return block.loadLine(builder, tile, group * counts.lanes + sum + first, depth);
  }

private:
  static Value joined(KernelBuilder &builder, Value low, Value high) {
    return vector::ShuffleOp::create(builder, low, high,
                                     llvm::to_vector(llvm::seq(2 * lanesOf(low))));
  }

  BlockUnit block;
  Type factor;
  bool flushes;
};

} // namespace

std::unique_ptr<BandLayout> BandLayout::create(const TargetDescription &target, Type factor) {
  if (!factor.isFloat(16) || !target.multipliesMatricesOf(factor))
    return nullptr;
  if (target.hasMma())
    return std::make_unique<MmaBands>(factor);
  return target.hasBlockMma() ? std::make_unique<BlockBands>(target, factor) : nullptr;
}

} // namespace kasuri
