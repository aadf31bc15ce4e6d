#include "core/global/objects/runs.h"

#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace imgfilt {
namespace {

/// A bit for each of up to 64 flags, which is set unless the flag is 0.
std::uint64_t bits_of(const std::uint8_t* flags, int count) {
  std::uint64_t bits = 0;
  int done = 0;
#ifdef __SSE2__
  for (; done + 16 <= count; done += 16) {
    const __m128i zeros =
        _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(flags + done)), _mm_setzero_si128());
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(zeros) ^ 0xFFFF) << done;
  }
#endif
  for (; done < count; ++done) bits |= std::uint64_t{flags[done] != 0} << done;
  return bits;
}

/// `edges` needs room for two more than the width. Few words have over four edges, so four are always noted:
/// a loop of a steady length is not mispredicted.
void add_runs(const std::uint8_t* flags, int width, int* edges, std::vector<Run>& runs) {
  constexpr int kAtOnce = 4;
  constexpr std::uint64_t kLast = std::uint64_t{1} << 63;
  int* end = edges;
  std::uint64_t before = 0;
  for (int left = 0; left <= width; left += 64) {
    const std::uint64_t bits =
        left + 64 <= width ? bits_of(flags + left, 64) : bits_of(flags + left, width - left);
    std::uint64_t changes = bits ^ (bits << 1 | before);
    do {
      for (int turn = 0; turn < kAtOnce; ++turn, changes &= changes - 1) {
        *end = left + std::countr_zero(changes | kLast);
        end += changes != 0 ? 1 : 0;
      }
    } while (changes != 0);
    before = bits >> 63;
  }
  for (; edges != end; edges += 2)
    runs.push_back({edges[0], edges[1], static_cast<std::uint32_t>(runs.size())});
}

template <class Number>
void add_runs_by_value(const std::uint8_t* flags, const Number* row, int width, RunBand& band) {
  for (int begin = 0, end = 0; begin < width; begin = end) {
    for (end = begin + 1; end < width && flags[end] == flags[begin] && row[end] == row[begin];) ++end;
    if (flags[begin] == 0) continue;
    band.runs.push_back({begin, end, static_cast<std::uint32_t>(band.runs.size())});
    std::memcpy(&band.values.emplace_back(), row + begin, sizeof(Number));
  }
}

}  // namespace

void RunFinder::mark(ConstBand rows, int y, std::uint8_t* flags) const {
  const int width = rows.shape.width;
  const PixelFormat format = rows.shape.format;
  const bool takes_zero = wanted == Wanted::valid;
  const bool inverts = wanted == Wanted::background;
  // The loop is vectorised only if all that it reads is a copy, which a flag cannot overwrite.
  with_numbers(*this, format.type, [=]<class Number>(Number, auto is_valid) {
    const Number* row = rows.row<Number>(y);
    const auto counts = [is_valid, takes_zero](Number one) {
      return is_valid(one) & (takes_zero | (one != 0));
    };
    std::uint8_t* const out = flags;
    const int count = width;
    const std::uint8_t flip = inverts ? 1 : 0;
    if (format.channels() == 1) {
      for (int x = 0; x < count; ++x) out[x] = (counts(row[x]) ? 1 : 0) ^ flip;
      return;
    }
    for (int x = 0; x < count; ++x, row += format.channels()) {
      const bool shows = !format.has_alpha() || row[format.color_channels()] != 0;
      out[x] = (shows && std::any_of(row, row + format.color_channels(), counts) ? 1 : 0) ^ flip;
    }
  });
}

RunBand RunFinder::find(ConstBand rows) const {
  const int width = rows.shape.width;
  std::vector<std::uint8_t> flags(static_cast<std::size_t>(width));
  std::vector<int> edges(flags.size() + 2);
  // The samples of a plain mask are flags already.
  const bool is_mask =
      rows.shape.format.pixel_bytes() == 1 && !nodata && !by_value && wanted == Wanted::foreground;
  RunBand band{rows.rows, {0}};
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    if (!is_mask) mark(rows, y, flags.data());
    if (by_value) {
      with_numbers(*this, rows.shape.format.type, [&]<class Number>(Number, auto /*is_valid*/) {
        add_runs_by_value(flags.data(), rows.row<Number>(y), width, band);
      });
    } else {
      add_runs(is_mask ? rows.row<std::uint8_t>(y) : flags.data(), width, edges.data(), band.runs);
    }
    band.starts.push_back(static_cast<std::uint32_t>(band.runs.size()));
  }
  band.runs.shrink_to_fit();
  band.values.shrink_to_fit();
  return band;
}

}  // namespace imgfilt
