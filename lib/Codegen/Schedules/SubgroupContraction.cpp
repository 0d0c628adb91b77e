// Matrix products and convolutions on the matrix instructions of single subgroups.
//
// A workgroup owns one tile of the result, and each subgroup a part of it. Slabs of both operands
// go round a few slots of workgroup memory: while one is multiplied, the next ones are on their
// way. Fragments are loaded one step ahead, also across slabs, so the one barrier of a slab stands
// before its last step. With buffer loads, a further slab waits in registers from one barrier to
// the next.

#include "Codegen/Schedules/MatrixContraction.h"
#include "kasuri/Dialect/Simt/SimtOps.h"

using namespace mlir;

namespace kasuri {
namespace {

class SubgroupContraction : public MatrixContraction {
public:
  SubgroupContraction(const Stage &stage, std::unique_ptr<MatrixOperands> operands,
                      const Candidate &tiling)
      : MatrixContraction(stage, std::move(operands), tiling), tall(tiling["tall"]),
        wide(tiling["wide"]), slabBytes(tiling["slab"]), slots(tiling["slots"]) {
    threads = tall * wide * this->operands->left.scout.target.subgroupSize;
  }

  void emitTile(StageEmitter &emitter, const Index &number) override {
    KernelBuilder &builder = emitter.builder;
    int64_t chunkColumns = std::min<int64_t>(share(Side::Right), 64);
    while (tall * wide * stagingBytes(chunkColumns) > builder.target.dynamicSharedBytes)
      chunkColumns /= 2;
    start = builder.reserveShared(
        std::max(slots * slotBytes(), tall * wide * stagingBytes(chunkColumns)),
        SharedTile::alignment);
    tile = placeTile(builder, number);
    Index subgroup = builder.threadId() / builder.target.subgroupSize;
    auto [down, across] = divMod(subgroup, wide);
    firstRow = down * share(Side::Left);
    firstColumn = across * share(Side::Right);

    Values sums = sumSlabs(builder);
    awaitCopies(builder, 0); // The epilogue reuses the slots.
    finishThroughStaging(emitter,
                         {.values = sums,
                          .origin = {tile.batch, tile.row + firstRow, tile.column + firstColumn},
                          .bands = blocks(Side::Left),
                          .bandStep = MatrixUnit::side,
                          .columns = share(Side::Right)},
                         chunkColumns, subgroup * stagingBytes(chunkColumns) + start);
  }

private:
  static constexpr std::array sides{Side::Left, Side::Right};

  int64_t share(Side side) const {
    return side == Side::Left ? tileRows / tall : tileColumns / wide;
  }
  int64_t blocks(Side side) const { return share(side) / MatrixUnit::side; }
  int64_t slotBytes() const {
    return slabOf(Side::Left, slabBytes, 0).footprint() +
           slabOf(Side::Right, slabBytes, 0).footprint();
  }
  SharedTile slab(Side side, const Index &step) const {
    return slabOf(side, slabBytes, step % slots * slotBytes() + start);
  }

  bool copiesInBackground() const {
    return llvm::any_of(sides, [&](Side side) {
      return TileCopy::isAsync(operands->of(side), operands->isTiledAlongDepth(side));
    });
  }

  /// What a thread has loaded of the left operand and of the right.
  using Loaded = std::array<Values, 2>;

  TileCopy copyOf(KernelBuilder &builder, Side side) const {
    return {operands->of(side), builder.threadId(), threads};
  }

  /// Starts to fetch a slab, which is zeros if it lies past the depth.
  Loaded startFetch(KernelBuilder &builder, const Index &step) const {
    Loaded loaded;
    for (auto [side, values] : llvm::zip_equal(sides, loaded)) {
      SharedTile target = slab(side, step);
      values = copyOf(builder, side).start(builder, target, tile.corner(side, step * target.depth));
    }
    if (copiesInBackground())
      simt::CommitCopiesOp::create(builder);
    return loaded;
  }

  void finishFetch(KernelBuilder &builder, const Index &step, const Loaded &loaded) const {
    for (auto [side, values] : llvm::zip_equal(sides, loaded))
      copyOf(builder, side).finish(builder, slab(side, step), values);
  }

  void awaitCopies(KernelBuilder &builder, int64_t pending) const {
    if (copiesInBackground())
      simt::WaitCopiesOp::create(builder, pending);
    builder.barrier();
  }

  /// The left fragments and then the right ones.
  Values loadFragments(KernelBuilder &builder, const Index &step, int64_t within) const {
    Values words;
    for (Side side : sides)
      for (int64_t first = 0; first < share(side); first += MatrixUnit::side)
        words.append(unit.load(builder, side, slab(side, step),
                               (side == Side::Left ? firstRow : firstColumn) + first, within));
    return words;
  }

  Values multiply(KernelBuilder &builder, ValueRange words, ValueRange sums) const {
    int64_t rows = blocks(Side::Left), columns = blocks(Side::Right);
    int64_t perFragment = std::ssize(words) / (rows + columns);
    int64_t perBlock = std::ssize(sums) / (rows * columns);
    Values totals;
    for (int64_t block = 0; block < rows * columns; ++block)
      totals.append(
          unit.multiply(builder, words.slice(block / columns * perFragment, perFragment),
                        words.slice((rows + (block % columns)) * perFragment, perFragment),
                        sums.slice(block * perBlock, perBlock)));
    return totals;
  }

  Values sumSlabs(KernelBuilder &builder) const {
    builder.loop(slots - 1,
                 [&](const Index &step) { finishFetch(builder, step, startFetch(builder, step)); });
    awaitCopies(builder, slots - 2);

    Values state;
    for (int64_t block = 0; block < blocks(Side::Left) * blocks(Side::Right); ++block)
      state.append(unit.zeros(builder));
    size_t count = state.size();
    state.append(loadFragments(builder, 0, 0));
    bool loadsAhead = builder.target.hasBlockMma();
    Loaded ahead = loadsAhead ? startFetch(builder, slots - 1) : Loaded();
    for (const Values &values : ahead)
      state.append(values);
    int64_t slabDepth = slab(Side::Left, 0).depth;
    state =
        builder.loop(ceilDiv(depth, slabDepth), state, [&](const Index &step, ValueRange carried) {
          Loaded loaded = loadsAhead ? Loaded() : startFetch(builder, step + slots - 1);
          for (size_t side = 2; loadsAhead && side-- > 0;) {
            loaded[side] = carried.take_back(ahead[side].size());
            carried = carried.drop_back(ahead[side].size());
          }
          Values sums = carried.take_front(count), fragments = carried.drop_front(count);
          auto advance = [&](const Index &nextStep, int64_t nextWithin) {
            Values next = loadFragments(builder, nextStep, nextWithin);
            sums = multiply(builder, fragments, sums);
            fragments = next;
          };
          for (int64_t within = unit.depth(); within < slabDepth; within += unit.depth())
            advance(step, within);
          finishFetch(builder, step + slots - 1, loaded);
          awaitCopies(builder, slots - 2);
          loaded = loadsAhead ? startFetch(builder, step + slots) : Loaded();
          advance(step + 1, 0);
          sums.append(fragments);
          for (const Values &values : loaded)
            sums.append(values);
          return sums;
        });
    state.truncate(count);
    return state;
  }

  int64_t tall, wide, slabBytes, slots;
  int64_t start = 0;
  Tile tile;
  Index firstRow, firstColumn;
};

} // namespace

std::unique_ptr<Schedule> createSubgroupContraction(const Stage &stage,
                                                    std::unique_ptr<MatrixOperands> operands,
                                                    const Candidate &tiling) {
  return std::make_unique<SubgroupContraction>(stage, std::move(operands), tiling);
}

} // namespace kasuri
