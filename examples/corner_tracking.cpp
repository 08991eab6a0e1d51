// Follows a picture's corners into a second view of it, which is 5 pixels further right.

#include <foveal/foveal.hpp>
#include <foveal/io.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  using namespace foveal;
  const Tensor picture = io::read_image(argc > 1 ? argv[1] : "examples/chelsea.png",
                                        {io::ImageMode::gray, DataType::u8});
  const int64_t width = picture.shape()[1];
  const Tensor before = picture.sliced(1, 0, width - 5);
  const Tensor after = picture.sliced(1, 5, width);

  const Tensor corners = vision::positions(vision::harris_corners(before).points);
  const vision::Tracks tracks = vision::optical_flow(before, after, corners);

  std::vector<float> moves =
      binary(tracks.points, corners, {BinaryKind::subtract}).sliced(1, 0, 1).to_vector<float>();
  std::sort(moves.begin(), moves.end());
  const float median = moves.at(moves.size() / 2);
  std::cout << moves.size() << " corners moved by " << median << " pixels\n";
  return std::abs(median + 5) < 0.1f ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
