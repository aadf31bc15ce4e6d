#include "cli/commands/program.h"

#include <malloc.h>
#include <tbb/global_control.h>

#include "backends/factories.h"
#include "cli/commands/commands.h"
#include "cli/manual/manual.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"
#include "core/formats/opencv/library.h"

namespace imgfilt {
namespace {

/// Each block and file frees what the next one allocates. Keeping that memory saves a page fault for every 4
/// KiB, but it stays resident, so under a limit that the user has set, little is kept.
void keep_freed_memory(bool has_limit) {
#ifdef __GLIBC__
  constexpr int kMebibyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, (has_limit ? 1 : 8) * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, (has_limit ? 4 : 32) * kMebibyte);
  if (has_limit) mallopt(M_ARENA_MAX, 2);
#endif
}

std::string filters_text(const Options& options) {
  std::string text;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    const bool is_named = std::ranges::count(options.filter_topics, &entry) > 0;
    if (options.json && (is_named || options.filter_topics.empty())) text += filter_json(entry);
    if (!options.json && is_named) text.append(text.empty() ? "" : "\n").append(filter_help(entry));
  }
  return text.empty() ? filter_list() : text;
}

ExitCode run_command(const Options& options) {
  switch (options.command) {
    case Command::filter: return run_filter(options);
    case Command::compare: return run_compare(options);
    case Command::max:
    case Command::stats:
    case Command::measure: return run_measure(options);
    case Command::info: return run_info(options);
    case Command::explain: return run_explain(options);
    case Command::backends: return list_backends(options);
    case Command::filters: print_result(filters_text(options)); break;
    case Command::completions: print_result(completion_script(options.shell)); break;
    case Command::man: print_result(man_page()); break;
    case Command::reference: print_result(reference_page()); break;
    case Command::help: print_result(help_text(options.help_topic)); break;
    case Command::version: print_result("imgfilt " IMGFILT_VERSION "\n"); break;
  }
  return ExitCode::done;
}

}  // namespace
}  // namespace imgfilt

int imgfilt_main(int argc, char** argv) {
  using namespace imgfilt;
  prepare_opencv_environment();
  handle_interrupts();
  std::optional<tbb::global_control> thread_limit;  // without it, TBB would not start more threads than cores
  const auto parse = [&](KernelFiles kernel_files) {
    Options options = parse_options(argc, argv, std::move(kernel_files));
    silence_libraries();  // not sooner, so that MPI can say why it fails to start
    keep_freed_memory(options.memory.has_value());
    limit_vectors_by_environment();
    if (!options.threads.empty())
      thread_limit.emplace(tbb::global_control::max_allowed_parallelism, options.threads.back());
    return options;
  };
  const ExitCode code = report_failure(
      [&] { return wants_cluster(argc, argv) ? run_on_cluster(parse) : run_command(parse({})); });
  return static_cast<int>(code);
}
