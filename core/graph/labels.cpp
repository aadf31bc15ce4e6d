// The builder's rules for labels. New labels are u32. While a graph is built they pass for floats, as all
// wide numbers do (core/plan/ranked.h), and only filters that pick samples or find objects may read them. For
// any other filter they become real floats first.

#include "core/base/error.h"
#include "core/graph/builder.h"

namespace imgfilt {
namespace {

/// Floats hold every whole number up to this one.
constexpr double kLargestExactFloat = 0x1p24;

/// A bright colour. Hues are a golden angle apart, so labels with close numbers, which are often neighbours,
/// differ most.
std::array<std::uint8_t, 3> color_of_label(std::uint32_t label) {
  if (label == 0) return {};
  const auto turn = [label](std::uint32_t step) { return static_cast<float>(label * step) * 0x1p-32F; };
  const float hue = 6 * turn(0x9E3779B9);
  const float saturation = 0.5F + 0.5F * turn(0xC13FA9A9);
  const float value = 255 - 90 * turn(0x91E10DA5);
  const auto level = [&](float offset) {
    const float sector = hue + offset - (hue + offset >= 6 ? 6.0F : 0.0F);
    return to_sample<std::uint8_t>(value *
                                   (1 - saturation * std::clamp(std::min(sector, 4 - sector), 0.0F, 1.0F)));
  };
  return {level(5), level(3), level(1)};
}

template <class Number>
void convert_row(LabelForm form, ConstBand source, Band target, int y) {
  const Number* labels = source.row<Number>(y);
  const int count = source.shape.row_samples();
  if (form == LabelForm::colors) {
    std::array<std::uint8_t, 3> color{};
    for (int x = 0; x < source.shape.width; ++x) {
      if (x == 0 || labels[x] != labels[x - 1])
        color = color_of_label(
            is_nan(labels[x]) ? 0 : static_cast<std::uint32_t>(static_cast<std::int64_t>(labels[x])));
      std::ranges::copy(color, target.row<std::uint8_t>(y) + 3 * x);
    }
  } else if (form == LabelForm::numbers) {
    std::transform(labels, labels + count, target.row<std::uint32_t>(y),
                   [](Number one) { return one > 0 ? static_cast<std::uint32_t>(one) : 0; });
  } else {
    if (static_cast<double>(*std::max_element(labels, labels + count)) > kLargestExactFloat)
      throw RunError(
          "it has labels above {}, which floats would confuse; remove small objects with sieve before they "
          "are labelled",
          kLargestExactFloat);
    std::transform(labels, labels + count, target.row<float>(y),
                   [](Number one) { return static_cast<float>(one); });
  }
}

}  // namespace

bool GraphBuilder::computes_with_labels(const Filter& filter) const {
  const Effect& effect = filter.effect;
  const bool picks = effect.fidelity <= Fidelity::picked
                         ? effect.has(kHomogeneous | kReshapes)
                         : effect.has(kReshapes) && !effect.has(kUsesWhite | kJoinsSlices);
  return meaning_of(result_).kind == Meaning::Kind::labels && !picks &&
         (!effect.has(kFindsObjects) || effect.has(kRegional));
}

void GraphBuilder::convert_labels(LabelForm form, Meaning::Kind kind) {
  const auto convert = [form, kind](GraphBuilder& builder) {
    Meaning& meaning = builder.meaning();
    const Recoloring apply = [form, wide = meaning.wide](ConstBand source, Band target) {
      const auto convert_rows = [&]<class Number>(Number) {
        for (int y = target.rows.begin; y < target.rows.end; ++y)
          convert_row<Number>(form, source, target, y);
      };
      wide ? wide->with_type(convert_rows) : with_file_sample_type(source.shape.format.type, convert_rows);
    };
    const bool is_shown = form == LabelForm::colors;
    if (is_shown && builder.format().channels() > 1)
      throw RunError("it has labels in several channels, and colours can show only one", Hint::write_tiff);
    builder.add(Recolor{apply, is_shown                    ? "the labels to colours"
                               : form == LabelForm::floats ? "the labels to floats"
                                                           : "the labels back to u32"},
                is_shown ? PixelFormat{SampleType::u8, Color::rgb}
                         : PixelFormat{SampleType::f32, builder.format().color});
    builder.drop_voids();
    meaning.kind = kind;
    meaning.wide = form == LabelForm::numbers ? std::optional(kLabelNumbers) : std::nullopt;
    meaning.white = meaning.full_scale = std::nullopt;
    meaning.is_remixed = meaning.is_remixed || is_shown;
    if (is_shown) meaning.color_space = {};
  };
  lower({{}, convert, {Fidelity::computed, kNoUnit}});
}

}  // namespace imgfilt
