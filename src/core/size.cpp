#include "core/size.hpp"

#include "core/arithmetic.hpp"
#include "core/symbols.hpp"

namespace foveal {

namespace {

int64_t quotient_of(std::span<const int64_t> pair) {
  if (pair[1] == -1) return static_cast<int64_t>(-static_cast<uint64_t>(pair[0]));
  return pair[1] == 0 ? 0 : pair[0] / pair[1];
}

}  // namespace

Size Size::computed(std::string_view name, const Sizes& operands, Function function) {
  const auto free =
      std::find_if(operands.begin(), operands.end(), [](Size operand) { return !operand.known(); });
  if (free == operands.end()) return function(operands.example());
  return free->symbols_->computed(name, operands, std::move(function));
}

int64_t Size::example() const { return symbols_ != nullptr ? symbols_->example_of(*this) : value_; }

std::optional<int64_t> Size::known() const {
  return symbols_ != nullptr ? symbols_->polynomial_of(*this).constant() : value_;
}

int64_t Size::pinned() const {
  const int64_t number = example();
  if (symbols_ != nullptr) symbols_->test_equal(*this, number);
  return number;
}

bool Size::is(Size other) const {
  Symbols* symbols = Symbols::of(*this, other);
  return symbols != nullptr ? symbols->are_same(*this, other) : value_ == other.value_;
}

Size operator+(Size a, Size b) {
  Symbols* symbols = Symbols::of(a, b);
  return symbols != nullptr ? symbols->sum(a, b) : checked_add(a.value_, b.value_);
}

Size operator*(Size a, Size b) {
  Symbols* symbols = Symbols::of(a, b);
  return symbols != nullptr ? symbols->product(a, b) : checked_multiply(a.value_, b.value_);
}

Size operator-(Size a, Size b) { return a + b * -1; }

Size operator/(Size a, Size b) {
  Symbols* symbols = Symbols::of(a, b);
  if (symbols == nullptr) return quotient_of(std::array{a.value_, b.value_});
  if (b.known() == 1) return a;
  const std::optional<Size> exact = symbols->exact_quotient(a, b);
  return exact && b != 0 ? *exact : Size::computed("/", {a, b}, quotient_of);
}

bool operator==(Size a, Size b) {
  Symbols* symbols = Symbols::of(a, b);
  return symbols != nullptr ? symbols->test_equal(a, b) : a.value_ == b.value_;
}

bool operator<(Size a, Size b) {
  Symbols* symbols = Symbols::of(a, b);
  return symbols != nullptr ? symbols->test_less(a, b) : a.value_ < b.value_;
}

Size lesser(Size a, Size b) {
  if (a.is(b)) return a;
  return Size::computed("min", {a, b}, [](auto pair) { return std::min(pair[0], pair[1]); });
}

Size greater(Size a, Size b) {
  if (a.is(b)) return a;
  return Size::computed("max", {a, b}, [](auto pair) { return std::max(pair[0], pair[1]); });
}

Sizes Sizes::with(int axis, Size inserted) const {
  Sizes longer = *this;
  longer.insert(longer.begin() + axis, inserted);
  return longer;
}

Sizes Sizes::without(int axis) const {
  Sizes shorter = *this;
  shorter.erase(shorter.begin() + axis);
  return shorter;
}

Size Sizes::product() const {
  Size total = 1;
  for (const Size factor : *this) total = total * factor;
  return total;
}

std::vector<int64_t> Sizes::example() const {
  std::vector<int64_t> numbers(size());
  std::transform(begin(), end(), numbers.begin(), std::mem_fn(&Size::example));
  return numbers;
}

std::vector<int64_t> Sizes::pinned() const {
  std::vector<int64_t> numbers(size());
  std::transform(begin(), end(), numbers.begin(), std::mem_fn(&Size::pinned));
  return numbers;
}

bool Sizes::is_known() const {
  return std::all_of(begin(), end(), [](Size entry) { return entry.known().has_value(); });
}

bool Sizes::is(const Sizes& other) const {
  return std::equal(begin(), end(), other.begin(), other.end(), std::mem_fn(&Size::is));
}

Sizes broadcast_sizes(const Sizes& a, const Sizes& b) {
  if (a.size() < b.size()) return broadcast_sizes(b, a);
  Sizes sizes = a;
  for (int axis = 0; axis < b.rank(); ++axis) {
    Size& size = sizes[axis + a.rank() - b.rank()];
    if (b[axis].is(1) || (!size.is(1) && size == b[axis])) continue;
    if (size == 1) {
      size = b[axis];
    } else if (b[axis] != 1) {
      invalid("the shapes {} and {} do not broadcast", a, b);
    }
  }
  return sizes;
}

std::string to_string(Size size) { return std::to_string(size.example()); }
std::string to_string(const Sizes& sizes) { return "[" + join(sizes) + "]"; }

}  // namespace foveal
