#include "Codegen/Matrix/SharedTile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace kasuri {

Index SharedTile::plainAddress(const Index &atFree, const Index &atDepth) const {
  auto [line, position] = orient(atFree, atDepth);
  auto [panel, within] = divMod(position, panelLength());
  return start + panel * panelStride() + line * pitch() + within * elementBytes();
}

Index SharedTile::address(KernelBuilder &builder, const Index &atFree, const Index &atDepth) const {
  if (isPadded)
    return plainAddress(atFree, atDepth);
  auto [line, position] = orient(atFree, atDepth);
  int64_t chunks = panelBytes() / chunkBytes;
  auto [panel, inPanel] = divMod(position, panelLength());
  auto [chunk, inChunk] = divMod(inPanel, chunkBytes / elementBytes());
  // Where no hardware fixes the pattern, it also serves lines 0 to 3 together with 8 to 11.
  Index key = (builder.target.hasBlockMma() ? line + line / 8 * 4 : line) % 8 / (8 / chunks);
  Value permuted =
      builder.createOrFold<arith::XOrIOp>(emitWord(builder, chunk), emitWord(builder, key));
  return start + panel * panelStride() + line * panelBytes() +
         builder.indices.variable(permuted, chunks) * chunkBytes + inChunk * elementBytes();
}

void SharedTile::store(KernelBuilder &builder, const Index &atFree, const Index &atDepth,
                       Value value) const {
  Index first = address(builder, atFree.inLane(0), atDepth.inLane(0));
  int64_t lanes = std::max(atFree.lanes(), atDepth.lanes());
  builder.store(builder.viewShared(element), first / elementBytes() + builder.indices.lane(lanes),
                value);
}

} // namespace kasuri
