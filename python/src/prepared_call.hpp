#pragma once

// Much of a function's time would go into reading its options, validating, configuring
// and wrapping arrays. So a call is prepared once, and then repeated for arrays of the same form.

#include <memory>

#include "module.hpp"

namespace foveal::python {

void import_numpy();

// An aligned NumPy array of numbers or bools, in the machine's byte order.
bool is_plain_array(nb::handle item);
nb::handle numpy_dtype(DataType type);
// Of a tensor on the host, whose memory it keeps alive.
nb::object share_with_numpy(const Tensor& tensor);
// Views of a NumPy array's rows, each from the first of a pair up to the second.
nb::list row_views(nb::handle array, std::span<const std::pair<int64_t, int64_t>> ranges);
// Quicker than view_array for a plain array, since the tensor does not keep it alive.
Tensor borrow_array(nb::handle source);
// Exactly a bool, an int or a float.
bool is_number(nb::handle item);

class PreparedCall {
 public:
  // Not if an option is of a kind whose changes would pass unnoticed.
  static bool is_possible(const nb::list& options);
  // `given` has plain arrays, numbers and None, and `tensors` what they stand for. Null if the
  // results are not NumPy arrays.
  static std::unique_ptr<PreparedCall> make(const Op& op, const nb::list& given,
                                            std::vector<Tensor> tensors, const nb::list& options,
                                            const Device& device);

  PreparedCall(Operator configured, std::vector<Tensor> inputs)
      : operator_(std::move(configured)),
        inputs_(std::move(inputs)),
        outputs_(operator_.make_outputs()) {}

  // Not if it holds much scratch memory.
  bool is_worth_keeping() const;
  bool serves(const nb::list& given, const nb::list& options) const;
  // An array, or a tuple of them if there are several or `as_tuple` says so.
  nb::object run(const nb::list& given, bool as_tuple);

 private:
  struct Input {
    enum Kind { array, any_real, fixed } kind;
    // An array's dtype, or else the number or None.
    nb::object value;
  };

  nb::object make_output(size_t index);

  Operator operator_;
  std::vector<Input> given_;
  std::vector<nb::object> options_;
  // Between runs, those of arrays hold only the form, and view memory that may be gone.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

// The most recent calls of each function on one device. The GIL guards it. A call is taken out
// while it runs, since it serves one thread at a time.
class PreparedCalls {
 public:
  std::unique_ptr<PreparedCall> take(size_t function, const nb::list& given,
                                     const nb::list& options);
  void keep(size_t function, std::unique_ptr<PreparedCall> call);

 private:
  // The most recent comes last.
  std::vector<std::vector<std::unique_ptr<PreparedCall>>> by_function_;
};

}  // namespace foveal::python
