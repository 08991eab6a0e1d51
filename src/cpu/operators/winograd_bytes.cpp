// Exact Winograd for bytes, where 16-bit products are not much slower than 8-bit ones. It gives the
// very sums of the direct convolution.

#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/engines/winograd_tiles.hpp"
#include "cpu/families.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

// Inputs are centred by taking this off.
constexpr uint8_t centre = 128;

// Of w − zw, over all filters.
struct WeightSizes {
  int64_t largest = 0;
  int64_t largest_sum = 0;
};

template <class T>
WeightSizes measure(const Tensor& weights) {
  const Tensor dense = weights.contiguous();
  const int64_t depth = dense.elements() / dense.shape()[0];
  const std::vector<int32_t>& zero_points = weights.info().quantization.zero_points();
  WeightSizes sizes;
  for (int64_t filter = 0; filter < dense.shape()[0]; ++filter) {
    const auto zero_point = static_cast<int16_t>(zero_points[filter % std::ssize(zero_points)]);
    int64_t sum = 0;
    int16_t largest = 0;
    for (const T weight : std::span(dense.data<const T>() + filter * depth, depth)) {
      const auto size = static_cast<int16_t>(std::abs(weight - zero_point));
      sum += size;
      largest = std::max(largest, size);
    }
    sizes = {std::max<int64_t>(sizes.largest, largest), std::max(sizes.largest_sum, sum)};
  }
  return sizes;
}

// Whether the transformed weights fit 16 bits, and the scaled results 32.
bool stays_exact(const Request& request, int side) {
  const WeightSizes sizes = *request.created({"weight sizes"}, [&] {
    const Tensor& weights = request.values_of(in::weights);
    return std::make_shared<const WeightSizes>(
        weights.type() == DataType::u8 ? measure<uint8_t>(weights) : measure<int8_t>(weights));
  });
  const int64_t growth = side == 4 ? 12 * 12 : 3 * 3;
  const int64_t result_scale = side == 4 ? 64 : 4;
  return sizes.largest * growth <= INT16_MAX &&
         sizes.largest_sum * centre * result_scale <= INT32_MAX;
}

Request& staged(Request& request) {
  const Layout layout = ops::wrapped(request.op).as<Convolution>()->layout;
  want_channels_last(request.inputs[in::x], layout, request.inputs[in::x].type);
  want_dense(request.inputs[in::weights]);
  want_even_pixels(request.outputs[0], layout, request.outputs[0].type);
  if (request.has(in::residual)) {
    want_even_pixels(request.inputs[in::residual], layout, request.outputs[0].type);
  }
  return request;
}

template <int Side>
class ByteWinograd final : public WinogradTiles {
 public:
  explicit ByteWinograd(Request& request)
      : WinogradTiles(staged(request), Side, *find_tiles(Arithmetic::int16, full_isa_of(request))),
        terms_(request, centre),
        padding_(static_cast<int16_t>(unsigned_zero_point(request.inputs[in::x]) - centre)),
        panels_(kernels_for<PanelKernels>(request)),
        transforms_(Side == 4 ? kernels_for<IntegerWinogradKernels>(request).f4
                              : kernels_for<IntegerWinogradKernels>(request).f2),
        sums_(reserve<int32_t>(block_tiles() * Side * Side * gemm.panel_width(),
                               workers_of(request))) {
    weights = PackedWeights(*this, request,
                            {.key = {"byte winograd", {Side}},
                             .weights = in::weights,
                             .companion = in::bias,
                             .bytes = terms_offset(gemm.panels()),
                             .parts = gemm.panels(),
                             .workspace = points * gemm.depth() * gemm.panel_width(),
                             .pack = [this](int64_t panel, const auto& job) { pack(panel, job); },
                             .describe = [this] { return terms_.describe(); }});
  }

  static bool accepts(const Request& request) {
    const TileKernel* tiles = find_tiles(Arithmetic::int16, full_isa_of(request));
    return tiles != nullptr && ops::is_product(ops::wrapped(request.op)) &&
           request.inputs[in::weights].constant.present() &&
           fastest_winograd_tile(request, *tiles) == Side &&
           (request.op.as<Quantized>() == nullptr || is_byte_product(request)) &&
           stays_exact(request, Side);
  }

 private:
  int64_t terms_offset(int64_t panel) const {
    return points_bytes() + panel * int64_t{sizeof(PanelTerms)};
  }

  void pack(int64_t panel, const PackedWeights::Job& job) const {
    const Gathering taps = gathering_of(panel, job, job.workspace);
    const int64_t first = gemm.columns_of(panel).begin;
    const int64_t size = gemm.depth() * taps.width;
    if (gemm.depth() != x.channels) std::fill_n(taps.to, 9 * size, 0.0f);
    panels_.gather(taps);
    std::array<int32_t, max_panel_width> sums{};
    panels_.sum_columns(taps.to, 9 * gemm.depth(), taps.width, sums.data());
    terms_.fill(*reinterpret_cast<PanelTerms*>(job.packed + terms_offset(panel)), first,
                taps.columns, sums.data(), 9 * x.channels, job.companion);
    for (int64_t column = 0; column < taps.columns; ++column) {
      const auto zero_point = static_cast<float>(terms_.weights_zero_point(first + column));
      for (int64_t k = 0; zero_point != 0 && k < 9 * x.channels; ++k) {
        taps.to[(taps.order.row_of(k % 9) + k / 9) * taps.width + column] -= zero_point;
      }
    }
    transforms_.weights(taps.to, size, taps.to);
    gemm.tiles().encode(taps.to, points * gemm.depth(), taps.width,
                        job.packed + panel_offset(panel));
  }

  void transform_input(const Patch& patch, std::byte* to, int64_t point_stride) const override {
    transforms_.input(patch, padding_, x.channels, reinterpret_cast<int16_t*>(to), point_stride);
  }

  // Tiles that lie side by side are finished together.
  void transform_output(const RunContext& context, const Products& products,
                        int worker) const override {
    const Window filters = gemm.columns_of(products.panel);
    const int64_t width = gemm.packed_width(products.panel);
    int32_t* sums = sums_.in(context, worker);
    Block block{.columns = filters.size(),
                .terms = products.weights + terms_offset(products.panel),
                .epilogue = terms_.epilogue()};
    const int64_t element = size_of(block.epilogue.type);
    for (int64_t tile = products.tiles.begin, count = 0; tile < products.tiles.end; tile += count) {
      const Corner corner = corner_of(tile);
      count = std::min(products.tiles.end - tile, across - corner.x / Side);
      transforms_.output(
          reinterpret_cast<const int32_t*>(products.sums) + (tile - products.tiles.begin) * width,
          products.point_stride, count, width, sums);
      const Patch result = output_patch(context, corner, filters.begin);
      const Patch residual = residual_patch(context, corner, filters.begin);
      block.rows = std::min(count * Side, result.width - corner.x);
      block.out_stride = result.pixel_stride * element;
      block.residual_stride = residual.pixel_stride;
      for (int64_t i = 0; i < std::min<int64_t>(Side, result.height - corner.y); ++i) {
        const auto line_of = [&](const Patch& map) {
          return map.image +
                 ((corner.y + i) * map.row_stride + corner.x * map.pixel_stride) * element;
        };
        block.out = line_of(result);
        block.residual = line_of(residual);
        gemm.tiles().finish(block, sums + i * count * Side * width, width);
      }
    }
  }

  IntegerTerms terms_;
  int16_t padding_;
  const PanelKernels& panels_;
  IntegerTransforms transforms_;
  Scratch<int32_t> sums_;
};

template <OpOptions Options>
Implementations byte_winograd() {
  return {implement<Options, ByteWinograd<4>>("8-bit winograd F(4,3)", ByteWinograd<4>::accepts)
              .with_priority(1),
          implement<Options, ByteWinograd<2>>("8-bit winograd F(2,3)", ByteWinograd<2>::accepts)
              .with_priority(1)};
}

}  // namespace

Implementations byte_winograd_implementations() {
  return concatenated({byte_winograd<Quantized>(), byte_winograd<ops::QuantizedResidual>()});
}

}  // namespace foveal::cpu
