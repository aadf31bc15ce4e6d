#include "core/files/page.h"

#include "core/run/nodata.h"
#include "core/spelling.h"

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

}  // namespace

bool any_out_of_range(ConstBand band) {
  constexpr float kHalfLevel = 0.5F / 65535;
  return any_sample(
      band, [](auto sample) { return !(std::fabs(static_cast<float>(sample) - 0.5F) <= 0.5F + kHalfLevel); });
}

Page::Page(const Document& document, PageKey key, AsStored as_stored, const Recipe& recipe,
           const FileSettings& settings, MemoryLease& memory)
    : document_(document), key_(key), as_stored_(as_stored), file_memory_(memory) {
  open();
  header = picture_->header();
  header.nodata = settings.nodata.value_or(header.nodata);
  if (header.premultiplied) alpha_is = AlphaMeaning::premultiplied;
  if (!header.nodata && shape().format.type != SampleType::f32) return;
  const Graph graph = recipe.graph_for(*this);
  if (header.nodata) blind_to_nodata_ = first_blind_to_nodata(graph, recipe.filters);
  if (blind_to_nodata_ == nullptr) nodata = header.nodata;
  const auto clipping = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return recipe.filters[node.filter].is_among({"u8", "u16"});
  });
  if (clipping != graph.nodes.end() && shape().format.type == SampleType::f32)
    clipping_filter = clipping->filter;
}

void Page::open() {
  picture_.reset();
  picture_.emplace(document_, key_, memory_.emplace(&file_memory_), as_stored_);
}

void Page::start_pass(bool is_last) {
  if (std::exchange(was_read_, true)) open();
  if (is_last) document_.file().stop_spooling_rows();
}

void Page::read(Band band) {
  picture_->read(band);
  if (blind_to_nodata_ != nullptr && has_nodata(band, *header.nodata)) {
    throw RunError(fmt::format("it has nodata samples ({}), and {} would take them for values; only box, "
                               "gaussian, crop and copy leave them out",
                               *header.nodata, quote(blind_to_nodata_->text)),
                   Hint::ignore_nodata);
  }
  has_floats_out_of_range = has_floats_out_of_range || (clipping_filter && any_out_of_range(band));
  const bool may_have_light = header.premultiplied && band.shape.format.type == SampleType::f32;
  has_light_without_alpha = has_light_without_alpha || (may_have_light && any_light_without_alpha(band));
}

}  // namespace imgfilt
