#include "core/base/thread_pool.h"
#include "core/global/edge_tiles.h"
#include "core/global/global_step.h"

namespace imgfilt {
namespace {

constexpr int kTileSide = EdgeTile::kSide;
/// How far ahead rows are prefetched. A tile has more rows than the processor's own prefetcher can follow.
constexpr int kAhead = 2 * kTileSide;

/// For each byte of bits, its eight pixels.
constexpr auto kPixelsOfBits = [] {
  std::array<std::array<std::uint8_t, 8>, 256> pixels{};
  for (std::size_t i = 0; i < 8 * pixels.size(); ++i)
    pixels[i / 8][i % 8] = (i / 8 >> i % 8 & 1) != 0 ? 255 : 0;
  return pixels;
}();

/// The lowest bits of eight bytes, side by side.
std::uint64_t low_bits(std::uint64_t bytes) {
  return (bytes & 0x0101010101010101) * 0x0102040810204080 >> 56;
}

/// Packs `count` samples, which lie `step` apart, into one row of a tile.
template <class Sample>
void pack_row(const Sample* samples, int count, int step, std::uint64_t& candidates_out,
              std::uint64_t& edges_out) {
  std::uint64_t candidates = 0;
  std::uint64_t edges = 0;
  if (sizeof(Sample) == 1 && step == 1 && count == kTileSide && std::endian::native == std::endian::little) {
    // A weak candidate is 127 and a strong one 255.
    for (int x = 0; x < kTileSide; x += 8) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, samples + x, sizeof bytes);
      candidates |= low_bits(bytes) << x;
      edges |= low_bits(bytes >> 7) << x;
    }
  } else {
    for (int x = 0; x < count; ++x, samples += step) {
      candidates |= std::uint64_t{*samples != 0} << x;
      edges |= std::uint64_t{*samples > EdgeCandidates::kWeak<Sample>} << x;
    }
  }
  candidates_out = candidates;
  edges_out = edges;
}

template <class Sample>
void unpack_row(std::uint64_t edges, int count, int step, Sample* samples) {
  if (sizeof(Sample) == 1 && step == 1 && count == kTileSide) {
    for (int x = 0; x < kTileSide; x += 8)
      std::memcpy(samples + x, kPixelsOfBits[edges >> x & 255].data(), 8);
  } else {
    for (int x = 0; x < count; ++x, samples += step)
      *samples = (edges >> x & 1) != 0 ? static_cast<Sample>(kWhite<Sample>) : Sample{0};
  }
}

/// Keeps two bits a sample, in tiles. An image with alpha is also kept as it is, to give that channel back.
class EdgeTracer final : public GlobalStep {
 public:
  explicit EdgeTracer(const Request& request) : GlobalStep(request, kTileSide), shape_(request.input) {
    if (shape_.format.has_alpha()) with_alpha_ = request.make_store(shape_);
    for (int c = 0; c < shape_.format.color_channels(); ++c)
      channels_.emplace_back(shape_.width, shape_.height, request.memory);
  }

  bool absorbs_in_parallel() const override {
    return std::ranges::all_of(channels_, &EdgeTiles::are_all_in_memory);
  }

  void absorb(ConstBand rows) override {
    if (with_alpha_) with_alpha_->write_rows(rows);
    for_each_tile(rows.rows.begin, [&]<class Sample>(Sample, EdgeTile& tile, int first, int width) {
      if (rows.rows.size() < kTileSide) tile = {};
      for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
        const auto row = static_cast<std::size_t>(y % kTileSide);
        __builtin_prefetch(rows.row<Sample>(y) + first + kAhead);
        pack_row(rows.row<Sample>(y) + first, width, shape_.format.channels(), tile.candidates[row],
                 tile.edges[row]);
      }
      tile.flood();
    });
  }

  void solve() override { std::ranges::for_each(channels_, &EdgeTiles::trace); }

  void emit(int /*z*/, Band band) override {
    if (with_alpha_) with_alpha_->read_region(0, band);
    const int first = band.rows.begin / kTileSide;
    const int count = divide_up(band.rows.end, kTileSide) - first;
    const auto unpack_part = [&](int index) {
      unpack(band.part(Span{0, kTileSide}.moved((first + index) * kTileSide).within(band.rows)));
    };
    if (absorbs_in_parallel()) return for_each_in_parallel(count, unpack_part);
    for (int index = 0; index < count; ++index) unpack_part(index);
  }

 private:
  /// Calls `work(Sample{}, tile, its first sample in a row, its width)` along one row of tiles.
  template <class Work>
  void for_each_tile(int top, const Work& work) {
    with_file_sample_type(shape_.format.type, [&](auto sample) {
      for (int c = 0; EdgeTiles & tiles : channels_) {
        for (int x = 0; x < shape_.width; x += kTileSide) {
          work(sample, tiles.at(x / kTileSide, top / kTileSide), x * shape_.format.channels() + c,
               std::min(kTileSide, shape_.width - x));
        }
        ++c;
      }
    });
  }

  void unpack(Band rows) {
    for_each_tile(rows.rows.begin, [&]<class Sample>(Sample, const EdgeTile& tile, int first, int width) {
      for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
        __builtin_prefetch(rows.row<Sample>(y) + first + kAhead, 1);
        unpack_row(tile.edges[static_cast<std::size_t>(y % kTileSide)], width, shape_.format.channels(),
                   rows.row<Sample>(y) + first);
      }
    });
  }

  Shape shape_;
  std::unique_ptr<Store> with_alpha_;
  std::vector<EdgeTiles> channels_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Hysteresis& /*directive*/,
                                             const GlobalStep::Request& request) {
  return std::make_unique<EdgeTracer>(request);
}

}  // namespace imgfilt
