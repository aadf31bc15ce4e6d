#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "tests/support/images.h"

namespace imgfilt::test {

/// The same choices on every standard library, which its distributions do not promise.
class Dice {
 public:
  /// IMGFILT_SEED in the environment shifts every seed, to try new cases.
  explicit Dice(std::uint64_t seed);

  int between(int least, int greatest) {
    return least + static_cast<int>(engine_() % static_cast<std::uint64_t>(greatest - least + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }

  template <class Item, std::size_t kCount>
  Item pick(const Item (&items)[kCount]) {
    return items[engine_() % kCount];
  }

 private:
  std::mt19937_64 engine_;
};

struct Trial {
  std::vector<std::string> filters;
  FilterSettings settings;
  Shape shape;
  Content content = Content::noise;
  int samples_per_void = 0;  // if not 0, voids are also scattered this thinly
};

std::string describe(const Trial& trial);

/// Random settings, format, content and size, for filters that are yet to be named.
Trial random_trial(Dice& dice);
std::string random_kernel(Dice& dice);
/// As it follows `shape=`.
std::string random_shape(Dice& dice, int largest_side);
/// One that keeps the size.
std::string random_filter(Dice& dice);
std::string random_resize(Dice& dice);
/// A `rotate` or a `warp` that needs the operation Warp.
std::string random_warp(Dice& dice, Size image);
/// As it follows `region=`.
std::string random_region(Dice& dice, Size image);
/// One that reads other slices.
std::string random_volume_filter(Dice& dice);
float random_nodata(Dice& dice, SampleType type);
/// With its = sign, for an image of this format. With `whole`, it has only steps that keep numbers whole.
std::string random_expression(Dice& dice, PixelFormat format, bool whole);

/// Demands the reference's bytes of every subject, with random parts and strips, and no write outside the
/// rows.
void require_conformance(const Trial& trial, Dice& dice);
/// The filter on every sample type, with everything else random.
void require_on_all_types(const std::string& filter, Dice& dice, int width, int height);

}  // namespace imgfilt::test
