#include "core/jobs/video_plan.h"

#include "core/formats/y4m/picture.h"

namespace imgfilt {
namespace {

/// The radii of the largest window among the nodes.
Halo widest_window(const Graph& graph) {
  Halo widest;
  for (const Node& node : graph.nodes) {
    for (std::size_t place = 0; place < node.inputs.size(); ++place)
      widest = {std::max(widest.x, node.halo(place).x), std::max(widest.y, node.halo(place).y)};
  }
  return widest;
}

/// Whether the filter may take luma and chroma as they are stored. It must keep each flat level, whichever
/// one stands for black or for no colour, and must treat the levels above and below that one alike. So it
/// cannot have a tone: that is a difference of light, which no plane shows alone.
bool suits_planes(const Filter& filter, FilterSettings chain, const Y4mHeader& video) {
  const Effect& effect = filter.effect;
  const FilterSettings own = filter.settings_within(chain);
  if (effect.has(kRegional) || effect.weight != kLevel || !effect.has(kSymmetric | kObeysRange | kSetsWhite))
    return false;
  if (effect.fidelity <= Fidelity::moved || effect.has(kReshapes | kSetsWhite)) return true;
  if (own.border == Border::zero || (effect.has(kObeysRange) && own.range != RangeMode::clip)) return false;
  const Graph luma = build_graph({filter}, chain, video.shape_of(0));
  const auto has_tone = [](const Node& node) {
    if (const auto* formula = std::get_if<Expression>(&node.operation))
      return std::ranges::count(formula->instructions, Opcode::less, &Instruction::code) > 0;
    return node.is<FixedUnsharp>() && std::get<FixedUnsharp>(node.operation).threshold > 0;
  };
  if (std::ranges::any_of(luma.nodes, has_tone)) return false;
  // A window that is given cell by cell does not shrink with the plane, so in chroma it would reach too far.
  const auto [across, down] = chain.frame.subsampling = video.subsampling(video.planes() - 1);
  const Halo pixels = widest_window(luma);
  const Halo samples = widest_window(build_graph({filter}, chain, video.shape_of(0)));
  return (across == 1 || samples.x < std::max(pixels.x, 2)) &&
         (down == 1 || samples.y < std::max(pixels.y, 2));
}

bool suits_planes(const Recipe& recipe, const Y4mHeader& video) {
  const bool plane_is_picture = video.planes() == 1 && video.is_full_range && video.bits % 8 == 0;
  // Alpha weighs the colours that a filter mixes, so it cannot be left in a plane of its own.
  if (video.planes() == 4 && recipe.effect().fidelity > Fidelity::moved) return false;
  return plane_is_picture || std::ranges::all_of(recipe.filters, [&](const Filter& filter) {
           return suits_planes(filter, recipe.settings, video);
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
  const auto* resample = std::get_if<Resample>(&node.operation);
  if (const auto* turn = std::get_if<Turn>(&node.operation)) return !turn->orientation.keeps_rows();
  return resample != nullptr ? resample->axis == Axis::y : node.global() != nullptr || node.is<Warp>();
}

/// The even and the odd rows of an interlaced frame show two different moments.
void check_keeps_fields(const Graph& graph, int pixels_a_row) {
  if (widest_window(graph).y > 0 || std::ranges::any_of(graph.nodes, mixes_rows))
    throw RunError(
        "it is interlaced, and the filter would mix its two fields; first give it to ffmpeg -vf bwdif");
  if (std::fmod(graph.meaning().placement.origin[1], 2 * pixels_a_row) != 0)
    throw RunError(
        "it is interlaced, and the filter would swap its two fields; move it by a number of rows that is a "
        "multiple of 4");
}

}  // namespace

VideoPlan::VideoPlan(const Y4mHeader& read, const Recipe& recipe, MemoryLease& memory)
    : is_by_plane(suits_planes(recipe, read)),
      is_regional(std::ranges::all_of(recipe.filters,
                                      [](const Filter& filter) { return filter.effect.has(kRegional); })),
      written(read),
      recipe_(is_by_plane ? for_plane(recipe, read, 0) : recipe) {
  const Shape picture = VideoPicture::shape_for(read);
  check_suits_stream(recipe, picture, memory);
  plans.reserve(read.planes());
  for (std::size_t plane = 0; plane < (is_by_plane ? read.planes() : 1); ++plane) {
    const FrameFacts facts{.full_size = read.size,
                           .subsampling = read.subsampling(plane),
                           .siting = read.siting(plane),
                           .size_step = read.subsampling(std::min<std::size_t>(read.planes() - 1, 1)),
                           .pixel_aspect = read.pixel_aspect().value_or(1),
                           .memory = &memory};
    Graph graph = is_by_plane ? for_plane(recipe, read, plane).graph_for(read.shape_of(plane), facts)
                              : recipe.graph_for(picture, facts);
    if (plane == 0) facts_ = facts;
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
  std::optional<Estimate::Request> missing;
  recipe_.graph_for(graph.input, facts_, &missing);
  lacks_defaults_ = missing.has_value();
}

void VideoPlan::measure_defaults(const Context& context, StreamFrame& frame) {
  if (!lacks_defaults_) return;
  StreamFrame::Plane& picture = frame.planes[0];
  const Context own = frame.within(context);
  FrameFacts facts = facts_;
  Graph graph = recipe_.measured_graph_for(
      picture.input.shape(), facts, own.memory,
      [&](const Graph& part, FrameSink& sink) { run(own, recipe_, part, picture.input, sink); });
  // A flat frame, such as the black that many videos start with, tells nothing of the others.
  lacks_defaults_ =
      std::ranges::none_of(facts.estimates, [](Estimate found) { return found.high > found.low; });
  if (!lacks_defaults_)
    picture.plan = plans[0] = std::make_shared<Plan>(std::move(graph), recipe_, own.memory.spare());
}

}  // namespace imgfilt
