#pragma once

// Which codec serves a content or a name.

#include "io/codecs.hpp"

namespace foveal::io {

using Decoder = Decoded (*)(std::string_view content, const ReadImage& options);

// Enough of a file to tell what it is.
inline constexpr size_t signature_bytes = 256;

// Throws unless a picture that this build reads begins so.
Decoder decoder_for(std::string_view start);

// `format` is an extension, in any case and with or without its dot.
std::string encode_as(const Tensor& image, std::string_view format, std::optional<int> quality);

}  // namespace foveal::io
