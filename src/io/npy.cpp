#include <charconv>

#include "core/bools.hpp"
#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"
#include "foveal/io.hpp"

namespace foveal::io {

namespace {

constexpr std::string_view magic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DataType>, 12> type_codes = {{
    {"f4", DataType::f32},
    {"f2", DataType::f16},
    {"f8", DataType::f64},
    {"i1", DataType::i8},
    {"u1", DataType::u8},
    {"i2", DataType::i16},
    {"u2", DataType::u16},
    {"i4", DataType::i32},
    {"u4", DataType::u32},
    {"i8", DataType::i64},
    {"u8", DataType::u64},
    {"b1", DataType::boolean},
}};

// The text after a key of the header, which is a Python dict.
std::string_view entry(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start =
      colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) invalid("the .npy header has no {}", key);
  return header.substr(start);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (text = text.substr(0, text.find(')'));
       text.find_first_not_of("(, L") != std::string_view::npos;) {
    text.remove_prefix(text.find_first_not_of("(, L"));
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
    if (error != std::errc()) invalid("the .npy header has a damaged shape");
    shape.push_back(size);
    text.remove_prefix(end - text.begin());
  }
  return shape;
}

Tensor parse_npy(std::string_view content) {
  refuse_failed_download(content);
  if (content.starts_with("PK")) {
    unsupported("this is a .npz archive: unzip it, and give one of its .npy files");
  }
  if (!content.starts_with(magic)) invalid("this is not a .npy file");
  const size_t length_bytes = content.size() > 6 && content[6] == 1 ? 2 : 4;
  const size_t start = magic.size() + 2 + length_bytes;
  uint32_t length = 0;
  if (content.size() >= start) {
    content.copy(reinterpret_cast<char*>(&length), length_bytes, start - length_bytes);
  }
  if (content.size() < start + length) invalid("the file is truncated in its header");
  const std::string_view header = content.substr(start, length);
  const std::string_view data = content.substr(start + length);

  // As in '<f4'.
  const std::string_view descr = entry(header, "descr").substr(0, 5);
  const auto* code = std::find_if(type_codes.begin(), type_codes.end(), [&](const auto& known) {
    return descr.size() == 5 && descr[4] == descr[0] && descr.substr(2, 2) == known.first;
  });
  if (code == type_codes.end()) {
    unsupported("expected an array of plain numbers, got the type {}", descr);
  }
  Shape shape = parse_shape(entry(header, "shape"));
  const bool fortran = entry(header, "fortran_order").starts_with("True");
  if (fortran) std::reverse(shape.begin(), shape.end());
  const TensorInfo info(code->second, shape);
  if (std::ssize(data) < info.bytes()) {
    invalid("the file is truncated: {} takes {} bytes, but {} are left", info, info.bytes(),
            data.size());
  }

  Tensor tensor(info);
  auto* bytes = reinterpret_cast<char*>(tensor.raw_data());
  data.copy(bytes, info.bytes());
  normalize_bools(tensor);
  const int64_t size = size_of(info.type);
  for (int64_t i = 0, count = descr[1] == '>' ? info.elements() : 0; i < count; ++i) {
    std::reverse(bytes + i * size, bytes + (i + 1) * size);
  }
  if (!fortran) return tensor;
  Dims reversed;
  for (int axis = 0; axis < shape.size(); ++axis) reversed.insert(0, axis);
  return tensor.permuted(reversed).clone();
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  return in_context(path.string(), [&] { return parse_npy(MappedFile(path).content()); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const auto* code = std::find_if(type_codes.begin(), type_codes.end(),
                                  [&](const auto& known) { return known.second == tensor.type(); });
  if (code == type_codes.end()) {
    unsupported("{}: a .npy file cannot hold {}", path.string(), tensor.type());
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.type()) == 1 ? '|' : '<', code->first,
                                   join(tensor.shape()), tensor.rank() == 1 ? "," : "");
  // The data starts at a multiple of 64.
  header += std::string(63 - (magic.size() + 4 + header.size()) % 64, ' ') + '\n';
  std::string content = std::string(magic) +
                        std::string{1, 0, static_cast<char>(header.size() % 256),
                                    static_cast<char>(header.size() / 256)} +
                        header;
  const Tensor dense = tensor.to_host().contiguous();
  write_file(path,
             content.append(reinterpret_cast<const char*>(dense.raw_data()), dense.info().bytes()));
}

}  // namespace foveal::io
