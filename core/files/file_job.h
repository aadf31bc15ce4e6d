#pragma once

#include "core/files/page.h"
#include "core/statistics/measure.h"

namespace imgfilt {

/// The work on one input: its pages, through the recipe, into an encoder or a statistic. Failures are thrown.
class FileJob : FrameSource {
 public:
  /// `on_loss` gets everything of the input that the output will lack, as early as it is known. It may throw.
  FileJob(Context context, Recipe recipe, const FileSettings& settings, const Document& document,
          std::function<void(const Loss&)> on_loss);

  /// Writes the filtered pages, and leaves the output to be sealed. An empty extension is the input's format.
  void filter(OutputFile& output, std::string extension);
  /// Of the filtered pages.
  Statistic reduce(Statistic::Kind kind);
  Summary summarize();
  /// This file's share of the first batch statistic that the recipe lacks.
  Statistic reduce_for_batch();

  StageTimes times;

 private:
  class Writer;

  Frame* next() override;
  void open_page(PageKey key, AsStored as_stored);
  void open_page_for(PageKey key, const Format& format);
  Statistic reduce_page(const Recipe& recipe, Statistic::Kind kind);
  Histogram count_for_batch(const Recipe& recipe, const std::vector<float>& buckets);
  void complete_batch();
  void check_clipping();
  void report(const Losses& losses) const;

  Context context_;
  Recipe recipe_;
  const FileSettings& settings_;
  const Document& document_;
  std::function<void(const Loss&)> on_loss_;
  const Format* output_format_ = nullptr;
  std::size_t next_page_ = 0;
  std::optional<Page> page_;
};

}  // namespace imgfilt
