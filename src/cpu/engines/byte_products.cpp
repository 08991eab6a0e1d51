#include "cpu/engines/byte_products.hpp"

#include <cmath>
#include <cstring>

#include "core/elements.hpp"

namespace foveal::cpu {

namespace {

constexpr size_t weights_input = 1;
constexpr size_t bias_input = 2;
// Past the last column, for a whole panel.
constexpr int64_t column_slack = 64;

}  // namespace

int32_t signed_zero_point(const TensorInfo& weights, int64_t channel) {
  const std::vector<int32_t>& zero_points = weights.quantization.zero_points();
  return zero_points[channel % std::ssize(zero_points)] - (weights.type == DataType::u8 ? 128 : 0);
}

Derived::Derived(Kernel& kernel, Request& request, size_t input, int64_t bytes,
                 const Creations::Key& key, Make make)
    : input_(input), make_(std::move(make)) {
  const Tensor& source = request.inputs[input].constant;
  if (!source.present()) {
    scratch_ = kernel.reserve<std::byte>(bytes);
    return;
  }
  constant_ = request.created(key, [&] {
    const std::string whole =
        ops::Key(to_string(key), source.info().quantization.zero_points()).bytes();
    return std::make_shared<const Tensor>(request.weights.get(source, whole, [&] {
      Tensor made({DataType::u8, {bytes}});
      make_(source.raw_data(), made.raw_data());
      return made;
    }));
  });
}

const std::byte* Derived::get(const RunContext& context) const {
  if (constant_) return constant_->raw_data();
  make_(context.input(input_), scratch_.in(context));
  return scratch_.in(context);
}

ProductTerms::ProductTerms(Kernel& kernel, Request& request, int64_t matrices,
                           const Derived& weights, uint8_t input_offset)
    : matrices_(matrices),
      input_zero_point_(unsigned_zero_point(request.inputs[0]) - input_offset) {
  const ops::Product product = product_of(request);
  channels_ = product.weights_axis < 0 ? 1 : request.outputs[0].shape[product.result_axis];
  if (request.inputs.size() > bias_input) bias_ = request.inputs[bias_input];
  const auto create = [&] {
    return std::make_shared<const Lists>(make_lists(request, weights.constant()));
  };
  lists_ =
      weights.constant() != nullptr ? request.created({"terms", {input_offset}}, create) : create();
  if (lists_->biases.empty()) {
    biases_ = kernel.reserve<int32_t>(matrices * channels_ + column_slack);
  }
  if (weights.constant() != nullptr) request.consume(weights_input);
}

ProductTerms::Lists ProductTerms::make_lists(const Request& request,
                                             const std::byte* weights) const {
  const ops::Product product = product_of(request);
  const TensorInfo& out = request.outputs[0];
  Lists lists{product.unit(request.inputs, out.shape)};
  if (out.type != DataType::i32) {
    lists.multipliers = product_multipliers(lists.unit, out, channels_);
    lists.multipliers.resize(channels_ + column_slack);
    const auto [low, high] = ops::clamp_of(product.activation).value();
    const uint8_t flip = flip_of(out.type);
    lists.requantization = {unsigned_zero_point(out),
                            static_cast<uint8_t>(nearest_step(out, low) + flip),
                            static_cast<uint8_t>(nearest_step(out, high) + flip), flip};
  }
  if (weights != nullptr && (!bias_.present() || request.inputs[bias_input].constant.present())) {
    lists.biases.resize(matrices_ * channels_ + column_slack);
    make_biases(lists.unit, bias_.present() ? request.values_of(bias_input).raw_data() : nullptr,
                weights, lists.biases.data());
  }
  return lists;
}

void ProductTerms::make_biases(const Quantization& unit, const std::byte* given,
                               const std::byte* weights, int32_t* biases) const {
  const auto* sums = reinterpret_cast<const uint32_t*>(weights);
  for (int64_t i = 0; i < matrices_ * channels_; ++i) {
    const auto bias = given == nullptr
                          ? 0
                          : static_cast<int64_t>(bias_in_units(bias_, given, unit, i % channels_));
    biases[i] = static_cast<int32_t>(static_cast<uint32_t>(bias) - input_zero_point_ * sums[i]);
  }
}

const int32_t* ProductTerms::biases(const RunContext& context, const std::byte* weights) const {
  if (!lists_->biases.empty()) return lists_->biases.data();
  make_biases(lists_->unit, bias_.present() ? context.input(bias_input) : nullptr, weights,
              biases_.in(context));
  return biases_.in(context);
}

ByteGemm::ByteGemm(Kernel& kernel, Request& request, Layout layout)
    : kernels_(product_kernels(full_isa_of(request))),
      layout_(std::move(layout)),
      lanes_(lanes_of(isa_of(request))),
      out_size_(size_of(request.outputs[0].type)),
      weights_flip_(flip_of(request.inputs[weights_input].type) ^ 128) {
  const bool read_others = request.reads_constants;
  // Panels are of nearly one width, so that none is narrow and slow.
  const int64_t vectors = ceil_div(layout_.group_columns, lanes_);
  panels_ = ceil_div(vectors, kernels_.panel_vectors);
  width_ = ceil_div(vectors, panels_) * lanes_;
  for (const auto& [offset, length] : layout_.runs) {
    const bool adjoins =
        !segments_.empty() && segments_.back().offset + 4 * segments_.back().fours == offset;
    if (!adjoins) segments_.push_back({offset, 0});
    segments_.back().fours += ceil_div(length, 4);
    depth_ += round_up(length, 4);
  }
  // Where the CPU arranges a panel, it does so segment by segment.
  const int64_t arranged = kernels_.arrange == nullptr ? 0 : std::ssize(segments_);
  const std::array form = {layout_.groups, std::ssize(layout_.runs), arranged};
  const Argument& given = request.inputs[weights_input];
  const auto create = [&] { return corrections_for(given); };
  corrections_ =
      given.constant.present() ? request.created({"corrections", form}, create) : create();
  // One column's worth of room follows the panels.
  const int64_t end = panel_offset(layout_.matrices, 0);
  weights_ = Derived(kernel, request, weights_input, end + depth_, {layout_.key, form},
                     [this, end](const std::byte* weights, std::byte* packed) {
                       pack(weights, packed, reinterpret_cast<uint8_t*>(packed + end));
                     });
  terms_ = ProductTerms(kernel, request, layout_.matrices, weights_, kernels_.input_offset);
  if (terms_.constant_biases() == nullptr) return;
  // All else follows from the quantization, which nodes that share a kernel have in common.
  const Creations::Key key{"packed bytes", form};
  const auto constants = request.created(key, [&] {
    return std::make_shared<const Run>(Run{weights_.constant(), terms_.constant_biases()});
  });
  is_substituted_ = request.substitute(weights_input, key, constants.get(), read_others);
}

std::shared_ptr<const ByteGemm::Corrections> ByteGemm::corrections_for(
    const TensorInfo& weights) const {
  std::vector<int32_t> factors(columns() + column_slack);
  for (int64_t c = 0; c < columns(); ++c) factors[c] = -signed_zero_point(weights, c);
  if (std::count(factors.begin(), factors.end(), 0) == std::ssize(factors)) return nullptr;
  std::vector<std::byte> ones(depth_ * lanes_);
  place(std::vector<uint8_t>(depth_, 1).data(), ones.data(), lanes_);
  arrange(ones.data(), lanes_);
  return std::make_shared<const Corrections>(Corrections{std::move(factors), std::move(ones)});
}

double ByteGemm::row_cost() const {
  const int64_t vectors = width_ / lanes_;
  return static_cast<double>(vectors) *
         (0.6 + static_cast<double>(depth_) * (kernels_.multiplies_bytes ? 0.04 : 0.15));
}

void ByteGemm::reserve_rows(Kernel& kernel, int64_t rows, int workers) {
  if (corrections_) row_sums_ = kernel.reserve<int32_t>(rows, workers);
}

int64_t ByteGemm::panel_offset(int64_t matrix, int64_t unit) const {
  const int64_t group = matrix * layout_.groups + unit / panels_;
  return round_up(4 * layout_.matrices * columns(), cache_line) +
         checked_multiply(group * round_up(layout_.group_columns, lanes_) + unit % panels_ * width_,
                          depth_);
}

void ByteGemm::place(const uint8_t* column, std::byte* first, int64_t width) const {
  for (const auto& [offset, length] : layout_.runs) {
    for (int64_t k = 0; k < length; k += 4, first += 4 * width) {
      k + 4 <= length ? std::memcpy(first, column + k, 4)
                      : std::memcpy(first, column + k, length - k);
    }
    column += length;
  }
}

void ByteGemm::arrange(std::byte* panel, int64_t width) const {
  if (kernels_.arrange == nullptr) return;
  for (const ByteSegment& segment : segments_) {
    kernels_.arrange(reinterpret_cast<int8_t*>(panel), segment.fours, width / lanes_);
    panel += 4 * segment.fours * width;
  }
}

void ByteGemm::pack(const std::byte* weights, std::byte* packed, uint8_t* column) const {
  std::memset(packed, 0, panel_offset(layout_.matrices, 0));
  int64_t length = 0;
  for (const auto& run : layout_.runs) length += run.second;
  for (int64_t i = 0; i < layout_.matrices * columns(); ++i) {
    const int64_t matrix = i / columns();
    const int64_t in_group = i % layout_.group_columns;
    layout_.read(weights, matrix, i % columns(), column);
    int64_t sum = corrections_ ? length * corrections_->row_factors[i % columns()] : 0;
    for (int64_t k = 0; k < length; ++k) sum += static_cast<int8_t>(column[k] ^= weights_flip_);
    reinterpret_cast<uint32_t*>(packed)[i] = static_cast<uint32_t>(sum);
    const int64_t panel = in_group / width_;
    std::byte* first =
        packed + panel_offset(matrix, i % columns() / layout_.group_columns * panels_ + panel);
    const int64_t width =
        std::min(width_, round_up(layout_.group_columns, lanes_) - panel * width_);
    place(column, first + 4 * (in_group % width_), width);
    if ((in_group + 1) % width_ == 0 || in_group + 1 == layout_.group_columns) {
      arrange(first, width);
    }
  }
}

ByteGemm::Run ByteGemm::prepare(const RunContext& context) const {
  if (is_substituted_) return *context.input<Run>(weights_input);
  const std::byte* weights = weights_.get(context);
  return {weights, terms_.biases(context, weights)};
}

void ByteGemm::multiply(const RunContext& context, const Run& run, const Band& band,
                        int worker) const {
  static constexpr std::array<int32_t, column_slack> no_bias{};
  const auto* panel =
      reinterpret_cast<const int8_t*>(run.weights + panel_offset(band.matrix, band.units.begin));
  int32_t* row_sums = corrections_ ? row_sums_.in(context, worker) : nullptr;
  for (int64_t unit = band.units.begin; unit < band.units.end; ++unit) {
    const int64_t group = unit / panels_;
    const int64_t in_group = (unit - group * panels_) * width_;
    const int64_t column = group * layout_.group_columns + in_group;
    ByteBlock block{band.a + group * band.group_offset, band.row_offsets, band.rows,
                    segments_.data(), std::ssize(segments_)};
    if (row_sums != nullptr && (unit == band.units.begin || in_group == 0)) {
      ByteBlock sums = block;
      sums.b = sums.next = reinterpret_cast<const int8_t*>(corrections_->ones.data());
      sums.columns = sums.out_stride = 1;
      sums.terms.bias = no_bias.data();
      sums.out = row_sums;
      kernels_.multiply(sums);
    }
    block.b = panel;
    block.columns = std::min(width_, layout_.group_columns - in_group);
    block.terms = terms_.at(run.biases, band.matrix, column);
    block.row_sums = row_sums;
    block.row_factors = row_sums != nullptr ? corrections_->row_factors.data() + column : nullptr;
    block.out = band.out + column * out_size_;
    block.out_stride = band.out_stride;
    block.next = panel += round_up(block.columns, lanes_) * depth_;
    block.next_bytes = unit + 1 < band.units.end ? unit_bytes() : 0;
    kernels_.multiply(block);
  }
}

}  // namespace foveal::cpu
