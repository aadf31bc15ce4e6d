#include <unistd.h>

#include "core/base/thread_pool.h"
#include "core/formats/codecs.h"
#include "core/formats/npy/memory_array.h"

namespace imgfilt {
namespace {

/// In Fortran order the slice varies fastest, then the row, the column and the channel. This copies the
/// samples into a temporary file in C order, taking `rows` rows of every slice at a time.
InputFile in_c_order(const InputFile& file, const NpyDescription& array, std::uint64_t rows) {
  constexpr std::uint64_t kColumnsAtOnce = 64;  // so that each write to memory fills a cache line
  const std::size_t size = array.type.bytes();
  const std::uint64_t slices = array.slices();
  const std::uint64_t samples = array.width() * array.channels();
  Descriptor copy = open_scratch_file();
  std::string columns(kColumnsAtOnce * rows * slices * size, 0);
  std::string block(rows * slices * array.row_bytes(), 0);
  for (std::uint64_t top = 0; top < array.height(); top += rows) {
    const std::uint64_t height = std::min(rows, array.height() - top);
    const std::uint64_t length = height * slices;
    for (std::uint64_t first = 0; first < samples; first += kColumnsAtOnce) {
      const std::uint64_t count = std::min(kColumnsAtOnce, samples - first);
      for (std::uint64_t i = first; i < first + count; ++i) {
        const std::uint64_t column = i % array.channels() * array.width() + i / array.channels();
        file.read(array.start + (column * array.height() + top) * slices * size,
                  &columns[(i - first) * length * size], length * size);
      }
      with_sample_type(array.type.carrier(), [&](auto sample) {
        for (std::uint64_t at = 0; at < length; ++at) {
          char* to = &block[((at % slices * height + at / slices) * samples + first) * sizeof sample];
          for (std::uint64_t i = 0; i < count; ++i)
            std::memcpy(to + i * sizeof sample, &columns[(i * length + at) * sizeof sample], sizeof sample);
        }
      });
    }
    for (std::uint64_t z = 0, bytes = height * array.row_bytes(); z < slices; ++z) {
      const auto offset = static_cast<off_t>((z * array.height() + top) * array.row_bytes());
      if (lseek(copy.get(), offset, SEEK_SET) < 0 ||
          !write_fully(copy.get(), std::string_view(block).substr(z * bytes, bytes)))
        throw_system_error("cannot keep its samples in a temporary file (TMPDIR)");
    }
  }
  return InputFile(std::move(copy));
}

/// The number that a slice has if the first of several axes of slices varies fastest.
std::uint64_t in_fortran_order(std::uint64_t slice, const NpyDescription& array) {
  std::uint64_t number = 0;
  for (std::size_t axis = array.page_axes(); axis-- > 0; slice /= array.shape[axis])
    number = number * array.shape[axis] + slice % array.shape[axis];
  return number;
}

/// What the arrays in files and those in memory share.
class NpyDecoder : public ArrayDecoder {
 protected:
  NpyDecoder(const DecodeRequest& request, NpyDescription array)
      : array_(std::move(array)), slice_(request.page & ~NpyDescription::kListsChannels) {
    array_.lists_channels = slice_ != request.page;
    array_.check_limits();
    request.memory.admit(array_.width(), array_.height());
    header_.shape = {static_cast<int>(array_.width()),
                     static_cast<int>(array_.height()),
                     {{}, color_without_alpha(static_cast<int>(array_.channels()))}};
    header_.store_as(array_.type, request.as_stored.bits);
    header_.storage.npy_lists_one_channel = array_.lists_channels;
    for (const std::uint64_t length : std::span(array_.shape).first(array_.page_axes()))
      header_.meaning.axes.push_back(
          {array_.page_axes() == 1 ? 'Z' : 'I', static_cast<std::int64_t>(length)});
    request.memory.take(array_.row_bytes(), "one row");
  }

  bool is_converted() const { return shape().format.type == SampleType::f32 && header_.stored; }

  /// Turns one row's numbers into samples, and returns how many were rounded. Unless they are converted, the
  /// two rows are the same.
  std::uint64_t load_row(std::byte* stored, std::byte* samples) const {
    const auto count = static_cast<std::size_t>(shape().row_samples());
    if (array_.is_big_endian) reverse_numbers(stored, array_.type.bytes(), count);
    if (is_converted())
      return load_numbers({array_.type, stored, count}, {}, reinterpret_cast<float*>(samples));
    if (array_.type == kBit)
      std::transform(stored, stored + count, samples,
                     [](std::byte bit) { return std::byte(bit == std::byte{} ? 0 : 255); });
    return 0;
  }

  NpyDescription array_;
  std::uint64_t slice_;
};

class NpyFileDecoder final : public NpyDecoder {
 public:
  explicit NpyFileDecoder(const DecodeRequest& request)
      : NpyDecoder(request, NpyDescription::read(request.file)),
        file_(request.file),
        row_order_copy_(request.row_order_copy) {
    if (array_.is_in_fortran_order) slice_ = in_fortran_order(slice_, array_);
    if (!array_.is_in_fortran_order || row_order_copy_.file) return;
    constexpr std::uint64_t kBlockBytes = 16 << 20;
    const std::uint64_t each = array_.slices() * (array_.row_bytes() + 64 * array_.type.bytes());
    rows_at_once_ = std::clamp<std::uint64_t>(std::min(kBlockBytes, request.memory.spare() / 4) / each, 1,
                                              array_.height());
    request.memory.take(rows_at_once_ * each,
                        "an array in Fortran order is read a row of every slice at a time, which");
  }

  void read(Band band) override {
    const InputFile* file = &file_;
    std::uint64_t offset = (slice_ * array_.height() + band.rows.begin) * array_.row_bytes();
    if (array_.is_in_fortran_order) {
      std::call_once(row_order_copy_.is_made,
                     [&] { row_order_copy_.file.emplace(in_c_order(file_, array_, rows_at_once_)); });
      file = &row_order_copy_.file.value();
    } else {
      offset += array_.start;
    }
    if (!is_converted()) file->read(offset, band);
    for (int y = band.rows.begin; y < band.rows.end; ++y, offset += array_.row_bytes()) {
      if (is_converted()) row_.resize(array_.row_bytes()), file->read(offset, row_.data(), row_.size());
      rounded_ += load_row(is_converted() ? row_.data() : band.row(y), band.row(y));
    }
    if (band.rows.end == shape().height) skip_rest(band.rows.end);
  }

 private:
  const InputFile& file_;
  RowOrderCopy& row_order_copy_;
  std::uint64_t rows_at_once_ = 1;
  std::vector<std::byte> row_;
};

class NpyMemoryDecoder final : public NpyDecoder {
 public:
  NpyMemoryDecoder(const DecodeRequest& request, MemoryArray array) : NpyDecoder(request, array.description) {
    array.description = array_;
    page_ = array.page(slice_);
    header_.shape.format.color = page_->shape().format.color;
    if (array.has_alpha && !shape().format.has_alpha())
      throw RunError("{}, and only the last of 2 or 4 channels can be alpha", array_.describe_shape());
    if (!is_converted() && array_.type != kBit) rows_ = array.rows_of(slice_);
  }

  ConstBand in_memory() const override { return rows_; }

  void read(Band band) override {
    // A transposed array has a cache line of each column in so many rows.
    const int rows = std::max(default_block_rows(page_->shape()), is_converted() ? 1 : 64);
    std::atomic<std::uint64_t> rounded = 0;
    for_each_in_parallel(divide_up(band.rows.size(), rows), [&](int index) {
      const Band part = band.part(Span{0, rows}.moved(band.rows.begin + index * rows).within(band.rows));
      Image room = is_converted() ? Image(page_->shape(), part.rows.size()) : Image();
      const Band stored = is_converted() ? room.as_rows(part.rows) : part;
      page_->read_region(0, stored);
      for (int y = part.rows.begin; y < part.rows.end; ++y) rounded += load_row(stored.row(y), part.row(y));
    });
    rounded_ += rounded;
    if (band.rows.end == shape().height) skip_rest(band.rows.end);
  }

 private:
  std::unique_ptr<Store> page_;
  ConstBand rows_;
};

}  // namespace

PageList list_npy_pages(const InputFile& file, Losses& losses) {
  const NpyDescription array = NpyDescription::read(file);
  array.check_limits();
  if ((file.size() - array.start) / array.slices() / array.height() < array.row_bytes()) throw_truncated();
  note_trailer(file, array.start + array.slices() * array.height() * array.row_bytes(), losses);
  return array.pages();
}

std::unique_ptr<Decoder> decode_npy(const DecodeRequest& request) {
  return std::make_unique<NpyFileDecoder>(request);
}

std::unique_ptr<Decoder> decode_array(const DecodeRequest& request, const MemoryArray& array) {
  return std::make_unique<NpyMemoryDecoder>(request, array);
}

}  // namespace imgfilt
