#include "core/jobs/side_file.h"

#include "core/formats/codecs.h"
#include "core/jobs/page.h"
#include "core/plan/run.h"

namespace imgfilt {

template <class Action>
auto SideFile::naming_errors(const Action& action) const {
  try {
    return action();
  } catch (const MemoryShortage&) {
    throw;
  } catch (const RunError& error) {
    throw RunError(fmt::format("{}: {}", path, error.what()), error.hint);
  }
}

/// Decodes the file again for each pass, unless it is in memory.
class SideFile::Stream final : public Frame {
 public:
  Stream(const SideFile& file, MemoryLease& memory, bool allows_voids)
      : file_(file), outer_memory_(memory), allows_voids_(allows_voids || !file.facts.nodata) {}

  Shape shape() const override { return file_.shape; }

  void start_pass(bool /*is_last*/) override {
    if (in_memory.data != nullptr) return;
    picture_.reset();
    const Document& document = file_.document_.value();
    file_.naming_errors(
        [&] { picture_.emplace(document, document.pages()[0], memory_.emplace(&outer_memory_)); });
  }

  int skip_to(Region wanted) override { return picture_ && allows_voids_ ? picture_->skip_to(wanted) : 0; }

  void read(Band band) override {
    file_.naming_errors([&] { picture_ ? picture_->read(band) : copy_rows(in_memory, band); });
    if (!allows_voids_ && has_voids(band, file_.facts.nodata.value())) file_.refuse_voids();
  }

 private:
  const SideFile& file_;
  MemoryLease& outer_memory_;
  bool allows_voids_;
  std::optional<MemoryLease> memory_;
  std::optional<Picture> picture_;
};

SideFile::SideFile(std::string path, const std::function<InputFile()>& open_file) : path(std::move(path)) {
  naming_errors([&] {
    InputFile file = open_file();
    file.size();  // all of a pipe is spooled, since it will be read more than once
    const Document& document = document_.emplace(std::move(file), 1);
    if (document.has_other_pages())
      throw RunError("it has {} pages, and an image beside the input must have one",
                     document.all_pages().size());
    // The run's limits apply only when the pixels are read. To read the header, a rehearsal is enough.
    constexpr std::uint64_t kHeaderMemory = 16 << 20;
    MemoryBudget unlimited{.memory = UINT64_MAX, .pixels = INT64_MAX, .real_memory = kHeaderMemory};
    MemoryLease memory(unlimited);
    Picture picture(document, document.pages()[0], memory);
    if (document.format().capacity.holds(Container::netpbm)) {
      Losses after_image = picture.late_losses();
      if (next_netpbm_image(document.file(), picture.end(), after_image))
        throw RunError("it holds a run of images, and an image beside the input must be one");
    }
    shape = picture.shape();
    facts = facts_of(picture.header(), {});
  });
}

std::unique_ptr<Frame> SideFile::open(MemoryLease& memory, bool is_reused, bool knows_nodata) {
  // A small image is worth keeping even for one input, since each page of a stack reads it.
  constexpr std::uint64_t kSmallBytes = 16 << 20;
  const std::uint64_t bytes = Image::bytes_for(shape, shape.height);
  const std::scoped_lock lock(mutex_);
  if (!decoded_ && (is_reused || bytes <= kSmallBytes) && bytes <= memory.spare() / 4) {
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
  if (has_voids_ && !knows_nodata) refuse_voids();
  auto stream = std::make_unique<Stream>(*this, memory, knows_nodata);
  if (decoded_) stream->in_memory = decoded_->band();
  return stream;
}

void SideFile::refuse_voids() const {
  throw RunError(
      fmt::format("{}: it has nodata samples ({}), and the input has no nodata value to mark them with", path,
                  facts.nodata.value()),
      Hint::ignore_nodata);
}

void SideFile::check_unchanged() const {
  naming_errors([&] { file().check_unchanged(); });
}

}  // namespace imgfilt
