// Depthwise convolutions and other stencils. A tile of a matrix product would be nearly empty, and
// what there is to reuse is the overlap of neighbouring windows. So each thread computes a short
// run of neighbouring results, in vectors along the innermost dimension. The window is unrolled,
// and the emitter then loads each element that they share only once.

#include "Codegen/Schedules/Stencil.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace kasuri {

static constexpr int64_t largestWindow = 256;
static constexpr int64_t largestUnrolledWindow = 25;

/// Whether `loop` indexes an operand together with another loop.
static bool slides(linalg::GenericOp op, unsigned loop) {
  return llvm::any_of(op.getIndexingMapsArray(), [&](AffineMap map) {
    return llvm::any_of(map.getResults(), [&](AffineExpr at) {
      return at.isFunctionOfDim(loop) && at.getKind() == AffineExprKind::Add;
    });
  });
}

bool isStencil(const Contraction &contraction) {
  auto count = [&](ArrayRef<unsigned> loops) {
    return product(contraction.shapeOf(loops)).constantOr(INT64_MAX);
  };
  return std::min(count(contraction.rows), count(contraction.columns)) <= 4 &&
         count(contraction.depth) > 1 && count(contraction.depth) <= largestWindow &&
         llvm::all_of(contraction.depth, [&](unsigned loop) {
           return contraction.sizes[loop] == 1 || slides(contraction.op, loop);
         });
}

namespace {

class StencilBody {
public:
  StencilBody(const Stage &stage, const Contraction &contraction)
      : stage(stage), op(contraction.op), window(contraction.depth),
        windowShape(contraction.shapeOf(window)), shape(stage.domain.shape) {
    // The innermost dimension has the lanes, so the run lies along the next one that slides.
    AffineMap result = op.getIndexingMapsArray().back();
    for (size_t dimension = shape.size() - 1; dimension-- > 0 && run == 1;) {
      if (!slides(op, result.getDimPosition(dimension)))
        continue;
      for (int64_t length : {4, 3, 2})
        if (run == 1 && shape[dimension].isMultipleOf(length))
          std::tie(runDimension, run) = std::pair(dimension, length);
    }
    shape[runDimension] = shape[runDimension] / run;
  }

  ArrayRef<Index> runShape() const { return shape; }

  void operator()(StageEmitter &emitter, ArrayRef<Index> where) const {
    KernelBuilder &builder = emitter.builder;
    SmallVector<Indices, 4> points(run, Indices(where));
    for (int64_t step = 0; step < run; ++step)
      points[step][runDimension] = where[runDimension] * run + step;
    int64_t lanes = linearize(where, shape).lanes();
    Values sums(run, builder.splat(builder.zero(getElementTypeOrSelf(op->getResult(0))), lanes));

    // A large window is unrolled a line at a time.
    int64_t taps = *product(windowShape).constant();
    int64_t unrolled = taps <= largestUnrolledWindow ? taps : lineLength();
    sums = builder.loop(taps / unrolled, sums, [&](const Index &line, ValueRange carried) {
      Values next(carried);
      for (int64_t tap = 0; tap < unrolled; ++tap)
        for (auto [point, sum] : llvm::zip_equal(points, next))
          sum = addTap(emitter, point, line * unrolled + tap, sum);
      return next;
    });
    for (auto [point, sum] : llvm::zip_equal(points, sums)) {
      emitter.provide(op->getResult(0), sum);
      emitter.write(stage.outputs, point, stage.domain.shape);
    }
  }

private:
  int64_t lineLength() const {
    for (const Index &size : llvm::reverse(windowShape))
      if (size != 1)
        return *size.constant() <= largestUnrolledWindow ? *size.constant() : 1;
    return 1;
  }

  Value addTap(StageEmitter &emitter, ArrayRef<Index> point, const Index &tap, Value sum) const {
    KernelBuilder &builder = emitter.builder;
    linalg::GenericOp generic = op;
    SmallVector<AffineMap> maps = generic.getIndexingMapsArray();
    Indices loops(generic.getNumLoops());
    for (auto [dimension, index] : llvm::enumerate(stage.uncut(point, stage.domain.shape).first))
      loops[maps.back().getDimPosition(dimension)] = index;
    for (auto [loop, index] : llvm::zip_equal(window, delinearize(tap, windowShape)))
      loops[loop] = index;
    Values operands;
    for (auto [input, map] : llvm::zip(generic.getInputs(), maps))
      operands.push_back(builder.splat(emitter.element(input, evaluate(map, loops)), lanesOf(sum)));
    operands.push_back(sum);
    if (isa<FloatType>(getElementTypeOrSelf(sum)))
      return math::FmaOp::create(builder, operands[0], operands[1], sum);
    return emitter.apply(*generic.getBody(), operands).front();
  }

  const Stage &stage;
  linalg::GenericOp op;
  SmallVector<unsigned> window;
  Indices windowShape, shape;
  size_t runDimension = 0;
  int64_t run = 1;
};

} // namespace

std::unique_ptr<Schedule> createStencilSchedule(const ScheduleRequest &request) {
  const Stage &stage = request.stage;
  Contraction contraction(cast<linalg::GenericOp>(stage.anchor), stage.shapes);
  if (!isStencil(contraction) || stage.domain.shape.empty())
    return nullptr;
  StencilBody body(stage, contraction);
  return createPointwiseSchedule(request, body.runShape(), body);
}

} // namespace kasuri
