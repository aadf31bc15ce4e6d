#include "core/jobs/surprises.h"

#include "core/formats/tiff/georeferencing.h"

namespace imgfilt {
namespace {

/// A level above white can suit floats. On integers it was meant in levels.
void warn_of_thresholds(const Graph& graph, Losses& losses) {
  for (const Node& node : graph.nodes) {
    const auto* op = std::get_if<Threshold>(&node.operation);
    if (op == nullptr || !is_integer(node.input.type) || op->level <= white_of(node.input.type)) continue;
    losses.push_back({"threshold makes it all black: its level is a fraction of white, so 128 of 255 is 0.5",
                      Severity::appearance});
  }
}

/// Such as a vegetation index, which integers round to 0 or 1.
bool is_ratio_of_samples(const Expression& op, int result) {
  const auto at = [&](int index) { return op.instructions[static_cast<std::size_t>(index)]; };
  const auto is_sample = [&](int index) { return at(index).code == Opcode::load; };
  const auto is_sum = [&](int index) {
    const Instruction step = at(index);
    return is_sample(index) || ((step.code == Opcode::add || step.code == Opcode::subtract) &&
                                std::ranges::all_of(step.read(), is_sample));
  };
  const Instruction last = at(result);
  return last.code == Opcode::divide && std::ranges::all_of(last.read(), is_sum);
}

void warn_of_ratios(const Graph& graph, Losses& losses) {
  for (const Node& node : graph.nodes) {
    const auto* op = std::get_if<Expression>(&node.operation);
    if (op != nullptr && is_integer(node.output.type) && is_ratio_of_samples(*op, op->results[0]))
      losses.push_back(
          {"the ratio is rounded to whole numbers; put -f f32 first to keep it", Severity::appearance});
  }
}

/// Label masks need both `nearest` and their indices.
void warn_of_resized_palettes(const Recipe& recipe, const Graph& graph, Header& header) {
  const auto mixes = [](const Node& node) {
    const auto* op = std::get_if<Resample>(&node.operation);
    return op != nullptr && op->taps->longest > 1;
  };
  const auto picks = [](const Filter& filter) {
    return filter.is_among({"resize"}) && filter.text.find("nearest") != std::string::npos;
  };
  if (!header.palette.empty() && std::ranges::any_of(graph.nodes, mixes))
    header.losses.push_back(
        {"resize mixes its indices into others; add :nearest to keep them", Severity::data});
  if (header.palette.empty() && header.storage.had_palette && std::ranges::any_of(recipe.filters, picks) &&
      std::ranges::count(header.losses, Hint::keep_indices, &Loss::hint) == 0)
    header.losses.push_back({kPaletteBecomesColors, Severity::appearance, Hint::keep_indices});
}

/// The profile is kept, because it is true again after a later `srgb`.
void warn_of_linear_light(const Recipe& recipe, Header& header) {
  bool is_linear = false;
  for (const Filter& filter : recipe.filters)
    is_linear = filter.is_among({"linear"}) || (is_linear && !filter.is_among({"srgb"}));
  const Metadata& metadata = header.metadata;
  if (is_linear && (!metadata.icc.empty() || std::ranges::count(metadata.records, "sRGB", &Record::type) > 0))
    header.losses.push_back(
        {"its colour profile does not describe linear light, so it looks too dark until srgb is applied",
         Severity::appearance});
}

void warn_of_degrees(const Recipe& recipe, Header& header) {
  const auto lacks_unit = [](const Filter& filter) {
    return filter.is_among({"hillshade"}) && filter.text.find("z=") == std::string::npos &&
           std::ranges::count(filter.text, ':') < 3;
  };
  if (std::ranges::any_of(recipe.filters, lacks_unit) && is_in_degrees(header.metadata))
    header.losses.push_back({"its cells are in degrees, so hillshade takes every slope for a cliff",
                             Severity::appearance, Hint::scale_heights});
}

}  // namespace

void warn_of_surprises(const Recipe& recipe, const Graph& graph, Header& header) {
  warn_of_thresholds(graph, header.losses);
  warn_of_ratios(graph, header.losses);
  warn_of_resized_palettes(recipe, graph, header);
  warn_of_linear_light(recipe, header);
  warn_of_degrees(recipe, header);
}

}  // namespace imgfilt
