// Pictures, labels and weights in files.

#include "function.hpp"

namespace foveal::python {

void bind_files(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> release;
  module.def(
      "read_image",
      [](const std::filesystem::path& path, nb::handle mode, nb::handle dtype, int64_t least_side) {
        io::ReadImage options{.least_side = least_side};
        static constexpr std::array<std::string_view, 4> modes = {"rgb", "gray", "rgba",
                                                                  "unchanged"};
        WordOption word{modes};
        read_option("mode", mode, &word);
        options.mode = static_cast<io::ImageMode>(word.index.value());
        read_option("dtype", dtype, &options.type);
        return unlocked([&] { return io::read_image(path, options); });
      },
      "path"_a, "mode"_a.none(), "dtype"_a.none(), "least_side"_a);
  module.def("write_image", io::write_image, release);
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
