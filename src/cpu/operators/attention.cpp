// A band of one head's queries meets the keys block by block, so the scores never leave the cache.
// A worker packs a head's keys and values once for all the bands that it takes in a row. Bands and
// blocks do not depend on the threads, and so neither do the results.

#include "cpu/kernels/attention.hpp"

#include <numeric>

#include "core/nest.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/head_product.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "ops/attention.hpp"

namespace foveal::cpu {

namespace {

namespace attention_input = ops::attention_input;

constexpr int64_t max_band = 96;
constexpr int64_t max_block = 512;
// Fewer queries do not repay packing.
constexpr int64_t min_packing_queries = 4;
// So many rows of weights are converted together, while they are in the first-level cache.
constexpr int64_t converted_rows = 8;
// Fewer bands would leave workers idle at the end, so they are cut, into pieces of so many queries.
constexpr int64_t tasks_per_worker = 3;
constexpr int64_t piece_rows = 16;
// Beside a higher mask, a key below this weighs nothing. Models hide keys by the lowest float.
constexpr float negligible_bias = -1e30f;

// Without the keys at either end that cannot count.
template <class T>
Window trimmed(Window keys, const T* mask) {
  constexpr bool adds = std::is_same_v<T, float>;
  const auto is_out = [&](int64_t key) {
    return adds ? mask[key] < negligible_bias : mask[key] == 0;
  };
  Window kept = keys;
  while (kept.size() > 0 && is_out(kept.end - 1)) --kept.end;
  while (kept.size() > 0 && is_out(kept.begin)) ++kept.begin;
  return adds && kept.size() == 0 ? keys : kept;
}

class AttentionKernel final : public LoopKernel {
 public:
  explicit AttentionKernel(Request& request)
      : op_(request.options<Attention>()), kernels_(kernels_for<AttentionKernels>(request)) {
    restate(request);
    describe(request);
    const int64_t bands = ceil_div(queries_, max_band);
    // Whole tiles, whether those have 6, 8 or 16 rows.
    band_ = std::min(round_up(ceil_div(queries_, bands), converted_rows), queries_);
    bands_ = ceil_div(queries_, band_);
    row_offsets_ = grid_offsets(band_, 1);
    unit_ = std::lcm(keys_.column_unit(), values_.depth_unit());
    block_ = round_up(ceil_div(key_count_, std::max<int64_t>(ceil_div(key_count_, max_block), 1)),
                      unit_);
    // An odd number of cache lines, with one to spare.
    score_stride_ = ((ceil_div(block_, 16) + 1) | 1) * 16;
    total_stride_ = round_up(width_, 16);

    const int workers = workers_of(request);
    packed_keys_ = reserve<std::byte>(keys_.packed_bytes(), workers);
    packed_values_ = reserve<std::byte>(values_.packed_bytes(), workers);
    workspace_ = reserve<float>(std::max(keys_.workspace(), values_.workspace()), workers);
    states_ = reserve<QueryState>(band_, workers);
    query_rows_ = reserve<std::byte>(band_ * keys_.row_bytes(depth_), workers);
    scores_ = reserve<float>(band_ * score_stride_, workers);
    weights_ =
        reserve<std::byte>(values_.converts() ? band_ * values_.row_bytes(block_) : 0, workers);
    totals_ = reserve<float>(band_ * total_stride_, workers);
  }

  void run(const RunContext& context) const override {
    std::array<Packed, max_workers> held;
    std::fill_n(held.begin(), worker_count(context.executor), Packed{});
    const double cost = static_cast<double>(band_) * (keys_.row_cost() + values_.row_cost() +
                                                      0.2 * static_cast<double>(key_count_));
    const int64_t bands = heads_.iterations() * bands_;
    const int64_t enough = tasks_per_worker * worker_count(context.executor);
    const bool is_cut = worker_count(context.executor) > 1 && bands < enough;
    const int64_t pieces = is_cut ? ceil_div(band_, piece_rows) : 1;
    const int64_t tasks = is_cut ? std::min(enough, bands * pieces) : bands;
    for_each_item(
        context.executor, tasks, cost * static_cast<double>(bands) / static_cast<double>(tasks),
        [&](int64_t task, int worker) {
          const Window own = Window{0, bands * pieces}.part(task, tasks);
          for (int64_t item = own.begin / pieces; item * pieces < own.end; ++item) {
            // Later bands of a causal head have more to do, so they go first.
            const int64_t first = (bands_ - 1 - item % bands_) * band_;
            const Window band{first, std::min(first + band_, queries_)};
            const auto row_of = [&](int64_t piece) {
              return piece >= pieces ? band.size()
                                     : std::clamp<int64_t>(piece * piece_rows, 0, band.size());
            };
            const Window part{row_of(own.begin - item * pieces), row_of(own.end - item * pieces)};
            if (part.size() > 0) {
              run_band(context, heads_.offsets(item / bands_), band, part, worker, held[worker]);
            }
          }
        });
  }

 private:
  // The operands of `heads_`.
  enum : size_t { of_out, of_q, of_k, of_v, of_mask };

  // What a worker holds: a head's operands as they lie, and as they are multiplied.
  struct alignas(cache_line) Packed {
    const std::byte* k;
    const std::byte* v;
    const std::byte* keys;
    const std::byte* values;
  };

  static void restate(Request& request) {
    const auto want_rows = [](Argument& rows) { want_contiguous_axis(rows, rows.rank() - 1); };
    want_rows(request.inputs[attention_input::q]);
    for (Argument* matrix :
         {&request.inputs[attention_input::k], &request.inputs[attention_input::v]}) {
      if (matrix->strides.end()[-2] != 1) want_rows(*matrix);
    }
    Argument& mask = request.inputs[attention_input::mask];
    if (mask.type != DataType::boolean) want_f32(mask);
    if (mask.rank() > 0 && mask.strides.back() != 0) want_rows(mask);
    if (request.outputs[0].type == DataType::f16) want_f32(request.outputs[0]);
    want_rows(request.outputs[0]);
  }

  void describe(const Request& request) {
    const TensorInfo& q = request.inputs[attention_input::q];
    const TensorInfo& k = request.inputs[attention_input::k];
    const TensorInfo& v = request.inputs[attention_input::v];
    const TensorInfo& mask = request.inputs[attention_input::mask];
    const TensorInfo& out = request.outputs[0];
    queries_ = q.shape.end()[-2];
    key_count_ = k.shape.end()[-2];
    depth_ = q.shape.back();
    width_ = v.shape.back();
    types_ = {out.type, q.type, k.type, v.type, mask.present() ? mask.type : DataType::f32};
    query_stride_ = q.strides.end()[-2];
    out_stride_ = out.strides.end()[-2];
    Shape scores = q.shape;
    scores.end()[-1] = key_count_;
    const Strides mask_strides = broadcast_strides(mask, scores);
    has_mask_ = mask.present();
    mask_ = {nullptr, mask.type == DataType::boolean, mask_strides.end()[-2], mask_strides.back()};

    // The axis of the heads becomes two: the keys' heads, and the queries' that share one.
    const int leading = q.rank() - 2;
    const int64_t sharing = k.rank() > 2 ? q.shape[leading - 1] / k.shape.end()[-3] : 1;
    Shape heads = q.shape.slice(0, leading);
    if (leading > 0) heads.end()[-1] /= sharing;
    const auto of_queries = [&](const Strides& all) {
      Strides strides = all.slice(0, leading);
      strides.push_back(leading > 0 ? strides.back() : 0);
      if (leading > 0) strides[leading - 1] *= sharing;
      return strides;
    };
    const auto of_keys = [&](const TensorInfo& info) {
      Shape shape = heads;
      for (const int64_t size : info.shape.slice(info.rank() - 2, info.rank())) {
        shape.push_back(size);
      }
      Strides strides = broadcast_strides(info, shape).slice(0, leading);
      strides.push_back(0);
      return strides;
    };
    Shape all_heads = heads;
    all_heads.push_back(sharing);
    heads_ = Nest(all_heads, {of_queries(out.strides), of_queries(q.strides), of_keys(k),
                              of_keys(v), of_queries(mask_strides)});

    scale_ = ops::scale_of(op_, depth_);
    const auto product = [&](const HeadProduct::Matrix& b) {
      const bool packs = queries_ >= min_packing_queries;
      return HeadProduct(packs ? tiles_for_floats(backend_of(request), queries_, b.depth, b.columns)
                               : f32_tiles(isa_of(request)),
                         packs, kernels_for<PanelKernels>(request), b);
    };
    const auto along_rows = [](const TensorInfo& info) {
      return info.shape.back() == 1 ? 1 : info.strides.back();
    };
    keys_ = product({k.type, depth_, key_count_, along_rows(k), k.strides.end()[-2],
                     std::copysign(1.0f, scale_)});
    values_ = product({v.type, key_count_, width_, v.strides.end()[-2], along_rows(v)});
  }

  // Starts each query's state, and returns the keys that any of them needs.
  Window start(const QueryRows& rows, int64_t first_query) const {
    Window all{key_count_, 0};
    Window visible_before{-1, -1};
    Window own;
    for (int64_t row = 0; row < rows.count; ++row) {
      const Window visible = ops::visible_keys(op_, first_query + row, queries_, key_count_);
      const int64_t at = row * mask_.row_stride;
      if (!has_mask_ || mask_.key_stride == 0) {
        own = visible;
      } else if (at != 0 || visible.begin != visible_before.begin ||
                 visible.end != visible_before.end) {
        own = mask_.is_boolean ? trimmed(visible, static_cast<const uint8_t*>(rows.mask.data) + at)
                               : trimmed(visible, static_cast<const float*>(rows.mask.data) + at);
      }
      visible_before = visible;
      rows.states[row] = {{own.begin, own.end}, -HUGE_VALF, 0};
      if (own.size() > 0) all = {std::min(all.begin, own.begin), std::max(all.end, own.end)};
    }
    if (all.size() <= 0) return {};
    return {all.begin / unit_ * unit_, std::min(round_up(all.end, unit_), key_count_)};
  }

  void pack(const RunContext& context, const Nest::Offsets& at, int worker, Packed& held) const {
    const std::byte* k = context.input(attention_input::k) + at[of_k] * size_of(types_[of_k]);
    const std::byte* v = context.input(attention_input::v) + at[of_v] * size_of(types_[of_v]);
    if (held.k != k || held.v != v) {
      float* workspace = workspace_.in(context, worker);
      held = {k, v, keys_.pack(k, workspace, packed_keys_.in(context, worker)),
              values_.pack(v, workspace, packed_values_.in(context, worker))};
    }
  }

  // Returns the weights as the product with the values takes them.
  HeadProduct::Rows weigh(const QueryRows& rows, Window keys, bool has_totals,
                          std::byte* buffer) const {
    if (!values_.converts()) {
      kernels_.weigh(rows, {keys.begin, keys.end}, std::abs(scale_), has_totals);
      return {reinterpret_cast<std::byte*>(rows.scores), 4 * score_stride_};
    }
    const int64_t stride = values_.row_bytes(keys.size());
    for (int64_t row = 0; row < rows.count; row += converted_rows) {
      QueryRows some = rows;
      some.count = std::min(converted_rows, rows.count - row);
      some.states += row;
      some.scores += row * score_stride_;
      some.totals += row * total_stride_;
      if (has_mask_) {
        some.mask.data = static_cast<const std::byte*>(rows.mask.data) +
                         row * mask_.row_stride * size_of(types_[of_mask]);
      }
      kernels_.weigh(some, {keys.begin, keys.end}, std::abs(scale_), has_totals);
      values_.copy_rows(reinterpret_cast<const std::byte*>(some.scores), 4 * score_stride_,
                        DataType::f32, some.count, keys.size(), {buffer + row * stride, stride});
    }
    return {buffer, stride};
  }

  // `part` counts from the band's first query. The keys are those that the whole band needs.
  void run_band(const RunContext& context, const Nest::Offsets& at, Window band, Window part,
                int worker, Packed& head) const {
    const auto bytes_to = [&](size_t operand, int64_t row_stride) {
      return (at[operand] + band.begin * row_stride) * size_of(types_[operand]);
    };
    QueryRows rows{
        band.size(),   states_.in(context, worker), mask_,         scores_.in(context, worker),
        score_stride_, totals_.in(context, worker), total_stride_, width_};
    const auto aim_mask = [&] {
      if (!has_mask_) return;
      rows.mask.data = context.input(attention_input::mask) + bytes_to(of_mask, mask_.row_stride);
    };
    aim_mask();
    const Window needed = start(rows, band.begin);
    band = {band.begin + part.begin, band.begin + part.end};
    rows.count = part.size();
    rows.states += part.begin;
    aim_mask();
    if (needed.size() > 0) {
      pack(context, at, worker, head);
      const std::span offsets = std::span(row_offsets_).first(band.size());
      const HeadProduct::Rows queries{query_rows_.in(context, worker), keys_.row_bytes(depth_)};
      keys_.copy_rows(context.input(attention_input::q) + bytes_to(of_q, query_stride_),
                      query_stride_ * size_of(types_[of_q]), types_[of_q], band.size(), depth_,
                      queries);
      for (int64_t key = needed.begin; key < needed.end; key += block_) {
        const Window keys{key, std::min(key + block_, needed.end)};
        const bool has_totals = key > needed.begin;
        keys_.multiply(queries, offsets, head.keys, {0, depth_}, keys,
                       {reinterpret_cast<std::byte*>(rows.scores), 4 * score_stride_}, false);
        values_.multiply(weigh(rows, keys, has_totals, weights_.in(context, worker)), offsets,
                         head.values, keys, {0, width_},
                         {reinterpret_cast<std::byte*>(rows.totals), 4 * total_stride_},
                         has_totals);
      }
    }
    // Without keys, the product has no terms.
    kernels_.finish(rows, key_count_ == 0 ? EmptyRows::zeros : op_.empty_rows, types_[of_out],
                    context.output() + bytes_to(of_out, out_stride_), out_stride_);
  }

  Attention op_;
  const AttentionKernels& kernels_;
  Nest heads_;
  std::array<DataType, Nest::max_operands> types_{};
  int64_t queries_ = 0;
  int64_t key_count_ = 0;
  int64_t depth_ = 0;
  int64_t width_ = 0;
  int64_t query_stride_ = 0;
  int64_t out_stride_ = 0;
  float scale_ = 1;
  bool has_mask_ = false;
  MaskRows mask_;
  HeadProduct keys_;
  HeadProduct values_;

  int64_t band_ = 1;
  int64_t bands_ = 1;
  // Blocks of keys begin at multiples of `unit_`.
  int64_t unit_ = 1;
  int64_t block_ = 1;
  int64_t score_stride_ = 0;
  int64_t total_stride_ = 0;
  std::vector<int64_t> row_offsets_;
  Scratch<std::byte> packed_keys_;
  Scratch<std::byte> packed_values_;
  Scratch<float> workspace_;
  Scratch<QueryState> states_;
  Scratch<std::byte> query_rows_;
  Scratch<float> scores_;
  Scratch<std::byte> weights_;
  Scratch<float> totals_;
};

}  // namespace

Implementations attention_implementations() {
  return {implement<Attention, AttentionKernel>("tiles")};
}

}  // namespace foveal::cpu
