#include "io/formats.hpp"

#include <cctype>

#include "core/wrong_files.hpp"

namespace foveal::io {

namespace {

using namespace std::string_view_literals;

// Its functions are null if the build leaves it out.
struct Format {
  std::string_view name;
  std::array<std::string_view, 4> extensions;
  std::string_view build_option = {};
  Decoder decode = nullptr;
  // It has one of these.
  std::string (*encode)(const Tensor&) = nullptr;
  std::string (*encode_lossy)(const Tensor&, std::optional<int> quality) = nullptr;
};

template <ImageMode Mode>
std::string encode_pnm_in(const Tensor& image) {
  return encode_pnm(convert_pixels(image, {Mode}));
}

constexpr std::array formats = {
    Format{.name = "JPEG",
           .extensions = {"jpg", "jpeg", "jpe", "jfif"},
           .decode = decode_jpeg,
           .encode_lossy = encode_jpeg},
    Format{.name = "PNG", .extensions = {"png"}, .decode = decode_png, .encode = encode_png},
    Format{.name = "WebP",
           .extensions = {"webp"},
           .build_option = "FOVEAL_WEBP",
#ifdef FOVEAL_WEBP
           .decode = decode_webp,
           .encode_lossy = encode_webp
#endif
    },
    Format{.name = "BMP",
           .extensions = {"bmp"},
           .build_option = "FOVEAL_BMP",
#ifdef FOVEAL_BMP
           .decode = decode_bmp,
           .encode = encode_bmp
#endif
    },
    Format{.name = "TIFF",
           .extensions = {"tiff", "tif"},
           .build_option = "FOVEAL_TIFF",
#ifdef FOVEAL_TIFF
           .decode = decode_tiff,
           .encode = encode_tiff
#endif
    },
    Format{.name = "PPM",
           .extensions = {"ppm"},
           .decode = decode_pnm,
           .encode = encode_pnm_in<ImageMode::rgb>},
    Format{.name = "PGM",
           .extensions = {"pgm"},
           .decode = decode_pnm,
           .encode = encode_pnm_in<ImageMode::gray>},
};

struct Signature {
  std::string_view format;
  std::string_view bytes;
  size_t offset = 0;
};

// With formats that are not read, so that the error can name them.
constexpr auto signatures = std::to_array<Signature>({{"JPEG", "\xff\xd8"},
                                                      {"PNG", "\x89PNG"},
                                                      {"BMP", "BM"},
                                                      {"TIFF", "II*\0"sv},
                                                      {"TIFF", "MM\0*"sv},
                                                      {"TIFF", "II+\0"sv},
                                                      {"TIFF", "MM\0+"sv},
                                                      {"PPM", "P3"},
                                                      {"PPM", "P6"},
                                                      {"PGM", "P2"},
                                                      {"PGM", "P5"},
                                                      {"WebP", "WEBP", 8},
                                                      {"GIF", "GIF8"},
                                                      {"HEIC", "ftyphei", 4},
                                                      {"HEIC", "ftypmif1", 4},
                                                      {"AVIF", "ftypavi", 4},
                                                      {"JPEG 2000", "jP  ", 4},
                                                      {"JPEG XL", "\xff\x0a"},
                                                      {"PBM", "P1"},
                                                      {"PBM", "P4"}});

const Format& built(const Format& format) {
  if (format.decode == nullptr) {
    unsupported("this build of Foveal leaves out the {} format: build it with -D{}=ON", format.name,
                format.build_option);
  }
  return format;
}

const Format& format_named(std::string_view given) {
  std::string extension(given.substr(given.starts_with('.') ? 1 : 0));
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  for (const Format& format : formats) {
    if (!extension.empty() && std::ranges::count(format.extensions, extension) > 0) {
      return built(format);
    }
  }
  unsupported("expected a format, or a name that ends in one: {}; got {}", join(image_formats()),
              given.empty() ? "none" : given);
}

}  // namespace

std::vector<std::string> image_formats() {
  std::vector<std::string> names;
  for (const Format& format : formats) {
    if (format.decode != nullptr) names.emplace_back(format.extensions[0]);
  }
  return names;
}

Decoder decoder_for(std::string_view start) {
  refuse_failed_download(start);
  if (start.empty()) invalid("the file is empty");
  for (const auto& [name, bytes, offset] : signatures) {
    if (start.size() <= offset || !start.substr(offset).starts_with(bytes)) continue;
    const auto* format = std::ranges::find(formats, name, &Format::name);
    if (format != formats.end()) return built(*format).decode;
    unsupported("this image is in the {} format, which is not read: convert it to JPEG or PNG",
                name);
  }
  unsupported("this is not a JPEG, PNG, WebP, BMP, TIFF, PPM or PGM image");
}

std::string encode_as(const Tensor& image, std::string_view format, std::optional<int> quality) {
  const Format& chosen = format_named(format);
  if (quality) {
    if (chosen.encode_lossy == nullptr) {
      invalid("quality: {} loses nothing, so it takes none", chosen.name);
    }
    expect(*quality >= 1 && *quality <= 100, "quality", "1 to 100", *quality);
  }
  return chosen.encode != nullptr ? chosen.encode(image) : chosen.encode_lossy(image, quality);
}

}  // namespace foveal::io
