#include "core/formats/document.h"

#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/tiff/gdal.h"
#include "core/formats/tiff/georeferencing.h"

namespace imgfilt {
namespace {

/// GDAL and QGIS keep overviews, masks, statistics and sometimes the nodata value in files beside a map.
void note_side_files(const std::string& path, Losses& losses) {
  if (FileIdentity::of(path + ".ovr"))
    losses.push_back(
        {"the overviews in its side file (.ovr) would show the unfiltered picture, and are left out"});
  for (const char* ending : {".msk", ".aux.xml"}) {
    if (FileIdentity::of(path + ending))
      losses.push_back({fmt::format("its side file ({}) is neither read nor brought up to date", ending)});
  }
}

const Format& identify(const InputFile& file) {
  // A whole frame of a Netpbm stream may be shorter than other formats' signatures.
  const Format& format =
      format_by_content(file.read_up_to(0, file.read_up_to(0, 1) == "P" ? 3 : kSignatureBytes));
  // Other formats may keep metadata, an index or the top row after their pixels, so all of a pipe is spooled.
  if (!format.capacity.holds(Container::netpbm) && !format.capacity.holds(Container::y4m)) file.size();
  return format;
}

/// Adds to a decoder's meaning what follows from the metadata, which several formats can carry.
void complete_meaning(Header& header) {
  Meaning& meaning = header.meaning;
  if (header.nodata || header.shape.format.has_extra_band() ||
      header.stored_type().kind == StoredType::Kind::signed_whole)
    meaning.kind = Meaning::Kind::measurement;
  state_described_meaning(header);
  state_cells(header.metadata, meaning);
  for (const Record& record : header.metadata.records) {
    if (record.severity != Severity::calibration) continue;
    meaning.kind = Meaning::Kind::measurement;
    state_gdal_calibrations(record, header);
  }
  if (!header.palette.empty()) meaning.kind = Meaning::Kind::classes;
  meaning.is_bilevel = header.stored == kBit;
  if (const std::optional<Size> full = header.full_size)
    meaning.placement.scale = {1.0 * full->width / header.shape.width,
                               1.0 * full->height / header.shape.height};
}

/// A pixel size that is known at compile time makes each copy a move or two instead of a call. 0 stands for
/// any size.
template <std::size_t kPixelBytes>
void turn_pixels(ConstBand stored, int orientation, Band band) {
  const std::size_t size = kPixelBytes > 0 ? kPixelBytes : band.shape.format.pixel_bytes();
  // Narrow tiles keep the stored rows that a transposition reads in the cache.
  const int tile = transposes(orientation) ? 32 : band.shape.width;
  const auto source_of = [&](int x, int y) {
    if (transposes(orientation)) std::swap(x, y);
    if (reverses_stored_columns(orientation)) x = stored.shape.width - 1 - x;
    if (reverses_stored_rows(orientation)) y = stored.shape.height - 1 - y;
    return stored.row(y) + static_cast<std::size_t>(x) * size;
  };
  const std::ptrdiff_t step =
      band.shape.width > 1 ? source_of(1, band.rows.begin) - source_of(0, band.rows.begin) : 0;
  for (int left = 0; left < band.shape.width; left += tile) {
    const int count = std::min(tile, band.shape.width - left);
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      const std::byte* const source = source_of(left, y);
      std::byte* const target = band.row(y) + static_cast<std::size_t>(left) * size;
      for (int i = 0; i < count; ++i) std::memcpy(target + i * size, source + i * step, size);
    }
  }
}

void turn(ConstBand stored, int orientation, Band band) {
  switch (band.shape.format.pixel_bytes()) {
    case 1: return turn_pixels<1>(stored, orientation, band);
    case 2: return turn_pixels<2>(stored, orientation, band);
    case 3: return turn_pixels<3>(stored, orientation, band);
    case 4: return turn_pixels<4>(stored, orientation, band);
    case 6: return turn_pixels<6>(stored, orientation, band);
    case 8: return turn_pixels<8>(stored, orientation, band);
    case 12: return turn_pixels<12>(stored, orientation, band);
    case 16: return turn_pixels<16>(stored, orientation, band);
    default: return turn_pixels<0>(stored, orientation, band);
  }
}

}  // namespace

Document::Document(const std::string& path, std::optional<int> page) : Document(InputFile(path), page) {
  if (format_.capacity.holds(Container::tiff) || format_.capacity.holds(Container::jpeg2000))
    note_side_files(path, losses_);
}

Document::Document(InputFile file, std::optional<int> page)
    : file_(std::move(file)),
      format_(identify(file_)),
      all_pages_(format_.list_pages != nullptr ? format_.list_pages(file_, losses_) : PageList(0, 1)) {
  if (!page) return;
  if (*page > std::ssize(all_pages_))
    throw RunError("there is no page {}; the last is {}", *page, all_pages_.size());
  one_page_.emplace(all_pages_[static_cast<std::size_t>(*page - 1)], 1);
}

Picture::Picture(const Document& document, PageKey page, MemoryLease& memory, AsStored as_stored,
                 DecodeSettings settings)
    : metadata_(memory),
      decoder_(document.decode(page, memory, metadata_, as_stored, settings)),
      header_(decoder_->take_header()),
      orientation_(as_stored.orientation ? 1 : header_.orientation),
      early_losses_(header_.losses.size()) {
  memory.take(document.all_pages().bytes(), "the list of its pages");
  if (!metadata_.admit_rest(header_.metadata)) header_.metadata = {};
  tidy_xmp(header_.metadata.xmp, header_.losses);
  if (orientation_ != 1) header_ = upright(std::move(header_));
  complete_meaning(header_);
  if (shape().row_samples() > limits::kRowSamples)
    throw RunError("a row has {} samples; the limit is {}", shape().row_samples(), limits::kRowSamples);
  if (orientation_ > 2)
    memory.take(shape().bytes(), "an image that must be turned upright cannot be read in strips, and");
}

int Picture::skip_to(Region wanted) {
  if (orientation_ == 2) wanted.columns = {0, shape().width};
  return orientation_ <= 2 ? decoder_->skip_to(wanted) : 0;
}

Losses Picture::late_losses() {
  const int row = std::exchange(next_row_, shape().height);
  if (row < shape().height && std::as_const(stored_).band().data == nullptr) decoder_->skip_rest(row);
  const Losses& all = decoder_->header().losses;
  return {all.begin() + static_cast<std::ptrdiff_t>(early_losses_), all.end()};
}

void Picture::read(Band band) {
  next_row_ = band.rows.end;
  if (orientation_ == 1) return decoder_->read(band);
  if (orientation_ == 2) {
    Image mirrored(shape(), band.rows.size());
    decoder_->read(mirrored.as_rows(band.rows));
    return turn(mirrored.as_rows(band.rows), orientation_, band);
  }
  if (band.rows.begin == 0) {
    stored_ = Image(decoder_->shape());
    decoder_->read(stored_.band());
  }
  turn(stored_.band(), orientation_, band);
}

}  // namespace imgfilt
