#include "core/jobs/file_job.h"

#include "core/formats/y4m/picture.h"
#include "core/jobs/video_plan.h"

namespace imgfilt {
namespace {

/// The way through RGB and back changes samples a little. So where the filters have left all pixels of a
/// sample as they were, this puts the `original` sample back.
void restore_unchanged(ConstBand before, ConstBand after, std::array<int, 2> block, ConstBand original,
                       Band plane) {
  const std::size_t size = size_of(plane.shape.format.type);
  for (int y = 0; y < plane.shape.height; ++y) {
    const Span rows = Span{0, block[1]}.moved(y * block[1]).within(before.rows);
    const auto restore = [&](Span columns) {
      const Span pixels =
          Span{columns.begin * block[0], columns.end * block[0]}.within({0, before.shape.width});
      for (int row = rows.begin; row < rows.end; ++row) {
        if (std::memcmp(before.only(pixels).row(row), after.only(pixels).row(row),
                        before.only(pixels).shape.row_bytes()) != 0)
          return false;
      }
      std::memcpy(plane.only(columns).row(y), original.only(columns).row(y),
                  size * static_cast<std::size_t>(columns.size()));
      return true;
    };
    constexpr int kRun = 64;
    for (int left = 0; left < plane.shape.width; left += kRun) {
      const Span run = Span{left, left + kRun}.within({0, plane.shape.width});
      if (restore(run)) continue;
      for (int x = run.begin; x < run.end; ++x) restore({x, x + 1});
    }
  }
}

}  // namespace

StageTimes filter_video(const Context& context, const Recipe& recipe, const FileSettings& settings,
                        const InputFile& input, OutputFile& output) {
  if (settings.page || settings.type.named || settings.nodata.value_or(Nodata()))
    throw RunError("a video has no pages, nodata or other stored types; -f u8 and -f u16 change its depth");
  Y4mHeader read(input);
  read.stated_matrix = settings.matrix;
  context.memory.admit(read.size.width, read.size.height);
  VideoPlan video(read, recipe, context.memory);
  const auto& plans = video.plans;
  // Frames are read in turn and written in turn, so one set of planes serves each end.
  std::optional<VideoPicture> incoming;
  std::optional<VideoPicture> outgoing;
  if (!video.is_by_plane) incoming.emplace(read, context.memory, context.threads);
  if (incoming || (read.planes() > 1 && video.written.matrix() != read.matrix()))
    outgoing.emplace(video.written, context.memory, context.threads);
  const bool restores = incoming && video.is_regional && plans[0]->graph.output() == plans[0]->graph.input;
  if (restores) context.memory.take(4 * read.frame_bytes(), "keeping the frames that are in flight");
  output.write(video.written.line());

  const bool has_known_size = context.advance && !input.is_streaming();
  const double share =
      has_known_size ? static_cast<double>(read.frame_bytes()) / static_cast<double>(input.size()) : 0;
  std::uint64_t offset = read.first_frame;
  std::uint64_t held_bytes = 0;
  for (const auto& plan : plans)
    held_bytes += std::max(plan->graph.input.bytes(), plan->graph.output().bytes());
  return run_frame_stream(context, held_bytes, [&](StreamFrame& frame) {
    if (context.memory.is_rehearsal()) {
      for (std::size_t plane = 0; plane < plans.size(); ++plane) frame.prepare_plane(plane, plans[plane]);
      video.measure_defaults(context, frame);
      return true;
    }
    const std::string line = read_frame_line(input, offset = input.forget_before(offset));
    if (line.empty()) return false;
    offset += line.size();
    input.spool_rows(false);
    const auto originals = std::make_shared<std::vector<Image>>();
    for (std::size_t plane = 0; plane < read.planes(); ++plane) {
      const Band rows = incoming ? incoming->plane(plane) : frame.prepare_plane(plane, plans[plane]);
      input.read(std::exchange(offset, offset + rows.bytes()), rows);
      expand_depth(rows, read.bits);
      if (restores) copy_rows(rows, originals->emplace_back(rows.shape).band());
    }
    if (incoming) incoming->decode(frame.prepare_plane(0, plans[0]));
    video.measure_defaults(context, frame);
    frame.write = [&, line, originals] {
      std::vector<ConstBand> results;
      for (StreamFrame::Plane& plane : frame.planes) results.emplace_back(plane.output.image.band());
      if (outgoing) incoming ? outgoing->encode(results[0]) : outgoing->recode(results, read.matrix());
      output.write(line);
      for (std::size_t plane = 0; plane < read.planes(); ++plane) {
        const Band rows = outgoing ? outgoing->plane(plane) : frame.planes[plane].output.image.band();
        if (restores)
          restore_unchanged(frame.planes[0].input.image.band(), results[0], read.subsampling(plane),
                            (*originals)[plane].band(), rows);
        reduce_depth(rows, video.written.bits);
        output.write(rows);
      }
      if (has_known_size) context.advance(share);
    };
    return true;
  });
}

}  // namespace imgfilt
