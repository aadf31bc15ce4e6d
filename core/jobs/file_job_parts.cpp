// The part of a FileJob that finds which slices and rows this process makes.

#include "core/jobs/file_job.h"
#include "core/plan/division.h"

namespace imgfilt {

/// Every peer comes here with the same first page, before any work.
void FileJob::begin_parts(const Recipe& recipe, const Page& page) {
  Peers& peers = *context_.peers;
  for (const Filter& filter : recipe.filters) {
    if (peers.count > 1 && filter.effect.has(kFindsLayout | kJoinsSlices))
      refuse_to_divide(peers, filter.text, "needs the whole image at once");
  }
  std::optional<Estimate::Request> missing;
  recipe.graph_for(page.shape(), page.facts, &missing);
  if (missing && peers.count > 1 && !peers.can_exchange())
    throw RunError("a filter takes a level or a strength from all parts of the image", Hint::use_ranks);

  const Graph graph = settings_.page ? standing_alone(page.graph_of(recipe)) : page.graph_of(recipe);
  const Header header{.shape = graph.output(), .meaning = graph.meaning(), .storage = page.header.storage};
  const auto [width, height, depth] = header.storage.zarr_chunk;
  peers.choose_axis(header.meaning.depth, header.shape.height, std::max(depth, 1), std::max(height, 1));
  if (encoder_ != nullptr) encoder_->lay_out(header);
  const Plan refuses_what_cannot_be_divided(page.graph_of(recipe), recipe, 0, {}, &peers);
}

Span FileJob::own_rows(const Layout& layout, std::size_t index, int height) const {
  const Volumes& volumes = layout.volumes;
  const bool is_lone = settings_.page || layout.projects;
  const Part part = context_.peers->part_of(is_lone ? 1 : volumes.depth, height);
  const auto missing = [&](std::size_t page) {
    return encoder_ == nullptr
               ? part.rows
               : encoder_->missing_rows(settings_.page ? 0 : layout.result_of(page), part.rows);
  };
  if (is_lone) return missing(index);
  if (!context_.peers->divides_rows()) {
    const int z = volumes.slice_of(index);
    return part.slices.contains({z, z + 1}) && !missing(index).empty() ? part.rows : Span();
  }
  Span rows;
  for (int z = 0; z < volumes.depth; ++z) {
    if (const Span own = missing(volumes.first_of(index) + volumes.stride * static_cast<std::size_t>(z));
        !own.empty())
      rows = rows.empty() ? own : rows.hull(own);
  }
  return rows;
}

}  // namespace imgfilt
