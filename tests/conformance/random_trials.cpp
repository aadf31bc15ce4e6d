#include <fmt/ranges.h>

#include <cstdlib>

#include "core/base/error.h"
#include "core/filters/catalogue.h"
#include "tests/conformance/trial.h"

namespace imgfilt::test {
namespace {

std::uint64_t seed_shift() {
  const char* text = std::getenv("IMGFILT_SEED");
  return text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
}

std::string random_value(std::string_view filter, const Parameter& parameter, Dice& dice) {
  using Kind = Parameter::Kind;
  const auto side = [&] { return dice.pick({1, 3, 3, 3, 5, 5, 7, 9, 11, 13}); };
  const auto positive = [&] { return dice.pick({0.1, 0.3, 0.5, 0.8, 1.0, 1.3, 2.0, 3.7}); };
  if (filter == "unsharp" && parameter.name == "sigma") return fmt::to_string(positive());
  if (parameter.name == "percent") return fmt::to_string(dice.between(0, 100));
  if (parameter.name == "low") return fmt::to_string(dice.pick({0.0, 0.02, 0.3}));
  if (parameter.name == "high" && parameter.greatest == 100) return fmt::to_string(dice.pick({1, 60, 100}));
  if (parameter.name == "high") return fmt::to_string(dice.pick({0.3, 0.8, 2.0}));
  switch (parameter.kind) {
    case Kind::flat_size:
    case Kind::size: {
      const int width = side();
      return fmt::format("{}x{}", width, dice.one_in(2) ? width : side());
    }
    case Kind::scales:
    case Kind::sigmas:
      if (const double x = dice.one_in(4) ? 0 : positive(); dice.one_in(2))
        return fmt::format("{}x{}", x, positive());
      return fmt::format("{}{}", positive(), dice.one_in(4) ? "x0" : "");
    case Kind::odd: return fmt::to_string(dice.pick({3, 5}));
    case Kind::whole: return fmt::to_string(dice.between(1, 3));
    case Kind::spread: return dice.one_in(3) ? "@1 2 0; 0 3 1" : fmt::to_string(dice.pick({0.3, 1.0}));
    case Kind::positive: return fmt::to_string(positive());
    case Kind::number: return fmt::format("{}", dice.pick({0.0, 0.02, 0.2, 0.5, 1.0}));
    case Kind::rectangle:
    case Kind::box:
    case Kind::canvas:
    case Kind::length:
    case Kind::corners:
    case Kind::image:
    case Kind::shape:
    case Kind::word: break;
  }
  return std::string(
      parameter
          .words[static_cast<std::size_t>(dice.between(0, static_cast<int>(parameter.words.size()) - 1))]);
}

std::string random_leaf(Dice& dice, PixelFormat format, bool whole, bool names_channels) {
  if (dice.one_in(4))
    return whole ? dice.pick({"0", "1", "3", "40", "white", "300"})
                 : dice.pick({"0", "0.5", "-2.5", "1e30", "2", "white", "width", "x", "y"});
  std::string name = names_channels ? fmt::format("c{}", dice.between(0, format.channels() - 1)) : "v";
  if (dice.one_in(6)) name = names_channels || whole || dice.one_in(2) ? "one" : "like";
  return dice.one_in(2) ? name : fmt::format("{}[{},{}]", name, dice.between(-3, 3), dice.between(-2, 2));
}

std::string random_term(Dice& dice, PixelFormat format, bool whole, bool names_channels, int depth) {
  if (depth == 0 || dice.one_in(8)) return random_leaf(dice, format, whole, names_channels);
  const char* pattern =
      dice.pick({"({} + {})", "({} - {})", "({} * {})", "-{}", "abs({})", "abs({} - {})", "min({}, {})",
                 "max({}, {}, {})", "clamp({}, {}, {})", "({} < {})", "({} >= {})", "({} == {})",
                 "({} != {})", "({} && {})", "({} || !{})", "({} > {} ? {} : 7)", "median(v, 3)"});
  if (!whole && dice.one_in(2)) {
    pattern = dice.pick({"({} / {})", "floor({} / 3)", "round({} / 2)", "sqrt({})", "pow({}, {} / white)",
                         "exp({} / white)", "log({})", "atan2({}, {})", "({})[1,-1]", "box({}, 3x5)",
                         "emboss({})", "erode({}, border=wrap)", "invert({})", "image_max({})",
                         "image_mean({})", "normalize({})"});
  }
  if (names_channels && std::string_view(pattern).starts_with("median")) pattern = "median(c0, 3)";
  std::string operands[3];
  for (int place = 0; place < std::ranges::count(std::string_view(pattern), '{'); ++place)
    operands[place] = random_term(dice, format, whole, names_channels, depth - 1);
  return fmt::format(fmt::runtime(pattern), operands[0], operands[1], operands[2]);
}

}  // namespace

std::string random_expression(Dice& dice, PixelFormat format, bool whole) {
  const int parts = dice.one_in(4) ? dice.between(1, 4) : 0;
  std::string text = fmt::format("={}", random_term(dice, format, whole, parts > 0, dice.between(1, 4)));
  for (int part = 1; part < parts; ++part)
    text += fmt::format(", {}", random_term(dice, format, whole, true, 2));
  return text;
}

std::string random_resize(Dice& dice) {
  const int width = dice.pick({1, 2, 15, 16, 17, 63, 65, 130});
  const int height = dice.pick({1, 3, 4, 15, 17, 40});
  return fmt::format("resize:{}x{}:exact:{}", width, height,
                     dice.pick({"lanczos", "lanczos", "cubic", "linear", "box", "nearest"}));
}

std::string random_warp(Dice& dice, Size image) {
  const char* const kernel = dice.pick({"cubic", "cubic", "linear", "lanczos", "nearest"});
  if (dice.one_in(2)) {
    const double degrees = dice.pick({-171.0, -45.0, -3.3, 0.2, 7.0, 30.0, 88.0, 130.0});
    return fmt::format("rotate:{}:{}:{}", degrees, dice.pick({"all", "same", "inside"}), kernel);
  }
  std::vector<double> corners;
  for (const auto& [x, y] : {std::pair(0, 0), std::pair(1, 0), std::pair(1, 1), std::pair(0, 1)}) {
    corners.push_back(image.width * (x + dice.between(-20, 20) / 100.0));
    corners.push_back(image.height * (y + dice.between(-20, 20) / 100.0));
  }
  return fmt::format("warp:{}:size={}%:{}", fmt::join(corners, ","), dice.pick({40, 100, 100, 170}), kernel);
}

std::string random_region(Dice& dice, Size image) {
  if (dice.one_in(3)) return dice.pick({"@hard", "@soft"});
  std::vector<std::string> rectangles(static_cast<std::size_t>(dice.between(1, 3)));
  for (std::string& rectangle : rectangles) {
    const std::array numbers{dice.between(2, image.width / 2 + 2), dice.between(2, image.height / 3 + 2),
                             dice.between(-1, image.width - 1), dice.between(-1, image.height - 1)};
    rectangle = fmt::format("{}x{}{:+}{:+}", numbers[0], numbers[1], numbers[2], numbers[3]);
  }
  return fmt::to_string(fmt::join(rectangles, ","));
}

std::string random_volume_filter(Dice& dice) {
  const int width = dice.pick({1, 3, 3, 5, 9});
  const int height = dice.pick({1, 3, 3, 5});
  const std::string size = fmt::format("{}x{}x{}", width, height, dice.pick({3, 3, 5, 7}));
  const std::string window = fmt::format("{}:shape={}", size, dice.pick(kWindowShapeNames));
  const double across = dice.pick({0.0, 0.6, 1.5});
  const std::string sigmas = fmt::format("{0}x{0}x{1}", across, dice.pick({0.3, 0.7, 1.2}));
  const char* pattern =
      dice.pick({"box:{0}", "median:{0}", "percentile:20:{0}", "dilate:{0}", "open:{0}", "tophat:{0}",
                 "morph-gradient:{0}", "majority:{0}", "stddev:{0}", "outliers:size={0}", "gaussian:{1}",
                 "gaussian:{1}", "unsharp:{1}", "dog:{1}:1x1x1", "log:{1}", "deconvolve:{1}:2",
                 "=abs(v[0,0,1] - v[1,0,-2])", "=v - median(v, {2})[0,1,1]"});
  return fmt::format(fmt::runtime(pattern), window, sigmas, size);
}

float random_nodata(Dice& dice, SampleType type) {
  return is_integer(type) ? dice.pick({0.0F, 100.0F, static_cast<float>(white_of(type))})
                          : dice.pick({0.0F, -9999.0F, 0.5F, NAN});
}

Dice::Dice(std::uint64_t seed) : engine_(seed + (seed_shift() << 32)) {}

Trial random_trial(Dice& dice) {
  Trial trial;
  if (!dice.one_in(4)) trial.settings.border = dice.pick(kBorders);
  if (dice.one_in(2)) trial.settings.range = dice.pick({RangeMode::abs, RangeMode::shift, RangeMode::fit});
  if (dice.one_in(2))
    trial.settings.alpha = dice.pick({AlphaMode::weight, AlphaMode::keep, AlphaMode::plain});
  trial.settings.flip = dice.one_in(4);
  trial.shape.format.type = dice.one_in(4) ? SampleType::u8 : dice.pick(kFileTypes);
  trial.shape.format.color = dice.pick(kColors);
  // Rows end just before, at and just after the end of a vector or a block of them.
  const int samples = dice.pick({16, 32, 48, 64, 96, 128, 192, 256, 512});
  trial.shape.width =
      dice.one_in(3) ? dice.between(1, 9) : samples / trial.shape.format.channels() + dice.between(-1, 1);
  trial.shape.height = dice.one_in(2) ? dice.between(1, 5) : dice.between(6, 37);
  trial.content =
      dice.pick({Content::noise, Content::noise, Content::extremes, Content::smooth, Content::special});
  return trial;
}

std::string random_kernel(Dice& dice) {
  const bool is_3x3 = dice.one_in(3);
  const int width = is_3x3 ? 3 : dice.pick({1, 1, 2, 3, 4, 5, 7, 11});
  const int height = is_3x3 ? 3 : dice.pick({1, 1, 2, 3, 4, 5, 7, 11});
  const bool is_separable = dice.one_in(4);
  const bool is_mirrored = dice.one_in(3);
  const int largest =
      is_separable ? dice.pick({1, 3, 20, 300}) : dice.pick({1, 2, 5, 20, 130, 3000, 40000, 9000000});
  const int least = dice.one_in(2) ? -largest : dice.between(0, 1);
  const char* const unit = dice.pick({"", "", "", "", "", "/7", "/360", "e-1", ".123456", "e-7"});

  const auto random_line = [&](int length) {
    std::vector<int> line(static_cast<std::size_t>(length));
    for (int& weight : line) weight = dice.between(least, largest);
    if (is_mirrored) std::copy_n(line.begin(), length / 2, line.rbegin());
    return line;
  };
  const std::vector<int> factors = random_line(width);
  std::string cells;
  std::int64_t sum = 0;
  for (const int row_factor : random_line(height)) {
    for (const int weight : is_separable ? factors : random_line(width)) {
      const int cell = is_separable ? weight * row_factor : width == 1 ? row_factor : weight;
      cells += fmt::format("{}{} ", cell, unit);
      sum += cell;
    }
    cells += ";";
  }
  std::string text = cells;
  if (dice.one_in(4)) {
    const int anchor_x = dice.between(0, width - 1);
    text = fmt::format("{}x{}+{}+{}: {}", width, height, anchor_x, dice.between(0, height - 1), cells);
  }
  if (sum != 0 && *unit != '.' && !dice.one_in(3)) return text + " / sum";
  return fmt::format("{} / {}", text, dice.pick({1, 1, 2, 3, -4, 7, 16, 255, 1000, 8193, 65537}));
}

std::string random_shape(Dice& dice, int largest_side) {
  const int width = dice.between(1, largest_side);
  const int cells = width * dice.between(1, largest_side);
  const int surely = dice.between(0, cells - 1);
  const int gaps = dice.pick({1, 2, 3, 10});
  std::string text = "@";
  for (int cell = 0; cell < cells; ++cell)
    text += fmt::format("{}{}", cell != surely && dice.one_in(gaps) ? 0 : 1,
                        cell % width == width - 1 ? ";" : " ");
  return text;
}

std::string random_filter(Dice& dice) {
  if (dice.one_in(6)) return random_kernel(dice);
  const std::vector<CatalogueEntry>& catalogue = filter_catalogue();
  const CatalogueEntry& entry =
      catalogue[static_cast<std::size_t>(dice.between(0, static_cast<int>(catalogue.size()) - 1))];
  if (entry.name == "levels")
    return fmt::format("levels:{}:{}", dice.pick({0.0, 0.2}), dice.pick({0.7, 1.0}));
  // These have random cases of their own.
  if (entry.purpose == "Size" || entry.purpose == "Turn and overlay" || entry.purpose == "Objects" ||
      entry.name == "fill-voids" || entry.name == "rgb")
    return random_filter(dice);
  std::string text(entry.name);
  for (const Parameter& parameter : entry.parameters) {
    // The defaults of these would keep the reference busy.
    const bool is_costly = parameter.kind == Parameter::Kind::odd || parameter.fallback >= 10;
    if (is_costly || !dice.one_in(parameter.words.empty() ? 5 : 2)) {
      text += fmt::format(":{}={}", parameter.name, random_value(entry.name, parameter, dice));
    }
  }
  if (dice.one_in(8)) text += fmt::format(":border={}", dice.pick(kBorderNames));
  if (dice.one_in(12)) text += fmt::format(":range={}", dice.pick(kRangeNames));
  if (dice.one_in(12)) text += fmt::format(":alpha={}", dice.pick(kAlphaNames));
  return text;
}

}  // namespace imgfilt::test
