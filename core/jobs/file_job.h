#pragma once

#include <climits>
#include <map>

#include "core/global/measure.h"
#include "core/global/objects/table.h"
#include "core/jobs/layout.h"
#include "core/jobs/page.h"

namespace imgfilt {

/// What can be told of the way from an array to an array without reading a sample.
struct Outline {
  Graph graph;  // of the first page, unless `measures_defaults` is set
  bool measures_defaults = false;
  bool type_depends_on_samples = false;
  std::string axes;  // a letter for each of the input's, with S for the channels of a pixel
  /// Set if the graph is all there is to do: one page goes through it in one pass, and is neither converted
  /// nor checked.
  std::optional<NpyDescription> direct_result;
};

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
  /// A table for each image or volume of the result. The intensities are those of `unfiltered`, which has the
  /// filters that change the geometry.
  std::vector<ObjectTable> measure_objects(FileJob* unfiltered);
  /// This file's share of the first batch statistic that the recipe lacks.
  Statistic reduce_for_batch();

  /// The graph of the first page, with its defaults measured.
  Graph first_graph();
  Outline outline();

  StageTimes times;

 private:
  /// One page of what the recipe makes.
  struct Result {
    const Page& page;  // the page that supplies its metadata
    const Graph& graph;
    Feed feed;
    std::size_t number;        // among the output's pages
    int channel = 0;           // of a hyperstack, whose channels are pages
    std::optional<Span> rows;  // that the feed gives, if peers make the others
    const Layout* layout = nullptr;
    std::size_t index = 0;  // along that layout's axes
  };
  using Visit = std::function<void(const Result&)>;

  /// Says whether a page of the result is wanted, by its number and its channel.
  using Choice = std::function<bool(std::size_t number, int channel)>;

  void for_each_result(const Recipe& recipe, const Choice& is_wanted, const Visit& visit);
  void for_each_result(const Recipe& recipe, const Layout& layout,
                       const std::function<std::size_t(std::size_t)>& number_of, const Choice& is_wanted,
                       const Visit& visit);
  void visit_rest_of_sequence(const Recipe& recipe, const Visit& visit);

  Graph measured_graph(const Recipe& recipe, Page& page, const OpenSlice& open_slice,
                       std::vector<Estimate>& of_volume);

  // What this process does of an image that it shares with peers (file_job_parts.cpp).
  void begin_parts(const Recipe& recipe, const Page& page);
  /// The rows to make of the page of this index. They are the same for all pages that have one plan.
  Span own_rows(const Layout& layout, std::size_t index, int height) const;
  bool has_peers() const { return context_.peers != nullptr && context_.peers->count > 1; }
  template <class Value, class Merge>
  void pool(Value& value, const Merge& merge) const {
    if (has_peers() && !context_.memory.is_rehearsal()) context_.peers->pool(value, merge);
  }

  // How the pages make up volumes and channels (file_job_axes.cpp).
  const Stack& stack();
  std::vector<Layout> layouts_for(const Recipe& recipe);
  std::optional<RunError> lack_of_slices(const Layout& layout);
  /// Throws unless the page can be a slice of the same volume as the other one, which has that header.
  void check_alike(const Header& header, std::size_t number, const Header& other, std::size_t other_number);
  /// The pages that the user asked for. Throws if the result has no such page.
  Choice chosen_pages(const std::vector<Layout>& layouts) const;
  /// The number of the result's channels that have pages of their own among the chosen ones.
  int channels_apart(const std::vector<Layout>& layouts) const;
  /// Whether each page of the result takes the place that its input has in the file.
  bool keeps_places(const std::vector<Layout>& layouts) const;
  bool writes_any_order() const;
  bool takes_one_page() const;
  bool is_animation() const { return !document_.format().capacity.pages && document_.all_pages().size() > 1; }

  // How the samples of a page are read (file_job_reading.cpp).
  std::unique_ptr<Page> open_page_at(PageKey key) const {
    return open_page_at(std::vector{Plane::of(document_, key)});
  }
  std::unique_ptr<Page> open_page_at(const std::vector<Plane>& planes) const;
  std::unique_ptr<Page> open_page_as(const std::vector<Plane>& planes, AsStored as_stored) const;
  std::unique_ptr<Page> open_for_output(const std::vector<Plane>& planes) const;
  WantedType wanted_type(const Header& header) const;
  bool picks_wide_numbers(const Page& page) const;
  void check_keeps_numbers(const Page& page) const;
  bool keeps_stored_type(const Header& header, Fidelity fidelity) const;

  std::unique_ptr<Page> open_page(const Layout& layout, std::size_t index);
  void finish_reading(Page& page, std::size_t index);
  void check_clipping(Page& page);
  int codec_threads() const {
    return std::max(context_.threads / static_cast<int>(std::min<std::size_t>(context_.files, INT_MAX)), 1);
  }
  /// Whether the input is a Netpbm file, in which more images may follow the first, and all of them are
  /// wanted.
  bool is_sequence() const;
  void filter_rest_of_sequence(Encoder& encoder);
  bool copies_coded_pixels() const;
  void check_page_count(const Format& format) const;
  const Format& format_for(std::string& extension) const;
  std::unique_ptr<Encoder> start_encoder(OutputFile& output, const std::string& extension, Losses& losses,
                                         MemoryLease& memory);
  void finish_encoder(Encoder& encoder, const Losses& losses);
  void filter_into_slices(SliceOutputs& outputs, OutputFile& nowhere, const std::string& extension);
  void describe_axes(Header& header);
  void complete_batch();
  std::optional<StoredType> type_for(const Result& result);
  void write(const Result& result, Encoder& encoder);
  void report(const Losses& losses, std::size_t page = 0);
  bool is_accepted(const Loss& loss) const;
  bool counts_in_statistics(const Result& result) const;
  Feed visible_of(const Feed& feed) const;

  Context context_;
  Recipe recipe_;
  const FileSettings& settings_;
  const Document& document_;
  std::function<void(const Loss&)> on_loss_;
  const Format* output_format_ = nullptr;
  OutputFile* output_ = nullptr;
  Encoder* encoder_ = nullptr;
  Peers alone_{0, 1};  // for an output that is made in parts, though by no one else
  bool keeps_name_ = true;
  enum class Wanted : std::uint8_t { samples, numbers, graph } wanted_ = Wanted::samples;
  std::string extension_;  // of the output, which its encoder refers to
  std::optional<Stack> stack_;
  std::vector<Layout> layouts_;  // of the whole recipe, once the output has begun
  std::size_t shares_ = 1;       // the pages among which the progress is divided
  Shape last_shape_;             // of the page that was read last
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
