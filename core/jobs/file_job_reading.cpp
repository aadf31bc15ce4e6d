// The part of a FileJob that decides in what form the samples of a page are read.

#include "core/formats/accounting.h"
#include "core/formats/tiff/description.h"
#include "core/jobs/file_job.h"

namespace imgfilt {
namespace {

/// Lab colour can be filtered as it is stored only if no filter needs to know where a and b are neutral.
bool suits_lab(const Recipe& recipe) {
  return std::ranges::all_of(recipe.filters, [&](const Filter& filter) {
    const FilterSettings own = filter.settings_within(recipe.settings);
    return filter.effect.has(kSymmetric) && own.border != Border::zero && own.range == RangeMode::clip;
  });
}

/// tifffile saves an array of booleans as a scan is saved, with True for black.
void check_foreground_is_known(const Header& header, const Recipe& recipe) {
  const auto first = std::ranges::find_if(recipe.filters, [](const Filter& filter) {
    return filter.effect.has(kFindsObjects | kUsesWhite | kMakesMask);
  });
  if (first != recipe.filters.end() && first->effect.has(kFindsObjects) && header.stored == kBit &&
      header.storage.tiff_zero_is_white && is_from_tifffile(header.metadata))
    throw RunError(
        "tifffile has saved this mask with True as black; put the filter invert first if the objects are "
        "True, or threshold if they are white");
}

}  // namespace

std::unique_ptr<Page> FileJob::open_page_as(const std::vector<Plane>& planes, AsStored as_stored) const {
  const DecodeSettings decoding{
      .threads = codec_threads(),
      .is_in_sequence = is_sequence(),
      .is_for_viewing = output_format_ != nullptr && !output_format_->capacity.bands,
      .is_combined = (planes[0].series != nullptr && planes[0].series->size() > 1) ||
                     recipe_.effect().has(kReadsSideImage)};
  auto page = std::make_unique<Page>(planes, as_stored, decoding, recipe_, settings_, context_.memory);
  check_foreground_is_known(page->header, recipe_);
  // Few files say that they hold labels. Other programs save them in any wide integer, and `label` in u32.
  const StoredType stored = page->header.stored_type();
  const bool may_be_labels = output_format_ == nullptr
                                 ? stored.exceeds_f32() && stored.kind != StoredType::Kind::real
                                 : stored == kLabelType;
  if (Meaning::Kind& kind = page->facts.meaning.kind;
      kind < Meaning::Kind::classes && may_be_labels && page->shape().format.channels() == 1 &&
      recipe_.effect().has(kFindsObjects) && recipe_.only_selects())
    kind = Meaning::Kind::labels;
  // A graph that is handed out outlives the lease, so its tables must not count there.
  if (wanted_ == Wanted::graph) page->facts.memory = nullptr;
  // The type u8 stores the numbers as they are, in any format.
  page->facts.is_for_viewing =
      output_format_ != nullptr && !output_format_->capacity.holds_numbers() &&
      (settings_.type.named != StoredType{} || page->shape().format.type == SampleType::u8);
  const bool wants_numbers = output_format_ == nullptr || settings_.type.named || settings_.type.is_same ||
                             output_format_->capacity.bands;
  page->facts.label_form = output_format_ == nullptr && wanted_ == Wanted::samples ? LabelForm::floats
                           : wants_numbers                                         ? LabelForm::numbers
                                                                                   : LabelForm::colors;
  return page;
}

std::unique_ptr<Page> FileJob::open_page_at(const std::vector<Plane>& planes) const {
  std::unique_ptr<Page> page =
      output_format_ != nullptr ? open_for_output(planes) : open_page_as(planes, {settings_.keeps_indices});
  check_keeps_numbers(*page);
  if (!picks_wide_numbers(*page)) return page;
  const Header as_floats = std::move(page->header);
  page.reset();
  page = open_page_as(planes, {.bits = true});
  if (StoredType::of(page->shape().format.type).exceeds_f32()) page->rank_numbers(as_floats, settings_);
  return page;
}

/// Keeps a palette, Lab colour or all bits of the numbers where the filters and the output allow that.
std::unique_ptr<Page> FileJob::open_for_output(const std::vector<Plane>& planes) const {
  const Format& format = *output_format_;
  const bool only_copies = recipe_.effect().fidelity <= Fidelity::moved;
  // In a BMP, a palette is only a way to pack pixels, and those who convert one expect its colours.
  const bool leaves_bmp = document_.format().capacity.holds(Container::bmp) && &format != &document_.format();
  const std::optional<StoredType> named = settings_.type.named;
  AsStored as_stored{settings_.keeps_indices || (only_copies && !leaves_bmp && !named),
                     suits_lab(recipe_) && format.capacity.holds(Container::tiff) && !named,
                     only_copies && format.capacity.bands && named != kBit, copies_coded_pixels()};
  std::unique_ptr<Page> page = open_page_as(planes, as_stored);
  const auto reopen = [&](AsStored otherwise) { return page.reset(), open_page_as(planes, otherwise); };
  const PixelFormat read = page->shape().format;
  // Only TIFF can mark alpha as premultiplied. For other formats it must be undone, which needs floats.
  if (as_stored.bits && page->header.meaning.is_premultiplied && !format.capacity.holds(Container::tiff))
    return reopen({});
  if (page->header.palette.empty()) return page;
  const Graph graph = page->graph_of(recipe_);
  if (graph.meaning().kind != Meaning::Kind::classes) return page->header.palette.clear(), std::move(page);
  if (graph.output().format != read || (named && named != StoredType::of(read.type)))
    throw RunError("cannot change the type of its indices", Hint::caused_by_keeping_indices);
  // The indices of measured data are its numbers, and are worth more than their colours.
  const bool are_numbers = settings_.keeps_indices || page->header.shows_measurement() ||
                           is_from_microscope(page->header.metadata);
  if (holds_palette(format, page->header) || (are_numbers && format.capacity.bands)) return page;
  if (settings_.keeps_indices) {
    throw RunError(
        fmt::format(
            "keeps its palette, which {} cannot hold{}; write {}", format.name,
            format.capacity.palettes == Capacity::Palettes::none ? "" : " with its transparency or depth",
            document_.format().name),
        Hint::caused_by_keeping_indices);
  }
  as_stored.indices = false;
  return reopen(as_stored);
}

/// Whether the page was read as floats that would round its numbers, although the filters need only their
/// order.
bool FileJob::picks_wide_numbers(const Page& page) const {
  const Header& header = page.header;
  if (!header.stored_type().exceeds_f32() || page.shape().format.type != SampleType::f32 ||
      header.stored_scale != StoredScale{} || header.meaning.is_premultiplied)
    return false;
  const std::optional<StoredType> named = wanted_type(header).named;
  const bool keeps_bits = output_format_ != nullptr
                              ? output_format_->capacity.bands && (!named || named->exceeds_f32())
                              : wanted_ == Wanted::numbers;
  // A filter that is not homogeneous, such as `outliers`, compares differences. Flags skip all such filters.
  const auto needs_only_order = [&](const Filter& filter) {
    return filter.effect.has(kHomogeneous | kReshapes) || header.meaning.kind == Meaning::Kind::flags;
  };
  if (!keeps_bits || !std::ranges::all_of(recipe_.filters, needs_only_order)) return false;
  FrameFacts facts = page.facts;
  facts.meaning.depth = 2;  // so that the answer holds for a volume too
  facts.memory = nullptr;
  return std::min(recipe_.effect().fidelity, recipe_.graph_for(page.shape(), facts).meaning().fidelity) <=
         Fidelity::picked;
}

/// Refuses measured data whose numbers have been replaced by levels or colours, unless those are wanted.
void FileJob::check_keeps_numbers(const Page& page) const {
  const Header& header = page.header;
  const std::string& change = header.storage.change_of_numbers;
  if (change.empty() || header.meaning.kind != Meaning::Kind::measurement) return;
  const bool wants_levels = page.facts.is_for_viewing || recipe_.effect().has(kSetsWhite | kMixesChannels);
  if (wants_levels || (output_format_ != nullptr && keeps_stored_type(header, recipe_.effect().fidelity)))
    return;
  if (header.storage.had_palette)
    throw RunError("the numbers under its palette may be classes, or may only pack a picture's colours",
                   Hint::choose_indices_or_colors);
  throw RunError("it is measured data, and " + change, Hint::accept_scaling);
}

/// Flags are bits, which no other type would keep.
WantedType FileJob::wanted_type(const Header& header) const {
  return header.meaning.kind == Meaning::Kind::flags ? WantedType() : settings_.type;
}

/// Filters that only pick samples make no number that the input's type cannot hold.
bool FileJob::keeps_stored_type(const Header& header, Fidelity fidelity) const {
  const Capacity& capacity = output_format_->capacity;
  // Each file of a stack may have a scale of its own, and the output has only one.
  if (header.stored_scale != StoredScale{} && !settings_.arrangement.slices.empty()) return false;
  return fidelity <= Fidelity::picked && !wanted_type(header).named && header.stored &&
         header.stored != kBit && capacity.bands && capacity.holds(*header.stored) && header.palette.empty();
}

}  // namespace imgfilt
