#include "Drivers/OpenCl/PhysicalDevice.h"

#include <algorithm>
#include <bit>

namespace kasuri::runtime::opencl {

std::optional<OpenClProfile> parseProfile(std::string_view target, std::string &error) {
  size_t colon = target.find(':');
  return OpenClProfile::parse(colon == target.npos ? "" : target.substr(colon + 1), error);
}

/// 12 for "OpenCL 1.2 ..." or "OpenCL C 1.2 ...".
static int parseVersion(std::string_view text) {
  size_t major = text.find_first_of("0123456789");
  if (major == text.npos || major + 2 >= text.size())
    return 0;
  return (text[major] - '0') * 10 + (text[major + 2] - '0');
}

Status PhysicalDevice::query(cl_device_info name, std::string &text) const {
  return KS_CL_TEXT(*api, text, clGetDeviceInfo, handle, name);
}

Status PhysicalDevice::identify(DeviceDescription &device) {
  std::string name, platformName, driverVersion;
  KS_TRY(query(CL_DEVICE_NAME, name));
  KS_TRY(query(CL_DRIVER_VERSION, driverVersion));
  KS_TRY(KS_CL_TEXT(*api, platformName, clGetPlatformInfo, platform, CL_PLATFORM_NAME));
  device.description = concat(name, ", ", platformName, " ", driverVersion);

  cl_device_type type = 0;
  cl_bool sharesMemory = CL_FALSE;
  KS_TRY(query(CL_DEVICE_TYPE, type));
  KS_TRY(query(CL_DEVICE_HOST_UNIFIED_MEMORY, sharesMemory));
  // A simulator may claim to be of every type.
  if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU)
    device.kind = sharesMemory ? KS_DEVICE_INTEGRATED_GPU : KS_DEVICE_DISCRETE_GPU;

  // On a CPU, PoCL turns the code between barriers into loops over the threads. Versions 3.1 and
  // 7.1 silently get that wrong for some merged kernels, optimised or not.
  profile.merged = platformName != "Portable Computing Language" || !(type & CL_DEVICE_TYPE_CPU);

  KS_TRY(query(CL_DEVICE_VERSION, device.driverBuild));
  version = parseVersion(device.driverBuild);
  if (version < 12)
    return fail(KS_UNSUPPORTED, "it has ", device.driverBuild,
                " and Kasuri needs OpenCL 1.2; update its driver");
  return {};
}

Status PhysicalDevice::checkEssentials() const {
  for (auto [name, reason] :
       {std::pair<cl_device_info, const char *>(CL_DEVICE_AVAILABLE, "it is not available"),
        {CL_DEVICE_COMPILER_AVAILABLE, "its driver has no compiler"},
        {CL_DEVICE_ENDIAN_LITTLE, "it is big-endian"}}) {
    cl_bool holds = CL_FALSE;
    KS_TRY(query(name, holds));
    if (!holds)
      return fail(KS_UNSUPPORTED, reason);
  }
  return {};
}

Status PhysicalDevice::queryLimits(DeviceDescription &device) {
  size_t groupSize = 0;
  std::array<size_t, 16> sizes = {};
  KS_TRY(query(CL_DEVICE_MAX_WORK_GROUP_SIZE, groupSize));
  KS_TRY(query(CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes));
  KS_TRY(query(CL_DEVICE_MAX_COMPUTE_UNITS, device.computeUnits));
  KS_TRY(query(CL_DEVICE_LOCAL_MEM_SIZE, device.maxSharedBytes));
  KS_TRY(query(CL_DEVICE_GLOBAL_MEM_SIZE, device.memoryBytes));
  KS_TRY(query(CL_DEVICE_MAX_MEM_ALLOC_SIZE, device.maxAllocationBytes));
  maxThreads = device.maxWorkgroupThreads = std::min<size_t>({groupSize, sizes[0], INT32_MAX});
  maxSharedBytes = std::min<uint64_t>(device.maxSharedBytes, INT64_MAX);
  // SPIR-V takes a kernel's 32-bit offsets as signed, and sizes are rounded up to their unit.
  device.maxAllocationBytes = std::min(device.maxAllocationBytes, openClOffsetUnit << 31) /
                              openClOffsetUnit * openClOffsetUnit;
  device.tensorAlignment = openClOffsetUnit;
  device.maxGrid = {openClMaxGridX, 65535, 65535};

  // The limit for a kernel is often below the device's, and 256 is what drivers commonly allow.
  profile.threads = std::bit_floor<uint64_t>(std::min<int64_t>(maxThreads, 256));
  profile.shared = std::min<int64_t>(maxSharedBytes, 32768);
  int64_t groupsPerUnit = device.kind == KS_DEVICE_SOFTWARE_GPU ? 8 : 4;
  profile.groups = std::clamp<int64_t>(groupsPerUnit * device.computeUnits, 1, 65535);
  if (std::string error; !OpenClProfile::parse(profile.spelling(), error))
    return fail(KS_UNSUPPORTED, "its limits are too low: ", error);
  return {};
}

Status PhysicalDevice::queryTypes(DeviceDescription &device) {
  cl_device_fp_config floats = 0, doubles = 0;
  std::string profileName, extensions;
  KS_TRY(query(CL_DEVICE_SINGLE_FP_CONFIG, floats));
  KS_TRY(query(CL_DEVICE_DOUBLE_FP_CONFIG, doubles));
  KS_TRY(query(CL_DEVICE_PROFILE, profileName));
  KS_TRY(query(CL_DEVICE_EXTENSIONS, extensions));
  if (!(floats & CL_FP_ROUND_TO_NEAREST) || !(floats & CL_FP_INF_NAN))
    return fail(KS_UNSUPPORTED, "its floats do not round to nearest, or have no infinities");
  profile.exactDivision = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  profile.noFma = !(floats & CL_FP_FMA);
  profile.noF64 = doubles == 0;
  profile.noI64 =
      profileName != "FULL_PROFILE" && extensions.find("cles_khr_int64") == extensions.npos;
  if (profile.noF64)
    device.elementTypes &= ~(uint64_t{1} << KS_F64);
  if (profile.noI64)
    device.elementTypes &= ~(uint64_t{1} << KS_I64 | uint64_t{1} << KS_UI64);
  return {};
}

Status PhysicalDevice::chooseForm(std::optional<CodeFormat> forced) {
  cl_uint addressBits = 0;
  std::string languages, dialect;
  KS_TRY(query(CL_DEVICE_ADDRESS_BITS, addressBits));
  KS_TRY(query(CL_DEVICE_OPENCL_C_VERSION, dialect));
  if (version >= 21 && api->clCreateProgramWithIL)
    KS_TRY(query(CL_DEVICE_IL_VERSION, languages));

  const char *againstSpirv = nullptr;
  if (languages.find("SPIR-V_1.") == languages.npos)
    againstSpirv = "its driver takes none";
  else if (addressBits != 64 || profile.noI64)
    againstSpirv = "it lacks 64-bit addresses";
  form = forced.value_or(againstSpirv ? CodeFormat::OpenClC : CodeFormat::Spirv);
  if (form == CodeFormat::Spirv && againstSpirv)
    return fail(KS_UNSUPPORTED, "KASURI_OPENCL_FORM asks for SPIR-V, and ", againstSpirv,
                "; unset it");
  if (form == CodeFormat::OpenClC && parseVersion(dialect) < 12)
    return fail(KS_UNSUPPORTED, "it compiles ", dialect,
                " and Kasuri needs OpenCL C 1.2; update its driver");
  return {};
}

DeviceDescription PhysicalDevice::describe(std::optional<CodeFormat> forcedForm) {
  DeviceDescription device = {.description = "an OpenCL device", .kind = KS_DEVICE_SOFTWARE_GPU};
  Status status = [&] {
    KS_TRY(identify(device));
    KS_TRY(checkEssentials());
    KS_TRY(queryLimits(device));
    KS_TRY(queryTypes(device));
    return chooseForm(forcedForm);
  }();
  if (status.ok())
    device.description += form == CodeFormat::Spirv ? ", given SPIR-V" : ", given OpenCL C";
  device.unusableReason = status.message();
  device.target = "opencl:" + (status.ok() ? profile : OpenClProfile()).spelling();
  device.mustBeNamed = device.kind == KS_DEVICE_SOFTWARE_GPU;
  return device;
}

TargetFit PhysicalDevice::fit(std::string_view target) const {
  std::string error;
  std::optional<OpenClProfile> wanted = parseProfile(target, error);
  if (!wanted)
    return {0, error};
  if (wanted->threads > maxThreads)
    return {0, concat("it needs ", wanted->threads,
                      " threads in a workgroup and the device allows ", maxThreads)};
  if (wanted->shared > maxSharedBytes)
    return {0, concat("it needs ", wanted->shared,
                      " bytes of workgroup memory and the device allows ", maxSharedBytes)};
  if (wanted->merged && !profile.merged)
    return {0, "it has merged kernels, which PoCL compiles wrongly for a CPU"};
  if (wanted->exactDivision && !profile.exactDivision)
    return {0, "it needs correctly rounded division, which the device lacks"};
  if (wanted->spelling() == profile.spelling())
    return {3};
  // Without `+noi64`, kernels may use i64 where the program has none, and then fail to load.
  return {wanted->noI64 && profile.noI64 ? 2 : 1};
}

} // namespace kasuri::runtime::opencl
