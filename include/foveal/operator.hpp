#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foveal/device.hpp"
#include "foveal/error.hpp"
#include "foveal/op.hpp"

namespace foveal {

struct KeyPoints;

/// Tells whether the device can run `op` on such inputs. It needs no tensors and packs nothing.
FOVEAL_API Status validate(const Op& op, const std::vector<Argument>& inputs,
                           const Device& device = {});

/// An operator that is configured once and run many times, by one thread at a time.
class FOVEAL_API Operator {
 public:
  /// Validates, chooses a kernel, packs constant weights and reserves scratch memory.
  /// Give `outputs` only if they are strided, or not where the first input is.
  Operator(const Op& op, const std::vector<Argument>& inputs, const Device& device = {},
           const std::vector<Argument>& outputs = {});
  Operator(Operator&&) noexcept;
  Operator& operator=(Operator&&) noexcept;
  ~Operator();

  const TensorInfo& output_info(size_t index = 0) const;
  /// Allocates tensors that run() accepts as outputs.
  std::vector<Tensor> make_outputs() const;
  /// The implementation that the device picked.
  std::string kernel_name() const;
  /// The working memory that it holds.
  int64_t scratch_bytes() const;

  /// Allocates nothing. The tensors must be as configured, strides too. An output must not
  /// overlap an input, unless the operator allows in-place use and the two are the same view.
  /// An input that was configured as a constant() is not read from here, and may be left out.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  void run(std::initializer_list<Tensor> inputs, std::initializer_list<Tensor> outputs) {
    run(std::span(inputs.begin(), inputs.size()), std::span(outputs.begin(), outputs.size()));
  }

 private:
  friend KeyPoints compute_list(const Op&, const std::vector<Tensor>&, const Device&);
  Operator(const Op& op, const std::vector<Argument>& inputs, const Device& device,
           const std::vector<Argument>& outputs, bool trims_lists);

  struct State;
  std::unique_ptr<State> state_;
};

/// Validates, configures and runs in one call. The results are where the first input is.
FOVEAL_API std::vector<Tensor> compute(const Op& op, const std::vector<Tensor>& inputs,
                                       const Device& device = {});

/// The same, into the caller's tensors, which may overlap the inputs in any way.
FOVEAL_API void compute_into(const Op& op, const std::vector<Tensor>& inputs,
                             const std::vector<Tensor>& outputs, const Device& device = {});

}  // namespace foveal
