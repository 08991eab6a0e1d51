#include "graph/passes/passes.hpp"

#include "foveal/ops/attention.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/elementwise_run.hpp"
#include "ops/fusions.hpp"

namespace foveal::graph {

void optimize(Ir& ir, Backend& backend, WeightCache& weights) {
  settle_phases(ir);
  if (backend.implements(ops::DynamicProduct::name)) fuse_dynamic_products(ir);
  if (backend.implements(ops::BlockProduct::name)) fuse_block_weights(ir, weights);
  remove_dead_nodes(ir);
  expand_composites(ir, backend);
  if (backend.optimizes_graphs()) {
    fuse_quantized(ir, backend);
    remove_dead_nodes(ir);
    fuse_quantized_ends(ir, backend);
    remove_dead_nodes(ir);
    fold_constants(ir, weights);
    remove_dead_nodes(ir);
    for (const auto pass :
         {fuse_patterns, fuse_attention, fold_padding, fold_channel_scales, delay_upsampling}) {
      if (pass == fuse_attention && !backend.implements(Attention::name)) continue;
      pass(ir);
      remove_dead_nodes(ir);
    }
    if (backend.implements(ops::Rotary::name)) fuse_rotary(ir);
    remove_dead_nodes(ir);
    fuse_residuals(ir, backend);
    remove_dead_nodes(ir);
    if (backend.implements(ops::Gated::name)) fuse_gates(ir);
    remove_dead_nodes(ir);
    fuse_activations(ir);
    remove_dead_nodes(ir);
    if (backend.implements(ops::AddNorm::name)) fuse_add_norms(ir);
    if (backend.implements(ops::ElementwiseRun::name)) join_elementwise(ir);
    // Another device would leave a second copy of the weights on the host.
    if (!backend.has_own_memory()) join_products(ir, weights);
    remove_dead_nodes(ir);
    if (backend.widens_halves()) widen_halves(ir);
    remove_dead_nodes(ir);
    if (backend.narrows_maps()) narrow_maps(ir);
  }
  remove_dead_nodes(ir);
}

}  // namespace foveal::graph
