#include "graph/control_flow.hpp"

#include "core/arithmetic.hpp"
#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "graph/tracer.hpp"

namespace foveal::graph {

Expansion trimming(int axis) {
  return [axis](Tracer& tracer, const std::vector<Value>& values) {
    Builder builder(tracer.ir());
    const Size count = tracer.integers(values[1]).at(0);
    return std::vector{
        ops::Term(builder, values[0]).apply(Slice{{0}, {0}, {axis}}, {}, {0, count}).value()};
  };
}

Expansion scan_length(const std::vector<ScanAxis>& axes) {
  return [axes](Tracer& tracer, const std::vector<Value>& values) {
    Builder builder(tracer.ir());
    const ops::Terms scanned = ops::terms_of(builder, values);
    const Size length = scanned[0].size(axes[0].axis);
    for (size_t i = 1; i < axes.size(); ++i) {
      const Size other = scanned[i].size(axes[i].axis);
      expect(other == length, "length of each scanned input", length, other);
    }
    return std::vector{builder.literal({length})};
  };
}

Expansion scan_entry(ScanAxis along) {
  return [along](Tracer& tracer, const std::vector<Value>& values) {
    Builder builder(tracer.ir());
    const ops::Term trip(builder, values[1]);
    const ops::Term index = along.is_reversed ? trip.like(-1) - trip : trip;
    return std::vector{ops::Term(builder, values[0]).apply(Gather{along.axis}, {index}).value()};
  };
}

Expansion scan_result(ScanAxis along) {
  return [along](Tracer& tracer, const std::vector<Value>& values) {
    Builder builder(tracer.ir());
    const ops::Term list(builder, values[0]);
    Dims order = identity_order(list.rank());
    std::rotate(order.begin(), order.begin() + 1,
                order.begin() + 1 + resolve_axis(along.axis, list.rank()));
    return std::vector{
        (along.is_reversed ? list.apply(Reverse{{0}}) : list).transpose(order).value()};
  };
}

}  // namespace foveal::graph
