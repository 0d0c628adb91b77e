// Attention on the matrix instructions of subgroups.
//
// The tile's rows stay in workgroup memory. Blocks of keys and values alternate between two slots,
// so the next is fetched while this one is multiplied, with one barrier for each block.
//
// Where that memory is scarcer than registers, keys and values have one slot each and are loaded in
// turn: a block's values during its scores, and the next keys during its weighted sums. The rows
// may then stay in registers.

#include "Codegen/Attention/MatrixAttention.h"
#include "Codegen/Matrix/TileCopy.h"
#include "kasuri/Dialect/Simt/SimtOps.h"

using namespace mlir;

namespace kasuri {
namespace {

/// AMD's processors have several times as many bytes of registers as of workgroup memory.
bool favoursRegisters(const TargetDescription &target) { return target.hasBlockMma(); }

class SubgroupAttention : public MatrixAttention {
public:
  SubgroupAttention(const Stage &stage, std::unique_ptr<AttentionOperands> found,
                    const Candidate &tiling, int64_t span)
      : MatrixAttention(stage, std::move(found), tiling["subgroups"], tiling["bands"],
                        tiling["keys"], span) {
    const TargetDescription &target = operands->rows.front().scout.target;
    threads = subgroups * target.subgroupSize;
    slots = favoursRegisters(target) ? 1 : 2;
    holdsRows = favoursRegisters(target) && tiling["hold"] != 0;
  }

  void emitTile(StageEmitter &emitter, const Index &tile) override {
    KernelBuilder &builder = emitter.builder;
    placeTile(tile);
    allocate(builder);
    placeWindow(builder);
    Index subgroup = builder.threadId() / builder.target.subgroupSize;
    ownRow = subgroup * (bands * side);
    Progress start = startSubgroup(builder, subgroup);
    fetchRows(builder);

    Values end = forEachPass(
        builder, start.flat(),
        [&](ValueRange carried) {
          castVote(builder, start.takeFrom(carried).rows, builder.threadId());
          builder.barrier();
          return readVotes(builder);
        },
        [&](const Pass &pass, ValueRange carried) { return sweep(builder, pass, start, carried); });
    ValueRange results = end;
    finish(builder, start.takeFrom(results));
  }

private:
  void allocate(KernelBuilder &builder) {
    rowTiles.clear();
    streamStarts.clear();
    for (size_t product = 0; product < operands->rows.size() && !holdsRows; ++product)
      rowTiles.push_back(rowTile(
          product, tileRows,
          builder.reserveShared(rowTile(product, tileRows, 0).bytes(), SharedTile::alignment)));
    for (size_t stream = 0; stream < operands->streams.size(); ++stream)
      streamStarts.push_back(
          builder.reserveShared(slots * slotBytes(stream), SharedTile::alignment));
  }

  int64_t slotBytes(size_t stream) const { return keyTile(stream, 0).bytes(); }
  SharedTile slot(size_t stream, const Index &step) const {
    return keyTile(stream, step % slots * slotBytes(stream) + streamStarts[stream]);
  }

  TileCopy copyOf(KernelBuilder &builder, const MatrixSource &source) const {
    return {source, builder.threadId(), threads};
  }

  void fetchRows(KernelBuilder &builder) {
    Corner corner{batch, firstRow, 0};
    heldRows.assign(operands->rows.size(), {});
    for (auto [product, source] : llvm::enumerate(operands->rows)) {
      if (!holdsRows) {
        TileCopy copy = copyOf(builder, source);
        copy.finish(builder, rowTiles[product], copy.start(builder, rowTiles[product], corner));
        continue;
      }
      Grid runs;
      for (const Index &row : rowOffsets)
        for (const Index &run : layout.columnsOf(builder, paddedDepth(product)))
          runs.push_back(readOrZero(builder, source, corner, row, run));
      for (int64_t depth = 0; depth < paddedDepth(product); depth += layout.span())
        heldRows[product].push_back(
            forEachBand([&](int64_t band) { return fragmentOf(builder, runs, band, depth); }));
    }
  }

  /// Loads the streams that give values, or the others, while `meanwhile` runs.
  void fetchInTurn(KernelBuilder &builder, const Index &firstKey, bool ofValues,
                   function_ref<void()> meanwhile) const {
    SmallVector<std::pair<size_t, Values>, 2> loaded;
    for (auto [stream, source] : llvm::enumerate(operands->streams))
      if (llvm::is_contained(operands->streamOfSum, stream) == ofValues)
        loaded.emplace_back(
            stream, copyOf(builder, source).start(builder, slot(stream, 0), {batch, firstKey, 0}));
    meanwhile();
    for (const auto &[stream, values] : loaded)
      copyOf(builder, operands->streams[stream]).finish(builder, slot(stream, 0), values);
    builder.barrier();
  }

  /// Fetches the block for `step`, if the pass has one, while `meanwhile` runs.
  void fetch(KernelBuilder &builder, const Pass &pass, const Index &step,
             function_ref<void()> meanwhile) const {
    builder.when(builder.less(step, pass.count), [&] {
      Corner corner{batch, firstKeyOf(builder, pass, step), 0};
      for (auto [stream, source] : llvm::enumerate(operands->streams)) {
        TileCopy copy = copyOf(builder, source);
        copy.finish(builder, slot(stream, step), copy.start(builder, slot(stream, step), corner));
      }
    });
    if (builder.target.hasAsyncCopies)
      simt::CommitCopiesOp::create(builder);
    meanwhile();
    if (builder.target.hasAsyncCopies)
      simt::WaitCopiesOp::create(builder, 0);
    builder.barrier();
  }

  using Scores = SmallVector<Sums, 2>;

  Scores scoresOf(KernelBuilder &builder, const Index &step) const {
    Scores scores;
    for (size_t product = 0; product < operands->rows.size(); ++product)
      scores.push_back(multiplyKeys(builder, product, step));
    return scores;
  }

  Weighed weighScores(KernelBuilder &builder, const Pass &pass, const Index &step,
                      const Scores &scores, const Progress &progress) {
    return weighBlock(builder, firstKeyOf(builder, pass, step), scores, progress.rows,
                      /*isFirst=*/false);
  }

  void addValues(KernelBuilder &builder, const Index &step, const Weighed &weighed,
                 Progress &progress) const {
    progress.rows = weighed.state;
    rescale(builder, progress.sums, weighed.factors);
    int64_t size = bands * sumsPerBand();
    for (auto [sum, weights] : llvm::enumerate(weighed.weights))
      multiplyValues(builder, weights, asValues(slot(operands->streamOfSum[sum], step)),
                     MutableArrayRef(progress.sums).slice(sum * size, size));
  }

  Values sweep(KernelBuilder &builder, const Pass &pass, const Progress &shape, ValueRange start) {
    if (slots == 1)
      return builder.when(builder.less(0, pass.count), start,
                          [&] { return sweepInTurn(builder, pass, shape, start); });
    fetch(builder, pass, 0, [] {});
    return builder.loop(pass.count, start, [&](const Index &step, ValueRange carried) {
      Progress progress = shape.takeFrom(carried);
      fetch(builder, pass, step + 1, [&] {
        Weighed weighed = weighScores(builder, pass, step, scoresOf(builder, step), progress);
        addValues(builder, step, weighed, progress);
      });
      return progress.flat();
    });
  }

  Values sweepInTurn(KernelBuilder &builder, const Pass &pass, const Progress &shape,
                     ValueRange start) {
    fetchInTurn(builder, firstKeyOf(builder, pass, 0), /*ofValues=*/false, [] {});
    return builder.loop(pass.count, start, [&](const Index &step, ValueRange carried) {
      Progress progress = shape.takeFrom(carried);
      Scores scores;
      Weighed weighed;
      // Without a softmax, weighing loads numbers for each key and needs the registers.
      fetchInTurn(builder, firstKeyOf(builder, pass, step), /*ofValues=*/true, [&] {
        scores = scoresOf(builder, step);
        if (attention.peak)
          weighed = weighScores(builder, pass, step, scores, progress);
      });
      if (!attention.peak)
        weighed = weighScores(builder, pass, step, scores, progress);
      // The last step fetches its own keys again, since a branch would wait for the loads.
      Index next = minimum(step + 2, pass.count) - 1;
      fetchInTurn(builder, firstKeyOf(builder, pass, next), /*ofValues=*/false,
                  [&] { addValues(builder, step, weighed, progress); });
      return progress.flat();
    });
  }

  /// One for each band.
  using Fragments = SmallVector<Values, 2>;
  Fragments forEachBand(function_ref<Values(int64_t)> fragment) const {
    return llvm::map_to_vector<2>(llvm::seq(bands), fragment);
  }
  int64_t paddedDepth(size_t product) const {
    return padded(attention.depths[product], layout.span());
  }

  /// Adds the products of one fragment for each band and all lines of `right`.
  void multiply(KernelBuilder &builder, const Fragments &left, const SharedTile &right,
                int64_t depth, MutableArrayRef<Value> sums) const {
    int64_t perBlock = layout.counts.valuesPerBlock;
    for (int64_t free = 0; free < right.free; free += side) {
      Values fragment = layout.rightFragment(builder, right, free, depth);
      for (int64_t band = 0; band < bands; ++band) {
        MutableArrayRef<Value> block =
            sums.slice(((band * right.free) + free) / side * perBlock, perBlock);
        llvm::copy(layout.unit().multiply(builder, left[band], fragment, ValueRange(block)),
                   block.begin());
      }
    }
  }

  Sums multiplyKeys(KernelBuilder &builder, size_t product, const Index &step) const {
    Sums scores = zeros(builder, blockKeys);
    for (int64_t depth = 0; depth < paddedDepth(product); depth += layout.span()) {
      Fragments left =
          holdsRows ? heldRows[product][depth / layout.span()] : forEachBand([&](int64_t band) {
            return layout.unit().load(builder, Side::Left, rowTiles[product], ownRow + band * side,
                                      depth);
          });
      multiply(builder, left, slot(operands->streamOfProduct[product], step), depth, scores);
    }
    return scores;
  }

  void multiplyValues(KernelBuilder &builder, const Grid &weights, const SharedTile &tile,
                      MutableArrayRef<Value> sums) const {
    for (int64_t key = 0; key < blockKeys; key += layout.span())
      multiply(builder,
               forEachBand([&](int64_t band) { return fragmentOf(builder, weights, band, key); }),
               tile, key, sums);
  }

  int64_t slots;
  bool holdsRows;
  /// For each product, either a tile or the fragments along its depth.
  SmallVector<SharedTile, 2> rowTiles;
  SmallVector<SmallVector<Fragments, 0>, 2> heldRows;
  SmallVector<int64_t, 4> streamStarts;
  Index ownRow;
};

} // namespace

void offerSubgroupAttention(const ScheduleRequest &request, const Attention &attention,
                            const AttentionOperands &operands,
                            SmallVectorImpl<Candidate> &candidates) {
  // What is left of 255 registers beside fragments and addresses.
  constexpr int64_t maxRegisters = 168;
  constexpr double sharedBytesPerCycle = 128;
  const TargetDescription &target = request.target;
  const BandLayout &layout = *operands.layout;
  bool hasOneSlot = favoursRegisters(target);
  auto padded = [&](int64_t size) { return MatrixAttention::padded(size, layout.span()); };
  int64_t depth = 0, streamed = 0;
  for (int64_t each : attention.depths)
    depth += padded(each);
  for (const MatrixSource &source : operands.streams)
    streamed += padded(*source.depthSize().constant());
  int64_t multiplied = depth + (std::ssize(attention.sums) * padded(attention.width));

  auto offer = [&](int64_t subgroups, int64_t bands, int64_t keys, bool holdsRows) {
    int64_t rows = subgroups * bands * MatrixAttention::side;
    int64_t rowBytes = holdsRows ? 0 : 2 * rows * depth, blockBytes = 2 * keys * streamed;
    int64_t bytes = rowBytes + (blockBytes * (hasOneSlot ? 1 : 2));
    int64_t registers = bands * registersOfBand(attention, layout, keys);
    if (hasOneSlot)
      registers += keys * std::max(depth, streamed - depth) / 2 / (subgroups * target.subgroupSize);
    if (holdsRows)
      registers += bands * depth / layout.span() * layout.unit().fragmentWords();
    if (keys < layout.span() || registers > maxRegisters ||
        bytes + (3 * SharedTile::alignment) > target.dynamicSharedBytes)
      return;
    // For one key: products, fragments from workgroup memory, the weights, and the fetch.
    double products = double(rows * multiplied) / target.rates.subgroupProducts;
    double loads =
        2 * double((subgroups * multiplied) + streamed) + double(rowBytes) / double(keys);
    double weights = double(rows) * (8 + (double(attention.width + 64) / double(keys))) / 128;
    double cycles = std::max({products, loads / sharedBytesPerCycle,
                              2 * double(streamed) / target.rates.cacheBytes}) +
                    (0.25 * loads / sharedBytesPerCycle) + weights;
    // It takes eight subgroups on a processor for one's products to hide another's weights.
    int64_t taken = bytes + (4 * subgroups) + target.rates.reservedSharedBytes;
    int64_t resident = std::min(target.rates.sharedBytes / taken * subgroups,
                                target.rates.processorRegisters / target.subgroupSize /
                                    std::min<int64_t>(registers + 80, 256));
    double available = countTiles(attention, rows) / double(target.rates.processors);
    double busy = std::min(double(resident), std::ceil(available) * double(subgroups));
    cycles *= std::max(1.0, 4 / busy) * (1 + (0.1 * std::max(8 - busy, 0.0)));
    // On AMD, LLVM was seen to take three registers for each score, and to spill from about here.
    int64_t scores =
        bands * std::ssize(attention.products) * keys * layout.counts.rows / layout.counts.sharers;
    if (int64_t excess = registers + (2 * scores) - maxRegisters; hasOneSlot && excess > 0)
      cycles *= 2 + (double(excess) / 4);
    candidates.push_back({"subgroup",
                          {{"subgroups", subgroups}, {"bands", bands}, {"keys", keys}},
                          estimateSweep(request, attention, rows, keys, cycles)});
    if (hasOneSlot)
      candidates.back().settings.push_back({"hold", holdsRows});
  };
  for (int64_t subgroups : {4, 8, 2})
    for (int64_t bands : {2, 1})
      for (int64_t keys : {64, 32, 16}) {
        offer(subgroups, bands, keys, /*holdsRows=*/false);
        if (hasOneSlot)
          offer(subgroups, bands, keys, /*holdsRows=*/true);
      }
}

std::unique_ptr<Schedule> createSubgroupAttention(const Stage &stage,
                                                  std::unique_ptr<AttentionOperands> operands,
                                                  const Candidate &tiling) {
  int64_t span = operands->layout->span();
  return std::make_unique<SubgroupAttention>(stage, std::move(operands), tiling, span);
}

} // namespace kasuri
