// Both passes of a fixed-point Gaussian in one kernel. A block loads its tile with the halo, filters the rows
// into a second tile, and filters that one's columns on the way out.

#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kBlurTileWidth = 128;  // samples
constexpr int kBlurTileHeight = 64;
constexpr int kMargin = kLargestFusedRadius * kMaxChannels;
constexpr int kMostRows = kBlurTileHeight + 2 * kLargestFusedRadius;
constexpr int kInputWords = (kBlurTileWidth + 2 * kMargin) / 4;
// A thread works on kPatchRows rows at once, to share each weight and address.
static_assert(kMargin % 16 == 0 && kMostRows % kPatchRows == 0);

/// With more resident blocks than this, the assembler spills registers on some GPUs.
[[maybe_unused]] constexpr int kResidentBlocks = 2;

struct Tiles {
  // Four spare words, for the upper half of the last shifted load.
  alignas(16) uint32_t input[kMostRows * kInputWords + 4];
  Words filtered[kMostRows][kBlurTileWidth / 8];
};

using BlurWeights = uint32_t[kLargestFusedRadius + 1];  // from the centre outwards

/// A mirrored Convolve.
struct ExactTaps {
  BlurWeights weights;
  IntegerFinish finish;

  explicit ExactTaps(const Node& node) : weights{}, finish(node) {
    const std::vector<double>& taps = std::get<Convolve>(node.operation).weights;
    std::transform(taps.begin() + std::ssize(taps) / 2, taps.end(), weights, weight_as<uint32_t>);
  }

  static IMGFILT_DEVICE uint32_t add_low_bytes(uint32_t sum, uint32_t two_weights, uint32_t bytes) {
    return __dp2a_lo(two_weights, bytes, sum);
  }
  static IMGFILT_DEVICE uint32_t add_high_bytes(uint32_t sum, uint32_t two_weights, uint32_t bytes) {
    return __dp2a_hi(two_weights, bytes, sum);
  }

  /// A word is low + 65536 * high. One sum takes whole words and another the high samples, and the sum of the
  /// low ones is what is left modulo 2^32.
  static IMGFILT_DEVICE void add_word(uint32_t& low, uint32_t& high, uint32_t weight, uint32_t word) {
    low += weight * word;
    high += weight * (word >> 16);
  }
  IMGFILT_DEVICE void end_words(uint32_t& low, uint32_t& high) const {
    low += finish.start() - (high << 16);
    high += finish.start();
  }
};

/// A FixedSmooth.
struct RoundedTaps {
  struct Finish {
    using Sum = uint32_t;

    constexpr Sum start() const { return 0; }
    template <class Out>
    IMGFILT_DEVICE Out sample(Sum sum) const {
      return FixedSmooth::sample<Out>(sum);
    }
  };

  BlurWeights weights{};
  Finish finish;

  explicit RoundedTaps(const Node& node) {
    std::ranges::copy(std::get<FixedSmooth>(node.operation).weights, weights);
    weights[0] *= 2;  // the centre is taken once
  }

  /// What a product of bytes is divided by, since it is not yet in fine units.
  static constexpr uint32_t kByteDivisor = 32768 / FixedSmooth::kFineLevel;

  static IMGFILT_DEVICE uint32_t add_low_bytes(uint32_t sum, uint32_t two_weights, uint32_t bytes) {
    return sum + __dp2a_lo(two_weights, bytes, kByteDivisor / 2) / kByteDivisor;
  }
  static IMGFILT_DEVICE uint32_t add_high_bytes(uint32_t sum, uint32_t two_weights, uint32_t bytes) {
    return sum + __dp2a_hi(two_weights, bytes, kByteDivisor / 2) / kByteDivisor;
  }

  static IMGFILT_DEVICE void add_word(uint32_t& low, uint32_t& high, uint32_t weight, uint32_t word) {
    low += FixedSmooth::term<uint16_t>(word & 0xFFFF, weight);
    high += FixedSmooth::term<uint16_t>(word >> 16, weight);
  }
  IMGFILT_DEVICE void end_words(uint32_t& /*low*/, uint32_t& /*high*/) const {}
};

IMGFILT_DEVICE void load_tile(const KernelArgs& args, Place corner, int radius, int rows, Tiles& tiles) {
  constexpr int kAcross = kInputWords / 4;
  const int halo = radius * args.channels;
  for (int piece = thread_index(); piece < rows * kAcross; piece += kBlockThreads) {
    const int x = piece % kAcross * 16 - kMargin;
    if (x + 16 <= -halo || x >= kBlurTileWidth + halo || corner.x + x >= args.samples() + halo) continue;
    store(tiles.input + 4 * piece,
          load_words(args.input.row<uint8_t>(corner.y - radius + piece / kAcross) + corner.x + x));
  }
}

/// A thread takes four samples of each of four rows. Mirrored samples are put side by side, and dp2a weights
/// both.
template <class Taps>
IMGFILT_DEVICE void filter_rows(const Taps& pass, int radius, int channels, int rows, Tiles& tiles) {
  const int word = thread_index() % kWarp;
  for (int top = thread_index() / kWarp * kPatchRows; top < rows; top += kBlockThreads / kWarp * kPatchRows) {
    const uint32_t* centre = tiles.input + top * kInputWords + kMargin / 4 + word;
    const auto shifted = [&](int y, int offset) {
      const uint32_t* first = centre + y * kInputWords + (offset >> 2);
      return __funnelshift_r(first[0], first[1], 8 * static_cast<unsigned>(offset & 3));
    };
    uint32_t sums[kPatchRows][4];
#pragma unroll
    for (int y = 0; y < kPatchRows; ++y) {
      const uint32_t samples = centre[y * kInputWords];
      sums[y][0] = Taps::add_low_bytes(pass.finish.start(), pass.weights[0], samples);
      sums[y][1] = Taps::add_low_bytes(pass.finish.start(), pass.weights[0] << 16, samples);
      sums[y][2] = Taps::add_high_bytes(pass.finish.start(), pass.weights[0], samples);
      sums[y][3] = Taps::add_high_bytes(pass.finish.start(), pass.weights[0] << 16, samples);
    }
    for (int distance = 1; distance <= radius; ++distance) {
      const uint32_t both = pass.weights[distance] * 0x10001;
#pragma unroll
      for (int y = 0; y < kPatchRows; ++y) {
        const uint32_t left = shifted(y, -distance * channels);
        const uint32_t right = shifted(y, distance * channels);
        const uint32_t low = __byte_perm(left, right, 0x5140);
        const uint32_t high = __byte_perm(left, right, 0x7362);
        sums[y][0] = Taps::add_low_bytes(sums[y][0], both, low);
        sums[y][1] = Taps::add_high_bytes(sums[y][1], both, low);
        sums[y][2] = Taps::add_low_bytes(sums[y][2], both, high);
        sums[y][3] = Taps::add_high_bytes(sums[y][3], both, high);
      }
    }
#pragma unroll
    for (int y = 0; y < kPatchRows; ++y) {
      store_finished<uint16_t>(pass.finish, sums[y], reinterpret_cast<std::byte*>(tiles.filtered[top + y]),
                               4 * word);
    }
  }
}

/// A thread takes eight samples of each of four rows, two to a word.
template <class Out, class Taps>
IMGFILT_DEVICE void filter_columns(const Taps& pass, int radius, const KernelArgs& args, Place corner,
                                   const Tiles& tiles) {
  constexpr int kAcross = kBlurTileWidth / 8;
  static_assert(kBlockThreads / kAcross * kPatchRows == kBlurTileHeight);
  const int piece = thread_index() % kAcross;
  const int top = thread_index() / kAcross * kPatchRows;
  if (corner.x + 8 * piece >= args.samples() || corner.y + top >= args.rows) return;

  const auto row = [&](int y) { return tiles.filtered[top + radius + y][piece]; };
  uint32_t sums[kPatchRows][8] = {};
  const auto add = [&](int y, uint32_t weight, int word, uint32_t pair) {
    Taps::add_word(sums[y][2 * word], sums[y][2 * word + 1], weight, pair);
  };
  Words above[kPatchRows];
  Words below[kPatchRows];
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
    above[y] = below[y] = row(y);
#pragma unroll
    for (int word = 0; word < 4; ++word) add(y, pass.weights[0], word, above[y][word]);
  }
#pragma unroll 4
  for (int distance = 1; distance <= radius; ++distance) {
#pragma unroll
    for (int y = 0; y + 1 < kPatchRows; ++y) {
      above[kPatchRows - 1 - y] = above[kPatchRows - 2 - y];
      below[y] = below[y + 1];
    }
    above[0] = row(-distance);
    below[kPatchRows - 1] = row(kPatchRows - 1 + distance);
#pragma unroll
    for (int i = 0; i < 4 * kPatchRows; ++i)
      add(i / 4, pass.weights[distance], i % 4, above[i / 4][i % 4] + below[i / 4][i % 4]);
  }
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
#pragma unroll
    for (int low = 0; low < 8; low += 2) pass.end_words(sums[y][low], sums[y][low + 1]);
    store_finished<Out>(pass.finish, sums[y], args.output.row(corner.y + top + y), corner.x + 8 * piece);
  }
}

template <class Out, class Taps>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    blur_tile(Tiling tiling, KernelArgs args, int radius, const __grid_constant__ Taps rows,
              const __grid_constant__ Taps columns) {
  IMGFILT_SHARED(Tiles, tiles);
  const Place corner = tiling.corner();
  const int input_rows = min(kBlurTileHeight, args.rows - corner.y) + 2 * radius;
  load_tile(args, corner, radius, input_rows, tiles);
  __syncthreads();
  filter_rows(rows, radius, args.channels, input_rows, tiles);
  __syncthreads();
  filter_columns<Out>(columns, radius, args, corner, tiles);
}

template <class Out, class Taps>
Algorithm blur_with(const Node& row, const Node& column) {
  return {"both passes in a shared tile, packed integers", 1 + 0.25 * row.halo().x,
          [radius = row.halo().x, rows = Taps(row), columns = Taps(column)](const KernelArgs& args,
                                                                            cudaStream_t stream) {
            const Tiling tiling{args.samples(), args.rows, kBlurTileWidth, kBlurTileHeight};
            launch(blur_tile<Out, Taps>, tiling.blocks(), kBlockThreads, stream, tiling, args, radius, rows,
                   columns);
          }};
}

}  // namespace

Algorithm fused_fixed_blur(const Node& row, const Node& column) {
  if (std::holds_alternative<FixedSmooth>(row.operation)) return blur_with<uint8_t, RoundedTaps>(row, column);
  if (column.output.type == SampleType::u8) return blur_with<uint8_t, ExactTaps>(row, column);
  return blur_with<uint16_t, ExactTaps>(row, column);
}

}  // namespace imgfilt::cuda
