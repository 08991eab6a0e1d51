#include "quantize/curves.hpp"

#include "quantize/qdq.hpp"
#include "quantize/sensitivity.hpp"

namespace foveal::quantizer {

namespace {

// What all tables together may add to the outputs' error. Fitting the layers takes some of it back.
constexpr double max_table_error = 0.07;

// The curve, and the units that take its result on to layers, within a slice that begins with it.
Placement around(const Unit& curve, const Placement& whole, const Document& part) {
  const size_t first = curve.nodes[0];
  Placement own;
  for (const Unit& unit : whole.units) {
    const bool follows = unit.layer == nullptr && own.byte_results.contains(unit.inputs[0]) &&
                         unit.nodes.back() < first + part.graph.nodes.size();
    if (&unit != &curve && !follows) continue;
    for (size_t& node : own.units.emplace_back(unit).nodes) node -= first;
    own.byte_results.insert(unit.outputs.begin(), unit.outputs.end());
  }
  return own;
}

}  // namespace

Names find_noisy_curves(const Workbench& bench, const Survey& survey, const Placement& placement,
                        const Statistics& statistics) {
  struct Table {
    std::string output;
    double noise;
    // Over its elements, which stand for the time that it saves.
    double price;
  };
  Encodings encodings;
  std::vector<Table> tables;
  std::vector<Probe> probes;
  for (const Unit& unit : placement.units) {
    if (unit.kind != Unit::Kind::curve) continue;
    if (encodings.empty()) {
      encodings =
          encodings_of(survey, statistics, Equalization(bench, survey, placement, statistics));
    }
    tables.push_back({unit.outputs[0]});
    probes.push_back({unit.nodes[0], [&](const Document& part) {
                        return QdqModel(part, around(unit, placement, part), encodings).document;
                      }});
  }
  const std::vector<double> errors =
      measure_probes(bench, probes, bench.samples.calibration, "Trying tables");
  for (size_t i = 0; i < tables.size(); ++i) {
    tables[i].noise = errors[i] * errors[i];
    tables[i].price =
        tables[i].noise / static_cast<double>(1 + survey.infos.at(tables[i].output).elements());
  }
  std::stable_sort(tables.begin(), tables.end(),
                   [](const Table& a, const Table& b) { return a.price < b.price; });

  double allowed = max_table_error * max_table_error;
  Names noisy;
  for (const Table& table : tables) {
    if (table.noise > allowed) {
      noisy.insert(table.output);
    } else {
      allowed -= table.noise;
    }
  }
  return noisy;
}

}  // namespace foveal::quantizer
