#include "core/formats/document.h"

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/color/statement.h"
#include "core/formats/label_note.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/side_files.h"
#include "core/formats/tiff/gdal.h"
#include "core/formats/tiff/georeferencing.h"
#include "core/formats/zarr/image.h"

namespace imgfilt {
namespace {

bool is_store(const InputFile& file) { return !store_metadata_path(file.path()).empty(); }

const Format& identify(const InputFile& file) {
  if (is_store(file)) return *format_by_extension("zarr");
  if (lower_case(file.path()).ends_with(".nii.gz")) refuse_medical_format("NIfTI");
  // A whole frame of a stream may be shorter than other formats' signatures.
  const std::string first = file.read_up_to(0, 1);
  std::string start = file.read_up_to(0, first == "P"   ? 3
                                         : first == "Y" ? kSignatureBytes
                                                        : kLongSignatureBytes);
  // A DICOM file may start with a TIFF header that is left over, and points past its end.
  if (start.size() >= 132 && start.substr(128, 4) == "DICM" &&
      load_number(start, 4, 4, first == "M") >= file.size())
    start[0] = 0;
  const Format& format = format_by_content(start);
  // Other formats may keep metadata, an index or the top row after their pixels, so all of a pipe is spooled.
  if (!format.capacity.holds(Container::netpbm) && !format.capacity.holds(Container::y4m)) file.size();
  return format;
}

/// Adds to a decoder's meaning what follows from the metadata, which several formats can carry.
void complete_meaning(Header& header) {
  Meaning& meaning = header.meaning;
  take_label_note(header);
  const Meaning::Kind stated = meaning.kind;
  if (header.shows_measurement()) meaning.kind = Meaning::Kind::measurement;
  if (header.storage.zarr_version == 0) state_described_meaning(header);
  state_grid(header.metadata, meaning.grid);
  for (const Record& record : header.metadata.records) {
    if (record.severity == Severity::calibration) state_gdal_calibrations(record, header);
  }
  state_side_file_meaning(header);
  if (stated >= Meaning::Kind::labels) meaning.kind = stated;
  if (!header.palette.empty()) meaning.kind = Meaning::Kind::classes;
  meaning.is_bilevel = header.stored == kBit;
  if (const std::optional<Size> full = header.full_size)
    meaning.placement =
        Placement::of_scale(1.0 * full->width / header.shape.width, 1.0 * full->height / header.shape.height);
}

DecodeSettings at_full_size(DecodeSettings settings) {
  settings.scale_denominator = 1;
  return settings;
}

}  // namespace

Document::Document(InputFile file, std::optional<int> page) : Document(std::move(file), page, std::nullopt) {}

Document::Document(InputFile file, std::optional<int> page, std::optional<SideFiles> side_files)
    : file_(std::move(file)),
      side_files_(side_files        ? std::move(*side_files)
                  : is_store(file_) ? SideFiles()
                                    : SideFiles::beside(file_.path())),
      format_(identify(file_)),
      store_(is_store(file_) ? std::make_shared<ZarrImage>(file_.path(), losses_) : nullptr),
      all_pages_(store_                          ? store_->pages()
                 : format_.list_pages != nullptr ? format_.list_pages(file_, losses_)
                                                 : PageList(0, 1)) {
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
  if (store_) return store_->unnamed_array();
  return &format_ == &array_format() ? std::optional(NpyDescription::read(file_)) : std::nullopt;
}

Picture::Picture(const Document& document, PageKey page, MemoryLease& memory, AsStored as_stored,
                 DecodeSettings settings)
    : metadata_(memory),
      decoder_(document.decode(page, memory, metadata_, as_stored,
                               document.mask_file_ ? at_full_size(settings) : settings)),
      header_(decoder_->take_header()),
      orientation_(Orientation::of_exif(as_stored.orientation ? 1 : header_.orientation)),
      shape_(header_.shape),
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
  shape_ = header_.shape;  // a mask may have become alpha
  // Samples that are only copied stay as they are, and the user's nodata value replaces the file's.
  if (shape().format.type == SampleType::f32 && is_map(header_.metadata) && !as_stored.bits &&
      !settings.nodata)
    take_nan_as_void(document, page, image, settings.is_combined, memory);
  if (!header_.storage.overviews.empty() && !settings.is_for_viewing && !document.store_)
    examine_overviews(document, image, as_stored, memory);
  if (orientation_ != Orientation()) header_ = upright(std::move(header_));
  complete_meaning(header_);
  header_.meaning.color_space = stated_color_space(header_, document.format().capacity);
  if (shape().row_samples() > limits::kRowSamples)
    throw RunError("a row has {} samples; the limit is {}", shape().row_samples(), limits::kRowSamples);
  if (settings.leaves_turn) left_turn = std::exchange(orientation_, {});
  if (!orientation_.keeps_rows()) {
    store_ = store_for_tiles(shape_, memory);
    store_rows_ = store_->in_memory.data != nullptr ? 0 : std::min(store_->band_rows(), shape_.height);
    memory.take(Image::bytes_for(shape_, store_rows_), "turning it upright");
    turned_.emplace(store_, tiles_of_turn(orientation_, shape_), memory);
  }
  shape_ = shape_.with(orientation_.turned(shape_.size()));
}

int Picture::skip_to(Region wanted) {
  return turned_ ? turned_->skip_to(wanted) : source().skip_to(orientation_.source_of(wanted, shape_.size()));
}

Losses Picture::late_losses() {
  const int height = decoder_->shape().height;
  if (const int row = std::exchange(next_row_, height); row < height) decoder_->skip_rest(row);
  const Losses& all = decoder_->header().losses;
  Losses late(all.begin() + static_cast<std::ptrdiff_t>(early_losses_), all.end());
  if (masked_ && masked_->has_replaced_data())
    late.push_back({"the samples that its mask hides become nodata", Severity::data});
  return late;
}

void Picture::read_stored(Band band) {
  source().read(band);
  next_row_ = band.rows.end;
  for (int y = band.rows.begin; nan_becomes_ && y < band.rows.end; ++y)
    std::replace_if(
        band.row<float>(y), band.row<float>(y) + band.shape.row_samples(),
        [](float sample) { return is_nan(sample); }, *nan_becomes_);
}

void Picture::read(Band band) {
  if (!turned_) {
    read_stored(band);
    if (orientation_.reverses_columns) mirror_in_place(band);
    return;
  }
  const Shape stored = store_->shape();
  if (next_row_ == 0 && store_rows_ == 0) read_stored(store_->begin_frame(stored, {}).in_memory);
  for (Image room(stored, next_row_ == 0 ? store_rows_ : 0); next_row_ < stored.height;) {
    const Band rows = room.as_rows(Span{0, store_rows_}.moved(next_row_).within({0, stored.height}));
    read_stored(rows);
    store_->write_rows(rows);
  }
  turned_->read(band);
}

}  // namespace imgfilt
