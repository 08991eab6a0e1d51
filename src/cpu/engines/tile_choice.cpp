#include "cpu/engines/tile_choice.hpp"

#include <chrono>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/families.hpp"
#include "ops/block_weights.hpp"
#include "ops/convolution.hpp"
#include "ops/matmul.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {

namespace {

// In a shorter sum the split's error would not average out, and little time would be saved.
constexpr int64_t min_split_depth = 64;
constexpr int64_t min_split_columns = 32;
// AMX would spend more on storing such sums of bytes than VNNI does on making them.
constexpr int64_t max_vector_depth = 32;
// Anything shorter is one or two instructions in f32 too.
constexpr int64_t min_bf16_depth = 4;
// Fewer rows do not repay converting weights that are packed in each run.
constexpr int64_t min_converting_rows = 16;
// Thin groups would leave most of a panel idle.
constexpr int64_t min_f16_columns = 8;

// Of one group.
struct ProductExtent {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

ProductExtent extent_of(const Op& op, const Request& request) {
  const TensorInfo& x = request.inputs[in::x];
  const Shape& weights = request.inputs[in::weights].shape;
  if (const auto* matmul = op.as<MatMul>()) {
    const bool is_flipped = matmul->transpose_a && x.rank() > 1;
    return {x.rank() == 1 ? 1 : x.shape.end()[is_flipped ? -1 : -2],
            x.shape.end()[is_flipped ? -2 : -1],
            weights.size() == 1 ? 1 : weights.end()[matmul->transpose_b ? -2 : -1]};
  }
  if (const auto* deconvolution = op.as<Deconvolution>()) {
    return {ops::MapView(x, deconvolution->layout).pixels(), weights[0] / deconvolution->groups,
            weights[1]};
  }
  const Convolution& convolution = *op.as<Convolution>();
  return {ops::MapView(request.outputs[0], convolution.layout).pixels(),
          weights.slice(1, weights.size()).product(), weights[0] / convolution.groups};
}

// Convolutions and fully connected layers whose weights are known, and whose epilogue it has.
bool suits_f16(const Op& op, const Request& request, const ProductExtent& extent) {
  const auto is_absent_or = [&](size_t input, const Shape& shape) {
    return !request.has(input) || request.inputs[input].shape == shape;
  };
  const Shape& out = request.outputs[0].shape;
  if (request.inputs[in::x].type != DataType::f16 ||
      !request.inputs[in::weights].constant.present() || !ops::clamp_of(ops::activation_of(op))) {
    return false;
  }
  const auto* matmul = op.as<MatMul>();
  if (matmul == nullptr) {
    return op.as<Convolution>() != nullptr && extent.columns >= min_f16_columns;
  }
  return matmul->beta == 1 && request.inputs[in::weights].rank() == 2 &&
         is_absent_or(in::bias, {out.back()}) && is_absent_or(in::residual, out);
}

// Then bf16 loses nothing.
bool has_bf16_operands(const Op& op, const Request& request) {
  const auto* matmul = op.as<MatMul>();
  return request.inputs[in::x].type == DataType::bf16 &&
         request.inputs[in::weights].type == DataType::bf16 && !request.has(in::scale) &&
         (matmul == nullptr || matmul->alpha == 1);
}

template <Arithmetic arithmetic>
constexpr auto compiled_for = [](auto isa) -> auto& {
  return TileKernel::compiled<arithmetic, isa.value>();
};

}  // namespace

const TileKernel* find_tiles(Arithmetic arithmetic, Isa isa) {
  using enum Arithmetic;
#if defined(__x86_64__)
  [[maybe_unused]] const auto on_amx = [&](auto unit) {
    return &(arithmetic == int8   ? compiled_for<int8>(unit)
             : arithmetic == bf16 ? compiled_for<bf16>(unit)
                                  : compiled_for<split_bf16>(unit));
  };
  [[maybe_unused]] const bool suits_amx =
      arithmetic == int8 || arithmetic == bf16 || arithmetic == split_bf16;
  if constexpr (is_built(Isa::avx2)) {
    if (suits_amx && isa == Isa::amx_model) return on_amx(IsaConstant<Isa::amx_model>());
  }
  if constexpr (is_built(Isa::avx512)) {
    if (suits_amx && isa == Isa::amx) return on_amx(IsaConstant<Isa::amx>());
    if (arithmetic == bf16 && isa == Isa::avx512_bf16) {
      return &TileKernel::compiled<bf16, Isa::avx512_bf16>();
    }
  }
  if (arithmetic == int16) return &with_dot_products(isa, compiled_for<int16>);
#else
  if (arithmetic == bf16 && isa >= Isa::neon_bf16) {
    return &TileKernel::compiled<bf16, Isa::neon_bf16>();
  }
  if (arithmetic == f16 && isa >= Isa::neon_dot) return &TileKernel::compiled<f16, Isa::neon_dot>();
  if (arithmetic == int16 && isa == Isa::neon) return &TileKernel::compiled<int16, Isa::neon>();
#endif
  if (arithmetic == int8) return &with_dot_products(isa, compiled_for<int8>);
  return arithmetic == f32 ? &with_base(isa, compiled_for<f32>) : nullptr;
}

const TileKernel& tiles_for(const Request& request) {
  const CpuBackend& backend = backend_of(request);
  const Isa isa = backend.isa();
  const Op& op = ops::wrapped(request.op);
  const ProductExtent extent = extent_of(op, request);
  if (request.inputs[in::weights].is_quantized()) {
    const bool is_shallow = isa == Isa::amx && extent.depth <= max_vector_depth;
    return *find_tiles(Arithmetic::int8, is_shallow ? Isa::avx512_vnni : isa);
  }
  if (backend.computes_in_f16() && suits_f16(op, request, extent)) {
    return *find_tiles(Arithmetic::f16, isa);
  }
  const auto* blocks = request.op.as<ops::BlockProduct>();
  const bool packs_once = request.inputs[in::weights].constant.present() && blocks == nullptr;
  return tiles_for_floats(
      backend, packs_once ? min_converting_rows : extent.rows, extent.depth, extent.columns,
      has_bf16_operands(op, request) || (blocks != nullptr && blocks->allows_bf16));
}

const TileKernel& tiles_for_floats(const CpuBackend& backend, int64_t rows, int64_t depth,
                                   int64_t columns, bool allows_bf16) {
  const Isa isa = backend.isa();
  if (backend.precision() == Precision::strict || rows < min_converting_rows) return f32_tiles(isa);
  if ((backend.precision() == Precision::fast || allows_bf16) && depth >= min_bf16_depth &&
      backend.has_fast_bf16()) {
    return *find_tiles(Arithmetic::bf16, isa);
  }
  const TileKernel* split = find_tiles(Arithmetic::split_bf16, isa);
  const bool is_large = depth >= min_split_depth && columns >= min_split_columns;
  return split != nullptr && is_large ? *split : f32_tiles(isa);
}

double measure_speed(const TileKernel& tiles, int attempts) {
  constexpr int64_t rows = 96;
  constexpr int64_t row_bytes = 512;
  constexpr int repeats = 4;
  const Gemm gemm(tiles, tiles.panel_width, std::array{Segment{0, row_bytes}}, tiles.max_step);
  // All rows are the same one, and all results go to one place.
  const std::vector<int64_t> offsets = grid_offsets(rows, 1);
  const Tensor operands = Tensor::zeros({DataType::u8, {gemm.bytes()}});
  const Tensor out({DataType::f32, {tiles.panel_width}});
  Block block{.a = operands.raw_data(),
              .row_offsets = offsets.data(),
              .rows = rows,
              .b = operands.raw_data(),
              .columns = tiles.panel_width,
              .out = out.raw_data(),
              .epilogue = {tiles.is_integer() ? DataType::i32 : DataType::f32}};
  std::chrono::duration<double, std::nano> best(HUGE_VAL);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) gemm.multiply(block);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return static_cast<double>(2 * rows * gemm.depth() * tiles.panel_width * repeats) / best.count();
}

}  // namespace foveal::cpu
