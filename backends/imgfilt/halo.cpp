// How far a recipe reads around a part of an array.

#include "backends/imgfilt/errors.h"
#include "backends/imgfilt/parsed.h"

namespace imgfilt::v1 {
namespace {

/// How far around a sample of the result the input is read, in x, y and z.
std::array<int, 3> reach_of(const Graph& graph) {
  std::vector<std::array<int, 3>> reaches(1);
  for (const Node& node : graph.nodes) {
    const auto* slice = std::get_if<Slice>(&node.operation);
    std::array<int, 3> reach{};
    for (std::size_t place = 0; place < node.inputs.size(); ++place) {
      const std::array own{node.halo(place).x, node.halo(place).y,
                           slice != nullptr ? std::abs(slice->dz) : 0};
      for (std::size_t axis = 0; axis < reach.size(); ++axis)
        reach[axis] = std::max(reach[axis], own[axis] + reaches[node.inputs[place]][axis]);
    }
    reaches.push_back(reach);
  }
  return reaches.back();
}

[[noreturn]] void refuse_halo(std::string_view subject, std::string_view cause) {
  throw UsageError(
      fmt::format("the recipe needs the whole image, and so has no halo: {} {}", subject, cause));
}

void check_works_in_parts(const imgfilt::Recipe& chain, const Outline& outline) {
  for (const Filter& filter : chain.filters) {
    if (filter.effect.has(kReshapes)) refuse_halo(filter.text, "changes its size or its colour space");
    if (filter.effect.has(kReadsPlace)) refuse_halo(filter.text, "depends on x, y, width or height");
    if (filter.effect.has(kReadsSideImage)) refuse_halo(filter.text, "reads a second image");
  }
  if (outline.measures_defaults)
    refuse_halo("a filter", "takes a level or a strength from it; give that as a number");
  if (outline.type_depends_on_samples)
    refuse_halo("its samples", R"(decide whether the result stays boolean; give type="u8")");
  for (const Node& node : outline.graph.nodes) {
    const std::string& text = chain.filters[node.filter].text;
    if (!node.pending.empty()) refuse_halo(text, "needs a statistic of all samples");
    if (node.global() != nullptr) refuse_halo(text, "reaches any distance");
    if (node.wraps() == true || (node.is<Slice>() && node.border == Border::wrap))
      refuse_halo(text, "has a border that wraps");
  }
}

}  // namespace

std::vector<int> Recipe::halo(const std::vector<std::ptrdiff_t>& shape, Type type) const try {
  // A smaller array has the same halo, and is within the limits. Its rows must stay longer than any channels.
  alignas(double) static constexpr std::byte kUnread[sizeof(double)]{};
  ConstView sample{kUnread, type, shape, std::vector<std::ptrdiff_t>(shape.size())};
  for (std::ptrdiff_t& length : sample.shape)
    length = std::min<std::ptrdiff_t>(length, limits::kChannels + 1);
  EngineLease lease(parsed_->engine_choice);
  const imgfilt::Recipe& chain = parsed_->chain;
  const Outline outline = parsed_->outline((*lease).engine, chain, parsed_->input_of(sample));
  check_works_in_parts(chain, outline);

  const auto [x, y, z] = reach_of(outline.graph);
  const bool joins_samples = !chain.treats_channels_alike() || outline.graph.input.format.has_alpha();
  std::vector<int> depths;
  for (const char letter : outline.axes) {
    const bool is_whole = letter == 'S' ? joins_samples : letter == 'C' && chain.effect().has(kNamesChannels);
    const bool is_slices = depths.size() == outline.graph.meaning_of(0).slice_axis;
    depths.push_back(is_whole ? kWholeAxis : letter == 'X' ? x : letter == 'Y' ? y : is_slices ? z : 0);
  }
  return depths;
} catch (...) {
  rethrow_as_public();
}

}  // namespace imgfilt::v1
