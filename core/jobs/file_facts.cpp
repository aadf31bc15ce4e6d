#include "core/jobs/file_facts.h"

#include <set>

#include "core/formats/accounting.h"
#include "core/formats/y4m/stream.h"

namespace imgfilt {
namespace {

Losses read_for_losses(Picture& picture) {
  if (!picture.finds_losses_late()) return {};
  const int height = picture.shape().height;
  const int rows = default_block_rows(picture.shape());
  Image strip(picture.shape(), rows);
  for (int top = 0; top < height; top += rows)
    picture.read(strip.as_rows({top, std::min(top + rows, height)}));
  return picture.late_losses();
}

/// If a file has several series, all its pages are reported as one axis of no stated meaning.
void describe_axes(FileFacts& facts, const std::vector<Series>& series, bool has_pages) {
  const Shape& shape = facts.first_page.shape;
  StackAxes axes = series[0].axes;
  if (count_pages(axes) != static_cast<std::int64_t>(facts.pages))
    axes = {{has_pages ? 'I' : 'T', static_cast<std::int64_t>(facts.pages)}};
  std::erase_if(axes, [](const StackAxis& axis) { return axis.length == 1; });
  axes.insert(axes.end(), {{'Y', shape.height}, {'X', shape.width}});
  if (shape.format.channels() > 1) axes.push_back({'S', shape.format.channels()});
  for (const StackAxis& axis : axes) {
    facts.axes += axis.letter;
    facts.lengths.push_back(axis.length);
  }
}

}  // namespace

FileFacts inspect_file(const Document& document, MemoryLease& file_memory, const Arrangement& arrangement) {
  const Format& format = document.format();
  // An array whose axes are unknown is shown as pages of no stated meaning.
  const bool is_array = document.array().has_value();
  const bool is_unknown = is_array && arrangement.axes.empty() && !document.array().value().has_usual_shape();
  std::optional<Stack> stack;
  if (!is_unknown && !document.has_other_pages()) stack.emplace(document, arrangement, file_memory);
  const PageList& pages = stack ? stack->keys() : document.pages();
  FileFacts facts{.format = format.name,
                  .pages = pages.size(),
                  .side_files = document.side_files().paths,
                  .losses = document.losses()};
  const bool loses_frames = document.is_animation() && !format.capacity.frames;
  if (loses_frames) facts.losses.push_back({"it is an animation", Severity::data, Hint::pick_frame});
  if (format.encode == nullptr)
    facts.losses.push_back(
        {fmt::format("{} is only read, so a result needs another format", format.name), Severity::data});
  if (format.capacity.holds(Container::y4m)) facts.pages = count_y4m_frames(document.file());
  std::set<std::string> names;
  for (std::size_t index = 0; index < (loses_frames ? 1 : pages.size()); ++index) {
    MemoryLease memory(&file_memory);
    Picture picture(document, pages[index], memory, {.indices = true, .lab = true, .bits = true});
    const Header& read = picture.header();
    const bool keeps_type =
        read.stored == kBit || StoredType::of(read.shape.format.type).exceeds_f32() ||
        (read.stored_type().kind == StoredType::Kind::signed_whole && !format.capacity.bands);
    const Header copy = output_header(read,
                                      {.result = read.shape,
                                       .meaning = read.meaning,
                                       .leaves_other_pages = loses_frames || document.has_other_pages(),
                                       .type = keeps_type ? read.stored : std::nullopt},
                                      format);
    if (index == 0) facts.first_page = read;
    for (const std::string& name : list_metadata(copy)) names.insert(name);
    for (const Losses& losses : {copy.losses, memory.is_rehearsal() ? Losses() : read_for_losses(picture)})
      facts.losses.insert(facts.losses.end(), losses.begin(), losses.end());
    drop_repeated_losses(facts.losses);
  }
  MemoryLease memory(&file_memory);
  if (!facts.first_page.palette.empty() || facts.first_page.stored)
    facts.first_page.shape = Picture(document, pages[0], memory).shape();  // as filters see it
  facts.metadata.assign(names.begin(), names.end());
  std::vector<Series> series = stack ? stack->series() : std::vector<Series>(1);
  if (is_unknown && !document.has_other_pages()) {
    series[0].axes = facts.first_page.meaning.axes;
    for (StackAxis& axis : series[0].axes) axis.letter = 'I';
  }
  describe_axes(facts, series, format.capacity.pages);
  return facts;
}

}  // namespace imgfilt
