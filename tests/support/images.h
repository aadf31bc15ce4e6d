#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/plan/run.h"

namespace imgfilt::test {

using Samples = std::vector<double>;

inline constexpr PixelFormat kRgb{SampleType::u8, Color::rgb};

/// `samples` are interleaved, row by row, and repeat until the image is full.
Image make_image(const Shape& shape, const Samples& samples);
Samples samples_of(ConstBand band);

enum class Content : std::uint8_t {
  noise,
  extremes,  // only black and white: the largest sums, and long runs of equal samples
  smooth,    // a ramp with a little noise, as photographs have
  special,   // floats of every kind; integers near black and white
};

Image make_image(const Shape& shape, Content content, std::uint64_t seed);

/// Each entry is a filter if it starts with a letter, else a kernel. `graph:SEED` is a `random_graph`. In a
/// filter, an @ is followed by a kernel itself instead of its file. After an =, it is an expression, which
/// may read the `side_image`s `one` and `like` if it keeps the size and channels of `shape`.
Recipe make_recipe(const std::vector<std::string>& filters, const FilterSettings& settings,
                   const Shape& shape);
Graph make_graph(const std::vector<std::string>& filters, const FilterSettings& settings, const Shape& shape);

/// `one` has one channel of u8, and `like` has the channels of the shape in u16.
Image side_image(std::string_view name, const Shape& shape);

inline Statistic maximum_of(Backend& backend, ConstBand band) {
  return backend.reduce(Statistic::Kind::maximum, band);
}

Image apply(Backend& backend, const std::vector<std::string>& filters, const Image& image,
            const FilterSettings& settings = {});
void apply(Backend& backend, const Recipe& recipe, const Image& image, FrameSink& sink,
           std::uint64_t memory = kNoMemoryLimit / 2);

/// `opened` counts how often a slice is read.
std::vector<Image> apply_to_volume(Backend& backend, const std::vector<std::string>& filters,
                                   const std::vector<Image>& slices, FilterSettings settings = {},
                                   int* opened = nullptr);

/// A few single samples, and a rectangle of whole pixels. If `samples_per_void` is given, that says how many
/// single samples.
void add_voids(Band band, float nodata, std::uint64_t seed, int samples_per_void = 0);

Backend& reference_backend();

constexpr Shape gray(int width, int height, SampleType type = SampleType::u8) {
  return {width, height, {type, Color::gray}};
}

inline constexpr SampleType kFileTypes[] = {SampleType::u8, SampleType::u16, SampleType::f32};
inline constexpr Border kBorders[] = {Border::replicate, Border::zero, Border::reflect, Border::reflect101,
                                      Border::wrap};
inline constexpr Color kColors[] = {Color::gray, Color::gray_alpha, Color::rgb, Color::rgba, Color::cmyk};

}  // namespace imgfilt::test
