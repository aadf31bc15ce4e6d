// The part of a Picture that finds the voids of a map, and how its overviews were made.

#include "core/formats/codecs.h"
#include "core/formats/document.h"

namespace imgfilt {
namespace {

std::unique_ptr<Decoder> decode_companion(const InputFile& file, PageKey directory, MemoryLease& memory,
                                          AsStored as_stored = {}) {
  // A TIFF's decoder uses these only while it is made.
  MetadataMeter meter(memory);
  RowOrderCopy copy;
  std::shared_ptr<Player> player;
  return decode_tiff({file, directory, memory, meter, as_stored, {}, copy, player});
}

}  // namespace

/// The voids get the image's nodata value, or else one that no valid sample has. If there is none, as in most
/// aerial photographs, the mask becomes alpha.
void Picture::apply_mask(const Document& document, const WithRows& image, AsStored as_stored,
                         const DecodeSettings& settings, MemoryLease& memory) {
  if (as_stored.orientation || (settings.nodata && !*settings.nodata))
    return header_.losses.push_back({"its mask is left out", Severity::data});
  const auto open_mask = [&](MemoryLease& lease) {
    if (!document.mask_file_) return decode_companion(document.file(), document.companions_.mask, lease);
    try {
      Losses ignored;
      return decode_companion(*document.mask_file_, list_tiff_pages(*document.mask_file_, ignored)[0], lease);
    } catch (const MemoryShortage&) {
      throw;
    } catch (const RunError& error) {
      throw RunError("its mask (.msk) cannot be read: {}", error.what());
    }
  };
  std::unique_ptr<Decoder> mask = open_mask(memory);
  const PixelFormat format = shape().format;
  const int masks = mask->shape().format.channels();
  if (mask->shape().with(format) != shape() || mask->shape().format.type != SampleType::u8 ||
      (masks != 1 && masks != format.channels()))
    throw RunError("its mask does not have its size and bands");

  const StoredType type = type_of_rows(header_);
  const StoredType stored = header_.stored_type();
  const bool has_alpha_level =
      type.has_levels() && masks == 1 && format.color != Color::cmyk && header_.palette.empty();
  std::optional<double> mark = settings.nodata.value_or(header_.nodata);
  if (mark && type == StoredType::of(SampleType::f32)) mark = static_cast<float>(*mark);
  const bool is_stated = mark && type.holds(*mark);
  if (!is_stated) mark = stored.kind == StoredType::Kind::real ? std::optional<double>(NAN) : std::nullopt;
  if (!mark && !(has_alpha_level && format.has_alpha())) {
    const StoredType range = type.has_levels() ? type : stored;
    std::vector candidates{range.greatest(), range.least()};
    if (range.kind == StoredType::Kind::signed_whole) std::ranges::reverse(candidates);
    const WithRows flags = [&](MemoryLease& own, const std::function<void(Decoder&)>& use) {
      use(*open_mask(own));
    };
    const std::scoped_lock lock(document.findings_->mutex);
    auto& marks = document.findings_->mask_marks;
    const std::pair key(format.type, format.channels());
    if (!marks.contains(key))
      marks[key] =
          memory.is_rehearsal() ? candidates[0] : find_unused_value(image, flags, candidates, memory);
    mark = marks[key];
    if (!mark && !has_alpha_level)
      throw RunError("its mask needs a nodata value that no valid sample has", Hint::give_nodata);
  }
  header_.shape = masked_.emplace(*decoder_, std::move(mask), mark, !is_stated, memory).shape();
  if (!is_stated) header_.nodata = mark;
}

/// A map with no NaN gets no nodata value, which would cost every later type one of its levels. But images
/// that are combined must agree on one.
void Picture::take_nan_as_void(const Document& document, PageKey page, const WithRows& image,
                               bool is_combined, MemoryLease& memory) {
  if (header_.stored_type().kind != StoredType::Kind::real) return;
  if (header_.nodata) {
    if (!is_nan(*header_.nodata)) nan_becomes_ = to_sample<float>(*header_.nodata);
    return;
  }
  if (is_combined) return void(header_.nodata = NAN);
  const std::scoped_lock lock(document.findings_->mutex);
  std::map<PageKey, bool>& answers = document.findings_->has_nan;
  if (!answers.contains(page) && !memory.is_rehearsal()) answers[page] = has_nan(image, memory);
  if (answers.contains(page) && answers[page]) header_.nodata = NAN;
}

void Picture::examine_overviews(const Document& document, const WithRows& image, AsStored as_stored,
                                MemoryLease& memory) {
  const PageKey directory = document.companions_.largest_overview;
  if (directory == 0 || !header_.palette.empty() || memory.is_rehearsal()) return;
  const WithRows overview = [&](MemoryLease& own, const std::function<void(Decoder&)>& use) {
    use(*decode_companion(document.file(), directory, own, as_stored));
  };
  const std::scoped_lock lock(document.findings_->mutex);
  std::optional<bool>& answer = document.findings_->has_picked_overviews;
  try {
    if (!answer) answer = is_picked_overview(image, overview, memory);
  } catch (const MemoryShortage&) {
    throw;
  } catch (const RunError&) {
    answer = false;  // a damaged overview is made again like any other
  }
  header_.meaning.grid.has_picked_overviews = answer.value_or(false);
}

}  // namespace imgfilt
