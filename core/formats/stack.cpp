#include "core/formats/stack.h"

#include <cctype>

#include "core/base/spelling.h"
#include "core/formats/tiff/description.h"

namespace imgfilt {
namespace {

[[noreturn]] void refuse_axes(std::string_view letters, std::string_view cause) {
  throw RunError(fmt::format("{} does not fit it: {}", letters, cause), Hint::caused_by_naming_axes);
}

std::string_view page_letters(std::string_view letters) { return letters.substr(0, letters.find('Y')); }

}  // namespace

std::string checked_axes(std::string_view letters) {
  std::string axes(letters);
  for (char& letter : axes) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const std::string_view pages = page_letters(axes);
  const std::string_view image = std::string_view(axes).substr(pages.size());
  const auto is_repeated = [&](char letter) { return std::ranges::count(axes, letter) > 1; };
  if (!is_among(image, {"YX", "YXC", "YXS"}) || pages.find_first_not_of("TZCI") != pages.npos ||
      std::ranges::any_of(axes, is_repeated))
    throw UsageError("{} is not any of T, Z and C, each once, and then YX or YXC, as in ZYX", quote(letters));
  return axes;
}

Stack::Stack(const Document& document, const Arrangement& arrangement, MemoryLease& memory)
    : document_(document), slices_(arrangement.slices) {
  if (std::optional<NpyDescription> array = document.array()) {
    arrange_array(std::move(*array), arrangement.axes);
  } else {
    series_ = list_series(document, memory);
    if (!arrangement.axes.empty() && slices_.empty()) name_axes(arrangement.axes, memory);
  }
  if (slices_.empty()) return;
  if (size() > 1)
    throw RunError(fmt::format("takes one image from each file, and this has {} pages", size()),
                   Hint::caused_by_stacking);
  series_ = {{{{'Z', std::ssize(slices_)}}}};
  is_rearranged_ = true;
}

void Stack::arrange_array(NpyDescription array, const std::string& letters) {
  if (letters.empty() && !array.has_usual_shape())
    throw RunError(array.describe_shape() + ", which does not tell what its axes are", Hint::name_axes);
  if (!letters.empty() && letters.size() != array.shape.size()) refuse_axes(letters, array.describe_shape());
  is_rearranged_ = !letters.empty();
  if (is_rearranged_) array.lists_channels = !letters.ends_with('X');
  keys_ = array.pages();
  StackAxes& axes = series_.emplace_back().axes;
  for (std::size_t axis = 0; axis < array.page_axes(); ++axis)
    axes.push_back({is_rearranged_ ? letters[axis] : 'Z', static_cast<std::int64_t>(array.shape[axis])});
}

/// A file's pages have their lengths already, so the letters only rename its axes.
void Stack::name_axes(const std::string& letters, MemoryLease& memory) {
  const std::string_view names = page_letters(letters);
  for (Series& series : series_) {
    if (series.size() == 1) {
      // A TIFF that was written from an array of three or four slices has them as the samples of one page.
      MemoryLease own(&memory);
      const int channels = PlaneReader({plane(series, 0)}, own).shape().format.channels();
      if (channels > 1 && letters.ends_with('X') && names.find_first_not_of('C') != names.npos)
        refuse_axes(letters, fmt::format("it is one page of {} channels", channels));
      continue;
    }
    const StackAxes stated = long_axes(series.axes);
    const bool names_all = names.size() == series.axes.size() && stated.size() != names.size();
    if (!names_all && names.size() != stated.size())
      refuse_axes(letters,
                  fmt::format("its {} pages lie along {}", series.size(),
                              stated.size() == 1 ? "one axis" : fmt::format("{} axes", stated.size())));
    StackAxes named = names_all ? series.axes : stated;
    for (std::size_t axis = 0; axis < named.size(); ++axis) named[axis].letter = names[axis];
    if (std::ranges::equal(long_axes(named), stated, {}, &StackAxis::letter, &StackAxis::letter)) continue;
    series.axes = std::move(named);
    series.broken_axes.clear();
    is_rearranged_ = true;
  }
}

Plane Stack::plane(const Series& series, std::size_t index) const {
  const std::size_t number = series.number_of(index);
  if (slices_.empty() || number == 0) return Plane::of(document_, keys()[number], &series);
  // A volume may have more slices than a process may have open files, so each is opened when it is read.
  const std::string& path = slices_[number];
  try {
    const auto slice = std::make_shared<const Document>(path, std::nullopt);
    if (slice->pages().size() > 1)
      throw RunError(
          fmt::format("takes one image from each file, and {} has {} pages", path, slice->pages().size()),
          Hint::caused_by_stacking);
    return {slice, slice->pages()[0], &series, path};
  } catch (const RunError& error) {
    if (error.hint == Hint::caused_by_stacking) throw;
    throw RunError(fmt::format("the slice {}: {}", path, error.what()), error.hint);
  }
}

Plane Stack::plane(std::size_t number) const {
  for (const Series& series : series_) {
    const auto listed = std::ranges::find(series.numbers, number);
    if (listed != series.numbers.end()) return plane(series, listed - series.numbers.begin());
    if (series.numbers.empty() && number >= series.first && number < series.first + series.size())
      return plane(series, number - series.first);
  }
  throw RunError("there is no page {}; the last is {}", number + 1, size());
}

template <class Action>
void PlaneReader::naming_errors(const Action& action) const {
  try {
    action();
  } catch (const MemoryShortage&) {
    throw;
  } catch (const RunError& error) {
    if (planes_[0].name.empty()) throw;
    throw RunError(fmt::format("the slice {}: {}", planes_[0].name, error.what()), error.hint);
  }
}

PlaneReader::PlaneReader(const std::vector<Plane>& planes, MemoryLease& memory, AsStored as_stored,
                         DecodeSettings settings)
    : planes_(planes) {
  if (std::ssize(planes) > limits::kChannels)
    throw RunError("it has {} channels, and the limit for an expression is {}", planes.size(),
                   limits::kChannels);
  settings.is_from_microscope = planes[0].series != nullptr && planes[0].series->described;
  for (const Plane& plane : planes)
    naming_errors([&] { pictures_.emplace_back(*plane.document, plane.key, memory, as_stored, settings); });
  shape_ = pictures_[0].shape();
  if (planes.size() == 1) return;
  if (shape_.format.channels() > 1)
    throw RunError("each of its {} channels is {}, so c0 and c1 have no one meaning", planes.size(),
                   name_of(shape_.format.color));
  if (std::ranges::count(pictures_, shape_, &Picture::shape) < std::ssize(pictures_))
    throw RunError("its channels differ in size or sample type");
  rows_at_once_ = default_block_rows(shape_);
  memory.take(Image::bytes_for(shape_, rows_at_once_), "joining its channels");
  shape_.format.color = {static_cast<int>(planes.size())};
}

Header PlaneReader::header() const {
  Header header = pictures_[0].header();
  header.shape.format = shape_.format;
  if (header.meaning.kind == Meaning::Kind::picture && shape_.format.has_extra_band())
    header.meaning.kind = Meaning::Kind::measurement;
  if (const Series* series = planes_[0].series; series != nullptr && series->described)
    adopt_described_meaning(header, *series->described);
  return header;
}

void PlaneReader::read(Band band) {
  if (pictures_.size() == 1) return naming_errors([&] { pictures_[0].read(band); });
  Image gray(pictures_[0].shape(), rows_at_once_);
  const std::size_t channels = pictures_.size();
  for (int top = band.rows.begin; top < band.rows.end; top += rows_at_once_) {
    const Band rows = gray.as_rows({top, std::min(top + rows_at_once_, band.rows.end)});
    for (std::size_t channel = 0; channel < channels; ++channel) {
      pictures_[channel].read(rows);
      with_sample_type(shape_.format.type, [&]<class Sample>(Sample) {
        for (int y = top; y < rows.rows.end; ++y) {
          const Sample* from = rows.row<Sample>(y);
          Sample* to = band.row<Sample>(y) + channel;
          for (int x = 0; x < shape_.width; ++x) to[x * channels] = from[x];
        }
      });
    }
  }
}

Losses PlaneReader::late_losses() {
  Losses all;
  for (Picture& picture : pictures_) {
    for (const Loss& loss : picture.late_losses()) {
      const auto same = std::ranges::find(all, loss.text, &Loss::text);
      same == all.end() ? all.push_back(loss) : void(same->samples += loss.samples);
    }
  }
  if (const Plane& plane = planes_[0]; !plane.name.empty()) {
    naming_errors([&] { plane.document->file().check_unchanged(); });
    for (const Loss& loss : plane.document->losses()) all.push_back(loss);
  }
  return all;
}

}  // namespace imgfilt
