// Finds the plain margin around what an image shows.

#include "core/global/measure.h"

namespace imgfilt {
namespace {

/// Voids and NaN count as this, so they match one another and nothing else.
constexpr float kVoid = std::numeric_limits<float>::lowest();

/// The least and the greatest sample of each channel, in each of some rows or columns.
struct Extremes {
  void resize(int lines, int new_channels) {
    channels = static_cast<std::size_t>(new_channels);
    least.assign(static_cast<std::size_t>(lines) * channels, INFINITY);
    greatest.assign(least.size(), -INFINITY);
  }
  int lines() const { return static_cast<int>(least.size() / channels); }
  std::size_t first_of(int line) const { return static_cast<std::size_t>(line) * channels; }

  std::vector<double> middle_of(int line) const {
    std::vector<double> color;
    for (std::size_t at = first_of(line); color.size() < channels; ++at)
      color.push_back((double{least[at]} + greatest[at]) / 2);
    return color;
  }
  double distance(int line, const std::vector<double>& color) const {
    double most = 0;
    for (std::size_t at = first_of(line); const double level : color) {
      most = std::max({most, level - least[at], greatest[at] - level});
      ++at;
    }
    return most;
  }

  std::size_t channels = 1;
  std::vector<float> least;
  std::vector<float> greatest;
};

/// All frames that it is given are taken together.
class LineExtremes final : public FrameSink {
 public:
  explicit LineExtremes(MemoryLease& memory) : memory_(memory) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    nodata_ = nodata.value_or(NAN);
    if (!rows.least.empty()) return {};
    const int channels = shape.format.channels();
    memory_.take(2 * sizeof(float) * static_cast<std::size_t>(channels) *
                     static_cast<std::size_t>(2 * shape.width + shape.height),
                 "finding the margins");
    if (memory_.is_rehearsal()) return {};
    rows.resize(shape.height, channels);
    columns.resize(shape.width, channels);
    return {};
  }

  void write(ConstBand band, const Block& /*block*/) override {
    const auto count = static_cast<std::size_t>(band.shape.row_samples());
    std::vector<float> least(count);
    std::vector<float> greatest(count);
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
        std::transform(band.row<Sample>(y), band.row<Sample>(y) + count, least.begin(),
                       [nodata = nodata_](Sample sample) {
                         const auto value = static_cast<float>(sample);
                         return value != nodata && std::fabs(value) < INFINITY ? value : kVoid;
                       });
      });
      include(columns.least.data(), columns.greatest.data(), least.data(), least.data(), count);
      // Folding the row onto itself keeps the channels apart, in loops that are vectorised.
      const float* highs = least.data();
      for (std::size_t pixels = count / rows.channels; pixels > 1; pixels = (pixels + 1) / 2) {
        const std::size_t kept = (pixels + 1) / 2 * rows.channels;
        if (highs != greatest.data()) std::copy_n(highs, kept, greatest.data());
        include(least.data(), greatest.data(), least.data() + kept, highs + kept, pixels / 2 * rows.channels);
        highs = greatest.data();
      }
      include(&rows.least[rows.first_of(y)], &rows.greatest[rows.first_of(y)], least.data(), highs,
              rows.channels);
    }
  }

  Extremes rows;
  Extremes columns;

 private:
  static void include(float* least, float* greatest, const float* lows, const float* highs,
                      std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) greatest[i] = std::max(greatest[i], highs[i]);
    for (std::size_t i = 0; i < count; ++i) least[i] = std::min(least[i], lows[i]);
  }

  MemoryLease& memory_;
  float nodata_ = NAN;
};

double range_of(const Extremes& lines) {
  double least = INFINITY;
  double greatest = -least;
  for (const std::vector<float>* ends : {&lines.least, &lines.greatest}) {
    for (const double end : *ends) {
      if (end != kVoid) least = std::min(least, end), greatest = std::max(greatest, end);
    }
  }
  return std::max(greatest - least, 0.0);
}

}  // namespace

Region within_margins(const Feed& feed, std::optional<double> tolerance, MemoryLease& memory) {
  MemoryLease own(&memory);
  LineExtremes image(own);
  feed(image);
  if (image.rows.least.empty()) return {};
  const std::array<std::pair<const Extremes*, int>, 4> edges{{{&image.rows, 0},
                                                              {&image.columns, 0},
                                                              {&image.rows, image.rows.lines() - 1},
                                                              {&image.columns, image.columns.lines() - 1}}};
  // The margin has the colour of one of the four outermost lines: that which most of them have.
  std::vector<double> color;
  double reach = 0;
  std::ptrdiff_t most = 0;
  const double range = range_of(image.rows);
  for (const auto& [lines, line] : edges) {
    const std::vector<double> middle = lines->middle_of(line);
    // The default allows for twice the noise that the line shows. Beside a clean margin, even a faint object
    // counts.
    const double noise = lines->distance(line, middle);
    const double own_reach =
        tolerance.value_or(noise > 0 ? std::clamp(2 * noise, range / 100, range / 10) : 0);
    const auto alike = std::ranges::count_if(
        edges, [&](const auto& edge) { return edge.first->distance(edge.second, middle) <= own_reach; });
    if (alike > most) color = middle, reach = own_reach, most = alike;
  }
  const auto content_of = [&](const Extremes& lines) {
    Span kept{0, lines.lines()};
    while (most > 0 && !kept.empty() && lines.distance(kept.begin, color) <= reach) ++kept.begin;
    while (most > 0 && !kept.empty() && lines.distance(kept.end - 1, color) <= reach) --kept.end;
    return kept;
  };
  return {content_of(image.columns), content_of(image.rows)};
}

}  // namespace imgfilt
