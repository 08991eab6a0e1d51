#include <sstream>

#include "foveal/io.hpp"
#include "harness/kernel_test.hpp"

namespace foveal::test {

namespace {

std::string npy_file(const std::string& header, const std::string& data) {
  return "\x93NUMPY" + std::string{1, 0, static_cast<char>(header.size()), 0} + header + data;
}

std::string safetensors_file(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

TEST(Npy, RoundTripsEveryTypeAndRank) {
  const TemporaryFolder folder;
  Random random;
  for (const DataType type : all_number_types) {
    if (type == DataType::bf16) continue;
    const Tensor x = random.tensor({type, random.dims(static_cast<int>(type) % 4, 0, 4)});
    io::write_npy(folder / "x.npy", x);
    EXPECT_TRUE(matches(io::read_npy(folder / "x.npy"), x));
  }
}

TEST(Npy, ReadsBigEndianFortranOrder) {
  const TemporaryFolder folder;
  const auto path =
      folder.write("x.npy", npy_file("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }",
                                     {0, 1, 0, 2, 0, 3, 1, 0}));
  EXPECT_TRUE(matches(io::read_npy(path), Tensor::from<int16_t>({1, 3, 2, 256}, {2, 2})));
}

TEST(Npy, RefusesWhatItCannotRead) {
  const TemporaryFolder folder;
  const std::string whole =
      npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", "12345678");
  for (size_t size = 6; size < whole.size(); ++size) {
    EXPECT_INVALID("truncated", io::read_npy(folder.write("x.npy", whole.substr(0, size))));
  }
  EXPECT_UNSUPPORTED(
      "'<c8'", io::read_npy(folder.write(
                   "x.npy", npy_file("{'descr': '<c8', 'fortran_order': False, 'shape': (), }",
                                     "12345678"))));
  EXPECT_INVALID("not a .npy file", io::read_npy(folder.write("x.npy", "1,2,3")));
}

TEST(Safetensors, ReadsTensorsAndChecksTheirBounds) {
  const TemporaryFolder folder;
  const std::string header =
      R"({"__metadata__":{"a":"b"},"w":{"dtype":"I16","shape":[2],"data_offsets":[1,5]}})";
  const NamedTensors tensors =
      io::read_safetensors(folder.write("w", safetensors_file(header, {9, 1, 0, 2, 0})));
  EXPECT_EQ(tensors.size(), 1U);
  EXPECT_TRUE(matches(tensors["w"], Tensor::from<int16_t>({1, 2}, {2})));
  EXPECT_INVALID("tensor \"w\": the file is truncated",
                 io::read_safetensors(folder.write("w", safetensors_file(header, "1234"))));
  EXPECT_INVALID("the header is damaged",
                 io::read_safetensors(folder.write("w", safetensors_file(R"({"w":{}})", ""))));
}

TEST(Images, PngIsExactAndJpegIsClose) {
  const TemporaryFolder folder;
  const Tensor cat = io::read_image(source_path("examples/chelsea.png"));
  EXPECT_EQ(cat.shape(), (Shape{300, 451, 3}));
  io::write_image(folder / "cat.PNG", cat.sliced(1, 10, 90));
  EXPECT_TRUE(matches(io::read_image(folder / "cat.PNG"), cat.sliced(1, 10, 90)));
  io::write_image(folder / "cat.jpg", cat);
  EXPECT_TRUE(matches(io::read_image(folder / "cat.jpg"), cat, {.steps = 30}));
}

// The Arm build leaves WebP and TIFF out.
TEST(Images, AnOptionalFormatIsExactOrIsNamedAsLeftOut) {
  using namespace std::string_literals;
  const std::vector<std::string> built = io::image_formats();
  const Tensor pixels = Random().tensor({DataType::u8, {5, 7, 4}});
  for (const auto& entry : {std::array{"webp"s, "-DFOVEAL_WEBP=ON"s, "RIFF....WEBP"s},
                            {"bmp", "-DFOVEAL_BMP=ON", "BM"},
                            {"tiff", "-DFOVEAL_TIFF=ON", "II*\0"s}}) {
    if (std::ranges::count(built, entry[0]) == 0) {
      EXPECT_UNSUPPORTED(entry[1], io::encode_image(pixels, entry[0]));
      EXPECT_UNSUPPORTED(entry[1], io::decode_image(entry[2]));
      continue;
    }
    std::istringstream stream(io::encode_image(pixels, entry[0]));
    EXPECT_TRUE(matches(io::read_image(stream, {io::ImageMode::unchanged}), pixels)) << entry[0];
    EXPECT_INVALID("truncated", io::decode_image(entry[2]));
  }
}

TEST(Images, ExifOrientationTurnsThemUpright) {
  const TemporaryFolder folder;
  io::write_image(folder / "plain.jpg", Random().tensor({DataType::u8, {5, 7, 3}}));
  const std::string jpeg = read_file(folder / "plain.jpg");
  const Tensor stored = io::read_image(folder / "plain.jpg");
  const Tensor turned = stored.permuted({1, 0, 2});
  const std::vector<Tensor> upright = {
      stored, reverse(stored, {{1}}), reverse(stored, {{0, 1}}), reverse(stored, {{0}}),
      turned, reverse(turned, {{1}}), reverse(turned, {{0, 1}}), reverse(turned, {{0}})};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    // An APP1 segment with one TIFF entry.
    const std::string exif =
        "\xff\xe1" + std::string{0, 34, 'E', 'x',         'i', 'f', 0, 0,    'M', 'M', 0, 42,
                                 0, 0,  0,   8,           0,   1,   1, 0x12, 0,   3,   0, 0,
                                 0, 1,  0,   orientation, 0,   0,   0, 0,    0,   0};
    EXPECT_TRUE(matches(
        io::read_image(folder.write("turned.jpg", jpeg.substr(0, 2) + exif + jpeg.substr(2))),
        upright[orientation - 1]))
        << int{orientation};
  }
}

TEST(Images, TruncatedFilesAreRefused) {
  const TemporaryFolder folder;
  for (const char* name : {"x.png", "x.jpg"}) {
    io::write_image(folder / name, Random().tensor({DataType::u8, {40, 40, 3}}));
    const std::string whole = read_file(folder / name);
    for (const size_t size : {size_t{10}, whole.size() / 2, whole.size() - 20}) {
      EXPECT_INVALID("is truncated", io::read_image(folder.write(name, whole.substr(0, size))))
          << name << " " << size;
    }
  }
}

TEST(Images, NetpbmInEveryFormGivesTheSamePixels) {
  using namespace std::string_literals;
  const TemporaryFolder folder;
  const Tensor expected = Tensor::from<uint8_t>({10, 10, 10, 255, 255, 255}, {1, 2, 3});
  for (const std::string& content :
       {"P5 2 1 255\n\n\xff"s, "P5\n# by hand\n2#wide\n1\n255# last\n\n\xff"s,
        "P5\r\n2 1\r\n255\r\n\n\xff"s, "P6 2 1 255\n\n\n\n\xff\xff\xff"s,
        "P2\r\n2 1\r\n51\r\n2 51\r\n\r\n"s, "P3 2 1 255 10 10 10 # next\n255 255 255"s}) {
    EXPECT_TRUE(matches(io::read_image(folder.write("déjà vu.PGM", content)), expected)) << content;
  }
  const auto deep = folder.write("deep.pgm", "P5 2 1 65535\n\n\n\xff\xff");
  EXPECT_TRUE(matches(io::read_image(deep),
                      Tensor::from<uint16_t>({2570, 2570, 2570, 65535, 65535, 65535}, {1, 2, 3})));
  EXPECT_TRUE(matches(io::read_image(deep, {.type = DataType::u8}), expected));
  EXPECT_INVALID("is truncated", io::read_image(folder.write("x", "P6 20000 20000 255\n")));
  EXPECT_INVALID("expected a width", io::read_image(folder.write("x", "P6 -1 2 255\n")));
}

TEST(WrongFiles, AreNamedForWhatTheyAre) {
  const TemporaryFolder folder;
  const auto pointer =
      folder.write("a", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
  const auto page = folder.write("b", "\n\n<!DOCTYPE html>\n<html lang=\"en\">");
  for (const auto& entry : {std::pair{pointer, "a Git LFS pointer"}, {page, "an HTML page"}}) {
    EXPECT_INVALID(entry.second, Model{entry.first});
    EXPECT_INVALID(entry.second, io::read_image(entry.first));
    EXPECT_INVALID(entry.second, io::read_npy(entry.first));
    EXPECT_INVALID(entry.second, io::read_safetensors(entry.first));
  }
  EXPECT_UNSUPPORTED("in the GIF format", io::read_image(folder.write("x.png", "GIF89a")));
  EXPECT_UNSUPPORTED("in the AVIF format", io::read_image(folder.write("x.jpg", "....ftypavif")));
  EXPECT_UNSUPPORTED("not a JPEG, PNG", io::read_image(folder.write("x.png", "text")));
}

TEST(Labels, AreTheSameHoweverTheyWereSaved) {
  const TemporaryFolder folder;
  for (const char* text : {"cat\n\nhot dog",
                           "\xef\xbb\xbf"
                           "cat\r\n\r\nhot dog\r\n\r\n",
                           "cat \r\rhot dog\r"}) {
    EXPECT_EQ(io::read_labels(folder.write("labels.txt", text)),
              (std::vector<std::string>{"cat", "", "hot dog"}));
  }
}

TEST(WriteFile, AFailureLeavesTheOldFile) {
  const TemporaryFolder folder;
  const auto path = folder.write("x.png", "old");
  EXPECT_INVALID("image: expected u8", io::write_image(path, counting({2, 2})));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_TRUE(fails_with(ErrorKind::io, "No such file",
                         [&] { io::write_file(folder / "absent/x", "new"); }));
  EXPECT_TRUE(
      fails_with(ErrorKind::io, "No space left", [&] { io::write_file("/dev/full", "new"); }));
}

}  // namespace

}  // namespace foveal::test
