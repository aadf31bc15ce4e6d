// What the filters with shaped windows, the denoisers and canny promise beyond their definitions.

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/filters/catalogue.h"
#include "core/global/edge_tiles.h"
#include "core/ops/similarity.h"
#include "tests/core/definitions.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

Image chained(const std::vector<std::string>& filters, const Image& image,
              const FilterSettings& settings = {}) {
  return apply(reference_backend(), filters, image, settings);
}

}  // namespace

TEST_CASE("shapes have the cells of their definitions") {
  CHECK(Window::centred(31, 31, WindowShape::disk).area() == 709);
  CHECK(Window::centred(31, 31, WindowShape::diamond).area() == 481);
  CHECK(Window::centred(31, 11, WindowShape::cross).area() == 41);
  for (const WindowShape shape : {WindowShape::disk, WindowShape::diamond, WindowShape::cross}) {
    CHECK(Window::centred(41, 1, shape) == Window::centred(41, 1));
    CHECK(Window::centred(1, 41, shape) == Window::centred(1, 41));
  }
}

TEST_CASE("a filter's own border, range and alpha hold for it alone") {
  const Image image = make_image({23, 9, {SampleType::u8, Color::rgba}}, Content::noise, 1);
  const FilterSettings chain{Border::reflect, RangeMode::abs, AlphaMode::keep};
  Image expected = chained({"box:5"}, image, {Border::wrap, RangeMode::abs, AlphaMode::plain});
  expected = chained({"laplacian"}, expected, {Border::reflect, RangeMode::shift, AlphaMode::keep});
  expected = chained({"gaussian"}, expected, {Border::wrap, RangeMode::abs, AlphaMode::keep});
  expected = chained({"sobel:x"}, expected, chain);
  const Image at_once =
      chained({"box:alpha=plain:5:border=wrap", "laplacian:range=shift", "gaussian:border=wrap", "sobel:x"},
              image, chain);
  CHECK_FALSE(first_difference(expected.band(), at_once.band()));
}

TEST_CASE("colour under alpha 0 reaches no visible pixel") {
  for (const SampleType type : kFileTypes) {
    const Shape shape{13, 9, {type, Color::rgba}};
    Samples plain = samples_of(make_image(shape, Content::noise, 2).band());
    Samples other = plain;
    for (std::size_t i = 0; i < plain.size(); i += 12) {
      plain[i + 3] = other[i + 3] = 0;
      std::fill_n(&other[i], 3, is_integer(type) ? white_of(type) : NAN);
    }
    for (const char* filter : {"bilateral:2:1", "guided:5", "nlmeans:1:3:5", "box:5:disk", "gaussian:2x0"}) {
      CAPTURE(filter, name_of(type));
      Samples first = samples_of(chained({filter}, make_image(shape, plain)).band());
      Samples second = samples_of(chained({filter}, make_image(shape, other)).band());
      for (std::size_t i = 0; i < plain.size(); i += 4) {
        for (Samples* result : {&first, &second}) std::fill_n(&(*result)[i], first[i + 3] == 0 ? 3 : 0, 0);
      }
      CHECK(first == second);
    }
  }
}

TEST_CASE("the weights of the denoisers are as near to a power of two as they claim") {
  double coarse = 0;
  double fine = 0;
  for (int step = 0; step < 100'000; ++step) {
    const float exponent = -2600.0F * static_cast<float>(step);
    const double truth = std::exp2(static_cast<double>(exponent) / SimilarityWeight::kUnit);
    coarse = std::max(coarse, std::fabs(SimilarityWeight::of<std::uint8_t>(exponent) / (3 * truth) - 1));
    fine = std::max(fine, std::fabs(SimilarityWeight::of<float>(exponent) / truth - 1));
  }
  CHECK(coarse < 0.0035);
  CHECK(fine < 3e-6);
}

TEST_CASE("the denoisers are within a level at their usual sizes") {
  const std::pair<const char*, Definition> filters[] = {
      {"bilateral", define::bilateral(2, 0.1L)},
      {"bilateral:4:1", define::bilateral(4, 1)},
      {"guided", define::guided(define::square(9, 9), 0.1L)},
      {"nlmeans:search=7", define::nlmeans(0.04L, 7, 7)},
      {"nlmeans:0.8:search=7", define::nlmeans(0.8L, 7, 7)},
      {"deconvolve:1", define::deconvolve(1, {}, 10)}};
  for (const SampleType type : {SampleType::u8, SampleType::u16}) {
    for (const Content content : {Content::smooth, Content::extremes, Content::noise}) {
      const Image image = make_image(gray(24, 16, type), content, 3);
      for (const auto& [filter, definition] : filters) {
        CAPTURE(filter, name_of(type), content);
        CHECK(errors_of(chained({filter}, image).band(), definition(exact_copy(image.band()), {})).largest <
              1);
      }
    }
  }
}

TEST_CASE("bilateral is within a level on every spike and step of u8, at the limits of its 16-bit form") {
  Samples samples;
  for (int y = 0; y < 7; ++y) {
    for (int level = 0; level < 256; level += 3) {
      for (int x = 0; x < 8; ++x) samples.push_back(x == 0 && y == 0 ? 0 : level);
    }
  }
  const Image spikes = make_image(gray(688, 7), samples);
  for (double& sample : samples) sample = (&sample - samples.data()) % 8 < 3 ? 0 : sample;
  const Image steps = make_image(gray(688, 7), samples);
  for (const double tone : {0.001, 0.1, 0.2, 0.2486}) {
    for (const Image* image : {&spikes, &steps}) {
      const Image result = chained({fmt::format("bilateral:3:{}", tone)}, *image, {Border::reflect101});
      CHECK(errors_of(result.band(),
                      define::bilateral(3, tone)(exact_copy(image->band()), {Border::reflect101}))
                .largest < 1);
    }
  }
}

TEST_CASE("flatten's mean leaves out what is not finite, and canny keeps alpha") {
  CHECK(samples_of(
            chained({"flatten:0.01"}, make_image(gray(4, 1, SampleType::f32), {1, 0x1p-140, 5, INFINITY}))
                .band())[0] == 2);
  Samples step;
  for (int x = 0; x < 6; ++x) step.insert(step.end(), {x < 3 ? 0.0 : 200.0, 10.0 + x});
  for (const AlphaMode alpha : {AlphaMode::automatic, AlphaMode::plain}) {
    CHECK(samples_of(chained({"canny:0"}, make_image({6, 1, {SampleType::u8, Color::gray_alpha}}, step),
                             {.alpha = alpha})
                         .band()) == Samples{0, 10, 0, 11, 255, 12, 0, 13, 0, 14, 0, 15});
  }
}

TEST_CASE("canny finds the same edges at every depth") {
  const Image image = make_image(gray(150, 70), Content::smooth, 4);
  const Image expected = chained({"canny:0:0.1:0.19"}, image);
  CHECK(std::ranges::count(samples_of(expected.band()), 255) > 100);
  // The samples keep their values, so that f32 is exact for all three types.
  for (const SampleType type : {SampleType::u16, SampleType::f32}) {
    const double scale = 255 / white_of(type);
    const Image found = chained({fmt::format("canny:0:{}:{}", 0.1 * scale, 0.19 * scale), "u8"},
                                make_image(gray(150, 70, type), samples_of(image.band())));
    CHECK_FALSE(first_difference(expected.band(), found.band()));
  }
}

TEST_CASE("an edge is traced along a path that winds through every tile, in memory or from a file") {
  constexpr int kTiles = 12;
  constexpr int kSide = kTiles * EdgeTile::kSide;
  // Columns joined at alternate ends, with one gap. Only the right end of the path is strong.
  const auto is_candidate = [](int x, int y) {
    return x % 4 == 0 ? x != 100 || y != 300 : y == (x / 4 % 2 == 0 ? 0 : kSide - 1);
  };
  const auto is_edge = [&](int x, int y) { return is_candidate(x, y) && (x > 100 || (x == 100 && y > 300)); };
  const auto tile_of = [](int column, int row, const auto& holds) {
    EdgeTile::Bits bits{};
    for (int i = 0; i < 64 * 64; ++i)
      bits.at(static_cast<std::size_t>(i / 64)) |=
          std::uint64_t{holds(column * 64 + i % 64, row * 64 + i / 64)} << i % 64;
    return bits;
  };
  for (const std::uint64_t memory : {1U << 20, 1U << 16}) {
    MemoryBudget budget{memory};
    MemoryLease lease(budget);
    EdgeTiles tiles(kSide, kSide, lease);
    CHECK(tiles.are_all_in_memory() == (memory == 1U << 20));
    for (int i = 0; i < kTiles * kTiles; ++i) {
      EdgeTile& tile = tiles.at(i % kTiles, i / kTiles);
      tile = {tile_of(i % kTiles, i / kTiles, is_candidate),
              tile_of(i % kTiles, i / kTiles, [](int x, int y) { return x == kSide - 4 && y == 5; })};
      tile.flood();
    }
    tiles.trace();
    for (int i = 0; i < kTiles * kTiles; ++i)
      REQUIRE(tiles.at(i % kTiles, i / kTiles).edges == tile_of(i % kTiles, i / kTiles, is_edge));
  }
}

TEST_CASE("a size, shape or parameter that makes no sense is refused, with what is allowed") {
  const std::pair<const char*, const char*> refusals[] = {
      {"erode:4x3", "odd whole number"},
      {"erode:3x", "two as in 5x3"},
      {"erode:3x3x3x3", "three as in 5x5x3"},
      {"erode:3x2003", "limit of 2001"},
      {"median:257x1", "limit of 255"},
      {"erode:shape=circle", "square, disk, diamond, cross or @FILE"},
      {"erode:shape=@0 0; 0 0", "only zeros"},
      {"erode:5:shape=@1 1 1", "file is 3x1"},
      {"guided:shape=disk", "does not take"},
      {"gaussian:0x0", "above 0"},
      {"percentile:101", "limit of 100"},
      {"bilateral:51", "limit of 50"},
      {"bilateral:2:0", "above 0"},
      {"nlmeans:search=1001", "limit of 101"},
      {"nlmeans:patch=4", "odd whole number"},
      {"deconvolve:1:1000000", "limit of 200"},
      {"deconvolve:1:2.5", "whole number"},
      {"deconvolve:20:100", "limit of 2000"},
      {"deconvolve:@1 -1 1", "none below"},
      {"canny:1:0.5:0.2", "may not be above high"},
      {"box:border=mirror", "replicate, zero, reflect, reflect101 or wrap"},
      {"box:range=abs:range=fit", "given twice"}};
  for (const auto& refusal : refusals) {
    CAPTURE(refusal.first);
    CHECK_THROWS_WITH(parse_filter(refusal.first, {parse_kernel}), ContainsSubstring(refusal.second));
  }
}

}  // namespace imgfilt::test
