#include "core/formats/jpeg/scan_parser.h"

#include <algorithm>

#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

/// A chunk's size aims at this many MCUs, of which it may take ten to synchronise.
constexpr int kUsualChunkMcus = 1024;
constexpr int kMostChunkBytes = 32 << 10;
/// A chunk that has more than these leaves the rest to the join.
constexpr int kMostChunkMcus = 4 * kUsualChunkMcus;
constexpr int kMostChunkCoefficients = 2 * kMostChunkBytes;

}  // namespace

std::uint64_t ScanParser::bytes_per_chunk() {
  // Each byte may be followed by a marker, and the join has as much room for coefficients as the chunks.
  return (1 + 2 * sizeof(int)) * kMostChunkBytes + kMostChunkMcus * (sizeof(ParsedMcu) + sizeof(Mcu)) +
         2 * sizeof(Coefficient) * kMostChunkCoefficients;
}

std::uint64_t ScanParser::chunks_for(std::uint64_t bytes, std::uint64_t mcus) {
  return std::max(bytes / kMostChunkBytes, mcus / kUsualChunkMcus) + 1;
}

ScanParser::Chunk::Chunk(int mcu_capacity, int coefficient_capacity)
    : mcus(std::make_unique_for_overwrite<ParsedMcu[]>(mcu_capacity)),
      coefficients(std::make_unique_for_overwrite<Coefficient[]>(coefficient_capacity)),
      room{std::span(mcus.get(), mcu_capacity), std::span(coefficients.get(), coefficient_capacity)} {}

ScanParser::ScanParser(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& state,
                       int chunks)
    : bytes_(file, offset, chunks * kMostChunkBytes + kMostMcuBytes, kMostMcuBytes),
      gaps_(1, chunks * kMostChunkCoefficients),
      mcus_left_(static_cast<int>(state.MCUs_per_row * state.MCU_rows_in_scan)),
      bytes_per_mcu_(static_cast<double>(file.size()) / mcus_left_) {
  interval_ = state.restart_interval > 0 ? static_cast<int>(state.restart_interval) : mcus_left_;
  left_in_interval_ = std::min(interval_, mcus_left_);
  // Components that share a table share its copy too, which saves room in the cache.
  tables_.reserve(2 * state.num_components);
  const DecodingTable* made[2][NUM_HUFF_TBLS] = {};
  const auto table = [&](bool is_dc, int number) {
    const DecodingTable*& own = made[is_dc][number];
    const auto& sources = is_dc ? state.dc_huff_tbl_ptrs : state.ac_huff_tbl_ptrs;
    return own != nullptr ? own : own = &tables_.emplace_back(*sources[number], is_dc);
  };
  for (const int component : std::span(state.MCU_membership, state.blocks_in_MCU)) {
    const jpeg_component_info& part = state.comp_info[component];
    blocks_.push_back({table(true, part.dc_tbl_no), table(false, part.ac_tbl_no), component});
  }
  while (std::ssize(chunks_) < chunks) chunks_.emplace_back(kMostChunkMcus, kMostChunkCoefficients);
  batch_.reserve(chunks * kMostChunkMcus);
}

std::span<const ScanParser::Mcu> ScanParser::next_batch() {
  const auto chunk_bytes =
      static_cast<int>(std::min<double>(bytes_per_mcu_ * kUsualChunkMcus, kMostChunkBytes));
  const int chunk_bits = 8 * std::max(chunk_bytes, 256);
  const int batch_bits = chunk_bits * static_cast<int>(chunks_.size());
  slide(batch_bits / 8 + kMostMcuBytes);
  // An MCU that may not be whole in the window waits for the next batch.
  const int last_start = std::min(batch_bits, 8 * (bytes_.size() - (bytes_.has_ended() ? 0 : kMostMcuBytes)));
  for_each_in_parallel(std::max(divide_up(last_start, chunk_bits), 1), [&](int index) {
    parse_chunk(chunks_[index], Span{0, chunk_bits}.moved(index * chunk_bits).within({bit_, last_start}));
  });
  join(chunk_bits, last_start);
  if (!batch_.empty()) bytes_per_mcu_ = bit_ / 8.0 / static_cast<double>(batch_.size());
  while (mcus_left_ == 0 && !pass_marker()) slide(kMostChunkBytes);
  return batch_;
}

void ScanParser::slide(int wanted) {
  bytes_.slide(bit_ / 8, std::exchange(markers_passed_, 0), wanted);
  bit_ %= 8;
}

/// Parsing starts afresh at each marker. It leaves out the last seven bits before one, which are mostly
/// padding.
void ScanParser::parse_chunk(Chunk& chunk, Span bits) const {
  const std::span<const int> markers = bytes_.markers();
  ParsingRoom room = chunk.room;
  for (auto next = std::ranges::upper_bound(markers, bits.begin); !bits.empty(); ++next) {
    const int limit = next == markers.end() ? 8 * bytes_.size() : *next;
    parse_mcus(blocks_, bytes_.data(), bits.within({0, limit - 7}), limit, room);
    bits.begin = limit;
  }
  chunk.found = {chunk.mcus.get(), room.mcus.data()};
}

void ScanParser::join(int chunk_bits, int last_start) {
  batch_.clear();
  const std::span<const int> markers = bytes_.markers();
  ParsingRoom room = gaps_.room;
  while (mcus_left_ > 0 && (left_in_interval_ > 0 || pass_marker())) {
    const int limit = markers_passed_ < std::ssize(markers) ? markers[markers_passed_] : 8 * bytes_.size();
    if (bit_ >= limit && markers_passed_ < std::ssize(markers)) throw UnusualScan();
    if (bit_ >= last_start || room.is_full() || batch_.size() == batch_.capacity()) return;
    std::span<const ParsedMcu>& found = chunks_[bit_ / chunk_bits].found;
    while (!found.empty() && found.front().begin < bit_) found = found.subspan(1);
    std::span<const ParsedMcu> run = found;
    if (run.empty() || run.front().begin != bit_) {
      parse_mcus(blocks_, bytes_.data(), {bit_, bit_ + 1}, limit, room);
      if (!room.mcus.empty()) throw UnusualScan();
      run = room.mcus = gaps_.room.mcus;
    }
    const std::size_t most = std::min<std::size_t>(left_in_interval_, batch_.capacity() - batch_.size());
    int taken = 0;
    for (const ParsedMcu& mcu : run.first(std::min(run.size(), most))) {
      if (mcu.begin != bit_ || mcu.end > limit) break;
      batch_.push_back({mcu.coefficients, mcu.count, dc_});
      for (std::size_t i = 0; i < dc_.size(); ++i)
        dc_[i] = static_cast<std::int16_t>(dc_[i] + mcu.last_dc[i]);
      bit_ = mcu.end;
      ++taken;
    }
    mcus_left_ -= taken;
    left_in_interval_ -= taken;
  }
}

/// Moves from the end of an interval to the start of the next. Returns false if the marker between them is
/// not in the window yet. Cameras pad with zeros, or end the image with a few stray bytes.
bool ScanParser::pass_marker() {
  const std::span<const int> markers = bytes_.markers().subspan(markers_passed_);
  const int end = markers.empty() ? bytes_.size() : markers.front() / 8;
  const std::span padding(bytes_.data() + divide_up(bit_, 8), bytes_.data() + end);
  const bool is_stray =
      mcus_left_ == 0 && std::ssize(padding) + std::ranges::count(padding, 0xff) <= kStrayBytes;
  if (!is_stray && std::ranges::count(padding, 0) < std::ssize(padding)) throw UnusualScan();
  if (markers.empty()) {
    // Enough of the zeros stay that what follows them is not taken for a few stray bytes.
    bit_ = std::max(bit_, 8 * (end - kStrayBytes));
    return false;
  }
  if ((bytes_.has_ended() && markers.size() == 1) != (mcus_left_ == 0)) throw UnusualScan();
  bit_ = markers.front();
  ++markers_passed_;
  left_in_interval_ = std::min(interval_, mcus_left_);
  dc_ = {};
  return true;
}

}  // namespace imgfilt
