#include <bit>

#include "cpu/engines/tile_choice.hpp"
#include "cpu/engines/winograd_tiles.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

template <int Side>
class WinogradConvolution final : public WinogradTiles {
 public:
  explicit WinogradConvolution(Request& request)
      : WinogradConvolution(request, ConvolutionSetup(request)) {}

  static bool accepts(const Request& request) {
    return fastest_winograd_tile(request, f32_tiles(isa_of(request))) == Side;
  }

 private:
  WinogradConvolution(Request& request, const ConvolutionSetup& setup)
      : WinogradTiles(request, Side, f32_tiles(isa_of(request))),
        activation_(setup.activation),
        has_bias_(setup.has_bias),
        transforms_(Side == 4 ? kernels_with_bf16<WinogradKernels>(full_isa_of(request)).f4
                              : kernels_with_bf16<WinogradKernels>(full_isa_of(request)).f2) {
    const auto pack = [this, gather = kernels_for<PanelKernels>(request).gather](
                          int64_t panel, const PackedWeights::Job& job) {
      auto* own = reinterpret_cast<float*>(job.packed + panel_offset(panel));
      Gathering taps = gathering_of(panel, job, own);
      if (job.companion != nullptr) {
        taps.scale = reinterpret_cast<const float*>(job.companion) + gemm.columns_of(panel).begin;
      }
      gather(taps);
      transforms_.weights(own, x.channels * taps.width, own,
                          reinterpret_cast<float*>(job.packed + signs_offset(panel)));
    };
    weights = PackedWeights(*this, request,
                            {.key = {"winograd", {Side}},
                             .weights = in::weights,
                             .companion = in::scale,
                             .bytes = points_bytes() + gemm.bytes(),
                             .parts = gemm.panels(),
                             .pack = pack});
  }

  // The signs are seldom read, so they come after all the points.
  int64_t signs_offset(int64_t panel) const { return points_bytes() + panel * gemm.panel_stride(); }

  void transform_input(const Patch& patch, std::byte* to, int64_t point_stride) const override {
    transforms_.input(patch, x.channels, reinterpret_cast<float*>(to), point_stride);
  }

  void transform_output(const RunContext& context, const Products& products,
                        int /*worker*/) const override {
    const Window filters = gemm.columns_of(products.panel);
    const int64_t width = gemm.packed_width(products.panel);
    const int64_t lanes = gemm.tiles().lanes;
    const auto floats_at = [&](int64_t offset) {
      return reinterpret_cast<const float*>(products.weights + offset);
    };
    const WinogradFilters packed{floats_at(panel_offset(products.panel)),
                                 floats_at(signs_offset(products.panel)), width,
                                 x.channels * width};
    const auto* sums = reinterpret_cast<const float*>(products.sums);
    for (int64_t tile = products.tiles.begin; tile < products.tiles.end; ++tile, sums += width) {
      const Corner corner = corner_of(tile);
      const Patch result = output_patch(context, corner, filters.begin);
      const WinogradEpilogue epilogue{
          has_bias_ ? context.input<float>(in::bias) + filters.begin : nullptr,
          residual_patch(context, corner, filters.begin), activation_.low(), activation_.high()};
      for (uint32_t unwritten =
               transforms_.output(sums, products.point_stride, filters.size(), epilogue, result);
           unwritten != 0; unwritten &= unwritten - 1) {
        const int64_t first = std::countr_zero(unwritten) * lanes;
        transforms_.direct(input_patch(context, corner), x.channels, packed, first,
                           std::min(lanes, filters.size() - first), epilogue, result);
      }
      for (int64_t y = corner.y;
           activation_.needs_pass() && y < std::min(corner.y + Side, result.height); ++y) {
        activation_.apply(result.type,
                          result.image + (y * result.row_stride + corner.x * result.pixel_stride) *
                                             size_of(result.type),
                          std::min<int64_t>(Side, result.width - corner.x), filters.size(),
                          result.pixel_stride);
      }
    }
  }

  ActivationPass activation_;
  bool has_bias_;
  WinogradTransforms transforms_;
};

template <int Side>
Implementation winograd(std::string_view name) {
  return implement<Convolution, WinogradConvolution<Side>>(name, WinogradConvolution<Side>::accepts)
      .with_priority(1);
}

}  // namespace

Implementations winograd_implementations() {
  return {winograd<4>("winograd F(4,3)"), winograd<2>("winograd F(2,3)")};
}

}  // namespace foveal::cpu
