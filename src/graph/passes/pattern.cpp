#include "graph/passes/pattern.hpp"
#include "core/arithmetic.hpp"

#include <cmath>

namespace foveal::graph {

namespace {

// As near as a number of that type can be.
bool is_close(double given, double wanted, DataType type = DataType::f32) {
  const double error = type == DataType::f16 ? 0x1p-11 : type == DataType::bf16 ? 0x1p-8 : 1e-6;
  // Whole numbers and halves are exact in each.
  return std::abs(given - wanted) <=
         (std::fmod(wanted, 0.5) == 0 ? 1e-6 : error) * std::abs(wanted);
}

// `a` is for the input `side`. It is always matched first, so its variables are bound for `b`.
Pattern binary(BinaryKind kind, const Pattern& a, const Pattern& b, size_t side = 0) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    const Node* node = editor.producer<Binary>(value);
    return node != nullptr && is_binary(*node, kind) &&
           a.extend(editor, node->inputs[side], bindings) &&
           b.extend(editor, node->inputs[1 - side], bindings);
  });
}

}  // namespace

Pattern::Pattern(double number)
    : matcher_([number](const Editor& editor, int value, Bindings& /*bindings*/) {
        const std::optional<double> given = editor.scalar(value);
        return given && is_close(*given, number, editor.example(value).type);
      }) {}

Pattern Pattern::variable(int number) {
  return Pattern([number](const Editor& /*editor*/, int value, Bindings& bindings) {
    if (bindings[number] == no_value) bindings[number] = value;
    return bindings[number] == value;
  });
}

Pattern Pattern::as_variable(int number) const {
  return Pattern(
      [*this, name = variable(number)](const Editor& editor, int value, Bindings& bindings) {
        return name.extend(editor, value, bindings) && extend(editor, value, bindings);
      });
}

std::optional<Pattern::Bindings> Pattern::match(const Editor& editor, int value) const {
  Bindings bindings;
  bindings.fill(no_value);
  return extend(editor, value, bindings) ? std::optional(bindings) : std::nullopt;
}

bool Pattern::extend(const Editor& editor, int value, Bindings& bindings) const {
  Bindings extended = bindings;
  if (!matcher_(editor, value, extended)) return false;
  bindings = extended;
  return true;
}

Pattern operator|(const Pattern& a, const Pattern& b) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    return a.extend(editor, value, bindings) || b.extend(editor, value, bindings);
  });
}

Pattern operator+(const Pattern& a, const Pattern& b) {
  return binary(BinaryKind::add, a, b) | binary(BinaryKind::add, a, b, 1);
}
Pattern operator-(const Pattern& a, const Pattern& b) { return binary(BinaryKind::subtract, a, b); }
Pattern operator*(const Pattern& a, const Pattern& b) {
  return binary(BinaryKind::multiply, a, b) | binary(BinaryKind::multiply, a, b, 1);
}
Pattern operator/(const Pattern& a, const Pattern& b) { return binary(BinaryKind::divide, a, b); }

Pattern apply(const Unary& function, const Pattern& x) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    const Node* node = editor.producer<Unary>(value);
    if (node == nullptr) return false;
    const Unary& given = *node->op.as<Unary>();
    return given.kind == function.kind && is_close(given.alpha, function.alpha) &&
           is_close(given.beta, function.beta) && x.extend(editor, node->inputs[0], bindings);
  });
}

Pattern reduce(ReduceKind kind, const Pattern& x) {
  return Pattern([=](const Editor& editor, int value, Pattern::Bindings& bindings) {
    const Node* node = editor.producer<Reduce>(value);
    return node != nullptr && node->op.as<Reduce>()->kind == kind &&
           node->op.as<Reduce>()->keep_dims && x.extend(editor, node->inputs[0], bindings);
  });
}

Pattern mean_of_last_axis(const Pattern& x) {
  return Pattern([mean = reduce(ReduceKind::mean, x)](const Editor& editor, int value,
                                                      Pattern::Bindings& bindings) {
    return mean.extend(editor, value, bindings) &&
           only_reduced_axis(editor, value) == editor.example(value).rank() - 1;
  });
}

std::optional<int> only_reduced_axis(const Editor& editor, int value) {
  const Dims& axes = editor.producer<Reduce>(value)->op.as<Reduce>()->axes;
  if (axes.size() != 1) return std::nullopt;
  return resolve_axis(axes[0], editor.example(value).rank());
}

Pattern product(const Pattern& a, const Pattern& b, const Pattern& c) {
  return (a * b) * c | (a * c) * b | (b * c) * a;
}

}  // namespace foveal::graph
