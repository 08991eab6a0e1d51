#pragma once

#include "quantize/document.hpp"

namespace foveal::quantizer {

// Restates an older model in opset 13, the first that has a scale for each channel.
void upgrade_opset(Document& document);

}  // namespace foveal::quantizer
