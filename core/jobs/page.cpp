#include "core/jobs/page.h"

#include "core/formats/color/color_space.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/tiff/georeferencing.h"
#include "core/plan/ranked.h"

namespace imgfilt {
namespace {

/// Whether a band of premultiplied floats has colour where alpha is 0, as fire and glows do.
bool any_light_without_alpha(ConstBand band) {
  const int colors = band.shape.format.color_channels();
  for (int y = band.rows.begin; y < band.rows.end; ++y) {
    const auto* pixel = band.row<float>(y);
    for (int x = 0; x < band.shape.width; ++x, pixel += colors + 1) {
      if (pixel[colors] == 0 && std::any_of(pixel, pixel + colors, [](float light) { return light != 0; }))
        return true;
    }
  }
  return false;
}

/// Filters can leave out voids or transparent pixels, but not both. So in an image that has both, hidden
/// colour is read as void.
void make_hidden_color_void(Band band, float nodata) {
  const int colors = band.shape.format.color_channels();
  with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      auto* pixel = band.row<Sample>(y);
      for (int x = 0; x < band.shape.width; ++x, pixel += colors + 1) {
        if (pixel[colors] == 0) std::fill_n(pixel, colors, static_cast<Sample>(nodata));
      }
    }
  });
}

/// The largest JPEG scale denominator at which the decoded image is still no smaller than the resize's
/// target. The decoder rounds each side up, which stretches the picture, so a denominator is also ruled out
/// if that would move the far edge by more than half a pixel of the result.
int scale_denominator_for(const Graph& resize) {
  const auto suits = [](int factor, int from, int to) {
    return from / to >= std::max(factor, 2 * (round_up(from, factor) - from));
  };
  const Shape result = resize.output();
  int factor = 8;
  while (factor > 1 && !(suits(factor, resize.input.width, result.width) &&
                         suits(factor, resize.input.height, result.height)))
    factor /= 2;
  return factor;
}

}  // namespace

Nodata nodata_of(const Header& header, const FileSettings& settings) {
  if (!settings.nodata) return header.nodata;
  const Nodata given = *settings.nodata;
  const StoredType type = header.stored_type();
  if (!given || !type.is_packed() || !type.holds(*given)) return given;
  return std::round(*given * header.meaning.white_level(header.shape.format.type) / type.greatest());
}

FrameFacts facts_of(const Header& header, const FileSettings& settings) {
  FrameFacts facts{.meaning = header.meaning, .full_size = header.full_size};
  if (const std::optional<Resolution>& resolution = header.metadata.resolution;
      resolution && is_oblong(*resolution))
    facts.pixel_aspect = resolution->y / resolution->x;
  if (settings.keeps_indices) facts.meaning.kind = Meaning::Kind::classes;
  const SampleType type = header.shape.format.type;
  const Nodata nodata = nodata_of(header, settings);
  // Rows of i32 or f64 only carry the bits of a copy, so they need no rules for voids.
  if (nodata && !StoredType::of(type).exceeds_f32() && holds_value(type, *nodata))
    facts.nodata = to_sample<float>(*nodata);
  facts.to_srgb = [own = std::make_shared<const Header>(header)](PixelFormat format) {
    return recoloring_to_srgb(*own, format);
  };
  return facts;
}

Page::Page(std::vector<Plane> planes, AsStored as_stored, DecodeSettings decoding, const Recipe& recipe,
           const FileSettings& settings, MemoryLease& memory)
    : planes_(std::move(planes)), as_stored_(as_stored), decoding_(decoding), file_memory_(memory) {
  decoding_.nodata = settings.nodata;
  decoding_.leaves_turn =
      planes_.size() == 1 && !recipe.filters.empty() && recipe.filters[0].effect.has(kTakesTurnLater);
  open();
  if (!recipe.filters.empty() && recipe.filters[0].effect.has(kLetsDecoderShrink) &&
      document().format().capacity.holds(Container::jpeg)) {
    decoding_.scale_denominator =
        scale_denominator_for(recipe.before(1).graph_for(picture_->header().shape, {}));
    open();
  }
  header = picture_->header();
  facts = facts_of(header, settings);
  facts.memory = &memory;
  facts.orientation = picture_->left_turn();
  voids_hidden_color_ = facts.nodata && shape().format.has_alpha() && !header.meaning.is_premultiplied &&
                        recipe.settings.alpha == AlphaMode::automatic &&
                        recipe.effect().fidelity > Fidelity::moved;
  if (shape().format.type == SampleType::f32 && recipe.effect().has(kClipsFloats)) {
    const Graph graph = graph_of(recipe);
    const auto clipping = std::ranges::find_if(
        graph.nodes, [&](const Node& node) { return recipe.filters[node.filter].effect.has(kClipsFloats); });
    if (clipping != graph.nodes.end()) clipping_filter = clipping->filter;
    floats.begin_frame(shape(), facts.nodata);
  }
  if (!voids_hidden_color_ && !clipping_filter) in_memory = picture_->in_memory();
}

void Page::rank_numbers(const Header& as_floats, const FileSettings& settings) {
  // Only a reading as floats looks for the NaN in a map.
  if (!header.nodata) header.nodata = as_floats.nodata;
  const Nodata nodata = nodata_of(header, settings);
  const bool nan_is_void = nodata && (is_nan(*nodata) || (is_map(header.metadata) && !settings.nodata));
  facts.meaning.wide = {header.stored_type().kind, shape().format.type, nodata, nan_is_void};
  if (nodata) facts.nodata = kRankedVoid;
}

void Page::open() {
  picture_.reset();
  picture_.emplace(planes_, memory_.emplace(&file_memory_), as_stored_, decoding_);
}

void Page::start_pass(bool is_last) {
  if (std::exchange(was_read_, true)) open();
  document().file().spool_rows(!is_last || is_read_again);
}

void Page::read(Band band) {
  picture_->read(band);
  if (voids_hidden_color_) make_hidden_color_void(band, facts.nodata.value());
  if (clipping_filter) floats.encode(band);
  const bool may_have_light = header.meaning.is_premultiplied && band.shape.format.type == SampleType::f32;
  has_light_without_alpha = has_light_without_alpha || (may_have_light && any_light_without_alpha(band));
}

}  // namespace imgfilt
