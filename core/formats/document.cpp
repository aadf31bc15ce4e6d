#include "core/formats/document.h"

#include "core/formats/color/statement.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/side_files.h"
#include "core/formats/tiff/gdal.h"
#include "core/formats/tiff/georeferencing.h"

namespace imgfilt {
namespace {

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
  const bool has_flags = meaning.kind == Meaning::Kind::flags;
  if (header.shows_measurement()) meaning.kind = Meaning::Kind::measurement;
  state_described_meaning(header);
  state_grid(header.metadata, meaning.grid);
  for (const Record& record : header.metadata.records) {
    if (record.severity == Severity::calibration) state_gdal_calibrations(record, header);
  }
  state_side_file_meaning(header);
  if (has_flags) meaning.kind = Meaning::Kind::flags;
  if (!header.palette.empty()) meaning.kind = Meaning::Kind::classes;
  meaning.is_bilevel = header.stored == kBit;
  if (const std::optional<Size> full = header.full_size)
    meaning.placement.scale = {1.0 * full->width / header.shape.width,
                               1.0 * full->height / header.shape.height};
}

DecodeSettings at_full_size(DecodeSettings settings) {
  settings.scale_denominator = 1;
  return settings;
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

Document::Document(InputFile file, std::optional<int> page) : Document(std::move(file), page, std::nullopt) {}

Document::Document(InputFile file, std::optional<int> page, std::optional<SideFiles> side_files)
    : file_(std::move(file)),
      side_files_(side_files ? std::move(*side_files) : SideFiles::beside(file_.path())),
      format_(identify(file_)),
      all_pages_(format_.list_pages != nullptr ? format_.list_pages(file_, losses_) : PageList(0, 1)) {
  if (side_files_.has_overviews)
    losses_.push_back(
        {"the overviews in its side file (.ovr) would show the unfiltered picture, and are left out"});
  if (format_.capacity.holds(Container::tiff) && all_pages_.size() == 1)
    companions_ = TiffCompanions::of(file_);
  if (!side_files_.mask_path.empty() && companions_.mask == 0) {
    if (all_pages_.size() > 1)
      throw RunError("it has several pages and a mask (.msk), which is not supported");
    mask_file_.emplace(side_files_.mask_path);
  }
  if (!page && format_.capacity.parts && all_pages_.size() > 1)
    throw RunError(fmt::format("it has {} parts, which are read one at a time", all_pages_.size()),
                   Hint::pick_page);
  if (page && *page <= std::ssize(all_pages_))
    one_page_.emplace(all_pages_[static_cast<std::size_t>(*page - 1)], 1);
}

Document::Document(MemoryArray array)
    : array_(std::move(array)), format_(array_format()), all_pages_(array_->description.pages()) {}

std::optional<NpyDescription> Document::array() const {
  if (array_) return array_->description;
  return &format_ == &array_format() ? std::optional(NpyDescription::read(file_)) : std::nullopt;
}

Picture::Picture(const Document& document, PageKey page, MemoryLease& memory, AsStored as_stored,
                 DecodeSettings settings)
    : metadata_(memory),
      decoder_(document.decode(page, memory, metadata_, as_stored,
                               document.mask_file_ ? at_full_size(settings) : settings)),
      header_(decoder_->take_header()),
      orientation_(as_stored.orientation ? 1 : header_.orientation),
      early_losses_(header_.losses.size()) {
  memory.take(document.all_pages().bytes(), "the list of its pages");
  if (!metadata_.admit_rest(header_.metadata)) header_.metadata = {};
  tidy_xmp(header_.metadata.xmp, header_.losses);
  adopt_side_files(document.side_files(), header_, metadata_);
  if (!document.format().capacity.bands) header_.meaning.grid.row_order = RowOrder::top_down;
  const WithRows image = [&](MemoryLease& own, const std::function<void(Decoder&)>& use) {
    MetadataMeter meter(own);
    use(*document.decode(page, own, meter, as_stored, at_full_size(settings)));
  };
  if (document.mask_file_ || document.companions_.mask != 0)
    apply_mask(document, image, as_stored, settings, memory);
  // Samples that are only copied stay as they are, and the user's nodata value replaces the file's.
  if (shape().format.type == SampleType::f32 && is_map(header_.metadata) && !as_stored.bits &&
      !settings.nodata)
    take_nan_as_void(document, page, image, settings.is_combined, memory);
  if (!header_.storage.tiff_overviews.empty() && !settings.is_for_viewing)
    examine_overviews(document, image, as_stored, memory);
  if (orientation_ != 1) header_ = upright(std::move(header_));
  complete_meaning(header_);
  header_.meaning.color_space = stated_color_space(header_, document.format().capacity);
  if (shape().row_samples() > limits::kRowSamples)
    throw RunError("a row has {} samples; the limit is {}", shape().row_samples(), limits::kRowSamples);
  if (orientation_ > 2)
    memory.take(shape().bytes(), "an image that must be turned upright cannot be read in strips, and");
}

int Picture::skip_to(Region wanted) {
  if (orientation_ == 2) wanted.columns = {0, shape().width};
  return orientation_ <= 2 ? source().skip_to(wanted) : 0;
}

Losses Picture::late_losses() {
  const int row = std::exchange(next_row_, shape().height);
  if (row < shape().height && std::as_const(stored_).band().data == nullptr) decoder_->skip_rest(row);
  const Losses& all = decoder_->header().losses;
  Losses late(all.begin() + static_cast<std::ptrdiff_t>(early_losses_), all.end());
  if (masked_ && masked_->has_replaced_data())
    late.push_back({"the samples that its mask hides become nodata", Severity::data});
  return late;
}

void Picture::read_stored(Band band) {
  source().read(band);
  for (int y = band.rows.begin; nan_becomes_ && y < band.rows.end; ++y)
    std::replace_if(
        band.row<float>(y), band.row<float>(y) + band.shape.row_samples(),
        [](float sample) { return is_nan(sample); }, *nan_becomes_);
}

void Picture::read(Band band) {
  next_row_ = band.rows.end;
  if (orientation_ == 1) return read_stored(band);
  if (orientation_ == 2) {
    Image mirrored(shape(), band.rows.size());
    read_stored(mirrored.as_rows(band.rows));
    return turn(mirrored.as_rows(band.rows), orientation_, band);
  }
  if (band.rows.begin == 0) {
    stored_ = Image(source().shape());
    read_stored(stored_.band());
  }
  turn(stored_.band(), orientation_, band);
}

}  // namespace imgfilt
