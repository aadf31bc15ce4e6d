#include <zlib.h>

#include <cmath>
#include <functional>
#include <random>

#include "core/formats/bytes.h"
#include "core/formats/deflate.h"
#include "core/formats/png/coder_choice.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {
namespace {

/// Returns what `make` gives, after checking that it is the same with each instruction set.
std::string same_with_each_set(const std::function<std::string()>& make) {
  std::string first = make();
  for (const InstructionSet& set : instruction_sets()) {
    CAPTURE(set.name);
    set.select();
    CHECK((make() == first));
  }
  instruction_sets().front().select();
  return first;
}

bool inflates_to(const std::string& stream, std::string_view plain) {
  std::string back(plain.size(), 0);
  uLongf size = back.size();
  return uncompress(unsigned_data(back), &size, unsigned_data(stream), stream.size()) == Z_OK &&
         size == plain.size() && back == plain;
}

/// Bytes whose spread around a random centre, and whose runs, are of a random order of magnitude.
std::string random_residuals(std::size_t size, std::mt19937& random) {
  std::geometric_distribution<int> magnitude(0.9 / (1 << random() % 10));
  std::geometric_distribution<std::size_t> repeats(random() % 3 == 0 ? 0.99 : 0.7 / (1 << random() % 11));
  const int centre = random() % 4 == 0 ? static_cast<int>(random() % 256) : 0;
  std::string bytes;
  while (bytes.size() < size)
    bytes.append(1 + repeats(random),
                 static_cast<char>(centre + magnitude(random) * (random() % 2 ? 1 : -1)));
  // A copy has no spare capacity, in which a sanitizer would miss a read past the end.
  return bytes.substr(0, size);
}

/// Codes the text twice, as the first and the last piece of a stream.
void check_run_coder(const std::string& plain, const std::function<RunCounts()>& count) {
  const std::string stream = same_with_each_set([&] {
    const RunCode code(count());
    std::string pieces(kZlibHeader);
    for (const bool is_last : {false, true}) append_run_coded(plain, code, is_last, pieces);
    return pieces + big_bytes(adler32_of(plain + plain), 4);
  });
  CHECK(inflates_to(stream, plain + plain));
}

/// A ramp in both directions with a little noise, and the same in all pixels' channels if `is_grey`.
Image photograph(const Shape& shape, bool is_grey = false) {
  std::mt19937 random(1);
  const int channels = shape.format.channels();
  Samples samples;
  for (int y = 0; y < shape.height; ++y) {
    for (int i = 0; i < shape.row_samples(); ++i) {
      const int x = i / channels;
      const double wave = std::sin(x * (0.05 + i % channels * 0.013)) * std::cos(y * 0.1);
      const double level = 120 + 100 * wave + static_cast<double>(random() % 1000) / 200;
      samples.push_back(is_grey && i % channels > 0 ? samples.back()
                                                    : std::floor(level / 255 * white_of(shape.format.type)));
    }
  }
  return make_image(shape, samples);
}

bool gets_run_coder(const Image& image) {
  Scanlines lines(image.band(), StoredType::of(image.shape().format.type));
  return filter_for_run_coder(lines).has_value();
}

TEST_CASE("zlib reads back what the run coder writes, whether or not the code was made for it") {
  std::mt19937 random(27);
  for (const std::size_t size :
       {0, 1, 2, 5, 15, 16, 17, 63, 64, 65, 263, 4095, 4096, 4097, 8192, 8193, 20000}) {
    for (int trial = 0; trial < 12; ++trial) {
      CAPTURE(size, trial);
      const std::string plain = random_residuals(size, random);
      const std::string sample = trial % 2 == 0 ? plain : random_residuals(random() % 5000, random);
      check_run_coder(plain, [&] { return count_runs(sample); });
    }
  }
}

TEST_CASE("the run coder has a word for every literal and run, however uneven the counts") {
  std::string plain;
  for (int length = 1; length <= 530; ++length) plain.append(length, static_cast<char>(length));
  std::mt19937 random(28);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    RunCounts counts;
    for (int count = 0; count < trial * trial / 4; ++count) {
      std::uint32_t& some =
          random() % 4 == 0 ? counts.runs[3 + random() % 256] : counts.literals[random() % 256];
      some = 1U << random() % (trial % 2 == 0 ? 32 : 3);
    }
    check_run_coder(plain, [&] { return counts; });
  }
}

TEST_CASE("Adler-32 is zlib's, even where its sums are largest") {
  for (const std::size_t size : {0, 1, 63, 64, 65, 131072, 131073, 400001}) {
    const std::string plain(size, '\xff');
    CHECK(same_with_each_set([&] { return big_bytes(adler32_of(plain), 4); }) ==
          big_bytes(adler32(1, unsigned_data(plain), static_cast<uInt>(size)), 4));
  }
}

TEST_CASE("each PNG filter is undone by the decoder, at every edge of a vector") {
  std::mt19937 random(29);
  for (int trial = 0; trial < 400; ++trial) {
    const std::size_t step = 1 + random() % 8;
    const std::size_t size = step * (1 + random() % (200 / step));
    const std::size_t cut = random() % (size + 1);
    CAPTURE(trial, step, size, cut);
    // Few levels make ties, which Paeth must break in the standard's order.
    const unsigned levels = trial % 2 == 0 ? 256 : 7;
    std::vector<std::vector<std::uint8_t>> rows(2 + random() % 6, std::vector<std::uint8_t>(size));
    for (auto& row : rows) std::ranges::generate(row, [&] { return random() % levels; });
    std::vector<RowFilter> filters;
    std::vector<PaddedRow> residuals(rows.size() - 1, PaddedRow(size));
    std::vector<const std::uint8_t*> sources;
    for (std::size_t y = 1; y < rows.size(); ++y) {
      const RowFilter filter =
          filters.emplace_back(static_cast<RowFilter>(std::min<std::size_t>(random() % 12, 4)));
      const std::string filtered = same_with_each_set([&] {
        std::string bytes(size, 0);
        filter_bytes(filter, rows[y].data(), rows[y - 1].data(), 0, cut, step, unsigned_data(bytes));
        filter_bytes(filter, rows[y].data(), rows[y - 1].data(), cut, size, step, unsigned_data(bytes) + cut);
        return bytes;
      });
      std::string expected;
      for (std::size_t i = 0; i < size; ++i) {
        const int left = i < step ? 0 : rows[y][i - step];
        const int up = rows[y - 1][i];
        const int corner = i < step ? 0 : rows[y - 1][i - step];
        const int paeth = std::min({left, up, corner}, [guess = left + up - corner](int one, int other) {
          return std::abs(guess - one) < std::abs(guess - other);
        });
        expected += static_cast<char>(
            rows[y][i] - std::array{0, left, up, (left + up) / 2, paeth}[static_cast<int>(filter)]);
      }
      REQUIRE(filtered == expected);
      std::ranges::copy(filtered, residuals[y - 1].data());
      sources.push_back(residuals[y - 1].data());
    }
    const std::string found = same_with_each_set([&] {
      std::vector<PaddedRow> back(rows.size(), PaddedRow(size));
      std::vector<std::uint8_t*> targets(back.size());
      std::ranges::transform(back, targets.begin(), &PaddedRow::data);
      std::ranges::copy(rows[0], targets[0]);
      unfilter_rows(filters, sources.data(), &targets[1], size, step);
      std::string all;
      for (const std::uint8_t* row : targets) all += as_text(row, size);
      return all;
    });
    for (std::size_t y = 0; y < rows.size(); ++y)
      REQUIRE(found.substr(y * size, size) == as_text(rows[y].data(), size));
  }
}

TEST_CASE("a photograph's scanlines get the run coder, and the same bytes with each instruction set") {
  const SampleType type = GENERATE(SampleType::u8, SampleType::u16);
  const Color color = GENERATE(Color::gray, Color::gray_alpha, Color::rgb, Color::rgba);
  for (const auto& [width, height] : {std::pair{301, 70}, {97, 200}, {9001, 2}}) {
    CAPTURE(type, color.channels, width);
    const Image image = photograph({width, height, {type, color}});
    same_with_each_set([&] {
      Scanlines lines(image.band(), StoredType::of(type));
      const std::optional<RunCode> code = filter_for_run_coder(lines);
      // The low bytes of 16-bit samples are noise, which neither coder can shorten.
      CHECK((code || type == SampleType::u16));
      std::string stream(kZlibHeader);
      if (!code) return stream;
      append_run_coded(lines.bytes(), *code, true, stream);
      CHECK(inflates_to(stream + big_bytes(adler32_of(lines.bytes()), 4), lines.bytes()));
      return stream;
    });
  }
}

TEST_CASE("pictures that need matches are left to ISA-L") {
  const Shape shape{1000, 60, kRgb};
  CHECK_FALSE(gets_run_coder(make_image(shape, Samples{10, 20, 30})));
  CHECK_FALSE(gets_run_coder(make_image(shape, samples_of(photograph({700, 1, kRgb}).band()))));
  CHECK_FALSE(gets_run_coder(photograph(shape, true)));
  Samples strokes(3 * 83, 255);
  std::fill_n(strokes.begin(), 6, 70);
  CHECK_FALSE(gets_run_coder(make_image(shape, strokes)));
}

}  // namespace
}  // namespace imgfilt::test
