#include "c/ops.hpp"

#include "c/numbers.hpp"
#include "foveal/ops/quantized.hpp"

using namespace foveal;
using namespace foveal::c;

namespace {

size_t option_index(const foveal_op* op, const char* option) {
  return required(op, "op").entry.option_index(required_text(option, "option"));
}

const OptionFacts& facts_of(const foveal_op* op, const char* option) {
  const size_t index = option_index(op, option);
  return op->entry.options[index];
}

// Shows `use` one option of a copy of the op, and returns the copy.
Op use_option(const foveal_op* op, const char* option, FunctionRef<void(OptionPointer)> use) {
  const size_t index = option_index(op, option);
  return in_context(op->op.name(), [&] {
    return in_context(option, [&] { return edit_option(op->op, index, use); });
  });
}

foveal_status set_option(foveal_op* op, const char* option, FunctionRef<void(OptionPointer)> set) {
  return guarded([&] {
    Op edited = use_option(op, option, set);
    op->op = std::move(edited);
  });
}

template <class T>
T& option_as(OptionPointer option) {
  if (!std::holds_alternative<T*>(option)) refuse_kind(option);
  return *std::get<T*>(option);
}

template <class T>
foveal_status set_list(foveal_op* op, const char* option, const T* values, size_t count) {
  return set_option(op, option, [&](OptionPointer target) {
    const std::span given = required_array(values, count, "values");
    set_numbers(target, Numbers(given.begin(), given.end()));
  });
}

template <class T>
foveal_status get_list(const foveal_op* op, const char* option, T* values, size_t capacity,
                       size_t* count) {
  return Results(count).from([&] {
    const std::span room = required_array(values, capacity, "values");
    std::vector<T> all;
    use_option(op, option, [&](OptionPointer source) {
      for (const Number number : numbers_of(source)) all.push_back(narrowed<T>(number));
    });
    std::copy_n(all.begin(), std::min(all.size(), room.size()), room.begin());
    return all.size();
  });
}

}  // namespace

foveal_status foveal_list_ops(const char* const** names, size_t* count) {
  return Results(names, count).from([] { return operator_names().listed(); });
}

foveal_status foveal_op_create(const char* name, foveal_op** op) {
  return create(op, [&] {
    const Entry& entry = entry_named(required_text(name, "name"));
    return foveal_op{entry.defaults, entry, entry.inputs};
  });
}

foveal_status foveal_op_quantized(const foveal_op* op, foveal_op** quantized) {
  return create(quantized, [&] {
    if (required(op, "op").op.as<Quantized>() != nullptr) invalid("op: it is quantized already");
    return foveal_op{Quantized{op->op}, quantized_entry(), op->inputs};
  });
}

void foveal_op_free(foveal_op* op) { delete op; }

foveal_status foveal_op_input_names(const foveal_op* op, const char* const** names, size_t* count) {
  return Results(names, count).from([&] { return required(op, "op").inputs.listed(); });
}

foveal_status foveal_op_option_names(const foveal_op* op, const char* const** names,
                                     size_t* count) {
  return Results(names, count).from([&] { return required(op, "op").entry.option_names.listed(); });
}

foveal_status foveal_op_option_kind(const foveal_op* op, const char* option,
                                    foveal_option_kind* kind) {
  return Results(kind).from([&] { return facts_of(op, option).kind; });
}

foveal_status foveal_op_option_words(const foveal_op* op, const char* option,
                                     const char* const** words, size_t* count) {
  return Results(words, count).from([&] { return facts_of(op, option).words.listed(); });
}

foveal_status foveal_op_set_int(foveal_op* op, const char* option, int64_t value) {
  return set_list(op, option, &value, 1);
}

foveal_status foveal_op_set_real(foveal_op* op, const char* option, double value) {
  return set_list(op, option, &value, 1);
}

foveal_status foveal_op_set_ints(foveal_op* op, const char* option, const int64_t* values,
                                 size_t count) {
  return set_list(op, option, values, count);
}

foveal_status foveal_op_set_reals(foveal_op* op, const char* option, const double* values,
                                  size_t count) {
  return set_list(op, option, values, count);
}

foveal_status foveal_op_set_word(foveal_op* op, const char* option, const char* word) {
  return set_option(op, option, [&](OptionPointer target) {
    auto& choice = option_as<WordOption>(target);
    const std::string_view given = required_text(word, "word");
    if (given.empty() && choice.is_optional) return choice.index.reset();
    const auto found = std::ranges::find(choice.words, given);
    if (found == choice.words.end()) {
      invalid("expected one of {}, got \"{}\"", join(choice.words), given);
    }
    choice.index = static_cast<int>(found - choice.words.begin());
  });
}

foveal_status foveal_op_set_quantization(foveal_op* op, const char* option, int32_t axis,
                                         const float* scales, const int32_t* zero_points,
                                         size_t count) {
  return set_option(op, option, [&](OptionPointer target) {
    option_as<Quantization>(target) = quantization_from(axis, scales, zero_points, count);
  });
}

foveal_status foveal_op_get_ints(const foveal_op* op, const char* option, int64_t* values,
                                 size_t capacity, size_t* count) {
  return get_list(op, option, values, capacity, count);
}

foveal_status foveal_op_get_reals(const foveal_op* op, const char* option, double* values,
                                  size_t capacity, size_t* count) {
  return get_list(op, option, values, capacity, count);
}

foveal_status foveal_op_get_word(const foveal_op* op, const char* option, const char** word) {
  return Results(word).from([&] {
    std::optional<int> index;
    use_option(op, option,
               [&](OptionPointer source) { index = option_as<WordOption>(source).index; });
    return index ? facts_of(op, option).words.data()[*index] : "";
  });
}

foveal_status foveal_op_get_quantization(const foveal_op* op, const char* option, int32_t* axis,
                                         const float** scales, const int32_t** zero_points,
                                         size_t* count) {
  return Results(axis, scales, zero_points, count).from([&] {
    Quantization shared;
    use_option(op, option, [&](OptionPointer source) { shared = option_as<Quantization>(source); });
    return parts_of(shared);
  });
}
