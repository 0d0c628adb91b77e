// What Kasuri reads of the machine, on folders that stand for /sys and /dev.

#include "Cli/Doctor/Machine.h"
#include "Harness.h"
#include "System.h"

#include <filesystem>
#include <fstream>

namespace fs = std::filesystem;

namespace kasuri::test {
namespace {

class Machine : public testing::Test {
protected:
  Machine() { fs::remove_all(root); }

  void write(const fs::path &file, const char *text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  void plugIn(const std::string &address, const char *kind, const char *vendor) {
    write("sys/bus/pci/devices/" + address + "/class", kind);
    write("sys/bus/pci/devices/" + address + "/vendor", vendor);
  }

  std::string firstHint(const char *backend) {
    std::vector<std::string> hints = cli::findHints(backend, /*hasGpu=*/false, root);
    return hints.empty() || hints[0].find("_DEVICES") != std::string::npos ? "" : hints[0];
  }

  fs::path root = writeTemporary("machine", "");
};

TEST_F(Machine, SaysNothingOfABusThatItCannotSee) { EXPECT_EQ(firstHint("cuda"), ""); }

TEST_F(Machine, KnowsWhichMakersGpuItHas) {
  plugIn("0000:01:00.0", "0x030000\n", "0x1002\n");
  plugIn("0000:02:00.0", "0x020000\n", "0x10de\n");
  EXPECT_TRUE(firstHint("cuda").starts_with("this machine shows no NVIDIA GPU"));
  EXPECT_TRUE(firstHint("hip").starts_with("there is an AMD GPU at 0000:01:00.0, but no kernel"));
  fs::create_symlink("../drivers/amdgpu", root / "sys/bus/pci/devices/0000:01:00.0/driver");
  EXPECT_NE(firstHint("hip").find("driver amdgpu, but no /dev/kfd"), std::string::npos);
  write("dev/dxg", "");
  EXPECT_EQ(firstHint("cuda"), "");
}

TEST_F(Machine, NeedsNoRenderNodeForNvidiasDriver) {
  plugIn("0000:01:00.0", "0x030200\n", "0x10de\n");
  fs::create_symlink("../drivers/nvidia", root / "sys/bus/pci/devices/0000:01:00.0/driver");
  EXPECT_NE(firstHint("opencl").find("a container must be given"), std::string::npos);
  write("dev/nvidiactl", "");
  EXPECT_TRUE(firstHint("opencl").ends_with("with the kernel driver nvidia"));
}

TEST_F(Machine, HasTheLeastMemoryThatAnyCgroupAllows) {
  write("a/memory.max", "5000\n");
  write("a/b/memory.max", "max\n");
  write("memory/c/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(runtime::readMemoryQuota("0::/a/b\n", root), 5000U);
  EXPECT_EQ(runtime::readMemoryQuota("4:memory:/c/d\n", root), 7000U);
  EXPECT_EQ(runtime::readMemoryQuota("0::/\n", root), UINT64_MAX);
}

} // namespace
} // namespace kasuri::test
