#pragma once

#include <mutex>

#include "core/filters/side_image.h"
#include "core/jobs/page.h"

namespace imgfilt {

/// An image file, or an array, that filters read beside each input. Its errors start with its path.
class SideFile final : public SideImage {
 public:
  /// The settings are the input's. Its axes hold for this file too if that is an array with as many.
  SideFile(std::string path, const std::function<Document()>& open, const FileSettings& settings = {});

  /// If the image fits the memory and is either small or reused, the first call decodes it for all later
  /// calls.
  std::unique_ptr<Frame> open(MemoryLease& memory, bool is_reused, bool knows_nodata) override;
  std::shared_ptr<SideImage> volume_for(const Meaning& input, std::size_t index) override;
  bool may_hold_labels() const override {
    return facts.meaning.kind == Meaning::Kind::labels || stored_type_ == kLabelType;
  }
  Losses losses() const override;
  void check_unchanged() const override;

  MaskSurvey survey(std::uint64_t memory_limit) const;
  const InputFile& file() const { return document_->file(); }

  const std::string path;
  Shape shape;
  FrameFacts facts;
  bool allows_voids = false;  // its reader deals with them, whether the input has a nodata value or not

 private:
  class Stream;
  class Volume;

  [[noreturn]] void refuse_voids() const;
  template <class Action>
  auto naming_errors(const Action& action) const;

  std::optional<Document> document_;
  AsStored as_stored_;
  Arrangement arrangement_;
  std::optional<Stack> stack_;
  std::mutex mutex_;
  std::optional<Image> decoded_;
  mutable std::atomic<bool> was_rounded_ = false;
  StoredType stored_type_;
  bool has_voids_ = false;  // in `decoded_`
};

}  // namespace imgfilt
