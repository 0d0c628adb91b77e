#include "Codegen/Matrix/TileCopy.h"

#include "kasuri/Dialect/Simt/SimtOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace kasuri {

static Value isInside(KernelBuilder &builder, const MatrixSource &source, const Index &free,
                      const Index &depth) {
  return builder.both(builder.less(free, source.freeSize()),
                      builder.less(depth, source.depthSize()));
}

/// Reads one element. Its `guard` also says whether it lies inside the matrix.
static MatrixSource::Element locate(KernelBuilder &builder, const MatrixSource &source,
                                    ArrayRef<Index> batch, const Index &free, const Index &depth) {
  Value exists = isInside(builder, source, free, depth);
  MatrixSource::Element element;
  builder.masked(exists, [&] { element = source.read(builder, batch, free, depth); });
  element.guard = builder.both(element.guard, exists);
  return element;
}

/// From where a buffer load can reach `place`. The tile's corner is best: offsets from it are the
/// same for every tile, and stay small in a buffer of any size.
static std::optional<Index> findOrigin(const Place &place, const std::optional<Place> &corner) {
  int64_t reach = (INT32_MAX - SharedTile::chunkBytes) / storageBytes(place.memory.elementType);
  // LLVM moves a constant into the instruction, which does not wrap when it adds that to the rest.
  auto onlyAdds = [](const Index &offset) {
    return llvm::all_of(offset.getTerms(),
                        [](const Index::Term &term) { return Index(term).range().low >= 0; });
  };
  if (corner && llvm::all_of(corner->address.getTerms(), [&](const Index::Term &term) {
        return llvm::is_contained(place.address.getTerms(), term);
      })) {
    Index offset = place.address - corner->address;
    if (onlyAdds(offset) && offset.range().within(0, reach))
      return corner->address;
  }
  if (onlyAdds(place.address) && place.memory.size.range().high <= reach)
    return 0;
  return std::nullopt;
}

/// Null unless the run is whole pieces of plain memory or padding that buffer loads can reach.
static Value readByBufferLoads(KernelBuilder &builder, const MatrixSource &source,
                               const Corner &corner, const Index &free, const Index &depth) {
  int64_t bytes = storageBytes(source.element), lanes = (source.alongDepth ? depth : free).lanes();
  int64_t piece = std::min(lanes, source.copyBytes / bytes);
  if (!builder.target.hasBlockMma() || piece * bytes < 4 ||
      !(source.alongDepth ? source.depthSize() : source.freeSize()).isMultipleOf(piece))
    return {};
  std::optional<Place> start =
      locate(builder, source, corner.batch, corner.free, corner.depth).place;
  Values elements;
  for (int64_t lane = 0; lane < lanes; lane += piece) {
    MatrixSource::Element first =
        locate(builder, source, corner.batch, free.inLane(lane), depth.inLane(lane));
    if (!first.place)
      return {};
    const Place &place = *first.place;
    std::optional<Index> origin = findOrigin(place, start);
    if (!origin)
      return {};
    Value base = builder.emit(*origin);
    Value words = simt::BufferLoadOp::create(
        builder, VectorType::get(piece * bytes / 4, builder.getI32Type()), place.memory.memref,
        base, emitWord(builder, (place.address - *origin) * bytes), first.guard);
    Value run = vector::BitCastOp::create(builder, VectorType::get(piece, source.element), words);
    if (piece == lanes)
      return run;
    for (int64_t within = 0; within < piece; ++within)
      elements.push_back(builder.extract(run, within));
  }
  return builder.fromLanes(elements);
}

Value readOrZero(KernelBuilder &builder, const MatrixSource &source, const Corner &corner,
                 const Index &inFree, const Index &inDepth) {
  Index free = corner.free + inFree, depth = corner.depth + inDepth;
  if (Value run = readByBufferLoads(builder, source, corner, free, depth))
    return run;
  Value inside = isInside(builder, source, free, depth), value;
  builder.masked(inside, [&] { value = source.read(builder, corner.batch, free, depth).value; });
  return builder.splat(builder.select(inside, value, builder.zero(source.element)),
                       std::max(free.lanes(), depth.lanes()));
}

/// Calls `body` with the place in the tile, along the free dimension and the depth, of each piece
/// that this thread moves. Neighbouring threads take pieces that are neighbours in the source.
void TileCopy::forEachPiece(KernelBuilder &builder, const SharedTile &tile, PieceBody body) const {
  int64_t bytes = isAsync(source, tile.alongDepth) ? source.copyBytes : SharedTile::chunkBytes;
  int64_t lanes = bytes / tile.elementBytes();
  int64_t perLine = tile.panelLength() / lanes;
  int64_t pieces = tile.bytes() / bytes;
  bool transposes = source.alongDepth != tile.alongDepth;
  for (int64_t first = 0; first < pieces; first += threads) {
    Index piece = thread + first;
    Index panel, line, within;
    if (transposes) {
      std::tie(within, line) = divMod(piece, tile.lines());
    } else {
      std::tie(line, within) = divMod(piece, perLine);
      if (tile.panels() > 1)
        std::tie(panel, line) = divMod(line, tile.lines());
      // Eight threads store together. Short padded lines miss each other's banks if this far apart.
      if (int64_t together = 8 / perLine; tile.isPadded && together > 1)
        line = line / 8 * 8 + line % together * perLine + line / together % perLine;
    }
    auto [free, depth] = tile.orient(line, panel * tile.panelLength() + within * lanes +
                                               builder.indices.lane(lanes));
    body(builder.less(piece, pieces), free, depth);
  }
}

/// Calls `body` with the tile's lines, as lanes, and the first position in them, of each patch that
/// this thread transposes. Neighbouring threads read up to 64 bytes of a line of the source
/// together, and the next ones go on along the tile's lines, so that they write to other banks.
void TileCopy::forEachPatch(KernelBuilder &builder, const SharedTile &tile, PieceBody body) const {
  int64_t perLine = tile.lineLength() / transposedLines;
  int64_t lanes = tile.lines() * perLine >= 8 * threads ? 8 : 4;
  int64_t together = std::gcd(tile.lines(), int64_t{32}) / lanes;
  int64_t patches = tile.lines() / lanes * perLine;
  for (int64_t first = 0; first < patches; first += threads) {
    auto [others, near] = divMod(thread + first, together);
    auto [far, within] = divMod(others, perLine);
    body(builder.less(thread + first, patches),
         (far * together + near) * lanes + builder.indices.lane(lanes), within * transposedLines);
  }
}

void TileCopy::copyPiece(KernelBuilder &builder, const Index &address, ArrayRef<Index> batch,
                         const Index &free, const Index &depth) const {
  MatrixSource::Element first = locate(builder, source, batch, free.inLane(0), depth.inLane(0));
  const Index &run = source.alongDepth ? depth : free;
  Index size = source.alongDepth ? source.depthSize() : source.freeSize();
  Index count =
      size.isMultipleOf(run.lanes()) ? run.lanes() : minimum(size - run.inLane(0), run.lanes());
  Value none = emitWord(builder, 0);
  if (!first.place) { // The whole piece is known to be padding.
    Memory shared = builder.viewShared(source.element);
    return builder.store(shared,
                         address / storageBytes(source.element) + builder.indices.lane(run.lanes()),
                         first.value);
  }
  Value valid =
      builder.select(first.guard, emitWord(builder, count * storageBytes(source.element)), none);
  simt::CopyOp::create(builder, emitWord(builder, address), first.place->memory.memref,
                       builder.emit(first.place->address), valid, source.copyBytes);
}

Values TileCopy::start(KernelBuilder &builder, const SharedTile &tile, const Corner &corner) const {
  Values loaded;
  if (transposesInRegisters(source, tile.alongDepth)) {
    forEachPatch(builder, tile, [&](Value, const Index &lines, const Index &position) {
      for (int64_t step = 0; step < transposedLines; ++step) {
        auto [inFree, inDepth] = tile.orient(lines, position + step);
        loaded.push_back(readOrZero(builder, source, corner, inFree, inDepth));
      }
    });
    return loaded;
  }
  forEachPiece(builder, tile, [&](Value exists, const Index &inFree, const Index &inDepth) {
    Index free = corner.free + inFree, depth = corner.depth + inDepth;
    if (isAsync(source, tile.alongDepth))
      return builder.when(exists, [&] {
        copyPiece(builder, tile.address(builder, inFree.inLane(0), inDepth.inLane(0)), corner.batch,
                  free, depth);
      });
    loaded.push_back(readOrZero(builder, source, corner, inFree, inDepth));
  });
  return loaded;
}

void TileCopy::finish(KernelBuilder &builder, const SharedTile &tile,
                      ArrayRef<Value> loaded) const {
  if (isAsync(source, tile.alongDepth))
    return;
  if (transposesInRegisters(source, tile.alongDepth))
    return forEachPatch(
        builder, tile, [&](Value exists, const Index &lines, const Index &position) {
          ArrayRef<Value> runs = loaded.take_front(transposedLines);
          loaded = loaded.drop_front(transposedLines);
          builder.when(exists, [&] {
            for (int64_t lane = 0; lane < lines.lanes(); ++lane) {
              auto [free, depth] =
                  tile.orient(lines.inLane(lane), position + builder.indices.lane(transposedLines));
              tile.store(builder, free, depth,
                         builder.fromLanes(llvm::map_to_vector(
                             runs, [&](Value run) { return builder.extract(run, lane); })));
            }
          });
        });
  forEachPiece(builder, tile, [&](Value exists, const Index &free, const Index &depth) {
    Value piece = loaded.consume_front();
    builder.when(exists, [&] { tile.store(builder, free, depth, piece); });
  });
}

} // namespace kasuri
