#include "picture_output.hpp"

#include <unistd.h>
#include <set>

#include "output.hpp"
#include "pictures.hpp"

namespace foveal::cli {

namespace {

void expect_encodable(const std::string& output, const io::WriteImage& options) {
  try {
    io::encode_image(Tensor::zeros({DataType::u8, {1, 1}}), options.format, options.quality);
  } catch (const Error& error) {
    refuse("{}: {}", output, error.what());
  }
}

}  // namespace

PictureOutput::PictureOutput(const Arguments& arguments,
                             const std::vector<std::filesystem::path>& inputs,
                             std::optional<std::string_view> suffix) {
  namespace fs = std::filesystem;
  const std::string& output = arguments.output;
  if (output.empty()) return;
  const bool is_stdout = output == standard_stream || output == "/dev/stdout";
  const bool has_several = arguments.inputs.size() > 1 || fs::is_directory(arguments.inputs[0]);
  if (suffix && (has_several || fs::is_directory(output))) {
    if (is_stdout) refuse("--output: stdout takes one picture, so name a folder for several");
    name_in_folder(arguments, inputs, *suffix);
    return;
  }
  for (const fs::path& input : inputs) {
    if (std::error_code ignored; !is_stdout && fs::equivalent(input, output, ignored)) {
      refuse("--output: {} is the picture itself", input.string());
    }
  }
  io::WriteImage options{arguments.quality, arguments.format};
  if (options.format.empty()) options.format = is_stdout ? "png" : fs::path(output).extension();
  expect_encodable(output, options);
  targets_[inputs[0]] = {output, options};
  if (is_stdout) take_stdout();
}

void PictureOutput::name_in_folder(const Arguments& arguments,
                                   const std::vector<std::filesystem::path>& inputs,
                                   std::string_view suffix) {
  namespace fs = std::filesystem;
  std::set<fs::path> taken;
  for (const fs::path& input : inputs) taken.insert(fs::weakly_canonical(input));
  for (const fs::path& input : inputs) {
    Target& target = targets_[input];
    target.options = {arguments.quality, arguments.format};
    if (arguments.format.empty()) {
      const bool is_jpeg = arguments.quality || lower_case_extension(input).starts_with(".jp");
      target.options.format = is_jpeg ? "jpg" : "png";
    }
    if (targets_.size() == 1) expect_encodable(arguments.output, target.options);
    for (int number = 1; number == 1 || !taken.insert(fs::weakly_canonical(target.path)).second;
         ++number) {
      target.path =
          fs::path(arguments.output) /
          fmt::format("{}-{}{}.{}", input == standard_stream ? "stdin" : input.stem().string(),
                      suffix, number == 1 ? "" : std::to_string(number), target.options.format);
    }
  }
  fs::create_directories(arguments.output);
}

void PictureOutput::take_stdout() {
  if (isatty(STDOUT_FILENO) != 0) refuse("--output: stdout is a terminal, which takes no picture");
  stream_.reset(fdopen(dup(STDOUT_FILENO), "wb"));
  if (!stream_ || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the picture");
  }
}

void PictureOutput::write(const std::filesystem::path& input, const Tensor& picture) const {
  const auto& [path, options] = targets_.at(input);
  if (!stream_) return io::write_image(path, picture, options);
  const std::string content = io::encode_image(picture, options.format, options.quality);
  if (std::fwrite(content.data(), content.size(), 1, stream_.get()) != 1 ||
      std::fflush(stream_.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the picture");
  }
}

}  // namespace foveal::cli
