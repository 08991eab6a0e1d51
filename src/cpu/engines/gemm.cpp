#include "cpu/engines/gemm.hpp"

#include "core/arithmetic.hpp"
#include "cpu/hardware.hpp"

namespace foveal::cpu {

namespace {

// A chunk of one panel may fill this part of the L2 cache, which leaves room for the next one, as
// it is prefetched, and for the band.
constexpr int64_t chunks_per_cache = 8;
// Each chunk's sum starts anew, so this bounds the rounding error.
constexpr int64_t max_chunk_depth = 512;

// In nanoseconds, at two multiply-adds a cycle.
constexpr double multiply_add_cost = 0.15;
// Starting and storing a tile's row, in steps of depth.
constexpr int64_t row_overhead = 4;
// Setting a task up, in nanoseconds.
constexpr double task_overhead = 100;

// Fewer rows would not repay fetching a chunk of weights, and more gain nothing.
constexpr int64_t min_band_rows = 56;
constexpr int64_t max_band_rows = 512;

int64_t l2_cache_floats() { return l2_cache_bytes() / int64_t{sizeof(float)}; }

}  // namespace

Gemm::Gemm(Isa isa, int64_t columns, const std::vector<GemmSegment>& segments)
    : kernels_(&kernels_for<GemmKernels>(isa)), lanes_(lanes_of(isa)), columns_(columns) {
  // Even panels: 3 + 3 vectors are faster than 4 + 2.
  const int64_t vectors = ceil_div(columns, lanes_);
  width_ = ceil_div(vectors, ceil_div(vectors, kernels_->panel_vectors)) * lanes_;
  panels_ = ceil_div(columns, width_);

  for (const GemmSegment& segment : segments) depth_ += segment.length;
  has_gemv_ = segments.size() == 1 && segments[0].offset == 0 && depth_ > 0 &&
              width_ == kernels_->panel_vectors * lanes_;
  const int64_t deepest = std::clamp<int64_t>(
      l2_cache_floats() / chunks_per_cache / std::max<int64_t>(width_, 1), 1, max_chunk_depth);
  const int64_t chunk_depth = ceil_div(depth_, std::max<int64_t>(ceil_div(depth_, deepest), 1));
  segments_.reserve(segments.size());
  chunks_.push_back({});
  for (GemmSegment rest : segments) {
    while (rest.length > 0) {
      if (chunks_.back().depth == chunk_depth) chunks_.push_back({std::ssize(segments_), 0, 0});
      Chunk& chunk = chunks_.back();
      const int64_t length = std::min(rest.length, chunk_depth - chunk.depth);
      if (chunk.segment_count == 0 ||
          segments_.back().offset + segments_.back().length != rest.offset) {
        segments_.push_back({rest.offset, 0});
        ++chunk.segment_count;
      }
      segments_.back().length += length;
      chunk.depth += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
}

int64_t Gemm::packed_width(int64_t panel) const {
  return round_up(columns_of(panel).size(), lanes_);
}

double Gemm::row_cost() const {
  const int64_t vectors = width_ / lanes_;
  return multiply_add_cost * static_cast<double>((depth_ + row_overhead) * vectors);
}

void Gemm::multiply(GemmBlock block, const Epilogue& epilogue) const {
  if (block.columns > width_) {
    block.depth = depth_;
    for (const GemmSegment& segment : segments_) {
      block.segments = &segment;
      kernels_->packed_gemv(block);
      block.bias = nullptr;
      block.addend = block.out;
    }
    return epilogue.apply(block.out, 1, block.columns, block.out_stride);
  }
  const int64_t width = round_up(block.columns, lanes_);
  block.low = epilogue.low();
  block.high = epilogue.high();
  for (const Chunk& chunk : chunks_) {
    block.segments = segments_.data() + chunk.first_segment;
    block.segment_count = chunk.segment_count;
    block.depth = chunk.depth;
    block.clamps = epilogue.clamps() && &chunk == &chunks_.back();
    kernels_->multiply(block);
    block.b += chunk.depth * width;
    block.bias = nullptr;
    block.addend = block.out;
    block.addend_stride = block.out_stride;
  }
  epilogue.finish(block.out, block.rows, block.columns, block.out_stride);
}

WeightCache::Undo unpacking(int64_t count, FunctionRef<PlacedPanel(int64_t)> panel_at,
                            int64_t lanes) {
  std::vector<PlacedPanel> panels;
  for (int64_t i = 0; i < count; ++i) panels.push_back(panel_at(i));
  return [panels, lanes](const Tensor& packed, const Tensor& weights) {
    const auto* all = packed.data<const float>();
    auto* source = weights.data<float>();
    for (const auto& [panel, from, to] : panels) {
      const int64_t channels = panel.depth / panel.taps;
      for (int64_t k = 0; k < panel.depth; ++k) {
        const float* row =
            all + to +
            (k % panel.taps * channels + k / panel.taps) * round_up(panel.columns, lanes);
        float* first = source + from + k * panel.depth_stride;
        for (int64_t c = 0; c < panel.columns; ++c) first[c * panel.column_stride] = row[c];
      }
    }
  };
}

WorkSplit::WorkSplit(const WorkGrid& grid, int workers)
    : grid_(grid), bands_(ceil_div(grid.lines, std::max<int64_t>(grid.max_lines, 1))) {
  if (workers == 1) return;
  const int64_t fewest = bands_;
  double best = HUGE_VAL;
  for (int64_t bands = fewest; bands <= std::min(grid.lines, fewest + workers); ++bands) {
    for (int64_t parts = 1; parts <= std::min<int64_t>(grid.units, workers); ++parts) {
      const double time =
          static_cast<double>(ceil_div(grid.images * bands * parts, workers)) * cost(bands, parts);
      if (time >= best) continue;
      best = time;
      bands_ = bands;
      parts_ = parts;
    }
  }
}

int64_t WorkSplit::band_lines() const { return ceil_div(grid_.lines, bands_); }

double WorkSplit::cost(int64_t bands, int64_t parts) const {
  const auto lines = static_cast<double>(ceil_div(grid_.lines, bands));
  const auto units = static_cast<double>(ceil_div(grid_.units, parts));
  return task_overhead + lines * units * grid_.cell_cost + lines * grid_.line_cost +
         units * grid_.unit_cost;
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

int64_t rows_per_band(int64_t floats_per_row, int64_t weights) {
  const int64_t cache = l2_cache_floats();
  // Weights that do not stay in the cache are fetched again for each band, so bands grow.
  const int64_t budget = weights > cache / 2 ? cache / 2 : cache / 4;
  return std::clamp<int64_t>(budget / std::max<int64_t>(floats_per_row, 1), min_band_rows,
                             max_band_rows);
}

}  // namespace foveal::cpu
