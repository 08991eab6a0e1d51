#pragma once

#include "foveal/tensor.hpp"

struct jpeg_decompress_struct;

namespace foveal::io {

// Decodes a JPEG at an eighth of its size, from the mean of each block. libjpeg does that too, but
// reads every other coefficient to find the next block, where this skips several at a time.
//
// `jpeg` has read its header, and `pixels` is grey or RGB. It returns false for all but an intact
// baseline file of one scan, and leaves `jpeg` able to go on.
bool decode_block_means(const jpeg_decompress_struct& jpeg, const Tensor& pixels);

}  // namespace foveal::io
