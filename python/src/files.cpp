// Pictures, labels and weights in files.

#include "function.hpp"

namespace foveal::python {

namespace {

io::ReadImage reading_options(nb::handle mode, nb::handle dtype, int64_t least_side) {
  io::ReadImage options{.least_side = least_side};
  static constexpr std::array<std::string_view, 4> modes = {"rgb", "gray", "rgba", "unchanged"};
  WordOption word{modes};
  read_option("mode", mode, &word);
  options.mode = static_cast<io::ImageMode>(word.index.value());
  read_option("dtype", dtype, &options.type);
  return options;
}

std::optional<int> quality_option(nb::handle quality) {
  if (quality.is_none()) return {};
  int value = 0;
  read_option("quality", quality, &value);
  return value;
}

}  // namespace

void bind_files(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> release;
  module.def(
      "read_image",
      [](const std::filesystem::path& path, nb::handle mode, nb::handle dtype, int64_t least_side) {
        const io::ReadImage options = reading_options(mode, dtype, least_side);
        return unlocked([&] { return io::read_image(path, options); });
      },
      "path"_a, "mode"_a.none(), "dtype"_a.none(), "least_side"_a);
  module.def(
      "decode_image",
      [](const Tensor& bytes, nb::handle mode, nb::handle dtype, int64_t least_side) {
        const io::ReadImage options = reading_options(mode, dtype, least_side);
        const Tensor dense = bytes.contiguous();
        const std::span<const std::byte> content(dense.raw_data(), dense.info().bytes());
        return unlocked([&] { return io::decode_image(content, options); });
      },
      "data"_a, "mode"_a.none(), "dtype"_a.none(), "least_side"_a);
  module.def(
      "encode_image",
      [](const Tensor& image, const std::string& format, nb::handle quality) {
        const std::string content = unlocked([&, level = quality_option(quality)] {
          return io::encode_image(image, format, level);
        });
        return nb::bytes(content.data(), content.size());
      },
      "image"_a, "format"_a, "quality"_a.none());
  module.def(
      "write_image",
      [](const std::filesystem::path& path, const Tensor& image, nb::handle quality,
         const std::string& format) {
        const io::WriteImage options{quality_option(quality), format};
        unlocked([&] { io::write_image(path, image, options); });
      },
      "path"_a, "image"_a, "quality"_a.none(), "format"_a);
  module.def("image_formats", io::image_formats);
  module.def("read_labels", [](const std::filesystem::path& path) {
    nb::list labels;
    for (const std::string& label : io::read_labels(path)) labels.append(text_of(label));
    return labels;
  });
  module.def(
      "read_safetensors",
      [](const std::filesystem::path& path) {
        const NamedTensors tensors = io::read_safetensors(path);
        return std::vector<NamedTensors::Entry>(tensors.begin(), tensors.end());
      },
      release);
}

}  // namespace foveal::python
