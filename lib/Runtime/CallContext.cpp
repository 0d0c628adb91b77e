#include "CallContext.h"

#include "MemoryDemand.h"

#include <algorithm>

namespace kasuri::runtime {

Status CallContext::locateTensors(const Call &call, const Frame &frame) {
  const KsFunctionInfo &function = call.function;
  resultSizes.clear();
  KS_TRY(collectResultSizes(frame, function, call.results.size(), resultSizes));
  places.resize(call.arguments.size() + call.results.size());
  std::span resultPlaces = std::span(places).subspan(call.arguments.size());

  const int64_t *shape = resultSizes.data();
  for (size_t i = 0; i < call.results.size(); ++i) {
    TensorRole role = {&function, TensorRole::Result, i};
    KS_TRY(checkType(call.results[i], role, shape));
    shape += call.results[i].rank;
    KS_TRY(locateTensor(call.results[i], role, *target.device, resultPlaces[i]));
    if (!resultPlaces[i].isRowMajor)
      return fail(KS_INVALID_ARGUMENT, role.describe(), " has strides that are not row-major");
    overlaps.add(resultPlaces[i].span, role);
  }

  for (size_t i = 0; i < call.arguments.size(); ++i) {
    TensorRole role = {&function, TensorRole::Argument, i};
    KS_TRY(locateTensor(call.arguments[i], role, *target.device, places[i]));
    const MemoryRange &span = places[i].span;
    int32_t result = role.value().donatedTo;
    bool isInPlace = result >= 0 && span.size != 0 && span.size == resultPlaces[result].span.size &&
                     startAtSameByte(span, resultPlaces[result].span);
    if (!isInPlace)
      overlaps.add(span, role);
  }
  return {};
}

Status CallContext::takeReserve(uint64_t size, MemoryRange &range) {
  if (reservesTaken == reserves.size())
    reserves.emplace_back();
  Reserve &reserve = reserves[reservesTaken++];
  if (size > reserve.capacity) {
    // With some room to spare, shapes that creep upwards do not allocate on every call.
    uint64_t roomy = std::min(reserve.capacity + reserve.capacity / 4,
                              target.device->description.maxAllocationBytes);
    if (capture && reserve.memory)
      outgrown.push_back(std::move(reserve));
    reserve = {};
    if (roomy <= size || !target.device->allocate(roomy, reserve.memory).ok()) {
      KS_TRY(target.device->allocate(size, reserve.memory));
      roomy = size;
    }
    reserve.capacity = roomy;
  }
  range = size == 0 ? target.emptyRange() : MemoryRange{reserve.memory.get(), 0, size};
  return {};
}

std::string CallContext::explainShortage(const Call &call, const Frame &frame,
                                         const Status &cause) const {
  if (cause.code() != KS_OUT_OF_MEMORY)
    return std::string(cause.message());
  return concat(cause.message(), "; ",
                describeMemoryDemand(call, frame, places, target.device->info));
}

/// The system grants each allocation, and kills the process once the call has written them all.
Status CallContext::checkHostCapacity(const Call &call, const Frame &frame, uint64_t bytes) const {
  const OpenDevice &device = *target.device;
  // A workspace that is too large by itself fails when it is allocated.
  if (!device.isHost() || bytes > device.info.memoryBytes)
    return {};
  for (const TensorPlace &result : std::span(places).subspan(call.arguments.size()))
    bytes += result.denseBytes;
  if (bytes <= device.info.memoryBytes)
    return {};
  return fail(KS_OUT_OF_MEMORY, "out of memory in @", call.function.name, ": ",
              describeMemoryDemand(call, frame, places, device.info));
}

Status CallContext::bindOwnWorkspace(const Call &call, Frame &frame) {
  MemoryRange *arena = frame.buffers.data() + places.size();
  for (uint32_t sizeRegister : *frame.plan->arena_sizes())
    if (Status status = takeReserve(frame.registers[sizeRegister], *arena++); !status.ok())
      return fail(status.code(), "cannot allocate the workspace of @", call.function.name, ": ",
                  explainShortage(call, frame, status));
  return {};
}

Status CallContext::bindCallerWorkspace(const Call &call, Frame &frame) {
  const KsBuffer &buffer = *call.options.workspace;
  MemoryRange whole = {buffer.memory.get(), call.options.workspaceOffset};
  KS_TRY(measureWorkspace(frame, whole.size));
  if (buffer.device != target.device)
    return fail(KS_INVALID_ARGUMENT, "the workspace is on ", buffer.device->info.name,
                ", but the program is on ", target.device->info.name);
  if (whole.offset > buffer.size || whole.size > buffer.size - whole.offset)
    return fail(KS_INVALID_ARGUMENT, "@", call.function.name, " needs a workspace of ", whole.size,
                " bytes, but was given ", buffer.size - std::min(whole.offset, buffer.size));
  if (whole.size != 0 && whole.address() % ksm::alignment != 0)
    return fail(KS_INVALID_ARGUMENT, "the workspace must start on a boundary of ", ksm::alignment,
                " bytes");
  overlaps.add(whole, {&call.function, TensorRole::Workspace, 0});

  MemoryRange *arena = frame.buffers.data() + places.size();
  uint64_t offset = whole.offset;
  for (uint32_t sizeRegister : *frame.plan->arena_sizes()) {
    uint64_t size = frame.registers[sizeRegister];
    *arena++ = size == 0 ? target.emptyRange() : MemoryRange{whole.memory, offset, size};
    offset += ksm::alignUp(size);
  }
  return {};
}

Status CallContext::bindTensors(const Call &call, Frame &frame) {
  staged.clear();
  for (size_t i = 0; i < places.size(); ++i) {
    const TensorPlace &place = places[i];
    bool isResult = i >= call.arguments.size();
    size_t position = isResult ? i - call.arguments.size() : i;
    const KsTensor &tensor = (isResult ? call.results : call.arguments)[position];
    uint64_t alignment = std::max<uint64_t>(target.device->description.tensorAlignment,
                                            ksElementTypeBits(tensor.elementType) / 8);
    if (place.denseBytes == 0) {
      frame.buffers[i] = target.emptyRange();
    } else if (place.isRowMajor && (place.span.address() & (alignment - 1)) == 0) {
      frame.buffers[i] = place.span;
    } else {
      TensorRole role = {&call.function, isResult ? TensorRole::Result : TensorRole::Argument,
                         position};
      if (Status status = takeReserve(place.denseBytes, frame.buffers[i]); !status.ok())
        return fail(status.code(), "cannot copy ", role.describe(),
                    ", which is strided or misaligned: ", explainShortage(call, frame, status));
      staged.push_back({&tensor, place, frame.buffers[i], isResult});
    }
  }
  return {};
}

Status CallContext::copyIn(const StagedTensor &input) {
  const MemoryRange &span = input.place.span;
  if (input.place.isRowMajor)
    return queue.copy(span, input.copy);
  uint64_t origin = input.tensor->offset - span.offset;
  if (target.device->isHost()) {
    gatherTensor(*input.tensor, reinterpret_cast<const std::byte *>(span.address() + origin),
                 reinterpret_cast<std::byte *>(input.copy.address()));
    return {};
  }
  // A module has no kernel for arbitrary strides, so these go through the host.
  hostScratch.resize(std::max<size_t>(hostScratch.size(), span.size + input.copy.size));
  std::byte *ordered = hostScratch.data() + span.size;
  KS_TRY(queue.read(span, hostScratch.data()));
  gatherTensor(*input.tensor, hostScratch.data() + origin, ordered);
  return target.device->device->upload(ordered, input.copy);
}

Status CallContext::enqueue(Frame &frame, const KsCallOptions &options) {
  for (const StagedTensor &tensor : staged)
    if (!tensor.isResult)
      KS_TRY(copyIn(tensor));
  KS_TRY(machine.runBody(frame, options));
  for (const StagedTensor &tensor : staged)
    if (tensor.isResult)
      KS_TRY(queue.copy(tensor.copy, tensor.place.span));
  return queue.submit();
}

Status CallContext::run(const Call &call) {
  Frame &frame = machine.frame(call.plan);
  overlaps.clear();
  reservesTaken = 0;
  KS_TRY(runSetup(frame, call.function, call.arguments));
  KS_TRY(locateTensors(call, frame));
  if (call.options.workspace)
    KS_TRY(bindCallerWorkspace(call, frame));
  KS_TRY(overlaps.run());
  if (!call.options.workspace) {
    uint64_t workspaceBytes = 0;
    KS_TRY(measureWorkspace(frame, workspaceBytes));
    KS_TRY(checkHostCapacity(call, frame, workspaceBytes));
    KS_TRY(bindOwnWorkspace(call, frame));
  }
  KS_TRY(bindTensors(call, frame));

  KS_TRY(queue.begin(call.options, capture.has_value()));
  stream = StreamIdentity::of(call.options.stream);
  auto abandon = [](Dispatcher *begun) { begun->abandon(); };
  std::unique_ptr<Dispatcher, decltype(abandon)> unfinished(&queue);
  Status status = enqueue(frame, call.options);
  if (status.ok())
    std::ignore = unfinished.release();
  if (status.code() != KS_OUT_OF_MEMORY)
    return status;
  // An OpenCL driver may look for a buffer's memory only at its first use. A reserve that did not
  // fit must go, or every smaller call would use it and fail too.
  unfinished.reset();
  if (!capture)
    reserves.clear();
  return fail(KS_OUT_OF_MEMORY, explainShortage(call, frame, status));
}

} // namespace kasuri::runtime
