#include "core/filters/objects.h"

#include "core/base/error.h"
#include "core/filters/expression/assembler.h"
#include "core/meaning/voxel.h"

namespace imgfilt {
namespace {

/// Whether objects go on from one slice to the next.
bool spans_slices(GraphBuilder& builder, bool by_slice) {
  const Meaning& meaning = builder.input_meaning();
  if (builder.format().has_extra_band())
    throw RunError("it has {} bands, and objects are found in one; put an expression such as c0 first",
                   builder.format().color_channels());
  if (by_slice || meaning.depth == 1 ||
      (meaning.kind == Meaning::Kind::labels && meaning.is_labelled_by_slice))
    return false;
  const char letter = meaning.axes.empty() ? 'Z' : meaning.axes[meaning.slice_axis].letter;
  if (letter != 'Z' && letter != 'T')
    throw RunError(
        "it does not say whether its pages are a volume, in which objects go on from one to the next",
        Hint::name_volume_or_slices);
  return letter == 'Z';
}

OnObjects objects_of(GraphBuilder& builder, Connectivity connectivity, bool by_slice) {
  const bool by_value = builder.input_meaning().kind >= Meaning::Kind::classes;
  if (by_value && builder.format().channels() > 1)
    throw RunError("it is {}, and classes have one channel", name_of(builder.format().color));
  return {{spans_slices(builder, by_slice)}, connectivity, by_value};
}

/// The result is one channel of new numbers, which have nothing to do with the input's levels.
Meaning& start_afresh(GraphBuilder& builder, Meaning::Kind kind) {
  Meaning& meaning = builder.meaning();
  meaning.kind = kind;
  meaning.wide.reset();
  meaning.white = meaning.full_scale = std::nullopt;
  meaning.is_remixed = meaning.is_remixed || builder.format().channels() > 1;
  meaning.is_bilevel = meaning.is_mask = meaning.is_premultiplied = meaning.zero_is_white =
      meaning.needs_floats = false;
  meaning.color_space = {};
  return meaning;
}

template <class Directive>
void add_labels(GraphBuilder& builder, const Directive& directive) {
  Meaning& meaning = start_afresh(builder, Meaning::Kind::labels);
  meaning.wide = kLabelNumbers;
  meaning.is_labelled_by_slice = !directive.spans_slices;
  builder.drop_voids();
  builder.add(directive, {SampleType::f32, Color::gray});
}

/// The result has one channel, and a void where the input's first has one.
void declare_voids_of_pixels(GraphBuilder& builder) {
  const std::optional<Value> voids = builder.voids_of(builder.source());
  if (!voids || builder.format_of(*voids).channels() == 1) return;
  const Value result = builder.result();
  Assembler code(builder);
  int all = code.load(*voids, 0);
  for (int c = 1; c < builder.format_of(*voids).color_channels(); ++c)
    all = code.step(Opcode::min, {all, code.load(*voids, c)});
  const Value mask = code.finish({all}, {SampleType::u8, Color::gray}, *voids, false);
  builder.resume_from(result);
  builder.declare_voids(mask);
}

}  // namespace

void lower_label(GraphBuilder& builder, Connectivity connectivity, bool by_slice) {
  add_labels(builder, Label{objects_of(builder, connectivity, by_slice)});
}

void lower_sieve(GraphBuilder& builder, std::optional<std::uint64_t> least_area, Connectivity connectivity,
                 bool by_slice) {
  const OnObjects objects = objects_of(builder, connectivity, by_slice);
  const Meaning& input = builder.input_meaning();
  const PixelFormat format = builder.format();
  const Value source = builder.result();
  if (least_area && input.kind == Meaning::Kind::classes)
    return void(builder.add(MergePatches{objects, *least_area}, format));
  // Every sample that a mask keeps is white, so it need not be read again.
  if (input.is_bilevel && format.channels() == 1 && !builder.nodata() && !input.wide)
    return void(builder.add(Sieve{objects, least_area, input.white_level(format.type)}, format));
  const Value kept = builder.add(Sieve{objects, least_area}, {SampleType::u8, Color::gray});
  builder.declare_voids(std::nullopt);
  Assembler code(builder);
  std::vector<int> results;
  results.reserve(static_cast<std::size_t>(format.channels()));
  for (int c = 0; c < format.color_channels(); ++c)
    results.push_back(code.step(Opcode::select, {code.load(kept, 0), code.load(source, c), code.number(0)}));
  if (format.has_alpha()) results.push_back(code.load(source, format.color_channels()));
  code.finish(results, format, source, true);
  if (builder.nodata_of(source) == 0.0F) builder.allow_new_voids();
}

void lower_fill_holes(GraphBuilder& builder, bool by_slice) {
  const Meaning& input = builder.input_meaning();
  const Global global{spans_slices(builder, by_slice)};
  const SampleType type = input.kind >= Meaning::Kind::classes ? SampleType::u8 : builder.type();
  start_afresh(builder, input.kind == Meaning::Kind::picture ? input.kind : Meaning::Kind::measurement)
      .is_bilevel = true;
  builder.add(FillHoles{global, white_of(type)}, {type, Color::gray});
  declare_voids_of_pixels(builder);
}

void lower_distance(GraphBuilder& builder, bool in_units, bool by_slice) {
  Distance directive{{spans_slices(builder, by_slice)}};
  if (in_units) {
    const std::optional<Voxel> voxel = voxel_of(builder.input_meaning(), directive.spans_slices);
    if (!voxel || !voxel->is_box)
      throw RunError("it does not state the {} as lengths at right angles; leave out units to count pixels",
                     directive.spans_slices ? "three sides of a voxel" : "sides of a pixel");
    directive.sides = voxel->sides;
  }
  start_afresh(builder, Meaning::Kind::measurement).needs_floats = true;
  builder.add(directive, {SampleType::f32, Color::gray});
  builder.choose_nodata(NAN);
  declare_voids_of_pixels(builder);
}

void lower_watershed(GraphBuilder& builder, double depth, bool by_slice) {
  Distance distance{{spans_slices(builder, by_slice)}};
  // Slices are often far apart, and a ball must still be round to its distances.
  if (const std::optional<Voxel> voxel = voxel_of(builder.input_meaning(), distance.spans_slices);
      voxel && voxel->is_box) {
    const double pixel = std::min(voxel->sides[0], voxel->sides[1]);
    distance.sides = {voxel->sides[0] / pixel, voxel->sides[1] / pixel,
                      distance.spans_slices ? voxel->sides[2] / pixel : 1};
  }
  const auto add_distance = [&](GraphBuilder& own) {
    start_afresh(own, Meaning::Kind::measurement);
    own.drop_voids();
    own.add(distance, {SampleType::f32, Color::gray});
  };
  start_afresh(builder, Meaning::Kind::labels);
  builder.add_inner_filter({{}, add_distance, {Fidelity::computed, kNoUnit, kFindsObjects}});
  add_labels(builder, Watershed{{{distance.spans_slices}}, depth});
}

void lower_fill_voids(GraphBuilder& builder, int reach) {
  const bool picks = builder.input_meaning().kind >= Meaning::Kind::classes;
  builder.add(FillVoids{{}, reach, picks}, builder.format());
}

Filter labelling_for_measurement() {
  const auto lower = [](GraphBuilder& builder) {
    const Meaning& input = builder.input_meaning();
    // Programs save labels as integers of 32 or 64 bits, and hardly anything else that has a background of 0.
    if (input.kind >= Meaning::Kind::classes ||
        (input.wide && input.wide->kind != WideNumbers::Kind::real && builder.format().channels() == 1))
      return void(objects_of(builder, {}, false));
    builder.add_inner_filter({{},
                              [](GraphBuilder& own) { lower_label(own, Connectivity::all, false); },
                              {Fidelity::computed, kNoUnit, kFindsObjects}});
    builder.meaning() = builder.meaning_of(builder.result());
    builder.drop_voids();
  };
  return {"label", lower, {Fidelity::identical, kLevel, kHomogeneous | kFindsObjects | kMakesLabels}};
}

}  // namespace imgfilt
