#include "core/jobs/task.h"

#include "core/jobs/file_job.h"

namespace imgfilt {
namespace {

std::vector<ObjectTable> measure_objects(FileJob& job, Context context, const Task& task,
                                         const Document& input) {
  const auto [document, settings] = task.intensities.value_or(std::pair(&input, &task.settings));
  if (document == nullptr) return job.measure_objects(nullptr);
  Recipe geometry = task.recipe;
  std::erase_if(geometry.filters, [](const Filter& filter) {
    return !filter.effect.has(kReshapes) || filter.effect.has(kUsesWhite);
  });
  context.advance = nullptr;
  FileSettings all_pages = *settings;
  all_pages.page.reset();
  FileJob unfiltered(context, geometry, all_pages, *document, [](const Loss& /*loss*/) {});
  return job.measure_objects(&unfiltered);
}

}  // namespace

Findings perform(Resources& resources, const Task& task, const Document& document, OutputFile& output) {
  Findings found;
  const auto work = [&](MemoryLease& memory) {
    // A rehearsal only finds out how much memory is needed, so it writes and reports nothing.
    const bool is_real = !memory.is_rehearsal();
    std::optional<OutputFile> nowhere;
    Context context = resources.context(memory);
    context.advance = is_real ? task.advance : nullptr;
    context.stop = task.stop;
    context.peers = task.peers;
    FileJob job(context, task.recipe, task.settings, document, [&](const Loss& loss) {
      if (is_real) task.on_loss(loss);
    });
    switch (task.action) {
      case Action::find_maximum: found.statistic = job.reduce(Statistic::Kind::maximum); break;
      case Action::summarize: found.summary = job.summarize(); break;
      case Action::reduce_for_batch: found.statistic = job.reduce_for_batch(); break;
      case Action::measure_objects: found.objects = measure_objects(job, context, task, document); break;
      case Action::filter:
        job.filter(is_real ? output : nowhere.emplace(open_scratch_file()), task.extension, task.keeps_name);
    }
    found.stages = job.times;
  };
  try {
    resources.with_memory(work);
  } catch (const RunError&) {
    document.file().check_unchanged();  // a file that is being rewritten also looks damaged
    throw;
  }
  document.file().check_unchanged();
  for (const std::shared_ptr<SideImage>& side : task.recipe.side_images) {
    side->check_unchanged();
    for (const Loss& loss : task.action == Action::filter ? side->losses() : Losses()) task.on_loss(loss);
  }
  if (task.action == Action::filter && !task.settings.encoding.place_array) output.seal();
  return found;
}

BatchStatistics gather_batch_statistics(
    Recipe recipe, const std::function<void(const BatchStatistics&, const MergeAnswer&)>& ask_all) {
  while (const std::optional<BatchQuestion> question = recipe.batch_question()) {
    std::mutex mutex;
    Statistic all;
    ask_all(recipe.batch, [&](const Statistic& answer) {
      const std::scoped_lock lock(mutex);
      all.merge(answer);
    });
    question->add_answer(all, recipe.batch);
  }
  return recipe.batch;
}

}  // namespace imgfilt
