#pragma once

#include "core/backend.hpp"
#include "graph/ir.hpp"
#include "ops/convolution_chain.hpp"

namespace foveal::graph {

// Runs the passes that hold for all sizes: those below, up to narrow_maps.
void optimize(Ir& ir, Backend& backend, WeightCache& weights);

// They run in this order.

// Gives a spectrum's spelled-out phase the values of atan2 on the axes.
void settle_phases(Ir& ir);
// Finds the products of dynamically quantized floats, and those whose weights are in blocks.
void fuse_dynamic_products(Ir& ir);
void fuse_block_weights(Ir& ir, WeightCache& weights);
// Replaces composite operators with their parts, unless the back end has kernels for them.
void expand_composites(Ir& ir, Backend& backend);
void remove_dead_nodes(Ir& ir);
// Per value: whether an output depends on it.
std::vector<bool> needed_values(const Ir& ir);
// Replaces floats between dequantizing and quantizing with integer kernels and tables.
void fuse_quantized(Ir& ir, Backend& backend);
// Where integers meet floats: gives 8-bit products float results, and lets a quantizing cast apply
// the multipliers before it.
void fuse_quantized_ends(Ir& ir, Backend& backend);
// Dequantizes the weights that are left, and computes what follows from them alone.
void fold_constants(Ir& ir, WeightCache& weights);
// Recognises activations, layer and RMS norms, and softmaxes that exporters spell out.
void fuse_patterns(Ir& ir);
void fuse_attention(Ir& ir);
void fold_padding(Ir& ir);
// Folds batch norms, and constant multipliers and biases, into what comes before them.
void fold_channel_scales(Ir& ir);
// Moves 1×1 convolutions ahead of the resizes that enlarge their input.
void delay_upsampling(Ir& ir);
void fuse_rotary(Ir& ir);
void fuse_residuals(Ir& ir, const Backend& backend);
void fuse_gates(Ir& ir);
void fuse_activations(Ir& ir);
void fuse_add_norms(Ir& ir);
// Makes one node of element-wise operators that feed each other.
void join_elementwise(Ir& ir);
// Makes one matmul of those that share their input.
void join_products(Ir& ir, WeightCache& weights);
// Keeps f16 and bf16 values in f32 from one node to the next.
void widen_halves(Ir& ir);
// Stores f32 values as bf16 between products.
void narrow_maps(Ir& ir);

// Those below block for the cache, so they add guards on how large the maps are.

struct BatchSplit {
  // For one image. It has the graph's inputs, and its outputs are appended to the graph's inputs.
  Ir head;
  Size images;
  // Per input: whether it has a part for each image.
  std::vector<bool> is_batch;
};

// Takes the first nodes out of a graph whose batch would push their maps out of the cache.
std::optional<BatchSplit> split_batch(Ir& ir, int workers);

// Joins convolutions whose intermediate maps would not stay in the cache.
void chain_convolutions(Ir& ir);
// Joins vision operators, so that the images between them are never whole.
void chain_images(Ir& ir);

}  // namespace foveal::graph
