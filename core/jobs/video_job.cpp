#include "core/jobs/file_job.h"

#include "core/formats/y4m/stream.h"
#include "core/plan/frame_stream.h"

namespace imgfilt {

StageTimes filter_video(const Context& context, const Recipe& recipe, const FileSettings& settings,
                        const InputFile& input, OutputFile& output) {
  if (settings.page || settings.type.named || settings.nodata.value_or(Nodata()))
    throw RunError("a video has no pages, nodata or other stored types; -f u8 and -f u16 change its depth");
  const Y4mHeader read(input);
  context.memory.admit(read.size.width, read.size.height);
  check_suits_stream(recipe, read.shape_of(0), context.memory);
  std::vector<std::shared_ptr<const Plan>> plans;
  for (std::size_t plane = 0; plane < read.planes(); ++plane) {
    const FrameFacts facts{
        .full_size = read.size, .subsampling = read.subsampling(plane), .memory = &context.memory};
    plans.push_back(std::make_shared<Plan>(recipe.graph_for(read.shape_of(plane), facts), recipe,
                                           context.memory.spare()));
  }
  Y4mHeader written = read;
  written.follow(plans[0]->graph.output());
  output.write(written.line());

  const bool has_known_size = context.advance && !input.is_streaming();
  const double share =
      has_known_size ? static_cast<double>(read.frame_bytes()) / static_cast<double>(input.size()) : 0;
  std::uint64_t offset = read.first_frame;
  return run_frame_stream(context, read.frame_bytes(), [&](StreamFrame& frame) {
    if (context.memory.is_rehearsal()) {
      for (std::size_t plane = 0; plane < plans.size(); ++plane) frame.prepare_plane(plane, plans[plane]);
      return true;
    }
    const std::string line = read_frame_line(input, offset = input.forget_before(offset));
    if (line.empty()) return false;
    offset += line.size();
    input.spool_rows(false);
    for (std::size_t plane = 0; plane < plans.size(); ++plane) {
      const Band rows = frame.prepare_plane(plane, plans[plane]);
      input.read(std::exchange(offset, offset + rows.bytes()), rows);
      expand_depth(rows, read.bits);
    }
    frame.write = [&, line] {
      output.write(line);
      for (StreamFrame::Plane& plane : frame.planes) {
        reduce_depth(plane.output.image.band(), written.bits);
        output.write(plane.output.image.band());
      }
      if (has_known_size) context.advance(share);
    };
    return true;
  });
}

}  // namespace imgfilt
