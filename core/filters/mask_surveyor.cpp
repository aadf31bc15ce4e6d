#include "core/filters/mask_surveyor.h"

namespace imgfilt {

MaskSurveyor::MaskSurveyor(const Shape& shape, std::optional<float> nodata)
    : shape_(shape),
      nodata_(nodata.value_or(NAN)),
      across_(divide_up(shape.width, kBlock)),
      is_bright_(static_cast<std::size_t>(across_) *
                 static_cast<std::size_t>(divide_up(shape.height, kBlock))),
      is_visible_(is_bright_) {
  survey_.greatest.resize(static_cast<std::size_t>(shape.format.color_channels()));
}

template <class Sample>
void MaskSurveyor::include(const Sample* pixel, int count, std::size_t block) {
  const auto note = [&](MaskSurvey::Levels& levels, std::vector<bool>& is_lit, float level) {
    levels.least = std::min(levels.least, level);
    levels.greatest = std::max(levels.greatest, level);
    levels.counts[to_sample<std::uint8_t>(level * static_cast<float>(255.0 / kWhite<Sample>))] += count;
    if (level > 0) levels.least_lit = std::min(levels.least_lit, level), is_lit[block] = true;
  };
  float brightest = 0;
  for (float& greatest : survey_.greatest) {
    const auto sample = static_cast<float>(*pixel++);
    if (sample != nodata_ && sample > 0)
      greatest = std::max(greatest, sample), brightest = std::max(brightest, sample);
  }
  note(survey_.brightest, is_bright_, brightest);
  if (!shape_.format.has_alpha()) return;
  note(survey_.alpha, is_visible_, *pixel > 0 ? static_cast<float>(*pixel) : 0);
  survey_.has_misleading_color |= (*pixel > 0) != (brightest > 0);
}

void MaskSurveyor::absorb(ConstBand band) {
  const int channels = shape_.format.channels();
  with_file_sample_type(shape_.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      for (int column = 0; column < across_; ++column) {
        const Sample* const first = band.row<Sample>(y) + column * kBlock * channels;
        const int count = std::min(kBlock, shape_.width - column * kBlock);
        // Most of a mask is plain, and there one pixel stands for a run.
        const bool is_plain =
            std::memcmp(first, first + channels,
                        static_cast<std::size_t>(count - 1) * shape_.format.pixel_bytes()) == 0;
        for (int x = 0; x < (is_plain ? 1 : count); ++x)
          include(first + x * channels, is_plain ? count : 1,
                  static_cast<std::size_t>(std::int64_t{y / kBlock} * across_ + column));
      }
    }
  });
}

std::vector<Region> MaskSurveyor::regions_of(const std::vector<bool>& is_lit) const {
  std::vector<Region> regions;
  for (std::size_t block = 0; block < is_lit.size(); ++block) {
    if (!is_lit[block]) continue;
    const auto column = static_cast<int>(block) % across_;
    const Region own = all_of(shape_.size())
                           .within({Span{0, kBlock}.moved(column * kBlock),
                                    Span{0, kBlock}.moved(static_cast<int>(block) / across_ * kBlock)});
    if (column == 0 || !is_lit[block - 1]) regions.push_back(own);
    regions.back().columns.end = own.columns.end;
  }
  return regions;
}

MaskSurvey MaskSurveyor::finish() {
  survey_.brightest.lit = regions_of(is_bright_);
  survey_.alpha.lit = regions_of(is_visible_);
  return std::move(survey_);
}

}  // namespace imgfilt
