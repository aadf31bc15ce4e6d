#include "core/plan/frame_stream.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

Image whole_frame(const Shape& shape, MemoryLease& memory) {
  memory.admit(static_cast<std::uint64_t>(shape.width), static_cast<std::uint64_t>(shape.height), "result");
  memory.take(Image::bytes_for(shape, shape.height), "a stream is filtered in whole frames, and");
  return Image(shape);
}

}  // namespace

StreamFrame::Plane::Plane(const Plan& first, MemoryLease& outer)
    : memory(&outer),
      input(whole_frame(first.graph.input, memory)),
      output(whole_frame(first.graph.output(), memory)) {}

Band StreamFrame::prepare_plane(std::size_t index, std::shared_ptr<const Plan> plan) {
  const bool fits = index < planes.size() && planes[index].input.shape() == plan->graph.input &&
                    planes[index].output.shape() == plan->graph.output();
  while (!fits && planes.size() > index) planes.pop_back();
  if (!fits) planes.emplace_back(*plan, memory);
  planes[index].plan = std::move(plan);
  return planes[index].input.image.band();
}

void check_suits_stream(const Recipe& recipe, const Shape& shape, MemoryLease& memory) {
  if (recipe.batch_question() || !recipe.batch.empty() ||
      reads_other_slices(recipe.graph_for(shape, {.meaning = {.depth = 2}, .memory = &memory})))
    throw RunError("its frames are filtered one at a time, so no filter can reach across them");
  if (recipe.effect().has(kFindsLayout))
    throw RunError(
        "its frames must all be turned and cropped alike; give rotate or crop the numbers that explain finds "
        "in one");
}

StageTimes run_frame_stream(const Context& context, std::uint64_t frame_bytes,
                            const std::function<bool(StreamFrame&)>& read) {
  // One frame for each stage. The threads also share each frame's filters.
  constexpr std::uint64_t kStages = 3;
  const bool overlaps = context.threads > 1 && 4 * kStages * frame_bytes <= context.memory.spare();
  std::deque<StreamFrame> frames;
  while (frames.size() < (overlaps ? kStages : 1)) frames.emplace_back(context.memory);
  StageTimes times;
  std::exception_ptr failure;
  const auto read_frame = [&](int slot) {
    const Stopwatch clock;
    try {
      if (!read(frames.begin()[slot])) return false;
    } catch (const RunError&) {
      failure = std::current_exception();
      return false;
    }
    frames.begin()[slot].times = {.decode = clock.seconds()};
    return true;
  };
  const auto filter_frame = [&](int slot) {
    StreamFrame& frame = frames.begin()[slot];
    const Context own = frame.within(context);
    for (StreamFrame::Plane& plane : frame.planes)
      frame.times += run(own, *plane.plan, plane.input, plane.output);
  };
  if (context.memory.is_rehearsal()) {
    for (int slot = 0; slot < std::ssize(frames); ++slot) {
      if (read_frame(slot)) filter_frame(slot);
    }
    return times;
  }
  run_open_pipeline(static_cast<int>(frames.size()), read_frame, filter_frame, [&](int slot) {
    StreamFrame& frame = frames.begin()[slot];
    const Stopwatch clock;
    std::exchange(frame.write, nullptr)();
    frame.times.encode += clock.seconds();
    times += frame.times;
  });
  if (failure) std::rethrow_exception(failure);
  return times;
}

}  // namespace imgfilt
