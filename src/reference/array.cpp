#include "reference/array.hpp"

#include "core/elements.hpp"

namespace foveal::reference {

namespace {

int64_t channel_of(const TensorInfo& info, int64_t position) {
  const int axis = info.quantization.axis();
  return axis < 0 ? 0 : position / info.strides[axis] % info.shape[axis];
}

template <class Element, class T>
Element nearest(T value, const Quantization& quantization, int64_t channel) {
  if constexpr (std::is_integral_v<Element> && !std::is_same_v<Element, bool>) {
    using Limits = std::numeric_limits<Element>;
    const Exact steps = std::isnan(value) ? 0 : std::nearbyint(value / quantization.scale(channel));
    return static_cast<Element>(
        std::clamp<Exact>(steps + quantization.zero_point(channel), Limits::min(), Limits::max()));
  } else {
    return from_double<Element>(static_cast<double>(value));
  }
}

}  // namespace

template <class T>
BasicArray<T> Call::read(size_t index) const {
  if (!inputs_[index].present()) return {};
  const Tensor dense = input(index).contiguous();
  const TensorInfo info = dense.info().dense();
  BasicArray<T> array(info.shape);
  array.type = info.type;
  visit_number(info.type, [&]<class Element>(Element) {
    std::transform(dense.data<const Element>(), dense.data<const Element>() + info.elements(),
                   array.values.begin(), [](Element element) {
                     if constexpr (is_half<Element>) {
                       return static_cast<T>(static_cast<float>(element));
                     } else {
                       return static_cast<T>(element);
                     }
                   });
  });
  for (int64_t i = 0; info.is_quantized() && i < std::ssize(array.values); ++i) {
    const int64_t channel = channel_of(info, i);
    array.values[i] = (array.values[i] - info.quantization.zero_point(channel)) *
                      info.quantization.scale(channel);
  }
  return array;
}

template <class T>
void Call::write(const BasicArray<T>& array, size_t index) const {
  const Tensor dense(outputs_[index].dense());
  visit_number(dense.type(), [&]<class Element>(Element) {
    auto* elements = dense.data<Element>();
    for (int64_t i = 0; i < std::ssize(array.values); ++i) {
      elements[i] =
          nearest<Element>(array.values[i], dense.info().quantization, channel_of(dense.info(), i));
    }
  });
  output(index).copy_from(dense);
}

template Array Call::read(size_t) const;
template ExactArray Call::read(size_t) const;
template void Call::write(const Array&, size_t) const;
template void Call::write(const ExactArray&, size_t) const;

Exact wrapped(uint64_t bits, DataType type) {
  if (type == DataType::boolean) return bits != 0 ? 1 : 0;
  return visit_integer(type, [&]<class T>(T) { return static_cast<Exact>(static_cast<T>(bits)); });
}

uint64_t low_bits(Exact whole) {
  return whole < 0 ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                   : static_cast<uint64_t>(whole);
}

}  // namespace foveal::reference
