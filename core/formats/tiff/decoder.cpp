#include <atomic>

#include "core/base/thread_pool.h"
#include "core/formats/codecs.h"
#include "core/formats/tiff/checked_chunk.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/fields.h"
#include "core/formats/tiff/layout.h"
#include "core/formats/tiff/survey.h"

namespace imgfilt {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// A "chunk" is a strip or a tile.
class TiffDecoder final : public Decoder {
 public:
  explicit TiffDecoder(const DecodeRequest& request)
      : file_(request.file),
        location_(TiffPageLocation::of(file_, request.page)),
        workers_(1),
        layout_(tiff(0), request.as_stored) {
    const TiffHandle& first = tiff(0);
    const auto width = first.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    const auto height = first.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    request.memory.admit(width, height);
    header_.shape = {static_cast<int>(width), static_cast<int>(height), layout_.format()};
    const auto compression = first.field<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (TIFFIsCODECConfigured(compression) == 0)
      throw RunError("its compression, number {}, is not one that libtiff can read", compression);
    header_.storage.tiff_compression = compression;
    std::uint16_t predictor = PREDICTOR_NONE;
    const TIFFField* known = TIFFFindField(first.get(), TIFFTAG_PREDICTOR, TIFF_ANY);
    // If the codec has no predictor, libtiff treats the field as an unknown tag that holds a list.
    if (known != nullptr && TIFFFieldPassCount(known) == 0)
      TIFFGetField(first.get(), TIFFTAG_PREDICTOR, &predictor);
    header_.storage.tiff_predictor = predictor > PREDICTOR_NONE;
    header_.storage.tiff_page = {shape().height, shape().width,
                                 first.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)};
    adopt_fields(file_, location_.directory, header_, request.metadata);
    choose_numbers(request.settings);
    if (location_.shift > 0) header_.metadata = {.resolution = header_.metadata.resolution};
    find_overviews(file_, location_.directory, header_.storage);
    layout_.describe(header_);
    adopt_depth(header_);
    measure_chunks(request.memory);
    wanted_ = {{0, shape().width}, {0, shape().height}};
    if (tiled_) header_.storage.tiff_tile = {chunk_width_, chunk_height_};
    choose_method(request.memory);
  }

  void read(Band band) override {
    for (int y = band.rows.begin; y < band.rows.end;) {
      if (method_ == Method::chunks && y >= decoded_.rows.end)
        decode_group(y / chunk_height_ * chunk_height_);
      const int end = method_ == Method::chunks ? decoded_.rows.end : (y / chunk_height_ + 1) * chunk_height_;
      const Band part = band.part({y, std::min(end, band.rows.end)});
      switch (method_) {
        case Method::direct: read_directly(part); break;
        case Method::scanlines: read_scanlines(part); break;
        case Method::chunks: copy_rows(decoded_, part); break;
      }
      y = part.rows.end;
    }
    if (band.rows.end == shape().height) skip_rest(band.rows.end);
  }

  int skip_to(Region wanted) override {
    wanted_ = wanted;
    // A compressed strip or tile can only be decoded from its start.
    return method_ == Method::scanlines ? wanted.rows.begin / chunk_height_ * chunk_height_
                                        : wanted.rows.begin;
  }

  void skip_rest(int /*row*/) override {
    if (const std::optional<Loss> loss = layout_.altered_values()) header_.losses.push_back(*loss);
  }

  bool finds_losses_late() const override { return layout_.may_alter_values(); }

 private:
  enum class Method : std::uint8_t {
    direct,     // uncompressed strips are read from the file straight into the band
    scanlines,  // strips that are too large to hold are decoded row by row
    chunks,     // several whole chunks are decoded at once, on several threads
  };

  struct Worker {
    std::unique_ptr<TiffHandle> tiff;
    std::unique_ptr<CheckedChunk> checked;
    std::vector<std::uint8_t> bytes;
  };

  void choose_numbers(const DecodeSettings& settings) {
    const bool is_microscopy = settings.is_from_microscope || is_from_microscope(header_.metadata);
    const bool is_measured = is_microscopy || header_.shows_measurement();
    // One bit with only a world file is a scan, and no mask.
    if (is_measured || (settings.is_map && layout_.stored() != kBit)) layout_.keep_numbers();
    if (is_microscopy && !settings.is_for_viewing) layout_.keep_numbers_under_palette();
    header_.shape.format = layout_.format();
  }

  const TiffHandle& tiff(std::size_t worker) {
    std::unique_ptr<TiffHandle>& handle = workers_[worker].tiff;
    if (handle) return *handle;
    handle = std::make_unique<TiffHandle>(file_, location_.directory);
    const auto scheme = handle->field<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (scheme == COMPRESSION_JPEG &&
        handle->field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG)
      TIFFSetField(handle->get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (scheme == COMPRESSION_SGILOG || scheme == COMPRESSION_SGILOG24)
      TIFFSetField(handle->get(), TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
    return *handle;
  }

  /// Returns null if the compression has no checksum, in which case libtiff decodes the chunks.
  CheckedChunk* checked_chunk(std::size_t worker) {
    std::unique_ptr<CheckedChunk>& chunk = workers_[worker].checked;
    if (!chunk && CheckedChunk::scheme_of(header_.storage.tiff_compression))
      chunk = std::make_unique<CheckedChunk>(tiff(worker), file_, row_bytes_);
    return chunk.get();
  }

  void measure_chunks(MemoryLease& memory) {
    const TiffHandle& first = tiff(0);
    tiled_ = TIFFIsTiled(first.get()) != 0;
    const auto side = [&](std::uint32_t tag, int most) {
      return static_cast<int>(std::clamp<std::uint32_t>(first.field<std::uint32_t>(tag), 1, most));
    };
    chunk_width_ = tiled_ ? side(TIFFTAG_TILEWIDTH, 2 * limits::kImageSide) : shape().width;
    chunk_height_ = tiled_ ? side(TIFFTAG_TILELENGTH, 2 * limits::kImageSide)
                           : side(TIFFTAG_ROWSPERSTRIP, shape().height);
    row_bytes_ = layout_.row_bytes(static_cast<std::size_t>(chunk_width_));
    const std::uint64_t libtiff_bytes = tiled_ ? TIFFTileSize64(first.get()) : TIFFStripSize64(first.get());
    if (!layout_.is_raw_ycbcr() && libtiff_bytes != row_bytes_ * chunk_height_)
      throw_damaged("its strips or tiles have no proper size");

    const std::uint32_t count = tiled_ ? TIFFNumberOfTiles(first.get()) : TIFFNumberOfStrips(first.get());
    // Each libtiff handle ends up holding every chunk's offset and size, in lists that grow by doubling.
    table_bytes_ = 4 * sizeof(std::uint64_t) * count;
    memory.take(table_bytes_, "the list of its strips or tiles");
    const std::uint64_t listed =
        first.stored_entry(tiled_ ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS).count;
    if (!memory.can_hold(table_bytes_))
      return void(largest_stored_ = std::min(2 * row_bytes_ * chunk_height_ + kMebibyte, file_.size()));
    for (std::uint32_t chunk = 0; chunk < count; ++chunk) {
      const std::uint64_t bytes = TIFFGetStrileByteCount(first.get(), chunk);
      const std::uint64_t offset = TIFFGetStrileOffset(first.get(), chunk);
      is_sparse_ |= bytes == 0 && offset == 0;
      if (bytes == 0 && offset == 0) continue;
      if (bytes == 0 || offset == 0) throw_damaged("one of its strips or tiles is missing");
      if (offset >= file_.size() || (is_compressed() && bytes > file_.size() - offset)) throw_truncated();
      largest_stored_ = std::max(largest_stored_, std::min(bytes, file_.size()));
    }
    first.check(true);
    // libtiff pads a list that is too short with zeros, which must not be mistaken for a sparse file.
    if (is_sparse_ && listed < count) throw_damaged("one of its strips or tiles is missing");
  }

  bool is_compressed() const { return header_.storage.tiff_compression != COMPRESSION_NONE; }

  void choose_method(MemoryLease& memory) {
    const TiffHandle& first = tiff(0);
    const auto planes = static_cast<std::size_t>(layout_.planes());
    const std::size_t chunk_bytes = row_bytes_ * chunk_height_;
    const std::size_t chunk_row_bytes = shape().row_bytes() * std::min(chunk_height_, shape().height);
    // zstd and xz keep a window of their output, and subsampled YCbCr is decoded through an RGBA copy.
    const int compression = header_.storage.tiff_compression;
    const bool holds_copy = compression == COMPRESSION_ZSTD || compression == COMPRESSION_LZMA ||
                            compression == COMPRESSION_LERC || compression == COMPRESSION_WEBP;
    const int copies = layout_.is_raw_ycbcr() ? 2 : holds_copy ? 1 : 0;
    const std::uint64_t codec_bytes = largest_stored_ + copies * chunk_bytes;
    const bool has_plain_strips = !tiled_ && !layout_.is_raw_ycbcr() && !is_sparse_;
    if (has_plain_strips && !is_compressed()) {
      method_ = Method::direct;
      swaps_ = TIFFIsByteSwapped(first.get()) != 0;
      reverses_bits_ = first.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
    } else if (has_plain_strips && chunk_bytes > 16 * kMebibyte && compression != COMPRESSION_JBIG) {
      method_ = Method::scanlines;
      workers_.resize(planes);  // a handle can read only one strip at a time
      memory.take(planes * (codec_bytes + table_bytes_) - table_bytes_,
                  "a compressed strip is read whole, and");
    } else {
      const auto threads = static_cast<std::size_t>(available_threads());
      const std::size_t across = divide_up(shape().width, chunk_width_);
      const std::uint64_t worker_bytes = chunk_bytes + codec_bytes + table_bytes_;
      const bool has_room = threads * (chunk_row_bytes + worker_bytes) < memory.spare() / 4;
      workers_.resize(has_room ? threads : 1);
      const std::size_t group_bytes =
          std::min<std::size_t>(workers_.size() * kMebibyte / 2, memory.spare() / 8);
      const std::size_t down = std::max(divide_up(workers_.size(), across), group_bytes / chunk_row_bytes);
      group_height_ = static_cast<int>(std::min<std::size_t>(down * chunk_height_, shape().height));
      memory.take(shape().row_bytes() * group_height_ + workers_.size() * worker_bytes - table_bytes_,
                  "its strips or tiles are read whole, which");
    }
  }

  void read_directly(Band band) {
    const TiffHandle& first = tiff(0);
    const auto width = static_cast<std::size_t>(shape().width);
    const std::uint64_t skipped = row_bytes_ * (band.rows.begin % chunk_height_);
    std::vector<std::uint8_t>& stored = workers_[0].bytes;
    for (int plane = 0; plane < layout_.planes(); ++plane) {
      const std::uint32_t strip =
          TIFFComputeStrip(first.get(), band.rows.begin, static_cast<std::uint16_t>(plane));
      if (TIFFGetStrileByteCount(first.get(), strip) < skipped + row_bytes_ * band.rows.size())
        throw_truncated();
      std::uint64_t offset = TIFFGetStrileOffset(first.get(), strip) + location_.shift + skipped;
      if (layout_.is_verbatim()) file_.read(offset, band);
      for (int y = band.rows.begin; y < band.rows.end; ++y, offset += row_bytes_) {
        if (layout_.is_verbatim()) {
          to_native_order(band.row<std::uint8_t>(y));
          continue;
        }
        stored.resize(row_bytes_);
        file_.read(offset, stored.data(), row_bytes_);
        to_native_order(stored.data());
        layout_.unpack(stored.data(), plane, width, band.row(y));
      }
    }
    for (int y = band.rows.begin; y < band.rows.end; ++y) layout_.finish(band.row(y), width);
  }

  /// Puts a row's bits and bytes in native order, as libtiff does for the rows that it reads.
  void to_native_order(std::uint8_t* row) const {
    if (reverses_bits_) TIFFReverseBits(row, static_cast<tmsize_t>(row_bytes_));
    const StoredType type = layout_.stored();
    if (swaps_ && !type.is_packed()) reverse_numbers(row, type.bytes(), row_bytes_ / type.bytes());
  }

  void read_scanlines(Band band) {
    const auto width = static_cast<std::size_t>(shape().width);
    std::vector<std::uint8_t> stored(row_bytes_);
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      for (int plane = 0; plane < layout_.planes(); ++plane) {
        const TiffHandle& handle = tiff(plane);
        const auto sample = static_cast<std::uint16_t>(plane);
        if (CheckedChunk* checked = checked_chunk(plane)) {
          if (y % chunk_height_ == 0) checked->start(TIFFComputeStrip(handle.get(), y, sample));
          checked->read(stored);
          if ((y + 1) % chunk_height_ == 0 || y + 1 == wanted_.rows.end) checked->finish();
        } else {
          handle.check(TIFFReadScanline(handle.get(), stored.data(), y, sample) == 1);
        }
        layout_.unpack(stored.data(), plane, width, band.row(y));
      }
      layout_.finish(band.row(y), width);
    }
  }

  void decode_group(int top) {
    const Span columns{wanted_.columns.begin / chunk_width_, divide_up(wanted_.columns.end, chunk_width_)};
    const int across = columns.size();
    if (decoded_.data == nullptr) {
      group_ = Image(shape(), group_height_);
      if (across < divide_up(shape().width, chunk_width_))
        std::memset(group_.band().data, 0, Image::bytes_for(shape(), group_height_));
    }
    const int end =
        std::min({top + group_height_, round_up(wanted_.rows.end, chunk_height_), shape().height});
    decoded_ = group_.as_rows({top, end});
    const int count = across * divide_up(decoded_.rows.size(), chunk_height_);
    std::atomic<int> next = 0;
    for_each_in_parallel(std::min(count, static_cast<int>(workers_.size())), [&](int worker) {
      for (int chunk = next++; chunk < count; chunk = next++)
        decode_chunk(worker, (columns.begin + chunk % across) * chunk_width_,
                     top + chunk / across * chunk_height_);
    });
  }

  void decode_chunk(std::size_t worker, int left, int top) {
    const TiffHandle& handle = tiff(worker);
    const int rows = std::min(chunk_height_, shape().height - top);
    const int stored_rows = tiled_ ? chunk_height_ : rows;
    const auto width = static_cast<std::size_t>(std::min(chunk_width_, shape().width - left));
    const auto pixels = [&](int y) { return decoded_.row(top + y) + left * shape().format.pixel_bytes(); };
    std::vector<std::uint8_t>& stored = workers_[worker].bytes;
    stored.resize(row_bytes_ * stored_rows);
    const auto size = static_cast<tmsize_t>(stored.size());
    std::vector<int> absent_planes;
    TIFF* const raw = handle.get();
    const bool is_planar = handle.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const auto chunk_of = [&](std::uint16_t plane) {
      return tiled_ ? TIFFComputeTile(raw, left, top, 0, plane) : TIFFComputeStrip(raw, top, plane);
    };
    for (int plane = 0; plane < layout_.planes(); ++plane) {
      const std::uint32_t chunk = chunk_of(static_cast<std::uint16_t>(plane));
      if (is_sparse_ && TIFFGetStrileByteCount(raw, chunk) == 0) {
        std::ranges::fill(stored, 0);
        absent_planes.push_back(plane);
      } else if (CheckedChunk* checked = checked_chunk(worker);
                 checked != nullptr && !layout_.is_raw_ycbcr()) {
        checked->start(chunk);
        checked->read(stored);
        checked->finish();
      } else if (layout_.is_raw_ycbcr()) {
        // Only libtiff can convert subsampled YCbCr, so the checksums are verified in a separate pass.
        for (std::uint16_t part = 0; checked != nullptr && part < (is_planar ? 3 : 1); ++part)
          checked->start(chunk_of(part)), checked->finish();
        read_ycbcr(handle, left, top, rows, stored);
      } else {
        handle.check((tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(raw, chunk, stored.data(), size) ==
                     size);
      }
      for (int y = 0; y < rows; ++y) layout_.unpack(&stored[y * row_bytes_], plane, width, pixels(y));
    }
    for (int y = 0; y < rows; ++y) {
      layout_.finish(pixels(y), width);
      for (const int plane : absent_planes) fill_with_nodata(pixels(y), width, plane);
    }
  }

  /// GDAL leaves out the chunks that hold only nodata or, if there is no such value, only zeros.
  void fill_with_nodata(std::byte* pixels, std::size_t width, int plane) const {
    if (!header_.nodata) return;
    const StoredType own = StoredType::of(shape().format.type);
    const StoredType type = own.exceeds_f32() ? layout_.stored() : own;
    // A nodata value beyond the range of f32 becomes an infinity, as samples of that value do.
    double value =
        own.bits == 32 && !own.exceeds_f32() ? static_cast<float>(*header_.nodata) : *header_.nodata;
    alignas(double) std::byte sample[sizeof(double)];
    SampleConverter{type}.store({&value, 1}, sample);
    for (std::size_t i = plane; i < width * shape().format.channels(); i += layout_.planes())
      std::memcpy(pixels + i * type.bytes(), sample, type.bytes());
  }

  void read_ycbcr(const TiffHandle& handle, int left, int top, int rows,
                  std::vector<std::uint8_t>& stored) const {
    TIFFRGBAImage image{};
    char reason[1024] = "";
    if (TIFFRGBAImageBegin(&image, handle.get(), 1, reason) == 0) throw RunError(reason);
    image.req_orientation = image.orientation;  // so that libtiff does not flip the pixels
    image.col_offset = left;
    image.row_offset = top;
    const int width = std::min(chunk_width_, shape().width - left);
    std::vector<std::uint32_t> pixels(static_cast<std::size_t>(width) * rows);
    const bool done = TIFFRGBAImageGet(&image, pixels.data(), width, rows) != 0;
    TIFFRGBAImageEnd(&image);
    handle.check(done);
    for (std::size_t y = 0; y < static_cast<std::size_t>(rows); ++y)
      std::memcpy(&stored[y * row_bytes_], &pixels[y * width], width * sizeof pixels[0]);
  }

  const InputFile& file_;
  TiffPageLocation location_;
  std::vector<Worker> workers_;
  TiffLayout layout_;
  Method method_ = Method::chunks;
  bool tiled_ = false;
  bool is_sparse_ = false;
  bool swaps_ = false;
  bool reverses_bits_ = false;
  int chunk_width_ = 0;
  int chunk_height_ = 0;
  std::size_t row_bytes_ = 0;  // of one plane of a chunk
  std::uint64_t largest_stored_ = 0;
  std::uint64_t table_bytes_ = 0;
  int group_height_ = 0;
  Region wanted_;
  Image group_;
  Band decoded_;
};

}  // namespace

std::unique_ptr<Decoder> decode_tiff(const DecodeRequest& request) {
  return std::make_unique<TiffDecoder>(request);
}

}  // namespace imgfilt
