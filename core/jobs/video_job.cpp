#include "core/jobs/file_job.h"

#include "core/formats/y4m/picture.h"
#include "core/jobs/video_plan.h"

namespace imgfilt {

StageTimes filter_video(const Context& context, const Recipe& recipe, const FileSettings& settings,
                        const InputFile& input, OutputFile& output) {
  if (settings.page || settings.type.named || settings.nodata.value_or(Nodata()))
    throw RunError("a video has no pages, nodata or other stored types; -f u8 and -f u16 change its depth");
  const Y4mHeader read(input);
  context.memory.admit(read.size.width, read.size.height);
  VideoPlan video(read, recipe, context.memory);
  const auto& plans = video.plans;
  // Frames are read in turn and written in turn, so one set of planes serves each end.
  std::optional<VideoPicture> incoming;
  std::optional<VideoPicture> outgoing;
  if (!video.is_by_plane) incoming.emplace(read, context.memory, context.threads);
  if (incoming || (read.planes() > 1 && video.written.matrix() != read.matrix()))
    outgoing.emplace(video.written, context.memory, context.threads);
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
    for (std::size_t plane = 0; plane < read.planes(); ++plane) {
      const Band rows = incoming ? incoming->plane(plane) : frame.prepare_plane(plane, plans[plane]);
      input.read(std::exchange(offset, offset + rows.bytes()), rows);
      expand_depth(rows, read.bits);
    }
    if (incoming) incoming->decode(frame.prepare_plane(0, plans[0]));
    video.measure_defaults(context, frame);
    frame.write = [&, line] {
      std::vector<ConstBand> results;
      for (StreamFrame::Plane& plane : frame.planes) results.emplace_back(plane.output.image.band());
      if (outgoing) incoming ? outgoing->encode(results[0]) : outgoing->recode(results, read.matrix());
      output.write(line);
      for (std::size_t plane = 0; plane < read.planes(); ++plane) {
        const Band rows = outgoing ? outgoing->plane(plane) : frame.planes[plane].output.image.band();
        reduce_depth(rows, video.written.bits);
        output.write(rows);
      }
      if (has_known_size) context.advance(share);
    };
    return true;
  });
}

}  // namespace imgfilt
