#include "core/formats/png/coder_choice.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/formats/bytes.h"
#include "core/formats/deflate.h"

// Each test here finds one kind of picture on which ISA-L's matches save more than a better filter does.
namespace imgfilt {
namespace {

constexpr std::size_t kSampleBytes = 4 << 10;

template <int kBits>
std::size_t hash_of(std::uint64_t value) {
  return value * 0x9E3779B97F4A7C15 >> (64 - kBits);
}

/// Drawings and text are flat but for sharp edges, whereas the flat parts of a photograph have small steps.
/// A sample that is nearly all runs counts too, because it tells nothing of the details that it missed.
bool looks_drawn(const RunCounts& counts, std::size_t size) {
  constexpr int kSharpStep = 16;
  const auto& literals = counts.literals;
  const std::size_t all = std::accumulate(literals.begin(), literals.end(), 0U);
  const std::size_t sharp = std::accumulate(literals.begin() + kSharpStep, literals.end() - kSharpStep, 0U);
  // The flatter the sample is, the fewer sharp steps it takes.
  const double share = static_cast<double>(all) / static_cast<double>(size);
  return share < 0.05 || (share < 0.5 && static_cast<double>(sharp) > 0.2 * share * static_cast<double>(all));
}

/// Whether an index into a list of the colours would be about as short as a pixel's residuals. That is so in
/// a dithered picture, and in a grey or tinted one that is stored as colour.
bool has_few_colors(const Scanlines& lines, double bits_per_byte) {
  constexpr int kHashBits = 12;
  constexpr double kShareOfIndex = 0.85;
  const std::size_t step = lines.pixel_bytes();
  std::string pixels = lines.sample(RowFilter::none, kSampleBytes);
  const std::size_t size = pixels.size();
  pixels.resize(size + sizeof(std::uint64_t));
  std::array<std::uint8_t, 1 << kHashBits> is_seen{};
  for (std::size_t at = 0; at < size; at += step) {
    std::uint64_t pixel = 0;
    std::memcpy(&pixel, &pixels[at], sizeof pixel);
    is_seen[hash_of<kHashBits>(pixel & UINT64_MAX >> (64 - 8 * step))] = 1;
  }
  const unsigned colors = std::accumulate(is_seen.begin(), is_seen.end(), 0U);
  return 4 * step * colors < size &&
         bits_per_byte * static_cast<double>(step) > kShareOfIndex * std::log2(colors + 1);
}

/// ISA-L's shortest match has four bytes, so it can stand for one pixel with alpha or of 16-bit colour. Only
/// a trial shows what that saves.
bool has_matching_pixels(const Scanlines& lines, std::uint64_t bits) {
  if (lines.pixel_bytes() < 4) return false;
  std::string trial;
  append_deflated(lines.sample(RowFilter::sub, kSampleBytes), Compression::fast, true, trial);
  // The trial pays for a header, and has less to match than the whole block has.
  constexpr double kDiscount = 0.97;
  return kDiscount * 8 * static_cast<double>(trial.size()) < static_cast<double>(bits);
}

/// Whether much of the detail occurs twice within deflate's window, as in text and tiled textures. Every
/// kStride-th string is remembered, so a probe of kStride neighbouring strings meets any long repeat.
bool has_long_matches(std::string_view plain, const RunCode& code) {
  constexpr std::size_t kLength = 32;
  constexpr std::size_t kStride = 64;
  constexpr std::size_t kProbeEvery = 31 * kStride;
  constexpr std::size_t kWindow = 32 << 10;
  constexpr int kHashBits = 11;
  constexpr int kLeastBits = 72;  // a cheaper string gains little, and may recur by chance
  constexpr double kMostShare = 0.05;
  const std::uint8_t* const bytes = unsigned_data(plain);
  std::array<std::uint32_t, 1 << kHashBits> places{};
  const auto place_for = [&](std::size_t at) -> std::uint32_t& {
    std::uint64_t words[2];
    std::memcpy(words, bytes + at, sizeof words);
    return places[hash_of<kHashBits>(words[0] + std::rotl(words[1], 3))];
  };
  const auto bits_at = [&](std::size_t at) {
    int bits = 0;
    for (std::size_t i = at; i < at + kLength; ++i)
      bits += code.literal(bytes[i]).length * static_cast<int>(bytes[i] != bytes[i - 1]);
    return bits;
  };
  int all_bits = 0;
  int matched_bits = 0;
  for (std::size_t probe = kProbeEvery, at = 0; probe + kStride + kLength < plain.size();
       probe += kProbeEvery) {
    for (; at < probe; at += kStride) place_for(at) = static_cast<std::uint32_t>(at);
    const int bits = bits_at(probe + kStride / 2);
    all_bits += bits;
    for (std::size_t own = probe; bits > kLeastBits && own < probe + kStride; ++own) {
      const std::size_t earlier = place_for(own);
      if (std::memcmp(bytes + own, bytes + earlier, kLength) != 0 || own - earlier > kWindow ||
          bits_at(own) <= kLeastBits)
        continue;
      matched_bits += bits;
      break;
    }
  }
  // A few matches prove nothing, even where there is little other detail.
  return matched_bits > kMostShare * all_bits + 2 * kLeastBits;
}

/// Returns the filter whose sample has the smallest residuals, and that sample.
std::pair<RowFilter, std::string> best_sample(const Scanlines& lines) {
  constexpr std::uint8_t kDearest = 15;  // the length of a word grows little beyond this magnitude
  std::pair<RowFilter, std::string> best;
  std::uint64_t least = UINT64_MAX;
  for (const RowFilter filter : {RowFilter::sub, RowFilter::up, RowFilter::average, RowFilter::paeth}) {
    std::string residuals = lines.sample(filter, kSampleBytes);
    if (const std::uint64_t sum = sum_of_magnitudes(residuals, kDearest); sum < least)
      least = sum, best = {filter, std::move(residuals)};
  }
  return best;
}

}  // namespace

std::optional<RunCode> filter_for_run_coder(Scanlines& lines) {
  // In a small block the samples would take longer than the run coder can save.
  if (lines.bytes().size() < 4 * kSampleBytes) return std::nullopt;
  const auto [filter, sample] = best_sample(lines);
  const RunCounts counts = count_runs(sample);
  const RunCode code(counts);
  const std::uint64_t bits = code.bits_for(counts);
  if (looks_drawn(counts, sample.size()) ||
      has_few_colors(lines, static_cast<double>(bits) / static_cast<double>(sample.size())) ||
      has_matching_pixels(lines, bits) || has_long_matches(lines.filter_all(filter), code))
    return std::nullopt;
  return code;
}

}  // namespace imgfilt
