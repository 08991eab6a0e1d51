// Changes that keep a model well formed, so that it gets past the parser: random bytes seldom do.
#include <array>
#include <cstdlib>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer defines it.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace {

using Random = std::minstd_rand;
using protozero::pbf_wire_type;

int64_t awkward_integer(Random& random) {
  constexpr std::array<int64_t, 10> extremes = {1 << 16,   1 << 30,      INT32_MAX, INT32_MIN,
                                                1LL << 32, 1LL << 39,    1LL << 62, INT64_MAX,
                                                INT64_MIN, INT64_MIN + 1};
  return random() % 3 == 0 ? extremes[random() % extremes.size()]
                           : static_cast<int64_t>(random() % 14) - 3;
}

// At an aligned place: an i32, an i64 or a float.
void overwrite_number(std::string& bytes, Random& random) {
  constexpr std::array<int64_t, 6> floats = {0x7fc00000, 0x7f800000, 0xff800000,
                                             0x7f7fffff, 0x00800000, 0x4f000000};
  const size_t width = random() % 3 == 0 ? 8 : 4;
  const int64_t value =
      random() % 5 == 0 ? floats[random() % floats.size()] : awkward_integer(random);
  if (bytes.size() >= width) {
    std::memcpy(&bytes[random() % (bytes.size() / width) * width], &value, width);
  }
}

// Each with its tag. None unless the bytes are a protobuf message.
std::vector<std::string> fields_of(const std::string& message) try {
  std::vector<std::string> fields;
  protozero::pbf_reader reader(message);
  for (size_t start = 0; reader.next(); start += fields.back().size()) {
    reader.skip();
    fields.push_back(message.substr(start, message.size() - reader.length() - start));
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

// Changes, drops or repeats one field, at any depth.
void mutate_message(std::string& message, Random& random) {
  std::vector<std::string> fields = fields_of(message);
  if (fields.empty()) return overwrite_number(message, random);
  // Large fields are chosen more often.
  const auto any = [&] { return &fields[random() % fields.size()]; };
  std::string& field = *std::max(any(), any(), [](const std::string* a, const std::string* b) {
    return a->size() < b->size();
  });
  const std::string old = std::exchange(field, {});
  protozero::pbf_reader reader(old);
  reader.next();
  const protozero::pbf_tag_type tag = reader.tag();
  if (random() % 12 == 0) {
    field = random() % 2 == 0 ? old + old : "";
  } else if (reader.wire_type() == pbf_wire_type::varint) {
    protozero::pbf_writer(field).add_int64(tag, awkward_integer(random));
  } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
    std::string inner = reader.get_string();
    mutate_message(inner, random);
    protozero::pbf_writer(field).add_bytes(tag, inner);
  } else {
    std::string number = old.substr(1);
    overwrite_number(number, random);
    field = old[0] + number;
  }
  message.clear();
  for (const std::string& part : fields) message += part;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  static const std::string target = std::getenv("FOVEAL_FUZZ");
  Random random(seed);
  if ((target != "onnx" && target != "tflite") || random() % 4 == 0) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
  std::string bytes(data, data + size);
  target == "onnx" ? mutate_message(bytes, random) : overwrite_number(bytes, random);
  return bytes.copy(reinterpret_cast<char*>(data), capacity);
}
