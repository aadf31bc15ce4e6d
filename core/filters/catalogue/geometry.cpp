// The filters that change the size, turn the image, or lay another on it.

#include "core/filters/catalogue/rows.h"

namespace imgfilt::catalogue {
namespace {

ParameterOf<std::optional<Anchor>> anchor(std::string_view meaning) {
  return word<std::optional<Anchor>>("at", meaning, {std::begin(kAnchorNames), std::end(kAnchorNames)});
}

CatalogueEntry resize_row() {
  const auto resize = [](GraphBuilder& builder, ResizeBox box, ResizeKernel kernel, std::optional<Fit> fit,
                         bool only_shrinks, bool /*is_fast*/, std::optional<Anchor> at) {
    lower_resize(builder, box, kernel, fit, only_shrinks, at);
  };
  CatalogueEntry entry =
      row("resize", "Fits a box, and keeps the proportions", "resize:1600x1600:shrink",
          {computed, kLevel, kSymmetric | kReshapes | kTakesTurnLater}, resize,
          required(number<ResizeBox>("size", "The box, or one side of it, or a percentage", 0, 1,
                                     limits::kImageSide, Kind::box)),
          word<ResizeKernel>(
              "kernel",
              "The first is the default, and the sharpest. Class numbers need nearest, or --indexed",
              {"lanczos", "cubic", "linear", "box", "nearest"}),
          word<std::optional<Fit>>(
              "aspect", "Gives just that size: by stretching, by cropping, or by adding background",
              {"exact", "cover", "pad"}),
          word<bool>("direction", "Never enlarges", {"shrink"}),
          word<bool>("decoding", "As the first filter, lets a JPEG's decoder do most of the shrinking",
                     {"fast"}, kLetsDecoderShrink),
          anchor("What cover keeps, or where pad puts the picture; the first is the default"))
          .defined_as(
              "When it shrinks, the kernel is widened, as in Pillow. fast changes the pixels a little, and "
              "moves them by up to half a pixel");
  entry.refine = [](std::span<const Argument> arguments, Filter& filter) {
    const auto box = value_of<ResizeBox>(arguments[0]);
    const Fit fit = value_of<std::optional<Fit>>(arguments[2]).value_or(Fit::exact);
    if (fit == Fit::exact && arguments[5].text) throw UsageError("at goes with cover or pad");
    if (fit != Fit::exact && box.width * std::int64_t{box.height} == 0)
      throw UsageError("cover and pad need both sides, as in 800x600");
    // New area has a colour, so it matters which level stands for what.
    if (fit == Fit::pad || (fit == Fit::cover && arguments[3].text)) filter.effect.traits &= ~kSymmetric;
  };
  return entry;
}

CatalogueEntry overlay_row() {
  const auto length = [](std::string_view name, std::string_view meaning, double percent, double least) {
    return number<Length>(name, meaning, percent, least, limits::kImageSide, Kind::length);
  };
  CatalogueEntry entry{
      "overlay",
      "Lays a watermark on the picture",
      "overlay:logo.png:width=25%:opacity=0.7",
      {computed, kLevel, kRegional | kReadsPlace | kReadsSideImage},
      {required(number<NamedImage>("file", "The watermark; its alpha is respected", 0, 0, 0, Kind::image)),
       anchor("Where it goes; the default is southeast"),
       length("width", "Its width, as a share of the picture's or in pixels", 20, 1),
       number("opacity", "Less lets more of the picture through", 1, 0, 1),
       length("margin", "Its distance from the edges, likewise", 2, 0)}};
  // Both functions need the file, which must be opened only once.
  entry.bind = [](std::span<const Argument> /*arguments*/) { return nullptr; };
  entry.refine = [](std::span<const Argument> arguments, Filter& filter) {
    const Watermark mark{value_of<NamedImage>(arguments[0]), value_of<std::optional<Anchor>>(arguments[1]),
                         value_of<Length>(arguments[2]), value_of<double>(arguments[3]),
                         value_of<Length>(arguments[4])};
    filter.lower = [mark](GraphBuilder& builder) { lower_overlay(builder, mark); };
    filter.confine = [mark](GraphBuilder& builder, Value before) {
      keep_outside(builder, before, {region_of(builder, mark)});
    };
  };
  return entry;
}

}  // namespace

FilterGroup sizes() {
  CatalogueEntry crop = row("crop", "Keeps a rectangle", "crop:200x100+30+40",
                            {moved, kLevel, kSymmetric | kReshapes}, lower_crop,
                            required(number<Region>("rectangle", "Its size, and then its top left corner", 0,
                                                    1, limits::kImageSide, Kind::rectangle)),
                            anchor("Where it lies, instead of a corner"))
                            .defined_as("One that leaves the image is an error");
  crop.refine = [](std::span<const Argument> arguments, Filter& /*filter*/) {
    if (arguments[1].text && arguments[0].text.value().find('+') != std::string_view::npos)
      throw UsageError("give either a corner or at");
  };
  return {
      resize_row(),
      crop,
      row("pad", "Adds a margin of the background", "pad:20", {picked, kLevel, kReshapes}, lower_pad,
          required(number<Padding>("size", "The margin on every side, or the whole new size", 0, 0,
                                   limits::kImageSide, Kind::canvas)),
          anchor("Where the picture goes; the first is the default")),
      row("trim", "Removes a plain margin", "trim", {moved, kLevel, kReshapes | kFindsLayout}, lower_trim,
          tone("tone",
               "How far the margin may be from one colour; a fraction of white, or in levels. By default, as "
               "far as its edge is",
               NAN)),
  };
}

FilterGroup turns_and_overlay() {
  constexpr Effect kWarps{computed, kLevel, kReshapes};
  constexpr Effect kTurns{moved, kLevel, kSymmetric | kReshapes};
  const auto kernel = word<WarpKernel>("kernel", "The first is the default. Class numbers need --indexed",
                                       {"cubic", "linear", "lanczos", "nearest"});
  CatalogueEntry rotate =
      row("rotate", "Turns clockwise, about the centre", "rotate:-3.5:inside", kWarps, lower_rotate,
          required(number("degrees", "Multiples of 90 move the samples exactly", 0, -360, 360)),
          word<TurnedSize>(
              "size", "Holds the whole picture (the default), keeps the size, or crops away all new area",
              {"all", "same", "inside"}),
          kernel);
  rotate.refine = [kTurns](std::span<const Argument> arguments, Filter& filter) {
    const double period = value_of<TurnedSize>(arguments[1]) == TurnedSize::all ? 90 : 180;
    if (std::fmod(value_of<double>(arguments[0]), period) == 0) filter.effect = kTurns;
  };
  return {
      rotate,
      row("mirror", "Swaps left and right, or top and bottom", "mirror", kTurns, lower_mirror,
          word<Axis>("axis", "x, the default, swaps left and right", {"x", "y"})),
      row("deskew", "Levels the lines of a page", "deskew gray sauvola",
          {computed, kLevel, kReshapes | kFindsLayout}, lower_deskew,
          number("limit", "A page that is skewed by more degrees is left alone", 15, 0, 45, Kind::positive),
          kernel),
      row("warp", "Makes a rectangle of four corners, in perspective", "warp:30,20,230,40,220,150,10,140",
          kWarps, lower_warp,
          required(number<Corners>("corners", "x and y of each, in pixels, clockwise from the top left", 0, 0,
                                   limits::kImageSide, Kind::corners)),
          number<ResizeBox>("size", "The result's size; by default, that of the longer sides", 0, 1,
                            limits::kImageSide, Kind::box),
          kernel),
      overlay_row(),
  };
}

}  // namespace imgfilt::catalogue
