// Fourier transforms, and the windows and filter banks that go with them.

#include <cmath>
#include <numbers>
#include <numeric>

#include "foveal/ops/fourier.hpp"
#include "foveal/ops/movement.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

Size size_input(const Call& call, size_t index, std::string_view name, int64_t least) {
  const Sizes values = call.sizes_in(index);
  expect(values.size() == 1, name, "one number", values);
  expect(values[0] >= least, name, fmt::format("{} or more", least), values[0]);
  return values[0];
}

// With `before` zeros in front, and then cut or filled with zeros to a length.
Term with_length(const Term& x, int axis, Size length, Size before = 0) {
  Sizes amounts(2 * size_t(x.rank()));
  amounts[2 * size_t(axis)] = before;
  amounts[2 * size_t(axis) + 1] = length - before - x.size(axis);
  return x.pad(amounts);
}

Term spectrum_of(const Term& x, int axis, bool onesided) {
  const Term whole = x.apply(Fft{axis});
  return onesided ? whole.slice(axis, 0, x.size(axis) / 2 + 1) : whole;
}

// A frequency's mirror image adds as much to the real parts as it does, so it is counted twice.
Term real_signal_of(const Term& x, int axis, Size length) {
  const Term half = with_length(x, axis, length / 2 + 1);
  const Term mirrored = half.slice(axis, 1, (length + 1) / 2);
  return (with_length(half, axis, length) + with_length(mirrored, axis, length, 1))
      .apply(Fft{axis, true})
      .slice(-1, 0, 1);
}

Terms dft(Call& call) {
  const Term x = call[0];
  const std::vector<int64_t> axes = call.integers("axis", 2);
  expect(axes.size() <= 1, "axis", "one number", axes.size());
  const int axis = resolve_axis(axes.empty() ? (call.opset() < 20 ? 1 : -2) : axes[0], x.rank());
  const bool inverse = call.flag("inverse");
  const bool onesided = call.flag("onesided");
  const Size length = call[1].present()     ? size_input(call, 1, "dft_length", 1)
                      : inverse && onesided ? (x.size(axis) - 1) * 2
                                            : x.size(axis);
  expect(length > 0, "dft_length", "1 or more", length);
  if (inverse && onesided) return {real_signal_of(x, axis, length)};
  const Term signal = with_length(x, axis, length);
  return {inverse ? signal.apply(Fft{axis, true}) : spectrum_of(signal, axis, onesided)};
}

// From [batch, samples, parts] to [batch, frames, length, parts]. It gathers the longest blocks
// that frames are made of.
Term frames_of(Call& call, const Term& signal, int64_t length, int64_t step) {
  const Size batch = signal.size(0);
  const Size parts = signal.size(2);
  const Size frames = (signal.size(1) - length) / step + 1;
  const int64_t block = std::gcd(length, step);
  const Size blocks = signal.size(1) / block;
  const Term starts = ops::positions(call, frames).unsqueeze(1);
  const Term indices =
      starts * starts.like(Size(step / block)) + ops::positions(call, length / block);
  return signal.slice(1, 0, blocks * block)
      .reshape({batch, blocks, parts * block})
      .apply(Gather{1}, {indices})
      .reshape({batch, frames, length, parts});
}

Terms stft(Call& call) {
  // PyTorch's exporter leaves out the axis of the parts.
  const Term signal = call[0].rank() == 2 ? call[0].unsqueeze(2) : call[0];
  const Term window = call[2];
  expect(signal.rank() == 3, "signal", "the axes batch, samples and parts", signal.sizes());
  const Size step = size_input(call, 1, "frame_step", 1);
  const Size length = call[3].present()  ? size_input(call, 3, "frame_length", 1)
                      : window.present() ? window.elements()
                                         : signal.size(1);
  expect(length > 0 && length <= signal.size(1), "frame_length",
         fmt::format("1 to the signal's {} samples", signal.size(1).example()), length);
  Term frames = length.is(signal.size(1)) ? signal.unsqueeze(1)
                                          : frames_of(call, signal, length.pinned(), step.pinned());
  if (window.present()) {
    expect(window.sizes() == Sizes{length}, "window", Sizes{length}, window.sizes());
    frames = frames * window.unsqueeze(1);
  }
  return {spectrum_of(frames, 2, call.flag("onesided", true))};
}

DataType output_type_of(const Call& call) {
  return call.has("output_datatype") ? required_data_type(call.integer("output_datatype"))
                                     : DataType::f32;
}

// The sum of weights[k] × cos(2πkn / period).
Term cosine_window(Call& call, const std::vector<double>& weights) {
  const Size size = size_input(call, 0, "size", 0);
  const DataType type = output_type_of(call);
  // Not every device has f64, but a constant is computed on the host.
  const Term places = ops::positions(
      call, size, size.known() || type == DataType::f64 ? DataType::f64 : DataType::f32);
  const Term turns = places / places.like(call.flag("periodic", true) ? size : size - 1);
  Term sum = places.like(weights[0]);
  for (size_t k = 1; k < weights.size(); ++k) {
    const Term angles = turns * (2 * std::numbers::pi * static_cast<double>(k));
    sum = sum + angles.apply(UnaryKind::cos) * weights[k];
  }
  return sum.cast(type);
}

Terms hann_window(Call& call) { return {cosine_window(call, {0.5, -0.5})}; }
Terms blackman_window(Call& call) { return {cosine_window(call, {0.42, -0.5, 0.08})}; }

Terms hamming_window(Call& call) {
  if (call.opset() < 29) return {cosine_window(call, {25. / 46, -21. / 46})};
  return {cosine_window(call, {call.real("alpha", 0.54f), -call.real("beta", 0.46f)})};
}

Terms mel_weight_matrix(Call& call) {
  const int64_t bands = size_input(call, 0, "num_mel_bins", 0).pinned();
  const int64_t length = size_input(call, 1, "dft_length", 1).pinned();
  const auto rate = static_cast<double>(size_input(call, 2, "sample_rate", 1).pinned());
  const int64_t bins = length / 2 + 1;
  const auto lower = static_cast<double>(call.scalar(3));
  const auto upper = static_cast<double>(call.scalar(4));
  const auto bin_of = [&](double hertz) {
    return std::floor((static_cast<double>(length) + 1) * hertz / rate);
  };
  // The mel scale, but for a factor that cancels.
  const double lowest = std::log1p(lower / 700);
  const double step = (std::log1p(upper / 700) - lowest) / (static_cast<double>(bands) + 2);
  const auto edge = [&](int64_t i) {
    return bin_of(i == 0 ? lower : 700 * std::expm1(lowest + static_cast<double>(i) * step));
  };
  const Tensor matrix({DataType::f64, {bins, bands}});
  if (!(lower >= 0 && lower <= upper && edge(bands + 1) <= static_cast<double>(bins) &&
        edge(bands) < static_cast<double>(bins))) {
    invalid("expected edges that rise from 0 to half the sample rate, got {} and {}", lower, upper);
  }
  auto* weights = reinterpret_cast<double*>(matrix.raw_data());
  for (int64_t band = 0; band < bands; ++band) {
    const double left = edge(band);
    const double peak = edge(band + 1);
    const double right = edge(band + 2);
    for (int64_t i = 0; i < bins; ++i) {
      const auto bin = static_cast<double>(i);
      weights[i * bands + band] = bin == peak                   ? 1
                                  : bin <= left || bin >= right ? 0
                                  : bin < peak                  ? (bin - left) / (peak - left)
                                                                : (right - bin) / (right - peak);
    }
  }
  return {call.term(matrix).cast(output_type_of(call))};
}

}  // namespace

Converters signal_converters() {
  return {
      {"BlackmanWindow", blackman_window, "output_datatype periodic"},
      {"DFT", in_f32<dft>, "axis inverse onesided"},
      {"HammingWindow", hamming_window, "alpha beta output_datatype periodic"},
      {"HannWindow", hann_window, "output_datatype periodic"},
      {"MelWeightMatrix", mel_weight_matrix, "output_datatype"},
      {"STFT", in_f32<stft>, "onesided"},
  };
}

}  // namespace foveal::onnx
