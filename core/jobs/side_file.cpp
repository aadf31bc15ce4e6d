#include "core/jobs/side_file.h"

#include "core/filters/mask_surveyor.h"
#include "core/formats/codecs.h"
#include "core/plan/run.h"

namespace imgfilt {
namespace {

constexpr std::uint64_t kHeaderMemory = 16 << 20;

std::string describe_pages(const StackAxes& axes) {
  std::vector<std::string> parts;
  parts.reserve(axes.size());
  for (const auto [letter, length] : axes)
    parts.push_back(fmt::format("{} {}", length, letter == 'I' ? "pages" : std::string(1, letter)));
  return axes.empty() ? "a single image" : fmt::to_string(fmt::join(parts, " x "));
}

/// For each of the input's axes, the step that it makes through the pages of the side image. That is 0 for an
/// axis that the side image lacks, as a flat field for each channel lacks Z.
std::optional<std::vector<std::size_t>> matching_strides(const StackAxes& input, const StackAxes& side) {
  const auto is_named = [](const StackAxis& axis) { return axis.letter != 'I' && axis.letter != 'Q'; };
  const StackAxes long_input = long_axes(input);
  std::vector<std::size_t> strides(input.size());
  // Axes without names can only be paired in their order, and so can the only axis of each.
  if (!std::ranges::all_of(long_input, is_named) || !std::ranges::all_of(side, is_named) ||
      (side.size() == 1 && long_input.size() == 1)) {
    if (!std::ranges::equal(long_input, side, {}, &StackAxis::length, &StackAxis::length))
      return std::nullopt;
    for (std::size_t axis = 0; axis < input.size(); ++axis) strides[axis] = stride_of(input, axis);
    return strides;
  }
  for (std::size_t axis = 0; axis < side.size(); ++axis) {
    const std::optional<std::size_t> same = find_axis(input, side[axis].letter);
    if (!same || input[*same].length != side[axis].length) return std::nullopt;
    strides[*same] += stride_of(side, axis);
  }
  return strides;
}

/// Whether the image's floats lie mostly beyond 0..1, as a master dark frame's do. Its first rows that
/// are not blank decide.
bool holds_counts(const Plane& plane) try {
  MemoryBudget budget{.memory = kHeaderMemory, .pixels = INT64_MAX};
  MemoryLease memory(budget);
  PlaneReader image({plane}, memory);
  const int rows = default_block_rows(image.shape());
  Image strip(image.shape(), rows);
  FloatCensus floats;
  for (int top = 0; top < image.shape().height && floats.is_blank(); top += rows) {
    const Band band = strip.as_rows({top, std::min(top + rows, image.shape().height)});
    image.read(band);
    floats.encode(band);
  }
  return floats.is_mostly_beyond_white();
} catch (const MemoryShortage&) {
  return false;  // the formats that cannot be read in strips are those of pictures
}

}  // namespace

template <class Action>
auto SideFile::naming_errors(const Action& action) const {
  try {
    return action();
  } catch (const MemoryShortage&) {
    throw;
  } catch (const SystemError& error) {
    throw SystemError(fmt::format("{}: {}", path, error.what()), error.number);
  } catch (const RunError& error) {
    throw RunError(fmt::format("{}: {}", path, error.what()), error.hint);
  }
}

/// Decodes the file again for each pass, unless it is in memory.
class SideFile::Stream final : public Frame {
 public:
  Stream(const SideFile& file, MemoryLease& memory, bool allows_voids, std::size_t index = 0)
      : file_(file),
        index_(index),
        outer_memory_(memory),
        allows_voids_(allows_voids || file.allows_voids || !file.facts.nodata) {}

  Shape shape() const override { return file_.shape; }

  void start_pass(bool /*is_last*/) override {
    if (in_memory.data != nullptr) return;
    picture_.reset();
    const Stack& stack = file_.stack_.value();
    file_.naming_errors([&] {
      if (picture_
              .emplace(std::vector{stack.plane(stack.series()[0], index_)}, memory_.emplace(&outer_memory_),
                       file_.as_stored_)
              .shape() != shape())
        throw RunError("its pages differ in size, channels or sample type");
    });
    if (allows_voids_) in_memory = picture_.value().in_memory();
  }

  int skip_to(Region wanted) override { return picture_ && allows_voids_ ? picture_->skip_to(wanted) : 0; }

  void read(Band band) override {
    file_.naming_errors([&] { picture_ ? picture_->read(band) : copy_rows(in_memory, band); });
    if (!allows_voids_ && has_voids(band, file_.facts.nodata.value())) file_.refuse_voids();
    if (picture_ && band.rows.end == shape().height && file_.stored_type_.exceeds_f32() &&
        std::ranges::any_of(picture_->late_losses(), [](const Loss& loss) { return loss.samples > 0; }))
      file_.was_rounded_ = true;
  }

 private:
  const SideFile& file_;
  std::size_t index_;  // of the page
  MemoryLease& outer_memory_;
  bool allows_voids_;
  std::optional<MemoryLease> memory_;
  std::optional<PlaneReader> picture_;
};

/// The pages of a stack that go with one volume of the input.
class SideFile::Volume final : public SideImage {
 public:
  Volume(const SideFile& file, std::size_t first, std::size_t stride)
      : file_(file), first_(first), stride_(stride) {}

  std::unique_ptr<Frame> open(MemoryLease& memory, bool is_reused, bool knows_nodata) override {
    return open_slice(0, memory, is_reused, knows_nodata);
  }
  std::unique_ptr<Frame> open_slice(int z, MemoryLease& memory, bool /*is_reused*/,
                                    bool knows_nodata) override {
    return std::make_unique<Stream>(file_, memory, knows_nodata,
                                    first_ + stride_ * static_cast<std::size_t>(z));
  }

 private:
  const SideFile& file_;
  std::size_t first_;
  std::size_t stride_;
};

SideFile::SideFile(std::string path, const std::function<Document()>& open, const FileSettings& settings)
    : path(std::move(path)), as_stored_{.indices = settings.keeps_indices} {
  const std::string& axes = settings.arrangement.axes;
  naming_errors([&] {
    const Document& document = document_.emplace(open());
    document.file().size();  // all of a pipe is spooled, since it will be read more than once
    // The run's limits apply only when the pixels are read. To read the header, a rehearsal is enough.
    MemoryBudget unlimited{.memory = UINT64_MAX, .pixels = INT64_MAX, .real_memory = kHeaderMemory};
    MemoryLease memory(unlimited);
    if (const auto array = document.array(); array && array->shape.size() == axes.size())
      arrangement_.axes = axes;
    const Stack& stack = stack_.emplace(document, arrangement_, memory);
    if (stack.series().size() > 1)
      throw RunError("it holds {} images, and an image beside the input must be one", stack.series().size());
    PlaneReader picture({stack.plane(stack.series()[0], 0)}, memory, as_stored_, {.is_combined = true});
    if (document.format().capacity.holds(Container::netpbm)) {
      Losses after_image = picture.late_losses();
      if (next_netpbm_image(document.file(), picture.end(), after_image))
        throw RunError("it holds a run of images, and an image beside the input must be one");
    }
    shape = picture.shape();
    const Header header = picture.header();
    if (header.storage.had_palette && header.meaning.kind == Meaning::Kind::measurement)
      throw RunError("the numbers under its palette would become colours", Hint::keep_indices);
    facts = facts_of(header, {});
    stored_type_ = header.stored_type();
    if (facts.meaning.kind == Meaning::Kind::picture && !facts.meaning.is_light() &&
        shape.format.type == SampleType::f32 && holds_counts(stack.plane(stack.series()[0], 0)))
      facts.meaning.kind = Meaning::Kind::measurement;
  });
}

std::unique_ptr<Frame> SideFile::open(MemoryLease& memory, bool is_reused, bool knows_nodata) {
  // A small image is worth keeping even for one input, since each page of a stack reads it.
  constexpr std::uint64_t kSmallBytes = 16 << 20;
  const std::uint64_t bytes = Image::bytes_for(shape, shape.height);
  const std::scoped_lock lock(mutex_);
  if (!decoded_ && !document_.value().is_in_memory() && (is_reused || bytes <= kSmallBytes) &&
      bytes <= memory.spare() / 4) {
    Stream whole(*this, memory, true);
    whole.start_pass(true);
    if (memory.is_rehearsal()) {
      memory.take(bytes, path);
      return std::make_unique<MemoryStore>(Image(shape));
    }
    Image image;
    {
      // The memory is only taken for the rest of the run once the image has been read without error.
      MemoryLease while_reading(&memory);
      while_reading.take(bytes, path);
      whole.read((image = Image(shape)).band());
    }
    memory.take_for_run(bytes, path);
    has_voids_ = facts.nodata && has_voids(image.band(), *facts.nodata);
    decoded_ = std::move(image);
  }
  knows_nodata = knows_nodata || allows_voids;
  if (has_voids_ && !knows_nodata) refuse_voids();
  auto stream = std::make_unique<Stream>(*this, memory, knows_nodata);
  if (decoded_) stream->in_memory = decoded_->band();
  return stream;
}

std::shared_ptr<SideImage> SideFile::volume_for(const Meaning& input, std::size_t index) {
  const StackAxes own = long_axes(stack_.value().series()[0].axes);
  if (own.empty()) return nullptr;
  const std::optional<std::vector<std::size_t>> strides = matching_strides(input.axes, own);
  if (!strides) {
    throw RunError(
        "{} is a stack of {}, and the input is {}; it must be a single image, or have the same pages", path,
        describe_pages(own), describe_pages(long_axes(input.axes)));
  }
  std::size_t first = 0;
  for (std::size_t axis = 0; axis < input.axes.size(); ++axis)
    first += index / stride_of(input.axes, axis) % static_cast<std::size_t>(input.axes[axis].length) *
             (*strides)[axis];
  return std::make_shared<Volume>(*this, first, input.depth > 1 ? (*strides)[input.slice_axis] : 0);
}

MaskSurvey SideFile::survey(std::uint64_t memory_limit) const {
  MemoryBudget budget{.memory = memory_limit, .pixels = limits::kDefaultPixels};
  MaskSurveyor surveyor(shape, facts.nodata);
  for (std::size_t page = 0; page < stack_.value().series()[0].size(); ++page) {
    MemoryLease memory(budget);
    Stream stream(*this, memory, true, page);
    stream.start_pass(true);
    const int rows = default_block_rows(shape);
    Image strip(shape, rows);
    for (int top = 0; top < shape.height; top += rows) {
      const Band band = strip.as_rows({top, std::min(top + rows, shape.height)});
      stream.read(band);
      surveyor.absorb(band);
    }
  }
  return surveyor.finish();
}

void SideFile::refuse_voids() const {
  throw RunError(
      fmt::format("{}: it has nodata samples ({}), and the input has no nodata value to mark them with", path,
                  facts.nodata.value()),
      Hint::ignore_nodata);
}

Losses SideFile::losses() const {
  if (!was_rounded_) return {};
  return {{fmt::format("{}: {}", path, rounding_to_floats(stored_type_, 0).text), Severity::appearance}};
}

void SideFile::check_unchanged() const {
  naming_errors([&] { file().check_unchanged(); });
}

}  // namespace imgfilt
