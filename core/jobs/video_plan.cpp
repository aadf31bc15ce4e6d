#include "core/jobs/video_plan.h"

#include "core/formats/y4m/picture.h"
#include "core/plan/frame_stream.h"

namespace imgfilt {
namespace {

/// Whether the filter may take luma and chroma as they are stored. It must keep each flat level, whichever
/// one stands for black or for no colour, and must treat the levels above and below that one alike.
bool suits_planes(const Filter& filter, const FilterSettings& chain) {
  const Effect& effect = filter.effect;
  const FilterSettings own = filter.settings_within(chain);
  // A filter that is homogeneous but not symmetric, such as a minimum, tells bright from dark.
  const bool favors_a_side = effect.has(kHomogeneous) && !effect.has(kSymmetric);
  const bool has_window = effect.fidelity > Fidelity::moved && !effect.has(kReshapes | kSetsWhite);
  return effect.weight == kLevel && !favors_a_side && !effect.has(kMixesChannels | kTakesRatios) &&
         !(effect.has(kObeysRange) && own.range != RangeMode::clip) &&
         !(has_window && own.border == Border::zero);
}

bool suits_planes(const Recipe& recipe, const Y4mHeader& video) {
  const bool plane_is_picture = video.planes() == 1 && video.is_full_range && video.bits % 8 == 0;
  // Alpha weighs the colours that a filter mixes, so it cannot be left in a plane of its own.
  if (video.planes() == 4 && recipe.effect().fidelity > Fidelity::moved) return false;
  return plane_is_picture || std::ranges::all_of(recipe.filters, [&](const Filter& filter) {
           return suits_planes(filter, recipe.settings);
         });
}

PlaneLevels levels_in(SampleType type, const Y4mHeader& video, std::size_t plane) {
  if (is_integer(type)) return video.with_type(type).levels(plane);
  const double white = white_of(video.shape_of(plane).format.type);
  return {video.levels(plane).zero / white, video.levels(plane).span / white};
}

/// A copy whose changes of type follow the plane's own levels, instead of taking the type's white to white.
Recipe for_plane(Recipe recipe, const Y4mHeader& video, std::size_t plane) {
  for (Filter& filter : recipe.filters) {
    if (!filter.effect.has(kSetsWhite) || filter.effect.weight != kLevel) continue;
    filter.lower = [convert = filter.lower, video, plane](GraphBuilder& builder) {
      const Value source = builder.result();
      const SampleType before = builder.type();
      convert(builder);
      const SampleType after = builder.type();
      if (after == before) return;
      const PlaneLevels from = levels_in(before, video, plane);
      const PlaneLevels to = levels_in(after, video, plane);
      builder.resume_from(source);
      builder.add(
          Convolve{.weights = {to.span},
                   .scaling = {.offset = to.zero * from.span - from.zero * to.span, .divisor = from.span}},
          after);
    };
  }
  return recipe;
}

bool mixes_rows(const Node& node) {
  if (const auto* resample = std::get_if<Resample>(&node.operation)) return resample->axis == Axis::y;
  for (std::size_t place = 0; place < node.inputs.size(); ++place) {
    if (node.halo(place).y > 0) return true;
  }
  return node.global() != nullptr;
}

/// The even and the odd rows of an interlaced frame show two different moments.
void check_keeps_fields(const Graph& graph, int pixels_a_row) {
  if (std::ranges::any_of(graph.nodes, mixes_rows))
    throw RunError(
        "it is interlaced, and the filter would mix its two fields; first give it to ffmpeg -vf bwdif");
  if (std::fmod(graph.meaning().placement.origin[1], 2 * pixels_a_row) != 0)
    throw RunError(
        "it is interlaced, and the crop would swap its two fields; start it at a row that is a multiple of "
        "4");
}

}  // namespace

VideoPlan::VideoPlan(const Y4mHeader& read, const Recipe& recipe, MemoryLease& memory)
    : is_by_plane(suits_planes(recipe, read)), written(read) {
  const Shape picture = VideoPicture::shape_for(read);
  check_suits_stream(recipe, picture, memory);
  plans.reserve(read.planes());
  for (std::size_t plane = 0; plane < (is_by_plane ? read.planes() : 1); ++plane) {
    const FrameFacts facts{.full_size = read.size,
                           .subsampling = read.subsampling(plane),
                           .siting = read.siting(plane),
                           .memory = &memory};
    Graph graph = is_by_plane ? for_plane(recipe, read, plane).graph_for(read.shape_of(plane), facts)
                              : recipe.graph_for(picture, facts);
    if (read.is_interlaced) check_keeps_fields(graph, facts.subsampling[1]);
    plans.push_back(std::make_shared<Plan>(std::move(graph), recipe, memory.spare()));
  }
  const Graph& graph = plans[0]->graph;
  const Shape result = graph.output();
  const Color color = result.format.color;
  const bool is_held = color == Color::gray || color == picture.format.color ||
                       (picture.format.has_alpha() && (color == Color::rgb || color == Color::gray_alpha));
  if (!is_held)
    throw RunError(
        "this video is {}, and cannot hold a result in {}; first give it to ffmpeg with another -pix_fmt",
        name_of(picture.format.color), name_of(color));
  written = read.with_type(result.format.type);
  written.resize({result.width, result.height}, graph.meaning().placement);
}

}  // namespace imgfilt
