#pragma once

#include <climits>
#include <map>

#include "core/formats/series.h"
#include "core/global/measure.h"
#include "core/jobs/page.h"

namespace imgfilt {

/// The work on one input: its pages, through the recipe, into an encoder or a statistic. Failures are thrown.
class FileJob {
 public:
  /// `on_loss` gets everything of the input that the output will lack, as early as it is known. It may throw.
  FileJob(Context context, Recipe recipe, const FileSettings& settings, const Document& document,
          std::function<void(const Loss&)> on_loss);

  /// Writes the filtered pages, and leaves the output to be sealed. An empty extension is the input's format.
  /// `keeps_name` says that the output has the input's name, in whatever folder.
  void filter(OutputFile& output, std::string extension, bool keeps_name);
  /// These two measure the filtered pages.
  Statistic reduce(Statistic::Kind kind);
  Summary summarize();
  /// This file's share of the first batch statistic that the recipe lacks.
  Statistic reduce_for_batch();

  /// The graph of the first page, with its defaults measured.
  Graph first_graph();

  StageTimes times;

 private:
  /// One page of what the recipe makes.
  struct Result {
    const Page& page;  // the page that supplies its metadata
    const Graph& graph;
    Feed feed;
    std::size_t number;  // among the output's pages
  };
  using Visit = std::function<void(const Result&)>;

  void for_each_result(const Recipe& recipe, const Visit& visit);
  void for_each_result(const Recipe& recipe, const Series& series, std::size_t first_page,
                       std::size_t& results, const Visit& visit);
  void visit_rest_of_sequence(const Recipe& recipe, const Visit& visit);
  Graph measured_graph(const Recipe& recipe, Page& page, const OpenSlice& open_slice,
                       std::vector<Estimate>& of_volume);
  bool keeps_stored_type(const Header& header, Fidelity fidelity) const;
  Volumes volumes_for(const Recipe& recipe, const Series& series, std::size_t first_page);
  std::unique_ptr<Page> open_page(std::size_t index) const { return open_page_at(document_.pages()[index]); }
  std::unique_ptr<Page> open_page_at(PageKey key) const;
  void finish_reading(Page& page, std::size_t index);
  int codec_threads() const {
    return std::max(context_.threads / static_cast<int>(std::min<std::size_t>(context_.files, INT_MAX)), 1);
  }
  /// Whether the input is a Netpbm file, in which more images may follow the first, and all of them are
  /// wanted.
  bool is_sequence() const;
  void filter_rest_of_sequence(Encoder& encoder);
  bool copies_coded_pixels() const;
  void check_page_count(const Format& format) const;
  void complete_batch();
  std::optional<StoredType> type_for(const Result& result);
  void write(const Result& result, Encoder& encoder);
  void report(const Losses& losses, std::size_t page = 0);

  Context context_;
  Recipe recipe_;
  const FileSettings& settings_;
  const Document& document_;
  std::function<void(const Loss&)> on_loss_;
  const Format* output_format_ = nullptr;
  OutputFile* output_ = nullptr;
  bool keeps_name_ = true;
  bool stops_at_first_result_ = false;
  std::vector<Series> series_;
  Shape last_shape_;  // of the page that was read last
  std::uint64_t last_end_ = 0;
  /// The later images of a sequence take their defaults from the first, so that they do not flicker.
  std::pair<PixelFormat, std::vector<Estimate>> first_estimates_;
  /// The losses that count samples, by their text, with the count of each page. They are reported at the end.
  std::map<std::string, std::pair<Loss, std::map<std::size_t, std::uint64_t>>> counted_;
};

/// Filters each frame of a YUV4MPEG2 stream as the picture that it shows. Failures are thrown.
StageTimes filter_video(const Context& context, const Recipe& recipe, const FileSettings& settings,
                        const InputFile& input, OutputFile& output);

}  // namespace imgfilt
