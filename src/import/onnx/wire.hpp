#pragma once

// Reads the fields of protobuf messages.

#include <concepts>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace foveal::onnx {

using protozero::pbf_wire_type;

// One field of a message. protozero only asserts on a wrong wire type, so each read checks it.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : reader_(reader) {}

  uint32_t number() const { return reader_.tag(); }
  // What is left of the message.
  std::string_view rest() const { return {reader_.data().data(), reader_.data().size()}; }
  void skip() { is_packed() ? void(bytes()) : reader_.skip(); }

  std::string_view bytes() {
    require(pbf_wire_type::length_delimited);
    // protozero keeps only 32 bits of a length, which a graph with its weights may exceed.
    const protozero::data_view rest = reader_.data();
    const char* begin = rest.data();
    const char* end = begin + rest.size();
    const uint64_t length = protozero::decode_varint(&begin, end);
    if (std::cmp_greater(length, end - begin)) throw protozero::end_of_buffer_exception();
    reader_ = protozero::pbf_reader(begin + length, end - begin - length);
    return {begin, length};
  }
  int64_t integer() {
    require(pbf_wire_type::varint);
    return reader_.get_int64();
  }

  // Repeated numbers come packed or one by one.
  void append_to(std::vector<int64_t>& values) {
    if (!is_packed()) return values.push_back(integer());
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  }
  template <std::floating_point T>
  void append_to(std::vector<T>& values) {
    if (!is_packed()) {
      require(sizeof(T) == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64);
      return values.push_back(
          static_cast<T>(sizeof(T) == 4 ? reader_.get_float() : reader_.get_double()));
    }
    const std::string_view packed = bytes();
    const size_t before = values.size();
    values.resize(before + packed.size() / sizeof(T));
    packed.copy(reinterpret_cast<char*>(values.data() + before),
                (values.size() - before) * sizeof(T));
  }

 private:
  bool is_packed() const { return reader_.wire_type() == pbf_wire_type::length_delimited; }
  void require(pbf_wire_type type) const {
    if (reader_.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
  }

  protozero::pbf_reader& reader_;
};

// `read` must consume or skip the field that it is given.
template <class Read>
void for_each_field(std::string_view message, const Read& read) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) read(Field(reader));
}

// The field `number` of a message, if it has one.
inline std::optional<std::string_view> find_bytes(std::string_view message, uint32_t number) {
  std::optional<std::string_view> found;
  for_each_field(message, [&](Field field) {
    field.number() == number ? void(found = field.bytes()) : field.skip();
  });
  return found;
}

inline std::optional<int64_t> find_integer(std::string_view message, uint32_t number) {
  std::optional<int64_t> found;
  for_each_field(message, [&](Field field) {
    field.number() == number ? void(found = field.integer()) : field.skip();
  });
  return found;
}

}  // namespace foveal::onnx
