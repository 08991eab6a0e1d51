#pragma once

#include "commands.hpp"

namespace foveal::cli {

// `settings`, with the size, layout and channels that the port calls for. Where neither gives a
// size, it is `fallback`.
PrepareImage fit_to_port(PrepareImage settings, const Port& port, Size2D fallback);

Tensor picture_input(const Tensor& picture, const PrepareImage& settings, const Port& port,
                     const Device& device);

// For a model that takes one picture.
const Port& picture_port(const Model& model);

// The model's inputs from the files given. With `invent`, the others get seeded values.
NamedTensors gather_inputs(const Model& model, const Arguments& arguments, bool invent);

}  // namespace foveal::cli
