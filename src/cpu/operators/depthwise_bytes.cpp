// The rows under the window are interleaved, so that one instruction multiplies a column of up to
// four taps for each channel.

#include <cstring>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/dot/depthwise.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

class ByteDepthwise final : public LoopKernel {
 public:
  explicit ByteDepthwise(Request& request)
      : kernels_(with_dot_products(
            full_isa_of(request),
            [](auto isa) -> auto& { return ByteDepthwiseKernels::compiled<isa.value>(); })),
        axes_(ops::sliding_window(*inner_options<Convolution>(request), request.inputs)),
        x_(want_channels_last(request.inputs[0], inner_options<Convolution>(request)->layout,
                              request.inputs[0].type)),
        out_(want_even_pixels(request.outputs[0], inner_options<Convolution>(request)->layout,
                              request.outputs[0].type)),
        weights_flip_(flip_of(request.inputs[1].type)),
        kernel_(request.inputs[1], Layout::nchw),
        lanes_(lanes_of(isa_of(request))),
        flip_(flip_of(request.inputs[0].type)),
        zero_point_(unsigned_zero_point(request.inputs[0])) {
    // A 1-D map is transposed from a column into a row.
    if (request.inputs[0].rank() == 3) {
      std::swap(axes_[1], axes_[2]);
      std::swap(x_.stride[1], x_.stride[2]);
      std::swap(kernel_.stride[1], kernel_.stride[2]);
    }
    in_pairs_ = !kernels_.multiplies_bytes || has_zero_points(request.inputs[1]);
    const uint8_t offset = in_pairs_ ? 0 : kernels_.input_offset;
    flip_ ^= offset;
    zero_point_ ^= offset;
    groups_ = ceil_div(axes_[1].window, group_rows());

    // A piece of a row, whose line stays in the first-level cache.
    constexpr int64_t line_words = 6 << 10;
    const ops::SlidingAxis& along = axes_[2];
    const int64_t room = line_words / groups_;
    piece_channels_ = std::min(
        x_.channels,
        std::max<int64_t>(room / along.reach(std::min<int64_t>(along.output, 16)) / 64 * 64, 64));
    const int64_t fitting =
        std::max<int64_t>((room / piece_channels_ - along.span()) / along.stride + 1, 8);
    piece_pixels_ = round_up(ceil_div(along.output, ceil_div(along.output, fitting)), 4);
    pieces_ = ceil_div(x_.channels, piece_channels_);
    const int64_t pitch =
        round_up(checked_multiply(along.reach(piece_pixels_), piece_channels_) + 64, 16);
    for (int64_t tap = 0; tap < groups_ * along.window; ++tap) {
      tap_offsets_.push_back(tap / along.window * pitch +
                             tap % along.window * along.dilation * piece_channels_);
    }
    line_ = reserve<int32_t>(checked_multiply(groups_, pitch), workers_of(request));
    zeros_.resize(pitch);

    terms_.emplace(request, offset);
    weights_ = PackedWeights(*this, request,
                             {.key = {in_pairs_ ? "pairs" : "fours"},
                              .weights = in::weights,
                              .companion = in::bias,
                              .bytes = 4 * terms_size() * (2 + std::ssize(tap_offsets_)),
                              .parts = 1,
                              .pack = [this](int64_t /*part*/, const auto& job) { pack(job); },
                              .describe = [this] { return terms_->describe(); }});
  }

  static bool accepts(const Request& request) {
    const auto* op = inner_options<Convolution>(request);
    return op != nullptr && op->groups > 1 && request.inputs[1].shape[0] == op->groups &&
           request.inputs[1].shape[1] == 1 && request.inputs[0].rank() <= 4 &&
           size_of(request.outputs[0].type) == 1 && is_byte_product(request);
  }

  void run(const RunContext& context) const override {
    const auto* biases = reinterpret_cast<const int32_t*>(weights_.get(context));
    const auto* multipliers = reinterpret_cast<const float*>(biases + terms_size());
    const int32_t* weights = biases + 2 * terms_size();
    const double cost = 0.02 * static_cast<double>(axes_[2].output * piece_channels_ *
                                                   (3 + std::ssize(tap_offsets_)));
    parallel_for(
        context.executor, x_.batch * axes_[1].output * pieces_, cost,
        [&](Window items, int worker) {
          for (int64_t item = items.begin; item < items.end; ++item) {
            const int64_t channel = item % pieces_ * piece_channels_;
            const int64_t y = item / pieces_ % axes_[1].output;
            const int64_t image = item / pieces_ / axes_[1].output;
            const int64_t channels = std::min(piece_channels_, x_.channels - channel);
            for (int64_t x = 0; x < axes_[2].output; x += piece_pixels_) {
              const Window pixels{x, std::min(x + piece_pixels_, axes_[2].output)};
              fill_line(context.input<uint8_t>(0) + image * x_.batch_stride + channel, y, pixels,
                        channels, line_.in(context, worker));
              kernels_.depthwise({.line = line_.in(context, worker),
                                  .tap_offsets = tap_offsets_.data(),
                                  .taps = std::ssize(tap_offsets_),
                                  .step = axes_[2].stride * piece_channels_,
                                  .weights = weights + channel * std::ssize(tap_offsets_),
                                  .in_pairs = in_pairs_,
                                  .terms = {biases + channel, multipliers + channel,
                                            terms_->epilogue().requantization},
                                  .channels = channels,
                                  .pixels = pixels.size(),
                                  .out = context.output() + image * out_.batch_stride +
                                         (y * axes_[2].output + x) * out_.pixel_stride() + channel,
                                  .out_stride = out_.pixel_stride()});
            }
          }
        });
  }

 private:
  int64_t group_rows() const { return in_pairs_ ? 2 : 4; }
  int64_t terms_size() const { return round_up(x_.channels, 16); }

  // The biases, the multipliers, and then the weights.
  void pack(const PackedWeights::Job& job) const {
    const int64_t taps = std::ssize(tap_offsets_);
    const int64_t width = axes_[2].window;
    std::memset(job.packed, 0, 4 * terms_size() * (2 + taps));
    auto* biases = reinterpret_cast<int32_t*>(job.packed);
    auto* multipliers = reinterpret_cast<float*>(biases + terms_size());
    auto* words = reinterpret_cast<uint32_t*>(biases + 2 * terms_size());
    const int bits = in_pairs_ ? 16 : 8;
    for (int64_t c = 0; c < x_.channels; ++c) {
      const int32_t zero_point = 128 + terms_->weights_zero_point(c);
      uint32_t sum = 0;
      for (int64_t tap = 0; tap < axes_[1].window * width; ++tap) {
        const int64_t row = tap / width;
        const std::byte stored = job.weights[c * kernel_.batch_stride + row * kernel_.stride[1] +
                                             tap % width * kernel_.stride[2]];
        const auto weight =
            static_cast<uint32_t>((static_cast<int>(stored) ^ weights_flip_) - zero_point);
        sum += weight;
        words[(c / lanes_ * taps + row / group_rows() * width + tap % width) * lanes_ +
              c % lanes_] |= (weight & ((1U << bits) - 1)) << (row % group_rows() * bits);
      }
      biases[c] = terms_->bias(c, static_cast<int32_t>(sum), job.companion);
      multipliers[c] = terms_->multiplier(c);
    }
  }

  void fill_line(const uint8_t* image, int64_t y, Window pixels, int64_t channels,
                 int32_t* line) const {
    const ops::SlidingAxis& along = axes_[2];
    const int64_t start = along.start(pixels.begin);
    const int64_t width = along.reach(pixels.size());
    const int64_t left = std::clamp<int64_t>(-start, 0, width);
    const int64_t inside = std::clamp<int64_t>(along.input - start - left, 0, width - left);
    const bool dense = channels == piece_channels_ && x_.stride[2] == channels;
    for (int64_t group = 0; group < groups_; ++group) {
      // Padding, and the bytes that hold no row, are zeros that are flipped to what they should be.
      const uint8_t* rows[4] = {};
      uint8_t flips[4] = {};
      for (int64_t i = 0; i < group_rows() && group * group_rows() + i < axes_[1].window; ++i) {
        const int64_t row = axes_[1].start(y) + (group * group_rows() + i) * axes_[1].dilation;
        const bool real = row >= 0 && row < axes_[1].input && inside > 0;
        rows[i * 4 / group_rows()] =
            real ? image + row * x_.stride[1] + (start + left) * x_.stride[2] : nullptr;
        flips[i * 4 / group_rows()] = real ? flip_ : zero_point_;
      }
      int32_t* out = line + tap_offsets_[group * along.window];
      const auto interleave = [&](int64_t offset, int32_t* to, int64_t size) {
        const auto at = [&](int i) {
          return rows[i] != nullptr ? rows[i] + offset : zeros_.data();
        };
        kernels_.interleave({at(0), at(1), at(2), at(3)}, flips, to, size);
      };
      const auto pad = [&](int32_t* to, int64_t count) {
        const uint8_t* none = zeros_.data();
        const uint8_t odd = in_pairs_ ? 0 : zero_point_;
        kernels_.interleave({none, none, none, none}, {zero_point_, odd, zero_point_, odd}, to,
                            count * piece_channels_);
      };
      // From the left, since each writes a little past its end.
      if (left > 0) pad(out, left);
      for (int64_t x = 0; x < inside; x += dense ? inside : 1) {
        interleave(x * x_.stride[2], out + (left + x) * piece_channels_,
                   dense ? inside * channels : channels);
      }
      if (left + inside < width) {
        pad(out + (left + inside) * piece_channels_, width - left - inside);
      }
    }
  }

  const ByteDepthwiseKernels& kernels_;
  ops::SlidingWindow axes_;
  ops::MapView x_;
  ops::MapView out_;
  uint8_t weights_flip_;
  ops::MapView kernel_;
  int64_t lanes_;
  uint8_t flip_;
  uint8_t zero_point_;
  bool in_pairs_ = false;
  int64_t groups_ = 1;
  int64_t piece_channels_ = 0;
  int64_t piece_pixels_ = 0;
  // Of the channels.
  int64_t pieces_ = 0;
  std::vector<int64_t> tap_offsets_;
  std::vector<uint8_t> zeros_;
  Scratch<int32_t> line_;
  std::optional<IntegerTerms> terms_;
  PackedWeights weights_;
};

}  // namespace

Implementations byte_depthwise_implementations() {
  return {implement<Quantized, ByteDepthwise>("8-bit depthwise", ByteDepthwise::accepts)
              .with_priority(1)};
}

}  // namespace foveal::cpu
