// Boxes are sorted by where they lie, so that neighbours find each other's pixels in the cache, and
// then pooled a block of channels at a time. Unless the map is f32 with its channels last, the part
// that a group of boxes touches is first copied into that form.

#include "ops/roi_align.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/roi_taps.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

struct Box {
  int64_t row;
  int64_t image;
  // Its bins' bounds, for y and then x.
  const int64_t* bounds;
  Window rows;
  Window columns;

  // Bands of rows, each from left to right.
  auto place() const {
    return std::tuple(image, (rows.begin + rows.end) / 64, columns.begin + columns.end);
  }
};

Window hull(Window a, Window b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

class RoiAlignKernel final : public Kernel {
 public:
  explicit RoiAlignKernel(Request& request)
      : op_(request.options<RoiAlign>()),
        map_(ops::as_nchw(request.inputs[0], op_.layout)),
        rois_(request.inputs[1]),
        out_(ops::as_nchw(request.outputs[0], op_.layout)),
        y_(op_, out_.shape[2], map_.shape[2]),
        x_(op_, out_.shape[3], map_.shape[3]),
        load_(isa_of(request), map_, {}),
        store_(isa_of(request), {}, out_),
        reads_directly_(map_.type == DataType::f32 && map_.strides[1] == 1),
        writes_directly_(out_.type == DataType::f32 && out_.strides[1] == 1) {
    const auto& kernels = kernels_for<ResampleKernels>(request);
    kernel_ = op_.mode == RoiMode::max ? kernels.roi_max : kernels.roi_sum;
    block_ = std::min<int64_t>(map_.shape[1], 64);
    blocks_ = ceil_div(map_.shape[1], block_);
    const int workers = workers_of(request);
    groups_ = workers == 1 ? 1 : ceil_div(2 * int64_t{workers}, blocks_);

    const int64_t box_taps = y_.max_taps() + x_.max_taps();
    batch_ = std::min(rois_.shape[0], std::max<int64_t>((1 << 22) / box_taps, 1));
    boxes_ = reserve<Box>(batch_);
    taps_ = reserve<Tap>(batch_ * box_taps);
    bounds_ = reserve<int64_t>(batch_ * bounds_per_box());
    if (!reads_directly_) slab_ = reserve<float>(map_.shape[2] * map_.shape[3] * block_, workers);
    if (!writes_directly_) bins_ = reserve<float>(y_.bins() * x_.bins() * block_, workers);
  }

  void run(const RunContext& context) const override {
    const int64_t total = rois_.shape[0];
    for (int64_t row = 0; row < total; ++row) read(context, row);
    for (int64_t first = 0; first < total; first += batch_) {
      const std::span<const Box> boxes = prepare(context, {first, std::min(first + batch_, total)});
      const Window all{0, std::ssize(boxes)};
      const double cost = static_cast<double>(all.size() * y_.bins() * x_.bins() * block_) /
                          static_cast<double>(groups_);
      for_each_item(context.executor, blocks_ * groups_, cost, [&](int64_t item, int worker) {
        const int64_t channel = item / groups_ * block_;
        const Window channels{channel, std::min(channel + block_, map_.shape[1])};
        const Window group = all.part(item % groups_, groups_);
        for (int64_t begin = group.begin, end = begin; begin < group.end; begin = end) {
          while (end < group.end && boxes[end].image == boxes[begin].image) ++end;
          pool(context, boxes.subspan(begin, end - begin), channels, worker);
        }
      });
    }
  }

 private:
  int64_t bounds_per_box() const { return y_.bins() + x_.bins() + 2; }

  ops::Roi read(const RunContext& context, int64_t row) const {
    return ops::read_roi(rois_, context.input(1), row, map_.shape[0], op_.spatial_scale);
  }

  std::span<const Box> prepare(const RunContext& context, Window rows) const {
    const std::span boxes(boxes_.in(context), rows.size());
    int64_t used = 0;
    for (int64_t i = 0; i < rows.size(); ++i) {
      const ops::Roi roi = read(context, rows.begin + i);
      int64_t* y_bounds = bounds_.in(context) + i * bounds_per_box();
      int64_t* x_bounds = y_bounds + y_.bins() + 1;
      const Window ys = y_.build(roi.corners[1], roi.corners[3], taps_.in(context), used, y_bounds);
      const Window xs = x_.build(roi.corners[0], roi.corners[2], taps_.in(context),
                                 y_bounds[y_.bins()], x_bounds);
      used = x_bounds[x_.bins()];
      boxes[i] = {rows.begin + i, roi.image, y_bounds, ys, xs};
    }
    std::sort(boxes.begin(), boxes.end(),
              [](const Box& a, const Box& b) { return a.place() < b.place(); });
    return boxes;
  }

  // Points `bins` at the channels of the boxes' image.
  void open_map(const RunContext& context, std::span<const Box> boxes, Window channels, int worker,
                RoiBins& bins) const {
    const int64_t start = boxes[0].image * map_.strides[0] + channels.begin * map_.strides[1];
    if (reads_directly_) {
      bins = {context.input<float>(0), start, map_.strides[2], map_.strides[3]};
      return;
    }
    Window rows = boxes[0].rows;
    Window columns = boxes[0].columns;
    for (const Box& box : boxes) {
      rows = hull(rows, box.rows);
      columns = hull(columns, box.columns);
    }
    float* slab = slab_.in(context, worker);
    const int64_t row_stride = columns.size() * block_;
    bins = {slab, -rows.begin * row_stride - columns.begin * block_, row_stride, block_};
    for (int64_t y = rows.begin; y < rows.end && columns.size() > 0; ++y) {
      const int64_t from = start + y * map_.strides[2] + columns.begin * map_.strides[3];
      load_({columns.size(), channels.size(), context.input(0) + from * load_.from_size(),
             map_.strides[3], map_.strides[1], as_bytes(slab + (y - rows.begin) * row_stride),
             block_, 1});
    }
  }

  // The boxes are of one image.
  void pool(const RunContext& context, std::span<const Box> boxes, Window channels,
            int worker) const {
    RoiBins bins{};
    open_map(context, boxes, channels, worker, bins);
    bins.channels = channels.size();
    bins.out_row_stride = writes_directly_ ? out_.strides[2] : x_.bins() * block_;
    bins.out_pixel_stride = writes_directly_ ? out_.strides[3] : block_;
    for (const Box& box : boxes) {
      const int64_t start = box.row * out_.strides[0] + channels.begin * out_.strides[1];
      bins.y = {taps_.in(context), box.bounds, y_.bins()};
      bins.x = {taps_.in(context), box.bounds + y_.bins() + 1, x_.bins()};
      bins.out = writes_directly_ ? context.output<float>() + start : bins_.in(context, worker);
      kernel_(bins);
      if (!writes_directly_) write_bins(bins, context.output() + start * store_.to_size());
    }
  }

  void write_bins(const RoiBins& bins, std::byte* out) const {
    const int64_t rows_at_once = out_.strides[2] == x_.bins() * out_.strides[3] ? y_.bins() : 1;
    for (int64_t i = 0; i < y_.bins(); i += rows_at_once) {
      store_({rows_at_once * x_.bins(), bins.channels, as_bytes(bins.out + i * bins.out_row_stride),
              block_, 1, out + i * out_.strides[2] * store_.to_size(), out_.strides[3],
              out_.strides[1]});
    }
  }

  RoiAlign op_;
  TensorInfo map_;
  TensorInfo rois_;
  TensorInfo out_;
  RoiAxis y_;
  RoiAxis x_;
  PlaneCopier load_;
  PlaneCopier store_;
  bool reads_directly_;
  bool writes_directly_;
  void (*kernel_)(const RoiBins&) = nullptr;
  // Channels at a time, and boxes whose taps are held at a time.
  int64_t block_ = 0;
  int64_t batch_ = 0;
  // A work item is one of the channel blocks for one of the groups of boxes.
  int64_t blocks_ = 0;
  int64_t groups_ = 0;
  Scratch<Box> boxes_;
  Scratch<Tap> taps_;
  Scratch<int64_t> bounds_;
  Scratch<float> slab_;
  Scratch<float> bins_;
};

}  // namespace

Implementations roi_align_implementations() {
  return {implement<RoiAlign, RoiAlignKernel>("simd")};
}

}  // namespace foveal::cpu
