#include "Codegen/Matrix/Tiling.h"

#include <cmath>

namespace kasuri {
namespace {

using Fetch = MatrixProblem::Fetch;

// In cycles.
constexpr double memoryLatency = 800;
constexpr double launchGap = 3500;
/// A processor runs this many threads' instructions in a cycle, and reads this many bytes of its
/// workgroup memory.
constexpr double issueRate = 128;
constexpr double sharedRate = 128;

/// The time of two things that run side by side. They never overlap perfectly; with this power, the
/// model gives the measured ratio between tiles of 128x128 and of 128x256 on an H100.
double overlapped(double first, double second) {
  return std::sqrt(std::hypot(first * first, second * second));
}

class Tilings {
public:
  Tilings(const MatrixProblem &problem, const TargetDescription &target)
      : problem(problem), target(target), rates(target.rates) {}

  llvm::SmallVector<Candidate, 0> list() {
    if (problem.suitsWarpgroups)
      listWarpgroups();
    listSubgroups();
    return std::move(candidates);
  }

private:
  /// Whether a tile of this size is not twice what the matrix needs.
  static bool isUseful(int64_t tile, const MatrixProblem::Operand &operand, int64_t smallest) {
    return tile == smallest || double(tile) < 2 * operand.size;
  }

  double tilesPerProcessor(int64_t rows, int64_t columns) const {
    return std::ceil(problem.batch * std::ceil(problem.left.size / double(rows)) *
                     std::ceil(problem.right.size / double(columns)) / double(rates.processors));
  }

  double slabs(int64_t slabBytes) const {
    return std::ceil(problem.depth * double(problem.elementBytes) / double(slabBytes));
  }

  /// The cycles that one slab of both operands takes to come from the cache.
  double feedTime(int64_t rows, int64_t columns, int64_t slabBytes) const {
    return (std::min(double(rows), problem.left.size) +
            std::min(double(columns), problem.right.size)) *
           double(slabBytes) / rates.cacheBytes;
  }

  /// The loads that threads issue for one slab of both operands.
  double fetches(int64_t rows, int64_t columns, int64_t slabBytes, bool usesBoxes) const {
    auto count = [&](const MatrixProblem::Operand &operand, int64_t tile) {
      return usesBoxes && operand.fetch == Fetch::Boxes
                 ? 0
                 : double(tile * slabBytes) / double(operand.pieceBytes);
    };
    return count(problem.left, rows) + count(problem.right, columns);
  }

  /// Nothing runs faster than memory; a tenth of the lesser time stays, to rank what is bound by
  /// it.
  void offer(Candidate candidate) {
    double bytes =
        ((problem.left.size + problem.right.size) * problem.depth * double(problem.elementBytes)) +
        (problem.left.size * problem.right.size * problem.resultBytes);
    double floor = problem.batch * bytes / (rates.memoryBytes * double(rates.processors));
    candidate.cost = std::max(candidate.cost, floor) + (0.1 * std::min(candidate.cost, floor));
    candidates.push_back(std::move(candidate));
  }

  void listSubgroups() {
    // A slab's steps are unrolled, and a driver may take a second to compile a few of them.
    int64_t deepest =
        target.matrixInstructions == MatrixInstructions::Cooperative ? 4 * problem.stepBytes : 256;
    for (int64_t rows = 16; rows <= 256 && isUseful(rows, problem.left, 16); rows *= 2)
      for (int64_t columns = 16; columns <= 256 && isUseful(columns, problem.right, 16);
           columns *= 2)
        for (int64_t subgroups : {1, 2, 4, 8}) {
          // The squarest share reads the least workgroup memory.
          int64_t tall = 1, wide = 1;
          while (tall * wide < subgroups)
            (rows / tall > columns / wide ? tall : wide) *= 2;
          auto [narrow, broad] = std::minmax({rows / tall, columns / wide});
          if (narrow < 16 || broad > 64 || (subgroups < 4 && broad > 16))
            continue;
          for (int64_t slabBytes = std::max<int64_t>(problem.stepBytes, 32); slabBytes <= deepest;
               slabBytes *= 2)
            offerSubgroups(rows, columns, tall, wide, slabBytes);
        }
  }

  void offerSubgroups(int64_t rows, int64_t columns, int64_t tall, int64_t wide,
                      int64_t slabBytes) {
    int64_t threads = tall * wide * target.subgroupSize;
    int64_t slotBytes = (rows + columns) * slabBytes;
    bool isAsync =
        problem.left.fetch != Fetch::Registers && problem.right.fetch != Fetch::Registers;
    double loads = fetches(rows, columns, slabBytes, /*usesBoxes=*/false);
    double steps = slabs(slabBytes);
    // Sums, two sets of fragments, what is on its way through, and addresses. Padded tiles
    // need fewer addresses, and are filled in whole words.
    bool isPadded = problem.paddingBytes != 0;
    double registers =
        double(rows * columns) / double(threads) +
        double(((rows / tall) + (columns / wide)) * problem.fragmentWords) / 8 +
        (isPadded ? 24 : 32) +
        (isAsync ? 1.5 * loads : std::max(double(slotBytes) / (isPadded ? 4 : 2), 3 * loads)) /
            double(threads);
    for (auto [operand, tile] : {std::pair(problem.left, rows), {problem.right, columns}})
      slotBytes += problem.paddingBytes *
                   (operand.isTiledAlongDepth ? tile : slabBytes / problem.elementBytes);
    // More slots hide more latency, but leave less room for other workgroups to do so.
    double queue = tilesPerProcessor(rows, columns);
    int64_t wanted = queue == 1 ? 6 : std::clamp<int64_t>(49152 / slotBytes, 3, 6);
    auto slots = std::min<int64_t>({target.dynamicSharedBytes / slotBytes, isAsync ? wanted : 2,
                                    static_cast<int64_t>(steps) + 1});
    // The smallest tiling always stays, since it fits whatever the operands are.
    if (!candidates.empty() &&
        (slots < 2 || registers > double(rates.threadRegisters - 5) ||
         threads > target.maxThreads || loads > 24 * double(threads) ||
         (slabBytes > std::max<int64_t>(problem.stepBytes, 32) && slabs(slabBytes / 2) <= 1)))
      return;

    double room = std::floor(std::min(
        double(rates.sharedBytes) / double((slots * slotBytes) + rates.reservedSharedBytes),
        double(rates.processorRegisters) / (registers * double(threads))));
    double together = std::clamp(room, 1.0, std::min(queue, 8.0));
    double multiply = double(rows * columns * slabBytes) / 2 / rates.subgroupProducts;
    double read =
        double((wide * rows) + (tall * columns) + rows + columns) * double(slabBytes) / sharedRate;
    double issue = loads * (isAsync ? 4 : 32) / issueRate;
    double busy = overlapped(overlapped(multiply, read),
                             overlapped(feedTime(rows, columns, slabBytes), 1.5 * issue)) +
                  20;
    // A workgroup alone has a barrier to wait at, and may not reach all four matrix units.
    double alone = std::max((multiply + issue) * std::max(1.0, 4.0 / double(tall * wide)) + 100,
                            memoryLatency / double(std::max<int64_t>(slots - 1, 1)));
    double epilogue = double(rows * columns) * (problem.epilogueCost + 4) / issueRate;
    double waits = memoryLatency * (problem.epilogueLoads ? 1.5 + double(rows / tall) / 16 : 1.5);
    double round = std::max((steps * busy + epilogue) * together,
                            (steps * std::max(alone, busy)) + (2 * epilogue) + waits);
    if (queue > room && room * double(tall * wide) < double(rates.subgroupsToHideLoads))
      round *= 2;
    offer({"subgroups",
           {{"rows", rows},
            {"columns", columns},
            {"tall", tall},
            {"wide", wide},
            {"slab", slabBytes},
            {"slots", std::max<int64_t>(slots, 2)}},
           (round * queue / together) + waits});
  }

  void listWarpgroups() {
    for (int64_t rows : {64, 128, 256})
      for (int64_t columns : {64, 128, 192, 256}) {
        if (!isUseful(rows, problem.left, 64) || !isUseful(columns, problem.right, 64))
          continue;
        offerWarpgroups(rows, columns, rows == 64 ? 1 : 2, /*alternate=*/false);
        if (rows <= 128)
          offerWarpgroups(rows, columns, 2, /*alternate=*/true);
      }
  }

  void offerWarpgroups(int64_t rows, int64_t columns, int64_t teams, bool alternate) {
    int64_t sums = rows * columns / (alternate ? 1 : teams) / 128;
    double loads = fetches(rows, columns, warpgroupSlabBytes, /*usesBoxes=*/true);
    int64_t room = target.dynamicSharedBytes - (4 * teams * warpgroupStagingBytes) - 1024;
    int64_t slots = std::min<int64_t>(room / ((rows + columns) * warpgroupSlabBytes), 8);
    if (sums > 128 || loads > 16 * 128)
      return;

    double multiply = double(rows * columns * warpgroupSlabBytes) / 2 / rates.warpgroupProducts;
    // One warpgroup alone leaves gaps between narrow instructions.
    if ((alternate || teams == 1) && sums < 128)
      multiply *= sums < 64 ? 1.25 : 1.1;
    double step = std::max({overlapped(multiply, feedTime(rows, columns, warpgroupSlabBytes)),
                            loads == 0 ? 0 : (loads * 16 / issueRate) + 100,
                            memoryLatency / double(loads == 0 ? slots - 1 : slots - 2)});
    double sum = slabs(warpgroupSlabBytes) * step;
    double efficiency = alternate || teams == 1 ? 0.7 : 0.9;
    double epilogue = double(rows * columns) *
                          (problem.epilogueCost + (problem.storesBoxes ? 2 : 6)) / issueRate /
                          efficiency +
                      300 + (problem.epilogueLoads ? memoryLatency * double(sums) / 32 : 0);
    double queue = tilesPerProcessor(rows, columns);
    double time = alternate ? (queue - 1) * std::max(sum, (sum + epilogue) / 2) + sum + epilogue
                            : queue * (sum + epilogue);
    offer({"warpgroups",
           {{"rows", rows},
            {"columns", columns},
            {"teams", teams},
            {"alternate", alternate},
            {"slots", slots}},
           time + (3 * memoryLatency)});
  }

  const MatrixProblem &problem;
  const TargetDescription &target;
  const DeviceRates &rates;
  llvm::SmallVector<Candidate, 0> candidates;
};

} // namespace

llvm::SmallVector<Candidate, 0> matrixTilings(const MatrixProblem &problem,
                                              const TargetDescription &target) {
  return Tilings(problem, target).list();
}

double bestTime(const MatrixProblem &problem, const TargetDescription &target) {
  double best = INFINITY;
  for (const Candidate &candidate : matrixTilings(problem, target))
    best = std::min(best, candidate.cost);
  return best;
}

double copyTime(double bytes, const TargetDescription &target) {
  return launchGap + (2 * bytes / (target.rates.memoryBytes * double(target.rates.processors)));
}

int64_t bestDepthParts(MatrixProblem problem, const TargetDescription &target) {
  auto processors = double(target.rates.processors);
  double results = problem.batch * problem.left.size * problem.right.size;
  double slabs = problem.depth * double(problem.elementBytes) / warpgroupSlabBytes;
  if (results > 128 * 256 * processors || slabs < 16)
    return 1;

  std::pair<double, int64_t> best{bestTime(problem, target), 1};
  MatrixProblem part = problem;
  part.epilogueCost = 0;
  part.epilogueLoads = false;
  part.resultBytes = 4;
  for (int64_t parts = 2; double(parts) <= std::min(slabs / 4, 2 * processors); ++parts) {
    bool isEven = std::fmod(slabs, double(parts)) == 0;
    if (!isEven && !llvm::isPowerOf2_64(parts))
      continue;
    part.batch = problem.batch * double(parts);
    part.depth = std::ceil(problem.depth / double(parts));
    double adding = results * double(4 * parts) / (target.rates.cacheBytes / 2 * processors);
    double time = bestTime(part, target) * (isEven ? 1 : 1.15) + launchGap + adding;
    best = std::min(best, {time, parts});
  }
  return best.second;
}

} // namespace kasuri
