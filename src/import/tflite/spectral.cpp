#include "foveal/ops/fourier.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

// The last two axes are cut, or filled up with zeros, to the transform's lengths.
Terms real_fft_2d(Call& call) {
  const Sizes lengths = call.sizes_in(1);
  Term x = call[0];
  expect(x.rank() >= 2, "x", "two axes or more", x.sizes());
  expect(lengths.size() == 2 && lengths[0] > 0 && lengths[1] > 0, "fft_length", "two lengths",
         lengths);
  x = x.slice(-2, 0, lengths[0]).slice(-1, 0, lengths[1]);
  Sizes amounts(2 * (size_t(x.rank()) - 2), 0);
  amounts.insert(amounts.end(), {0, lengths[0] - x.size(-2), 0, lengths[1] - x.size(-1)});
  const Term rows = x.pad(amounts).unsqueeze(-1).apply(Fft{}).slice(-2, 0, lengths[1] / 2 + 1);
  return {lengths[0] == 1 ? rows : rows.apply(Fft{.axis = -3})};
}

Term complex_input(Call& call) {
  expect(call.is_complex(0), "x", "complex numbers", call[0].example());
  return call[0];
}

template <int Part>
Terms part_of(Call& call) {
  return {complex_part(complex_input(call), Part)};
}

Terms magnitude_of(Call& call) {
  const Term squares = complex_input(call).apply(UnaryKind::square);
  return {(complex_part(squares, 0) + complex_part(squares, 1)).apply(UnaryKind::sqrt)};
}

}  // namespace

Converters spectral_converters() {
  return {
      {"COMPLEX_ABS", magnitude_of, Copies::none, {}, Trait::complex},
      {"IMAG", part_of<1>, Copies::none, {}, Trait::complex},
      {"REAL", part_of<0>, Copies::none, {}, Trait::complex},
      {"RFFT2D", real_fft_2d},
  };
}

}  // namespace foveal::tflite
