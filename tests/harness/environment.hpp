#pragma once

#include <gtest/gtest.h>
#include <filesystem>
#include <string>

#include "foveal/foveal.hpp"

namespace foveal::test {

// Where FOVEAL_TEST_DATA says, or ../shared/data beside the checkout.
std::filesystem::path data_path(const std::string& name);
std::filesystem::path source_path(const std::string& name);
bool has_opencl();
// Whether FOVEAL_NO_SKIPS is set, as it is in CI.
bool skips_are_failures();

#define SKIP_UNLESS(condition, missing)                                           \
  if (!(condition)) {                                                             \
    if (::foveal::test::skips_are_failures()) FAIL() << "missing: " << (missing); \
    GTEST_SKIP() << "missing: " << (missing);                                     \
  }

#define NEED_DATA(name)                                                 \
  SKIP_UNLESS(std::filesystem::exists(::foveal::test::data_path(name)), \
              ::foveal::test::data_path(name))

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

// Whether `work` throws an Error of this kind whose message holds `words`.
testing::AssertionResult fails_with(ErrorKind kind, std::string_view words,
                                    FunctionRef<void()> work);

#define EXPECT_INVALID(words, ...) \
  EXPECT_TRUE(::foveal::test::fails_with(ErrorKind::invalid, words, [&] { __VA_ARGS__; }))
#define EXPECT_UNSUPPORTED(words, ...) \
  EXPECT_TRUE(::foveal::test::fails_with(ErrorKind::unsupported, words, [&] { __VA_ARGS__; }))

}  // namespace foveal::test
