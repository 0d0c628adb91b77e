#include "PlanMachine.h"

#include "Show.h"
#include "Tensors.h"

#include <algorithm>
#include <charconv>

namespace kasuri::runtime {

using ksm::Opcode;

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static int64_t signExtend(uint64_t bits, unsigned width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

static uint64_t zeroExtend(uint64_t bits, unsigned width) {
  return bits << (64 - width) >> (64 - width);
}

static uint64_t divideSigned(Opcode opcode, int64_t a, int64_t b) {
  if (b == 0)
    return -1;
  if (b == -1) // INT64_MIN / -1 would trap.
    return -static_cast<uint64_t>(a);
  int64_t quotient = a / b;
  if (a % b == 0 || opcode == Opcode::DivS)
    return quotient;
  bool isPositive = (a < 0) == (b < 0);
  return opcode == Opcode::CeilDivS ? quotient + isPositive : quotient - !isPositive;
}

/// Only the low `width` bits of the result matter.
static uint64_t evaluateBinary(Opcode opcode, int64_t a, int64_t b, unsigned width) {
  uint64_t x = zeroExtend(a, width), y = zeroExtend(b, width);
  auto truth = [](bool holds) { return -static_cast<uint64_t>(holds); };
  // clang-format off
  switch (opcode) {
  case Opcode::Add:        return x + y;
  case Opcode::Sub:        return x - y;
  case Opcode::Mul:        return x * y;
  case Opcode::DivS:
  case Opcode::CeilDivS:
  case Opcode::FloorDivS:  return divideSigned(opcode, a, b);
  case Opcode::DivU:       return y == 0 ? UINT64_MAX : x / y;
  case Opcode::CeilDivU:   return y == 0 ? UINT64_MAX : x / y + (x % y != 0);
  case Opcode::RemS:       return b == 0 ? a : b == -1 ? 0 : a % b;
  case Opcode::RemU:       return y == 0 ? x : x % y;
  case Opcode::MinS:       return std::min(a, b);
  case Opcode::MaxS:       return std::max(a, b);
  case Opcode::MinU:       return std::min(x, y);
  case Opcode::MaxU:       return std::max(x, y);
  case Opcode::And:        return x & y;
  case Opcode::Or:         return x | y;
  case Opcode::Xor:        return x ^ y;
  case Opcode::Shl:        return y < width ? x << y : 0;
  case Opcode::ShrS:       return a >> std::min<uint64_t>(y, 63);
  case Opcode::ShrU:       return y < width ? x >> y : 0;
  case Opcode::Equal:      return truth(a == b);
  case Opcode::NotEqual:   return truth(a != b);
  case Opcode::LessS:      return truth(a < b);
  case Opcode::LessEqualS: return truth(a <= b);
  case Opcode::LessU:      return truth(x < y);
  case Opcode::LessEqualU: return truth(x <= y);
  default:                 __builtin_unreachable();
  }
  // clang-format on
}

//===----------------------------------------------------------------------===//
// Steps that need no device
//===----------------------------------------------------------------------===//

/// Fills `{0}`, `{1}` and so on into the message of an Assert step.
[[gnu::cold]] static Status failAssertion(const Frame &frame, std::span<const uint32_t> operands) {
  std::string_view rest = frame.plan->messages()->Get(operands[1])->string_view();
  std::span values = operands.subspan(2);
  std::string message;
  while (!rest.empty()) {
    const char *end = rest.data() + rest.size();
    size_t index = 0;
    auto [stop, error] = std::from_chars(rest.data() + 1, end, index);
    if (rest[0] == '{' && error == std::errc() && stop != end && *stop == '}' &&
        index < values.size()) {
      message += std::to_string(frame.registers[values[index]]);
      rest = {stop + 1, end};
    } else {
      message += rest[0];
      rest.remove_prefix(1);
    }
  }
  // The caller gets a C string.
  std::erase(message, '\0');
  return Status(KS_INVALID_ARGUMENT, message.empty() ? "an assertion failed" : std::move(message));
}

static Status checkStop(const KsCallOptions &options) {
  if (options.shouldStop && options.shouldStop(options.stopContext))
    return fail(KS_STOPPED, "the call was stopped before it finished");
  return {};
}

template <typename DeviceStep>
static Status runSteps(Frame &frame, const flatbuffers::Vector<const ksm::Step *> &list,
                       const KsCallOptions &options, DeviceStep runDeviceStep) {
  std::span steps(reinterpret_cast<const ksm::Step *>(list.Data()), list.size());
  const uint32_t *allOperands = frame.plan->operands()->data();
  int64_t *registers = frame.registers.data();
  for (size_t next = 0; next < steps.size();) {
    const ksm::Step &step = steps[next++];
    std::span operands(allOperands + step.first_operand(), step.operand_count());
    auto at = [&](size_t operand) -> int64_t & { return registers[operands[operand]]; };
    switch (step.opcode()) {
    case Opcode::SignExtend:
      at(0) = signExtend(at(1), step.width());
      break;
    case Opcode::ZeroExtend:
      at(0) = zeroExtend(at(1), step.width());
      break;
    case Opcode::Select:
      at(0) = at(1) ? at(2) : at(3);
      break;
    case Opcode::Jump:
    case Opcode::JumpUnless:
      if (step.opcode() == Opcode::JumpUnless && at(1))
        break;
      if (operands[0] < next)
        KS_TRY(checkStop(options));
      next = operands[0];
      break;
    case Opcode::Assert:
      if (!at(0))
        return failAssertion(frame, operands);
      break;
    case Opcode::Slice:
    case Opcode::Launch:
    case Opcode::Copy:
    case Opcode::Read:
    case Opcode::Call:
    case Opcode::Show:
    case Opcode::CooperativeLimit:
      KS_TRY(runDeviceStep(step, operands));
      break;
    default:
      at(0) = signExtend(evaluateBinary(step.opcode(), at(1), at(2), step.width()), step.width());
    }
  }
  return {};
}

static Status runSetupSteps(Frame &frame) {
  return runSteps(frame, *frame.plan->setup(), {},
                  [](const ksm::Step &, std::span<const uint32_t>) {
                    return fail(KS_INTERNAL_ERROR, "a plan's set-up uses the device");
                  });
}

Status runSetup(Frame &frame, const KsFunctionInfo &function, std::span<const KsTensor> arguments) {
  if (arguments.size() != function.argumentCount)
    return fail(KS_INVALID_ARGUMENT, "@", function.name, " takes ", function.argumentCount,
                function.argumentCount == 1 ? " argument" : " arguments", ", but was given ",
                arguments.size());
  const uint32_t *sizeRegister = frame.plan->argument_sizes()->data();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KsValueInfo &expected = *function.arguments[i];
    KS_TRY(checkType(arguments[i], {&function, TensorRole::Argument, i}, expected.shape));
    for (uint32_t d = 0; d < expected.rank; ++d)
      if (expected.shape[d] == KS_DYNAMIC)
        frame.registers[*sizeRegister++] = arguments[i].shape[d];
  }
  return runSetupSteps(frame);
}

Status collectResultSizes(const Frame &frame, const KsFunctionInfo &function, size_t resultCount,
                          std::vector<int64_t> &sizes) {
  if (resultCount != function.resultCount)
    return fail(KS_INVALID_ARGUMENT, "@", function.name, " has ", function.resultCount,
                function.resultCount == 1 ? " result" : " results", ", but was given ",
                resultCount);
  const uint32_t *sizeRegister = frame.plan->result_sizes()->data();
  for (size_t i = 0; i < function.resultCount; ++i) {
    const KsValueInfo &result = *function.results[i];
    for (uint32_t d = 0; d < result.rank; ++d) {
      sizes.push_back(result.shape[d] == KS_DYNAMIC ? frame.registers[*sizeRegister++]
                                                    : result.shape[d]);
      if (sizes.back() < 0)
        return fail(KS_INVALID_ARGUMENT, "with arguments of these shapes, dimension ", d, " of ",
                    TensorRole{&function, TensorRole::Result, i}.describe(), " would be ",
                    sizes.back());
    }
  }
  return {};
}

Status measureWorkspace(const Frame &frame, uint64_t &bytes) {
  bytes = 0;
  for (uint32_t sizeRegister : *frame.plan->arena_sizes()) {
    int64_t size = frame.registers[sizeRegister], total = 0;
    if (size < 0 || __builtin_add_overflow(ksm::alignUp(bytes), size, &total))
      return fail(KS_OUT_OF_MEMORY, "out of memory: with arguments of these shapes, the size of "
                                    "the workspace does not fit in 64 bits");
    bytes = total;
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Steps on the device
//===----------------------------------------------------------------------===//

PlanMachine::PlanMachine(const LoadedTarget &target, Dispatcher &queue)
    : target(target), queue(queue) {
  for (const ksm::Plan *plan : *target.metadata->plans()) {
    Frame &frame = frames.emplace_back(*plan);
    frame.buffers.assign(plan->buffer_count(), target.emptyRange());
    for (const ksm::ConstantBuffer *constant : *plan->constants()) {
      const ksm::Extent &extent = constant->extent();
      frame.buffers[constant->buffer()] = {target.constants[extent.segment()].get(),
                                           extent.offset(), extent.size()};
    }
  }
  for (const KernelDescription &kernel : target.descriptions) {
    launchBuffers.resize(std::max(launchBuffers.size(), kernel.writes.size()));
    launchScalars.resize(std::max(launchScalars.size(), kernel.numberCount()));
  }
}

Status PlanMachine::runBody(Frame &frame, const KsCallOptions &options) {
  return runSteps(frame, *frame.plan->body(), options,
                  [&](const ksm::Step &step, Operands operands) {
                    return runDeviceStep(frame, step, operands, options);
                  });
}

Status PlanMachine::runDeviceStep(Frame &frame, const ksm::Step &step, Operands operands,
                                  const KsCallOptions &options) {
  switch (step.opcode()) {
  case Opcode::Slice:
    return slice(frame, operands);
  case Opcode::CooperativeLimit: {
    const DeviceDescription &device = target.device->description;
    frame.registers[operands[0]] =
        queue.isCaptured() && !device.capturesCooperative ? 0 : device.cooperativeLimit;
    return {};
  }
  case Opcode::Launch:
    KS_TRY(checkStop(options));
    return launch(frame, step, operands);
  case Opcode::Copy:
    return copy(frame, operands);
  case Opcode::Read:
    return read(frame, step.width(), operands);
  case Opcode::Show:
    return show(frame, operands, queue, *target.device->device, lastKernel, options);
  default:
    return call(frame, operands, options);
  }
}

template <typename... Parts>
static Status reportFaultyPlan(const Parts &...parts) {
  return fail(KS_INTERNAL_ERROR, "the plan ", parts..., "; this is a fault in Kasuri's compiler");
}

Status PlanMachine::slice(Frame &frame, Operands operands) const {
  MemoryRange source = frame.buffers[operands[1]];
  uint64_t offset = frame.registers[operands[2]], size = frame.registers[operands[3]];
  if (size != 0 && (offset > source.size || size > source.size - offset))
    return reportFaultyPlan("takes ", size, " bytes at offset ", offset, " of a buffer of ",
                            source.size);
  frame.buffers[operands[0]] =
      size == 0 ? target.emptyRange() : MemoryRange{source.memory, source.offset + offset, size};
  return {};
}

/// All of a launch's profile but its times.
[[gnu::cold]] static KsStepProfile describeLaunch(const Frame &frame, const ksm::Step &step,
                                                  const KernelDescription &kernel) {
  KsStepProfile profile = {.kernel = kernel.name.c_str(),
                           .location = kernel.location.c_str(),
                           .bytes = KS_DYNAMIC,
                           .flops = KS_DYNAMIC};
  uint32_t index = &step - frame.plan->body()->Get(0);
  if (const ksm::LaunchNote *note = ksm::findLaunchNote(*frame.plan, index)) {
    auto amountIn = [&](int32_t place) {
      return place < 0 ? KS_DYNAMIC : std::max<int64_t>(frame.registers[place], KS_DYNAMIC);
    };
    profile.bytes = amountIn(note->bytes());
    profile.flops = amountIn(note->flops());
    if (note->location())
      profile.location = note->location()->c_str();
  }
  return profile;
}

Status PlanMachine::launch(const Frame &frame, const ksm::Step &step, Operands operands) {
  const KernelDescription &kernel = target.descriptions[operands[0]];
  const DeviceDescription &device = target.device->description;
  lastKernel = &kernel;
  Grid grid;
  for (size_t d = 0; d < grid.size(); ++d)
    if ((grid[d] = frame.registers[operands[1 + d]]) == 0)
      return {};
  if (uint64_t resident = uint64_t{kernel.workgroupsPerProcessor} * device.computeUnits)
    grid[0] = std::min(grid[0], resident);
  for (size_t d = 0; d < grid.size(); ++d)
    if (grid[d] > device.maxGrid[d])
      return failLaunch(kernel, fail(KS_UNSUPPORTED, "it needs ", static_cast<int64_t>(grid[d]),
                                     " workgroups in dimension ", d, ", and the device allows ",
                                     device.maxGrid[d]));
  if (kernel.isCooperative &&
      (grid[0] > device.cooperativeLimit || grid[1] * grid[2] > device.cooperativeLimit / grid[0]))
    return failLaunch(kernel, fail(KS_UNSUPPORTED, "all its workgroups must run at once, and the ",
                                   "device promises that for ", device.cooperativeLimit));

  const uint32_t *operand = operands.data() + 1 + grid.size();
  std::span buffers(launchBuffers.data(), kernel.writes.size());
  for (MemoryRange &buffer : buffers) {
    buffer = frame.buffers[*operand++];
    if ((buffer.address() & (device.tensorAlignment - 1)) != 0)
      return failLaunch(kernel, reportFaultyPlan("passes a buffer that is not aligned to ",
                                                 device.tensorAlignment, " bytes"));
  }
  std::span scalars(launchScalars.data(), kernel.numberCount());
  for (size_t i = 0; i < scalars.size(); ++i) {
    scalars[i] = frame.registers[*operand++];
    if (i < kernel.scalarBits.size() && scalars[i] != signExtend(scalars[i], kernel.scalarBits[i]))
      return failLaunch(kernel, fail(KS_UNSUPPORTED, "it takes 32-bit sizes, and these arguments ",
                                     "need ", scalars[i]));
  }
  return queue.dispatch({target.kernels[operands[0]].get(), &kernel, grid, buffers, scalars},
                        queue.isProfiled() ? describeLaunch(frame, step, kernel) : KsStepProfile());
}

Status PlanMachine::copy(const Frame &frame, Operands operands) {
  MemoryRange source = frame.buffers[operands[0]], destination = frame.buffers[operands[1]];
  uint64_t size = frame.registers[operands[2]];
  if (size > source.size || size > destination.size)
    return reportFaultyPlan("copies ", size, " bytes from a buffer of ", source.size, " to one of ",
                            destination.size);
  if (size == 0 || startAtSameByte(source, destination))
    return {};
  if (source.memory == destination.memory && source.offset < destination.offset + size &&
      destination.offset < source.offset + size)
    return reportFaultyPlan("copies between buffers that overlap");
  source.size = destination.size = size;
  return queue.copy(source, destination);
}

Status PlanMachine::read(Frame &frame, unsigned width, Operands operands) {
  MemoryRange source = frame.buffers[operands[1]];
  uint64_t size = (width + 7) / 8, bits = 0;
  if (size > source.size)
    return reportFaultyPlan("reads ", size, " bytes of a buffer of ", source.size);
  source.size = size;
  KS_TRY(queue.read(source, &bits));
  frame.registers[operands[0]] = signExtend(width == 1 ? bits != 0 : bits, width);
  return {};
}

Status PlanMachine::call(const Frame &frame, Operands operands, const KsCallOptions &options) {
  Frame &callee = frames[operands[0]];
  for (size_t i = 1; i < operands.size(); ++i)
    callee.buffers[i - 1] = frame.buffers[operands[i]];
  KS_TRY(runSetupSteps(callee));
  return runBody(callee, options);
}

} // namespace kasuri::runtime
