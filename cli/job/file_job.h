#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/job/engine.h"
#include "cli/job/outcome.h"
#include "cli/job/pipeline.h"
#include "core/formats/document.h"

namespace imgfilt {

/// The maximum for each `normalize:batch` of the chain, on a scale whose white is 65535. That scale holds
/// every sample type exactly, so files of different types can share it.
using BatchMaxima = std::vector<std::optional<double>>;

std::size_t count_batch_stretches(const Options& options);

/// The work on one input. Warnings and times are added to the outcome; failures are thrown.
class FileJob {
 public:
  using Advance = std::function<void(double fraction_of_file)>;

  FileJob(Engine& engine, const Document& document, BatchMaxima maxima, Outcome& outcome,
          Advance advance = {});

  /// Writes the filtered pages, and leaves the output to be sealed. An empty extension is the input's format.
  void filter(OutputFile& output, std::string extension);
  /// Of the filtered pages.
  Peak find_peak();
  /// This file's candidate for the first of the batch's maxima that the job was not given.
  std::optional<double> find_batch_maximum();

 private:
  /// A page that is open for one pass, with the memory that it takes.
  struct OpenPage;

  std::unique_ptr<OpenPage> open(PageKey page) const;
  std::unique_ptr<OpenPage> open_for(PageKey page, const Format& format);
  template <class Work>
  void with_backend(const OpenPage& page, const Graph& chain, const Work& work);
  void find_missing_maxima();
  Graph resolve(const Graph& chain, PageKey page);
  Maximum measure(const Graph& chain, PageKey page);
  void filter_page(PageKey key, const Format& format, Encoder& encoder);
  void check_clipping(const Graph& floats, PageKey page);
  void account_for(const Losses& losses);

  Engine& engine_;
  const Options& options_;
  const Document& document_;
  BatchMaxima maxima_;
  Outcome& outcome_;
  Advance advance_;
  AsStored as_stored_;
  double pass_share_ = 0;  // of the file's progress
};

}  // namespace imgfilt
