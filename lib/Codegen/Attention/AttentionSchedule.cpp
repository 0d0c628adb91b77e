#include "Codegen/Attention/AttentionSchedule.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;

namespace kasuri {

std::unique_ptr<Schedule> createAttentionSchedule(const ScheduleRequest &request) {
  if (std::unique_ptr<Schedule> onMatrixUnits = createMatrixAttention(request))
    return onMatrixUnits;
  return request.target.hasWorkgroupThreads() ? createWorkgroupAttention(request)
                                              : createPackedAttention(request);
}

AttentionSchedule::AttentionSchedule(const Stage &stage)
    : stage(stage), attention(*plan::StageOp(stage.op).getBody(), stage.shapes),
      type(getElementTypeOrSelf(attention.products.front().getResult(0))),
      rowCount(product(attention.rowShape)) {
  for (const Stage::Output &output : stage.outputs)
    (output.perRow ? rowOutputs : pointOutputs).push_back(output);
}

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

AttentionSchedule::Terms::Terms(const AttentionSchedule &schedule, KernelBuilder &builder,
                                Keys known)
    : schedule(schedule), emitter(builder, schedule.stage), known(known) {
  if (linalg::GenericOp window = schedule.attention.window; window && known != Keys::Any)
    emitter.provide(window.getResult(0),
                    builder.constant(builder.getBoolAttr(known == Keys::AllVisible)));
}

void AttentionSchedule::Terms::moveTo(const Index &row, const Index &key, ValueRange scores) {
  const Attention &attention = schedule.attention;
  point = attention.inRow(schedule.batch, row, key);
  lanes = key.lanes();
  exists = {};
  if (known == Keys::Any)
    exists = emitter.builder.less(attention.keyCount.isMultipleOf(lanes) ? key.inLane(0) : key,
                                  attention.keyCount);
  for (auto [product, score] : llvm::zip_equal(attention.products, scores))
    emitter.provide(product->getResult(0), score);
}

Value AttentionSchedule::Terms::element(Value tensor, Value pastEnd) {
  KernelBuilder &builder = emitter.builder;
  Value value;
  builder.masked(exists, [&] { value = emitter.element(tensor, point); });
  return builder.splat(exists ? builder.select(exists, value, pastEnd) : value, lanes);
}

Value AttentionSchedule::Terms::logit() {
  return element(schedule.attention.exponential->getOperand(0),
                 schedule.real(emitter.builder, -INFINITY));
}

Values AttentionSchedule::Terms::all(Value exponential) {
  const Attention &attention = schedule.attention;
  KernelBuilder &builder = emitter.builder;
  if (exponential)
    emitter.provide(attention.exponential->getResult(0), exponential);
  Values terms;
  for (linalg::GenericOp sum : attention.sums) {
    Value weights = sum.getInputs().front();
    terms.push_back(element(weights, builder.zero(getElementTypeOrSelf(weights))));
  }
  for (linalg::ReduceOp reduction : attention.reductions)
    terms.push_back(element(reduction.getInputs().front(), schedule.initOf(builder, reduction)));
  return terms;
}

//===----------------------------------------------------------------------===//
// Tiles
//===----------------------------------------------------------------------===//

void AttentionSchedule::cutRows(int64_t rows) {
  tileRows = rows;
  tiles = product(attention.batchShape) * ceilDiv(rowCount, rows);
}

void AttentionSchedule::placeTile(const Index &tile) {
  Index count = ceilDiv(rowCount, tileRows);
  auto [outer, inner] = count == 1 ? std::pair(tile, Index(0)) : divMod(tile, count);
  batch = delinearize(outer, attention.batchShape);
  // Under a causal mask the last rows see the most keys, and the longest tiles should start first.
  bool growsWithRow = attention.window && attention.window.getBody()->getArgument(0).use_empty();
  firstRow = (growsWithRow ? count - 1 - inner : inner) * tileRows;
}

Index AttentionSchedule::rowOrLast(KernelBuilder &builder, const Index &offset) const {
  return builder.below(minimum(firstRow + offset + 1, rowCount) - 1, rowCount);
}

Index AttentionSchedule::boundAt(KernelBuilder &builder, unsigned bound,
                                 const Index &rowOffset) const {
  linalg::GenericOp window = attention.window;
  if (!window)
    return bound == 0 ? 0 : attention.keyCount;
  OpOperand *operand = window.getDpsInputOperand(bound);
  Indices point = attention.inRow(batch, rowOrLast(builder, rowOffset), 0);
  Value keys =
      StageEmitter(builder, stage)
          .element(operand->get(), evaluate(window.getMatchingIndexingMap(operand), point));
  if (std::optional<int64_t> fixed = getConstantIntValue(keys))
    return *fixed;
  return builder.indices.variable(builder.resize(keys, builder.indexType), attention.keyCount + 1);
}

AttentionSchedule::Span AttentionSchedule::visibleSpan(KernelBuilder &builder, int64_t unit) const {
  Index end = ceilDiv(boundAt(builder, 1, tileRows - 1), unit);
  return {minimum(boundAt(builder, 0, 0) / unit, end), end};
}

AttentionSchedule::Span AttentionSchedule::clearSpan(KernelBuilder &builder, int64_t unit) const {
  return {ceilDiv(boundAt(builder, 0, tileRows - 1), unit), boundAt(builder, 1, 0) / unit};
}

Value AttentionSchedule::countsWhenHidden(KernelBuilder &builder, const Index &row,
                                          const Index &key, Value peak) const {
  Terms terms(*this, builder, Keys::AllHidden);
  terms.moveTo(row, key, Values(attention.products.size(), builder.zero(type)));
  Value argument = terms.logit();
  if (peak && matchPattern(argument, m_NegInfFloat()))
    return builder.zero(builder.getI1Type());
  // Any finite number counts in a row that has seen no key, whose peak is minus infinity.
  if (peak)
    argument = arith::SubFOp::create(builder, argument, peak);
  return arith::CmpFOp::create(builder, arith::CmpFPredicate::UGT, argument,
                               real(builder, type.isF32() ? -104 : -746));
}

static bool isComputedFrom(Value value, Value source, DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  return value == source ||
         (op && seen.insert(value).second && llvm::any_of(op->getOperands(), [&](Value operand) {
            return isComputedFrom(operand, source, seen);
          }));
}

Values AttentionSchedule::operandsOfHiddenKeys(KernelBuilder &builder) const {
  SetVector<Value> operands;
  for (size_t sum = 0; sum < attention.sums.size(); ++sum)
    operands.insert(values(sum));
  // A mask that is added to a score leaves a NaN in it; one that replaces the score does not.
  Values scores;
  for (size_t count = attention.products.size(); count > 0; --count)
    scores.push_back(arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
  Terms terms(*this, builder, Keys::AllHidden);
  terms.moveTo(rowOrLast(builder, 0), 0, scores);
  Value logit = terms.logit();
  for (Value term : terms.all(logit))
    for (auto [product, score] : llvm::enumerate(scores))
      if (DenseSet<Value> seen; isComputedFrom(term, score, seen))
        operands.insert(keyOperand(product));
  return {operands.begin(), operands.end()};
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Value AttentionSchedule::readRow(StageEmitter &emitter, Value operand, const Index &row,
                                 const Index &last) const {
  return widened(emitter.builder, emitter.element(operand, attention.inRow(batch, row, last)));
}

Value AttentionSchedule::readKey(StageEmitter &emitter, Value operand, const Index &key,
                                 const Index &last) const {
  return widened(emitter.builder, emitter.element(operand, Attention::inKey(batch, key, last)));
}

int64_t AttentionSchedule::lastSizeOf(Value keyOperand) {
  return cast<ShapedType>(keyOperand.getType()).getShape().back();
}

Value AttentionSchedule::real(KernelBuilder &builder, double value) const {
  return builder.constant(builder.getFloatAttr(type, value));
}

Value AttentionSchedule::widened(KernelBuilder &builder, Value value) const {
  if (getElementTypeOrSelf(value) == type)
    return value;
  auto vector = dyn_cast<VectorType>(value.getType());
  return arith::ExtFOp::create(builder, vector ? vector.clone(type) : type, value);
}

Value AttentionSchedule::multiplyAdd(KernelBuilder &builder, Value lhs, Value rhs,
                                     Value sum) const {
  int64_t lanes = lanesOf(sum);
  lhs = builder.splat(lhs, lanes);
  rhs = builder.splat(rhs, lanes);
  return math::FmaOp::create(builder, lhs, rhs, sum);
}

Value AttentionSchedule::isNotFinite(KernelBuilder &builder, Value value) const {
  Value magnitude = math::AbsFOp::create(builder, value);
  return arith::CmpFOp::create(builder, arith::CmpFPredicate::UGE, magnitude,
                               builder.splat(real(builder, INFINITY), lanesOf(value)));
}

Value AttentionSchedule::initOf(KernelBuilder &builder, linalg::ReduceOp reduction) const {
  Value init = reduction.getInits().front();
  return StageEmitter(builder, stage)
      .element(init, Indices(cast<ShapedType>(init.getType()).getRank()));
}

Value AttentionSchedule::combine(KernelBuilder &builder, linalg::ReduceOp reduction, Value lhs,
                                 Value rhs) const {
  return StageEmitter(builder, stage).apply(*reduction.getBody(), {lhs, rhs}).front();
}

Value AttentionSchedule::combineLanes(KernelBuilder &builder, Value vector, Combiner combiner) {
  for (int64_t lanes = lanesOf(vector); lanes > 4; lanes /= 2) {
    auto half = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(builder, vector, vector,
                                       llvm::to_vector(llvm::seq(first, first + (lanes / 2))));
    };
    Value low = half(0), high = half(lanes / 2);
    vector = combiner(low, high);
  }
  Value total = builder.extract(vector, 0);
  for (int64_t lane = 1; lane < lanesOf(vector); ++lane)
    total = combiner(total, builder.extract(vector, lane));
  return total;
}

Value AttentionSchedule::shiftFor(KernelBuilder &builder, Value peak) const {
  Value isMasked =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, peak, real(builder, -INFINITY));
  return builder.select(isMasked, builder.zero(type), peak);
}

Value AttentionSchedule::exponential(KernelBuilder &builder, Value logit, Value shift) const {
  auto everywhere = [&](Value scalar) { return builder.splat(scalar, lanesOf(logit)); };
  // The subtraction comes first: a logit of 1e10 must give exactly 1 if it is the largest.
  Value argument = shift ? arith::SubFOp::create(builder, logit, everywhere(shift)) : logit;
  if (approximatesExponential) {
    argument =
        arith::MulFOp::create(builder, argument, everywhere(real(builder, std::numbers::log2e)));
    return math::Exp2Op::create(builder, argument, arith::FastMathFlags::afn);
  }
  if (builder.target.hasWorkgroupThreads())
    return math::ExpOp::create(builder, argument);
  // A processor takes a hundred cycles over each product that underflows, as masked ones would.
  // Beside a softmax's largest weight, which is one, those under 2^-100 can go too.
  double lowest = type.isF32() ? (shift ? -70 : -104) : -746;
  Value vanishes = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, argument,
                                         everywhere(real(builder, lowest)));
  Value power =
      math::ExpOp::create(builder, builder.select(vanishes, builder.zero(type), argument));
  return builder.select(vanishes, builder.zero(type), power);
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

void AttentionSchedule::provideRow(StageEmitter &emitter, Value peak, ValueRange totals) const {
  if (peak)
    emitter.provide(attention.peak->getResult(0), peak);
  for (auto [reduction, total] : llvm::zip_equal(attention.reductions, totals))
    emitter.provide(reduction->getResult(0), total);
}

void AttentionSchedule::writeRow(StageEmitter &emitter, const Index &row) const {
  const Domain &domain = stage.domain;
  emitter.write(rowOutputs, domain.row(attention.inRow(batch, row, 0)), domain.row(domain.shape));
}

void AttentionSchedule::writeSums(StageEmitter &emitter, const Index &row, const Index &column,
                                  ValueRange sums) const {
  KernelBuilder &builder = emitter.builder;
  // A dimension of one element is no part of an address, so all the lanes would meet there.
  if (attention.width == 1 && column.lanes() > 1)
    return writeSums(emitter, row, column.inLane(0),
                     llvm::map_to_vector(sums, [&](Value sum) { return builder.extract(sum, 0); }));
  for (auto [op, sum] : llvm::zip_equal(attention.sums, sums))
    emitter.provide(op->getResult(0), sum);
  Index last = attention.width % column.lanes() == 0 ? column.inLane(0) : column;
  builder.masked(builder.less(last, attention.width), [&] {
    emitter.write(pointOutputs, attention.inRow(batch, row, column), stage.domain.shape);
  });
}

} // namespace kasuri
