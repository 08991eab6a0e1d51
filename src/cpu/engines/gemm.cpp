#include "cpu/engines/gemm.hpp"

#include "core/arithmetic.hpp"
#include "cpu/hardware.hpp"

namespace foveal::cpu {

namespace {

// A chunk of one panel may fill this part of the L2 cache, which leaves room for the next one, as
// it is prefetched, and for the band.
constexpr int64_t chunks_per_cache = 8;
// Each chunk's sum starts anew, so this bounds the rounding error of f32.
constexpr int64_t max_f32_chunk = 512;
// A matrix unit takes panels of so many bytes together, so that it loads its rows from the
// first-level cache for all but one of them.
constexpr int64_t matrix_unit_bytes = 96 << 10;

constexpr PanelTerms no_terms{};

}  // namespace

Gemm::Gemm(const TileKernel& tiles, int64_t columns, std::span<const Segment> runs, int64_t step)
    : tiles_(&tiles), columns_(columns), step_(step) {
  // Even panels: 3 + 3 vectors are faster than 4 + 2.
  const int64_t vectors = ceil_div(columns, tiles.lanes);
  width_ = ceil_div(vectors, ceil_div(vectors, tiles.panel_width / tiles.lanes)) * tiles.lanes;
  panels_ = ceil_div(columns, width_);
  for (const Segment& run : runs) depth_ += run.bytes;
  depth_ /= tiles.row_element;
  cut_into_chunks(runs);
  if (tiles.is_matrix_unit() && !is_chunked()) {
    const int64_t fitting = matrix_unit_bytes / std::max<int64_t>(panel_stride(), 1);
    at_once_ = ceil_div(panels_, ceil_div(panels_, std::max<int64_t>(fitting, 1)));
  } else if (tiles.multiply_row != nullptr && runs.size() == 1 && depth_ > 0 &&
             width_ == tiles.panel_width) {
    at_once_ = gemv_panels;
  }
}

Gemm::Gemm(const TileKernel& tiles, int64_t columns, int64_t depth)
    : Gemm(tiles, columns, std::array{Segment{0, round_up(depth, tiles.group) * tiles.row_element}},
           tiles.group) {}

void Gemm::cut_into_chunks(std::span<const Segment> runs) {
  const int64_t step_bytes = step_ * tiles_->row_element;
  const int64_t steps = depth_ / step_;
  // Reloading its sums would cost a matrix unit more than a larger chunk does.
  const int64_t room = l2_cache_bytes() / chunks_per_cache * (tiles_->is_matrix_unit() ? 3 : 1);
  int64_t deepest = std::max<int64_t>(room / (step_ * width_ * tiles_->weight_element), 1);
  if (tiles_->arithmetic == Arithmetic::f32) deepest = std::min(deepest, max_f32_chunk);
  if (tiles_->arithmetic == Arithmetic::f16) deepest = std::max(deepest, steps);
  const int64_t chunk_steps = ceil_div(steps, std::max<int64_t>(ceil_div(steps, deepest), 1));
  segments_.reserve(runs.size());
  chunks_.push_back({});
  for (Segment rest : runs) {
    while (rest.bytes > 0) {
      if (chunks_.back().steps == chunk_steps) chunks_.push_back({std::ssize(segments_), 0, 0});
      Chunk& chunk = chunks_.back();
      const int64_t bytes = std::min(rest.bytes, (chunk_steps - chunk.steps) * step_bytes);
      if (chunk.segment_count == 0 ||
          segments_.back().offset + segments_.back().bytes != rest.offset) {
        segments_.push_back({rest.offset, 0});
        ++chunk.segment_count;
      }
      segments_.back().bytes += bytes;
      chunk.steps += bytes / step_bytes;
      rest = {rest.offset + bytes, rest.bytes - bytes};
    }
  }
}

int64_t Gemm::packed_width(int64_t panel) const {
  return round_up(columns_of(panel).size(), tiles_->lanes);
}

int64_t Gemm::header_bytes() const {
  return tiles_->arithmetic == Arithmetic::int8 ? sizeof(PanelTerms) : 0;
}

int64_t Gemm::panels_at_once(Window panels, int64_t rows) const {
  if (tiles_->is_matrix_unit()) return std::min(at_once_, panels.size());
  const bool is_gemv =
      rows == 1 && panels.size() >= at_once_ && (panels.begin + at_once_) * width_ <= columns_;
  return is_gemv ? at_once_ : 1;
}

double Gemm::row_cost() const {
  const int64_t vectors = width_ / tiles_->lanes;
  const int64_t steps = depth_ / step_;
  return static_cast<double>(vectors) *
         (static_cast<double>(steps) * tiles_->step_cost + tiles_->finish_cost);
}

void Gemm::multiply(Block& block, std::byte* partial) const {
  const auto* none = reinterpret_cast<const std::byte*>(&no_terms);
  const bool is_gemv = block.columns > width_ && !tiles_->is_matrix_unit();
  const auto kernel = is_gemv ? tiles_->multiply_row : tiles_->multiply;
  const std::byte* panel = block.b;
  block.terms = header_bytes() > 0 ? panel : none;
  block.b += header_bytes();
  block.panel_stride = panel_stride();
  block.step_bytes = step_ * tiles_->row_element;
  const auto take = [&](Block& part, const Chunk& chunk) {
    part.segments = segments_.data() + chunk.first_segment;
    part.segment_count = chunk.segment_count;
    part.steps = chunk.steps;
    kernel(part);
  };
  if (!is_chunked()) {
    take(block, chunks_[0]);
    block.b = panel;
    return;
  }

  const bool is_integer = tiles_->is_integer();
  const int64_t width = std::min(round_up(block.columns, tiles_->lanes), width_);
  Block early = block;
  early.upcoming = nullptr;
  early.epilogue = {is_integer ? DataType::i32 : DataType::f32, block.epilogue.residual_type};
  if (block.epilogue.type != early.epilogue.type) {
    early.out = partial;
    early.out_stride = 4 * width_;
  }
  Block last = block;
  if (is_integer) {
    early.terms = none;
    early.row_sums = nullptr;
    early.row_scales = nullptr;
    early.residual = nullptr;
  }
  for (const Chunk& chunk : std::span(chunks_).first(chunks_.size() - 1)) {
    take(early, chunk);
    last.b = early.b += chunk.steps * step_ * width * tiles_->weight_element;
    for (Block* next : {&early, &last}) {
      (is_integer ? next->partial : next->residual) = early.out;
      (is_integer ? next->partial_stride : next->residual_stride) = early.out_stride;
      if (is_integer) continue;
      next->bias = nullptr;
      next->epilogue.residual_type = DataType::f32;
    }
  }
  take(last, chunks_.back());
  block.b = panel;
}

std::vector<int64_t> grid_offsets(int64_t lines, int64_t line_stride, int64_t rows,
                                  int64_t row_stride) {
  std::vector<int64_t> offsets(lines * rows);
  int64_t* next = offsets.data();
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t row = 0; row < rows; ++row) *next++ = line * line_stride + row * row_stride;
  }
  return offsets;
}

}  // namespace foveal::cpu
