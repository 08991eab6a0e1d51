#include <cmath>

#include "foveal/foveal.hpp"
#include "fuzz/targets.hpp"

namespace foveal::test {
namespace {

// Gives a value of whatever type is wanted: mostly a small one, and now and then an extreme.
class Choices {
 public:
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  int below(int count) {
    const int byte = rest_.empty() ? 1 : static_cast<uint8_t>(rest_[0]);
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return byte % count;
  }

  template <class T>
  T next() {
    if constexpr (std::is_same_v<T, bool>) {
      return below(2) == 1;
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(word());
    } else if constexpr (std::is_integral_v<T>) {
      constexpr std::array<int64_t, 8> extremes = {-1,        -2,        -3,        1 << 30,
                                                   INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
      const int choice = below(256);
      return static_cast<T>(choice < 224 ? choice % 9 : extremes[choice % 8]);
    } else if constexpr (std::is_floating_point_v<T>) {
      constexpr std::array<double, 8> extremes = {-1,   1e-40,    1e10,      -1e10,
                                                  3e38, HUGE_VAL, -HUGE_VAL, NAN};
      const int choice = below(256);
      return static_cast<T>(choice < 224 ? choice % 16 / 4.0 : extremes[choice % 8]);
    } else if constexpr (requires(T list) { list.push_back({}); }) {
      T list;
      for (int count = below(5); count > 0; --count) list.push_back(next<typename T::value_type>());
      return list;
    } else if constexpr (requires(T optional) { optional.has_value(); }) {
      return below(2) == 0 ? T() : T(next<typename T::value_type>());
    } else if constexpr (requires(T pair) { pair.first; }) {
      return T{next<typename T::first_type>(), next<typename T::second_type>()};
    } else if constexpr (std::is_same_v<T, Quantization>) {
      return below(2) == 0 ? T() : T{next<float>(), next<int32_t>()};
    } else if constexpr (requires(T array) { array.fill({}); }) {
      T array;
      for (auto& entry : array) entry = next<typename T::value_type>();
      return array;
    } else if constexpr (std::is_same_v<T, Size2D>) {
      return {next<int64_t>(), next<int64_t>()};
    } else {
      T options;
      std::apply([&]<class... Members>(Members&... members) { ((members = next<Members>()), ...); },
                 options.options());
      return options;
    }
  }

  Op op() {
    const auto choose = [&]<class T>(T* option) {
      if constexpr (std::is_same_v<T, WordOption>) {
        option->index = word();
        if (option->is_optional && next<bool>()) option->index.reset();
      } else {
        *option = next<T>();
      }
    };
    const std::vector<Op>& all = all_operators();
    return edit_options(
        all[below(static_cast<int>(all.size()))],
        [&](std::string_view /*name*/, OptionPointer option) { std::visit(choose, option); });
  }

  Tensor tensor() {
    if (below(8) == 7) return {};
    // Most operators want inputs that are alike.
    if (below(2) == 0) {
      type_ = below(2) == 0   ? DataType::f32
              : below(2) == 0 ? DataType::u8
                              : static_cast<DataType>(1 + below(13));
    }
    const DataType type = type_;
    Shape shape = shape_;
    if (below(3) != 0) {
      shape = {};
      for (int rank = below(6); rank > 0; --rank) {
        shape.push_back(below(2) == 0 && !shape_.empty() ? shape_[below(shape_.size())]
                                                         : below(shape.size() < 2 ? 20 : 7));
      }
    }
    shape_ = shape;
    const Tensor values({DataType::f32, shape});
    const std::array<float, 3> cycle = {next<float>(), next<float>(), next<float>()};
    for (int64_t i = 0, count = values.elements(); i < count; ++i) {
      values.data<float>()[i] = cycle[i % 3];
    }
    return cast(values,
                {type, is_integer(type) && below(4) == 0 ? Quantization(0.5f, 3) : Quantization()});
  }

 private:
  // Some are past the end of any enumeration.
  int word() { return below(2) == 0 ? below(2) : below(45); }

  std::string_view rest_;
  DataType type_ = DataType::f32;
  Shape shape_ = {1, 4, 4, 4};
};

}  // namespace

void fuzz_operator(std::string_view bytes) {
  Choices choices(bytes);
  Op op = choices.op();
  if (choices.below(8) == 7) op = Quantized{op, choices.next<Quantization>()};
  std::vector<Tensor> inputs;
  for (int count = choices.below(choices.below(4) == 0 ? 9 : 4); count > 0; --count) {
    inputs.push_back(choices.tensor());
  }
  compute(op, inputs, fuzz_device(bytes));
}

}  // namespace foveal::test
