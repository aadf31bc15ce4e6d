// The filters that change the size.

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

/// Rounds the sides that follow from the picture's shape to those that a video's codecs need. They stay
/// within the box.
Size in_steps(Size size, ResizeBox box, Size image, std::array<int, 2> step) {
  if (size == image) return size;
  const auto side = [](int length, int typed, int multiple) {
    const int up = round_up(length, multiple);
    return typed > 0 && up > typed && up > multiple ? up - multiple : up;
  };
  return {side(size.width, box.width, step[0]), side(size.height, box.height, step[1])};
}

void follow_placement(GraphBuilder& builder, const Placement& part) {
  builder.meaning().placement = builder.meaning().placement.of_part(part);
}

void add_crop(GraphBuilder& builder, Region kept) {
  const auto [across, down] = builder.settings().frame.subsampling;
  if (kept.columns.begin % across != 0 || kept.rows.begin % down != 0)
    throw RunError(
        "its colour is stored for blocks of {}x{} pixels, so a crop must start at the corner of one", across,
        down);
  const Size size = builder.change_full_size(kept.size());
  builder.add(Crop{{Span{0, size.width}.moved(kept.columns.begin / across),
                    Span{0, size.height}.moved(kept.rows.begin / down)}},
              builder.type());
  builder.begin_step();
  follow_placement(builder, Placement::of_crop(kept.columns.begin, kept.rows.begin));
}

void add_pad(GraphBuilder& builder, Size size, Region inside) {
  if (size == inside.size()) return;
  builder.add(Pad{builder.change_full_size(size), inside, new_area_pixel(builder)}, builder.type());
  builder.begin_step();
  follow_placement(builder, Placement::of_crop(-inside.columns.begin, -inside.rows.begin));
}

}  // namespace

Size checked_size(double width, double height) {
  if (!(std::max(width, height) <= limits::kImageSide))
    throw RunError("the result would be {}x{}; the limit is {} pixels a side", width, height,
                   limits::kImageSide);
  return {static_cast<int>(std::max(width, 1.0)), static_cast<int>(std::max(height, 1.0))};
}

Size resized(Size image, ResizeBox target, bool is_exact, bool only_shrinks) {
  double across = target.width > 0 ? 1.0 * target.width / image.width : HUGE_VAL;
  double down = target.height > 0 ? 1.0 * target.height / image.height : HUGE_VAL;
  if (target.percent > 0) across = down = target.percent / 100;
  if (!is_exact || std::isinf(across) || std::isinf(down)) across = down = std::min(across, down);
  const auto side = [&](int length, double factor) {
    constexpr double kProductError = 1e-9;  // a tie rounds up, even if the product is a little below it
    return std::max(
        std::floor(length * (only_shrinks ? std::min(factor, 1.0) : factor) + 0.5 + kProductError), 1.0);
  };
  return checked_size(side(image.width, across), side(image.height, down));
}

Region anchored(const GraphBuilder& builder, Size inner, Size outer, Anchor anchor, int margin) {
  const std::string_view name = kAnchorNames[static_cast<int>(anchor)];
  const FrameFacts& frame = builder.settings().frame;
  const auto side = [&](int length, int room, bool is_first, bool is_last, int step) {
    const int spare = room - length;
    const int start = is_first ? std::min(margin, spare) : is_last ? std::max(spare - margin, 0) : spare / 2;
    return Span{0, length}.moved(start - start % step);
  };
  const bool is_bottom_up = frame.meaning.grid.row_order == RowOrder::bottom_up;
  return {side(inner.width, outer.width, name.ends_with("west"), name.ends_with("east"), frame.size_step[0]),
          side(inner.height, outer.height, name.starts_with(is_bottom_up ? "south" : "north"),
               name.starts_with(is_bottom_up ? "north" : "south"), frame.size_step[1])};
}

void lower_crop(GraphBuilder& builder, Region kept, std::optional<Anchor> anchor) {
  const Size image = builder.full_size();
  if (kept.columns.end > image.width || kept.rows.end > image.height) {
    throw RunError("{} leaves the image, which is {}x{}", builder.filter().text, image.width, image.height);
  }
  add_crop(builder, anchor ? anchored(builder, kept.size(), image, *anchor) : kept);
}

void lower_pad(GraphBuilder& builder, Padding canvas, std::optional<Anchor> anchor) {
  const Size image = builder.full_size();
  const auto* margin = std::get_if<int>(&canvas);
  const Size size = margin != nullptr ? checked_size(image.width + 2 * *margin, image.height + 2 * *margin)
                                      : std::get<Size>(canvas);
  if (size.width < image.width || size.height < image.height) {
    throw RunError(
        "it is {0}x{1}, and does not fit in {2}x{3}; resize:{2}x{3}:pad shrinks it first, and pad:N adds a "
        "margin",
        image.width, image.height, size.width, size.height);
  }
  add_pad(builder, size, anchored(builder, image, size, anchor.value_or(Anchor::center)));
}

void lower_trim(GraphBuilder& builder, Tone tone) {
  const bool is_exact = builder.meaning().kind >= Meaning::Kind::classes;
  const std::optional<double> tolerance =
      tone.is_typed ? std::optional(builder.fraction_of(tone) * white_of(builder.type()))
      : is_exact    ? std::optional(0.0)
                    : std::nullopt;
  const std::optional<Estimate> found = builder.estimate({Estimate::Kind::margins, tolerance}, [&] {
    // What lies under an alpha of 0 is no part of the picture.
    if (!builder.format().has_alpha() || builder.settings().alpha == AlphaMode::plain || builder.nodata())
      return builder.result();
    std::string formula;
    for (int c = 0; c < builder.format().color_channels(); ++c)
      formula += fmt::format("a > 0 ? c{} * (a / white) : 0, ", c);
    return add_expression(builder, formula + "a", builder.type());
  });
  if (found && !found->content.empty() && found->content.size() != builder.shape().size())
    add_crop(builder, found->content);
}

void lower_resize(GraphBuilder& builder, ResizeBox box, ResizeKernel kernel, std::optional<Fit> fit,
                  bool only_shrinks, std::optional<Anchor> anchor) {
  const Size image = builder.full_size();
  const Size wanted{box.width, box.height};
  // To cover the box, the picture is fitted to the side that needs the larger scale.
  const bool is_wider = std::int64_t{image.width} * box.height > std::int64_t{image.height} * box.width;
  if (fit == Fit::cover) (is_wider ? box.width : box.height) = 0;
  Size size = resized(image, box, fit == Fit::exact, only_shrinks);
  if (fit != Fit::cover && !(fit == Fit::exact && size == wanted))
    size = in_steps(size, box, image, builder.settings().frame.size_step);

  const Size plane = builder.change_full_size(size);
  if (const Size before = builder.shape().size(); plane != before) {
    Meaning& meaning = builder.meaning();
    follow_placement(
        builder, Placement::of_scale(1.0 * before.width / plane.width, 1.0 * before.height / plane.height));
    // A mean of class numbers or of flags would be another class or flag.
    if (meaning.kind >= Meaning::Kind::classes) kernel = ResizeKernel::nearest;
    if (kernel == ResizeKernel::nearest)
      meaning.fidelity = std::max(builder.input_meaning().fidelity, Fidelity::picked);
    add_resizing(builder, plane, kernel, weighs_alpha(builder));
  }
  if (fit.value_or(Fit::exact) == Fit::exact || size == wanted) return;
  builder.mark_voids(true);
  const Size kept{std::min(size.width, wanted.width), std::min(size.height, wanted.height)};
  if (kept != size) add_crop(builder, anchored(builder, kept, size, anchor.value_or(Anchor::center)));
  add_pad(builder, wanted, anchored(builder, kept, wanted, anchor.value_or(Anchor::center)));
}

}  // namespace imgfilt
