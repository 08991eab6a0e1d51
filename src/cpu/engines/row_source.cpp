#include "cpu/engines/row_source.hpp"

#include <cstring>

#include "cpu/engines/gemm.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/work_split.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

// The last run of integers is read up to a whole step, and meets weights of 0 there.
constexpr int64_t overread = 64;
// So many pixels' channels are brought together at a time, in the first-level cache.
constexpr int64_t gathered_pixels = 256;
// In nanoseconds per element.
constexpr double conversion_cost = 0.04;

// None if no tensor has that form.
DataType stored_type(const TileKernel& tiles) {
  switch (tiles.arithmetic) {
    case Arithmetic::f32: return DataType::f32;
    case Arithmetic::f16: return DataType::f16;
    case Arithmetic::bf16: return DataType::bf16;
    case Arithmetic::int8: return tiles.row_element == 1 ? DataType::u8 : DataType::none;
    default: return DataType::none;
  }
}

bool is_one_pixel(const ops::SlidingAxis& axis) {
  return axis.input == 1 && axis.output == 1 && axis.window == 1 && axis.before == 0;
}

}  // namespace

RowSource::RowSource(const Request& request, const ProductForm& form, const TileKernel& tiles,
                     bool reads_in_place)
    : x_(form.x),
      axes_(form.axes),
      tiles_(tiles),
      isa_(isa_of(request)),
      type_(request.inputs[0].type),
      element_(size_of(type_)),
      groups_(form.groups),
      channels_(form.group_inputs()),
      is_column_(is_one_pixel(axes_[2])),
      converts_(type_ != stored_type(tiles)) {
  if (request.inputs[0].is_quantized()) zero_point_ = unsigned_zero_point(request.inputs[0]);
  choose_step(groups_ == 1 && !form.weights.tap_strides);
  copies_ = !reads_in_place && !can_read_in_place();
}

// Runs are whole steps. Integers simply read on. Floats must not, since 0 × ∞ is NaN, so their
// channels are filled up with zeros.
void RowSource::choose_step(bool may_join) {
  step_ = tiles_.group;
  pitch_ = channels_;
  if (channels_ % tiles_.max_step == 0) {
    step_ = tiles_.max_step;
    return;
  }
  const ops::SlidingAxis& along = axes_[is_column_ ? 1 : 2];
  const int64_t taps = may_join && along.dilation == 1 ? along.window : 1;
  const int64_t padded =
      round_up(channels_, channels_ < tiles_.max_step ? tiles_.group : tiles_.max_step);
  int64_t fewest = INT64_MAX;
  for (const int64_t pitch : {channels_, tiles_.is_integer() ? channels_ : padded}) {
    for (const int64_t joined : {int64_t{1}, taps}) {
      const int64_t run = joined * pitch;
      const int64_t steps = ceil_div(run, tiles_.max_step);
      const int64_t step = round_up(ceil_div(run, steps), tiles_.group);
      if (taps / joined * steps >= fewest || (run != steps * step && !tiles_.is_integer())) {
        continue;
      }
      fewest = taps / joined * steps;
      step_ = step;
      pitch_ = pitch;
      joined_ = joined;
    }
  }
}

bool RowSource::can_read_in_place() const {
  const bool is_padded = axes_[0].is_padded() || axes_[1].is_padded() || axes_[2].is_padded();
  return !is_padded && !converts_ && x_.has_contiguous_channels() && joined_ == 1 &&
         channels_ % step_ == 0 && (is_column_ || !tiles_.is_matrix_unit());
}

DepthOrder RowSource::order_of(const Phase& phase) const {
  return {channels_, tap_count(phase), joined_, pitch_, round_up(joined_ * pitch_, step_)};
}

int64_t RowSource::bytes_per_row() const {
  const int64_t parts = tiles_.arithmetic == Arithmetic::split_bf16 ? 2 : 1;
  return parts * groups_ * group_bytes() * axes_[1].stride * axes_[2].stride;
}

double RowSource::line_cost() const {
  const int64_t elements = axes_[2].output * x_.channels;
  return exchange_cost(elements * element_) +
         (converts_ ? conversion_cost * static_cast<double>(elements) : 0);
}

void RowSource::lay_out(Kernel& kernel, int64_t max_lines, int workers) {
  for (size_t i = 0; i < strides_.size(); ++i) strides_[i] = x_.stride[i] * element_;
  strides_[0] *= axes_[0].dilation;
  if (copies_) {
    const ops::SlidingAxis& along = axes_[2];
    const int64_t reach = along.reach(along.output);
    int64_t width = reach;
    if (tiles_.is_matrix_unit() && !is_column_) {
      planes_ = axes_[1].stride;
      const int64_t shared =
          std::max<int64_t>(std::min(along.before, reach - along.before - along.input), 0);
      width = std::max(round_up(reach - shared, along.stride), along.output * along.stride);
    }
    strides_[2] = groups_ * group_bytes();
    strides_[1] = checked_multiply(width, strides_[2]);
    const int64_t lines = axes_[1].reach(max_lines);
    plane_bytes_ = checked_multiply(ceil_div(lines, planes_), strides_[1]);
    strides_[0] = checked_multiply(std::min(planes_, lines), plane_bytes_);
    low_parts_ = round_up(checked_multiply(axes_[0].window, strides_[0]) +
                              std::max<int64_t>(reach - width, 0) * strides_[2] + overread,
                          cache_line);
    band_ = kernel.reserve<std::byte>(
        (tiles_.arithmetic == Arithmetic::split_bf16 ? 2 : 1) * low_parts_, workers);
    if (!x_.has_contiguous_channels()) {
      gathered_ = kernel.reserve<std::byte>(gathered_pixels * groups_ * pitch_ * element_, workers);
    }
  }
  line_bytes_ = axes_[1].stride / planes_ * strides_[1];
}

std::vector<Segment> RowSource::runs_of(const Phase& phase) const {
  const int64_t bytes = order_of(phase).run_pitch * tiles_.row_element;
  const auto position = [&](size_t axis, int64_t tap) {
    return phase[axis].position + tap * phase[axis].spacing;
  };
  std::vector<Segment> runs;
  runs.reserve(tap_count(phase));
  for (int64_t d = 0; d < phase[0].taps; ++d) {
    for (int64_t h = 0; h < phase[1].taps; h += is_column_ ? joined_ : 1) {
      const int64_t y = position(1, h);
      const int64_t line = position(0, d) / axes_[0].dilation * strides_[0] +
                           y % planes_ * plane_bytes_ + y / planes_ * strides_[1];
      for (int64_t w = 0; w < phase[2].taps; w += joined_) {
        runs.push_back({line + position(2, w) * strides_[2], bytes});
      }
    }
  }
  return runs;
}

void RowSource::list_rows(int64_t lines) {
  const int64_t pixel_bytes = axes_[2].stride * strides_[2];
  if (is_column_) {
    row_stride_ = line_bytes_;
    row_offsets_ = grid_offsets(lines, 1);
  } else if (tiles_.is_matrix_unit() && pixel_bytes != 0) {
    row_stride_ = pixel_bytes;
    row_offsets_ = grid_offsets(lines, line_bytes_ / pixel_bytes, axes_[2].output, 1);
  } else if (tiles_.is_matrix_unit()) {
    row_offsets_ = grid_offsets(lines * axes_[2].output, 1);
  } else {
    row_offsets_ = grid_offsets(lines, line_bytes_, axes_[2].output, pixel_bytes);
  }
}

void RowSource::copy(const RunContext& context, const Band& band, int worker) const {
  if (copies_) copy_band(band, band_.in(context, worker), gathered_.in(context, worker));
}

void RowSource::aim(const RunContext& context, const Band& band, int worker, Block& block) const {
  block.row_offsets = row_offsets_.data();
  block.row_stride = row_stride_;
  block.low_parts = low_parts_;
  if (copies_) {
    block.a = band_.in(context, worker);
  } else {
    block.a = band.x + element_ * (axes_[0].start(band.slice) * x_.stride[0] +
                                   axes_[1].start(band.lines.begin) * x_.stride[1] +
                                   axes_[2].start(0) * x_.stride[2]);
  }
}

void RowSource::copy_band(const Band& band, std::byte* to, std::byte* gathered) const {
  const int32_t zero_point = band.scales != nullptr ? band.scales->zero_point : zero_point_;
  // Copies `width` pixels along an axis, from its position `start` on. `from` is null in the
  // padding.
  const auto copy_line = [&](const std::byte* from, size_t axis, int64_t start, int64_t width,
                             std::byte* line) {
    const int64_t left = from == nullptr ? width : std::clamp<int64_t>(-start, 0, width);
    const int64_t inside = std::clamp<int64_t>(axes_[axis].input - start - left, 0, width - left);
    const int64_t stride = x_.stride[axis] * element_;
    pad(line, left, zero_point);
    if (inside > 0 && channels_ > 0) {
      convert({from + (start + left) * stride, stride, line + left * strides_[2], inside,
               band.scales, band.scale_step},
              gathered);
    }
    pad(line + (left + inside) * strides_[2], width - left - inside, zero_point);
  };
  const int64_t top = axes_[1].start(band.lines.begin);
  const int64_t lines = axes_[1].reach(band.lines.size());
  for (int64_t tap = 0; tap < axes_[0].window; ++tap, to += strides_[0]) {
    const int64_t depth = axes_[0].start(band.slice) + tap * axes_[0].dilation;
    const std::byte* slice =
        depth >= 0 && depth < axes_[0].input ? band.x + depth * x_.stride[0] * element_ : nullptr;
    if (is_column_) {
      copy_line(slice, 1, top, lines, to);
      continue;
    }
    for (int64_t i = 0; i < lines; ++i) {
      const bool is_inside = slice != nullptr && top + i >= 0 && top + i < axes_[1].input;
      copy_line(is_inside ? slice + (top + i) * x_.stride[1] * element_ : nullptr, 2,
                axes_[2].start(0), axes_[2].reach(axes_[2].output),
                to + i % planes_ * plane_bytes_ + i / planes_ * strides_[1]);
    }
  }
}

void RowSource::pad(std::byte* to, int64_t pixels, int32_t zero_point) const {
  const int64_t bytes = pixels * strides_[2];
  if (bytes == 0) return;
  if (zero_point != 0 && tiles_.row_element == 2) {
    std::fill_n(reinterpret_cast<uint16_t*>(to), bytes / 2, zero_point);
    return;
  }
  std::memset(to, zero_point, bytes);
  if (tiles_.arithmetic == Arithmetic::split_bf16) std::memset(to + low_parts_, 0, bytes);
}

// Brings each pixel's channels together, `pitch` elements apart.
void RowSource::gather(const Pixels& pixels, std::byte* to, int64_t pitch) const {
  const int64_t channels = x_.channels;
  if (pitch <= 4 && element_ != 2 && pixels.from_stride == element_) {
    // As in a network's first layer.
    static constexpr std::array<float, gathered_pixels> zeros{};
    std::array<const void*, 4> planes{};
    for (int64_t c = 0; c < pitch; ++c) {
      planes[c] = c < channels ? pixels.from + c * x_.channel_stride * element_
                               : static_cast<const void*>(zeros.data());
    }
    return kernels_for<ChannelKernels>(isa_)
        .moves_of(element_, pitch)
        .merge(planes.data(), to, pixels.count);
  }
  if (pitch > channels) std::memset(to, 0, pixels.count * pitch * element_);
  kernels_for<CopyKernels>(isa_).copy_plane(
      {pixels.count, channels, pixels.from, pixels.from_stride / element_, x_.channel_stride, to,
       pitch, 1},
      element_);
}

void RowSource::convert(Pixels pixels, std::byte* gathered) const {
  const auto copy = [&](const Pixels& some, int64_t count) {
    RowCopy rows{some.from,   some.from_stride, type_,          some.to,
                 strides_[2], low_parts_,       some.count,     count,
                 pitch_,      some.scales,      some.scale_step};
    if (count == pitch_) {
      rows.count = rows.padded = groups_ * count;
      if (some.from_stride == rows.count * element_ && some.scale_step == 0) {
        rows.padded = rows.count *= std::exchange(rows.rows, 1);
      }
      return tiles_.copy_rows(rows);
    }
    for (int64_t group = 0; group < groups_; ++group) {
      tiles_.copy_rows(rows);
      rows.from += count * element_;
      rows.to += group_bytes();
    }
  };
  if (x_.has_contiguous_channels()) return copy(pixels, channels_);
  const int64_t count = groups_ == 1 ? pitch_ : channels_;
  for (int64_t left = pixels.count; left > 0; left -= gathered_pixels) {
    pixels.count = std::min(left, gathered_pixels);
    if (!converts_ && count == pitch_) {
      gather(pixels, pixels.to, groups_ * count);
    } else {
      gather(pixels, gathered, groups_ * count);
      copy({gathered, groups_ * count * element_, pixels.to, pixels.count, pixels.scales,
            pixels.scale_step},
           count);
    }
    pixels.from += pixels.count * pixels.from_stride;
    pixels.to += pixels.count * strides_[2];
    pixels.scales += pixels.count * pixels.scale_step;
  }
}

}  // namespace foveal::cpu
