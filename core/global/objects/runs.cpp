#include "core/global/objects/runs.h"

#include <bit>

namespace imgfilt {
namespace {

/// The lowest bits of 64 flags, side by side.
std::uint64_t bits_of(const std::uint8_t* flags) {
  std::uint64_t words[8];
  std::memcpy(words, flags, sizeof words);
  std::uint64_t bits = 0;
  for (int word = 0; word < 8; ++word) bits |= words[word] * 0x0102040810204080 >> 56 << 8 * word;
  return bits;
}

/// The flags must be followed by 64 zeros.
void add_runs(const std::uint8_t* flags, int width, std::vector<Run>& runs) {
  std::uint64_t before = 0;
  int begin = -1;
  for (int left = 0; left <= width; left += 64) {
    const std::uint64_t bits = bits_of(flags + left);
    for (std::uint64_t changes = bits ^ (bits << 1 | before); changes != 0; changes &= changes - 1) {
      const int x = left + std::countr_zero(changes);
      if (begin >= 0) runs.push_back({begin, x, static_cast<std::uint32_t>(runs.size())});
      begin = begin < 0 ? x : -1;
    }
    before = bits >> 63;
  }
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
  std::vector<std::uint8_t> flags(static_cast<std::size_t>(width) + 64);
  RunBand band{rows.rows, {0}};
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    mark(rows, y, flags.data());
    if (by_value) {
      with_numbers(*this, rows.shape.format.type, [&]<class Number>(Number, auto /*is_valid*/) {
        add_runs_by_value(flags.data(), rows.row<Number>(y), width, band);
      });
    } else {
      add_runs(flags.data(), width, band.runs);
    }
    band.starts.push_back(static_cast<std::uint32_t>(band.runs.size()));
  }
  band.runs.shrink_to_fit();
  band.values.shrink_to_fit();
  return band;
}

}  // namespace imgfilt
