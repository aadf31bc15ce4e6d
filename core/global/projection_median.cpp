#include <atomic>
#include <bit>
#include <climits>
#include <span>

#include "core/base/thread_pool.h"
#include "core/global/projection.h"

namespace imgfilt {
namespace {

/// Finds two neighbouring ranks among the slices' keys, for many samples side by side. The lower one is built
/// from its highest bit down: a bit is set if at most `rank` keys lie below the number that it would make.
/// That only compares and counts, so it is vectorised across the samples, and its time is linear in the
/// slices.
template <class Key>
struct RankFinder {
  static constexpr std::size_t kLanes = 64 / sizeof(Key);
  /// Stands in for a sample that is left out, and so must sort last.
  static constexpr Key kLast = std::numeric_limits<Key>::max();
  using Lanes = std::array<Key, kLanes>;

  /// The key of that rank, and the next one if there is one.
  static std::pair<Lanes, Lanes> find(std::span<const Lanes> slices, const Lanes& rank) {
    Lanes least;
    least.fill(kLast);
    Lanes greatest{};
    for (const Lanes& keys : slices) {
      for (std::size_t l = 0; l < kLanes; ++l) {
        const Key key = keys[l];
        least[l] = key < least[l] ? key : least[l];
        greatest[l] = key > greatest[l] ? key : greatest[l];
      }
    }
    // Frames of one scene differ little, so counting up from the least key spares most of the bits.
    Key spread = 0;
    for (std::size_t l = 0; l < kLanes; ++l) spread |= static_cast<Key>(greatest[l] - least[l]);
    Lanes lower = least;
    for (Key bit = std::bit_floor(spread); bit != 0; bit >>= 1) {
      Lanes tried;
      for (std::size_t l = 0; l < kLanes; ++l)
        tried[l] = static_cast<Key>(std::min(lower[l], static_cast<Key>(kLast - bit)) + bit);
      Lanes below{};
      for (const Lanes& keys : slices) {
        for (std::size_t l = 0; l < kLanes; ++l)
          below[l] = static_cast<Key>(below[l] + (keys[l] < tried[l] ? 1 : 0));
      }
      for (std::size_t l = 0; l < kLanes; ++l) lower[l] = below[l] <= rank[l] ? tried[l] : lower[l];
    }
    Lanes reached{};
    // Subtracting wraps the keys up to the lower one around, so that they sort after the greater ones.
    Lanes gap;
    gap.fill(kLast);
    for (const Lanes& keys : slices) {
      for (std::size_t l = 0; l < kLanes; ++l) {
        reached[l] = static_cast<Key>(reached[l] + (keys[l] <= lower[l] ? 1 : 0));
        gap[l] = std::min(gap[l], static_cast<Key>(keys[l] - lower[l] - 1));
      }
    }
    Lanes upper;
    for (std::size_t l = 0; l < kLanes; ++l)
      upper[l] = reached[l] > rank[l] + 1 ? lower[l] : static_cast<Key>(lower[l] + 1 + gap[l]);
    return {lower, upper};
  }
};

/// Keeps all slices, one below the other in a store, and works through them block by block. A Key orders
/// samples, and can count the slices.
template <class Sample, class Key>
class MedianProjection final : public GlobalStep {
 public:
  MedianProjection(const Project& directive, const Request& request)
      : GlobalStep(request, 16),
        counted_(directive, request),
        nodata_(request.nodata),
        slices_(request.slices) {
    const Shape slice = request.input;
    if (slice.height > INT_MAX / slices_)
      throw RunError("its slices have more than {} rows in all, which is the limit for a median", INT_MAX);
    store_ = request.make_store(slice.with(Size{slice.width, slice.height * slices_}));
    const auto threads = static_cast<std::uint64_t>(available_threads());
    const auto slices = static_cast<std::uint64_t>(slices_);
    const std::uint64_t room = std::min<std::uint64_t>(4 << 20, request.memory.spare() / 4 / threads);
    const int pixels = std::max(static_cast<int>(room / slices / slice.format.pixel_bytes()), 64);
    block_ = {std::min(pixels, slice.width), std::clamp(pixels / slice.width, 1, 4)};
    request.memory.take(
        threads * slices * (Image::bytes_for(slice.with(block_), block_.height) + sizeof(Lanes)),
        "a median of slices");
    if (request.memory.is_rehearsal()) return;
    slices_seen_.resize(static_cast<std::size_t>(slice.height));
    while (rooms_.size() < threads)
      rooms_.emplace_back(slice.with(Size{block_.width, block_.height * slices_}));
  }

  void absorb(ConstBand rows) override {
    const int slice = slices_seen_.begin()[rows.rows.begin];
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) ++slices_seen_.begin()[y];
    store_->write_rows(
        {store_->shape(), rows.rows.moved(slice * shape().height), rows.data, rows.stride, rows.is_borrowed});
  }

  void emit(int /*z*/, Band band) override {
    const int across = divide_up(band.shape.width, block_.width);
    const int blocks = across * divide_up(band.rows.size(), block_.height);
    std::atomic<int> next = 0;
    for_each_in_parallel(static_cast<int>(rooms_.size()), [&](int thread) {
      for (int index = next++; index < blocks; index = next++) {
        const Span rows = Span{0, block_.height}.moved(band.rows.begin + index / across * block_.height);
        const Span columns =
            Span{0, block_.width}.moved(index % across * block_.width).within({0, band.shape.width});
        emit_block(columns.begin, band.part(rows.within(band.rows)).only(columns),
                   rooms_.begin()[thread].band());
      }
    });
  }

 private:
  using Finder = RankFinder<Key>;
  using Lanes = typename Finder::Lanes;
  static constexpr Key kSignOfKey = std::is_integral_v<Sample> ? 0 : Finder::kLast / 2 + 1;

  static Key key_of(Sample sample) {
    return static_cast<Key>(static_cast<Key>(order_key(sample)) ^ kSignOfKey);
  }
  static double number_of(Key key) {
    return from_order_key<Sample>(static_cast<decltype(order_key(Sample{}))>(key ^ kSignOfKey));
  }

  void emit_block(int left, Band target, Band room) const {
    const int height = target.rows.size();

    for (int z = 0; z < slices_; ++z) {
      Band own = room.part(Span{0, height}.moved(z * height)).only({0, target.shape.width});
      own.rows = target.rows.moved(z * shape().height);
      store_->read_region(left, own);
    }
    std::vector<Lanes> keys(static_cast<std::size_t>(slices_));
    const int samples = target.shape.row_samples();
    for (int y = 0; y < height; ++y) {
      for (int first = 0; first < samples; first += static_cast<int>(Finder::kLanes)) {
        const Span part = Span{0, Finder::kLanes}.moved(first).within({0, samples});
        Lanes counts{};
        for (int z = 0; z < slices_; ++z)
          gather(room.row<Sample>(z * height + y), part, keys.begin()[z], counts);
        find_medians(keys, counts, part, target.row<Sample>(target.rows.begin + y));
      }
    }
  }

  void gather(const Sample* row, Span part, Lanes& keys, Lanes& counts) const {
    // The processor follows too few streams to fetch ahead in every slice.
    __builtin_prefetch(row + part.begin + 2 * Finder::kLanes);
    std::transform(row + part.begin, row + part.end, keys.begin(), [](Sample one) { return key_of(one); });
    if (counted_.are_all()) return;
    for (int l = 0; l < part.size(); ++l) {
      if (counted_.include(row, part.begin + l))
        ++counts.begin()[l];
      else
        keys.begin()[l] = Finder::kLast;
    }
  }

  void find_medians(std::span<const Lanes> keys, Lanes counts, Span part, Sample* row) const {
    if (counted_.are_all()) counts.fill(static_cast<Key>(slices_));
    Lanes ranks{};
    for (int l = 0; l < part.size(); ++l) {
      const Key last = static_cast<Key>(std::max<Key>(counts.begin()[l], 1) - 1);
      ranks.begin()[l] = counted_.is_alpha(part.begin + l) ? last : static_cast<Key>(last / 2);
    }
    const auto [lowers, uppers] = Finder::find(keys, ranks);
    for (int l = 0; l < part.size(); ++l) {
      const int at = part.begin + l;
      const Key count = counts.begin()[l];
      const double lower = number_of(lowers.begin()[l]);
      const bool is_between = count % 2 == 0 && !counted_.is_alpha(at);
      row[at] = to_sample<Sample>(count == 0   ? counted_.for_none()
                                  : is_between ? (lower + number_of(uppers.begin()[l])) / 2
                                               : lower);
      if (count > 0 && is_between && nodata_ && is_void(row[at], *nodata_))
        row[at] = static_cast<Sample>(beside_nodata(*nodata_, shape().format.type));
    }
  }

  SamplesThatCount counted_;
  std::optional<float> nodata_;
  int slices_;
  Size block_;
  std::unique_ptr<Store> store_;
  std::vector<Image> rooms_;      // for each thread, a block of all slices
  std::vector<int> slices_seen_;  // for each row
};

}  // namespace

std::unique_ptr<GlobalStep> make_median_projection(const Project& directive,
                                                   const GlobalStep::Request& request) {
  return with_file_sample_type(
      request.input.format.type, [&]<class Sample>(Sample) -> std::unique_ptr<GlobalStep> {
        if constexpr (std::is_integral_v<Sample>) {
          if (request.slices <= UINT16_MAX)
            return std::make_unique<MedianProjection<Sample, std::uint16_t>>(directive, request);
        }
        return std::make_unique<MedianProjection<Sample, std::uint32_t>>(directive, request);
      });
}

}  // namespace imgfilt
