#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

using enum Project::Kind;

/// Hidden colour must not show through another slice. A minimum is hidden wherever any slice is.
void add_extremum_or_mean(GraphBuilder& builder, Project::Kind kind) {
  Meaning& meaning = builder.meaning();
  const SampleType type = builder.type();
  const bool hides_color = kind != min && !meaning.is_premultiplied && builder.hides_transparent_color();
  const Value slice = builder.result();
  if (hides_color && kind == mean) {
    builder.add(Premultiply{}, SampleType::f32);
  } else if (hides_color) {
    builder.add(HideColor{}, type);
    builder.add(KeepAlpha{}, type, slice);
  }
  builder.add(Project{kind}, builder.type());
  if (hides_color && kind == mean) add_expression(builder, straightening_formula(builder.format()), type);
  if (kind != mean) meaning.fidelity = std::max(builder.input_meaning().fidelity, Fidelity::picked);
}

void add_of_visible(GraphBuilder& builder, Project::Kind kind, SampleType output) {
  Project project{kind};
  project.skips_transparent = builder.format().has_alpha() && builder.settings().alpha != AlphaMode::plain;
  builder.add(project, output);
}

/// The result is in floats that keep the input's levels.
void add_sum_or_deviation(GraphBuilder& builder, Project::Kind kind, int depth) {
  Meaning& meaning = builder.meaning();
  const bool has_voids = builder.nodata().has_value();
  meaning.calibrations = meaning.calibrations.changed([&](Calibration& channel) {
    if (!channel.weight) return;
    *channel.weight *= kind == sum ? depth : 0;
    // A sum holds the offset once for each sample that is not a void.
    if (has_voids && channel.weight != 0 && channel.offset != 0) channel.weight.reset();
  });
  if (is_integer(builder.type())) {
    meaning.full_scale = meaning.white_level(builder.type());
    meaning.white = meaning.white.value_or(*meaning.full_scale);
    meaning.needs_floats = true;
  }
  meaning.fidelity = Fidelity::computed;
  meaning.is_mask = false;
  const auto mark_with_nan = [](GraphBuilder& own) {
    own.choose_nodata(NAN), own.add_scaling({}, SampleType::f32);
  };
  if (has_voids) builder.add_inner_filter({{}, mark_with_nan, {Fidelity::identical, kLevel}});
  add_of_visible(builder, kind, SampleType::f32);
}

}  // namespace

void lower_projection(GraphBuilder& builder, Project::Kind kind) {
  Meaning& meaning = builder.meaning();
  const int depth = std::exchange(meaning.depth, 1);
  if (meaning.kind == Meaning::Kind::flags) kind = all_flags;
  if (kind == sum || kind == stddev)
    add_sum_or_deviation(builder, kind, depth);
  else if (depth > 1)
    kind == median ? add_of_visible(builder, kind, builder.type()) : add_extremum_or_mean(builder, kind);
  if (depth == 1 || meaning.axes.empty()) return;
  // Metadata may refer to an axis by its number, so only the slowest axis is removed altogether.
  meaning.axes[meaning.slice_axis].length = 1;
  if (meaning.slice_axis == 0) meaning.axes.erase(meaning.axes.begin());
}

}  // namespace imgfilt
