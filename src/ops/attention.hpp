#pragma once

#include "core/window.hpp"
#include "foveal/ops/attention.hpp"
#include "ops/term.hpp"

namespace foveal::ops {

namespace attention_input {
enum : size_t { q, k, v, mask };
}

float scale_of(const Attention& op, int64_t depth);

// Those that a query sees, by their places alone.
Window visible_keys(const Attention& op, int64_t query, int64_t queries, int64_t keys);
// The same as bools [..., queries, keys], for queries whose places are [..., queries, 1]. Not
// present() if all are visible.
Term visible_keys(const Attention& op, const Term& query_places, const Term& key_places);

// What a mask and such bools add to scores, as f32. Either may be left out, and then the result.
Term score_bias(Composer& composer, const Term& mask, const Term& visible);

// Attention in other operators, step by step, in f32.
struct AttentionSteps {
  // `cap` limits the scores smoothly, unless it is 0.
  AttentionSteps(const Attention& op, Composer& composer, const Terms& inputs, float cap = 0);

  Term products;
  Term capped;
  Term scores;
  Term weights;
  Term result;
};

}  // namespace foveal::ops
