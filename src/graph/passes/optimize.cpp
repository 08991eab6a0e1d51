#include "graph/passes/passes.hpp"

namespace foveal::graph {

void optimize(Ir& ir, Backend& backend, WeightCache& weights) {
  expand_composites(ir, backend);
  if (backend.optimizes_graphs()) {
    fuse_quantized(ir, backend);
    remove_dead_nodes(ir);
    fold_constants(ir, weights);
    for (const auto pass :
         {fuse_patterns, fold_padding, fold_channel_scales, fuse_residuals, fuse_activations}) {
      remove_dead_nodes(ir);
      pass(ir);
    }
    remove_dead_nodes(ir);
    if (backend.widens_halves()) widen_halves(ir);
  }
  remove_dead_nodes(ir);
}

}  // namespace foveal::graph
