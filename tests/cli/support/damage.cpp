#include "tests/cli/support/damage.h"

#include <sys/mman.h>

#include "backends/factories.h"
#include "core/base/error.h"
#include "core/filters/catalogue.h"
#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/png/chunks.h"
#include "core/jobs/file_facts.h"
#include "core/jobs/file_job.h"

namespace imgfilt::test {
namespace {

struct Trial {
  std::vector<std::string_view> filters;
  std::string extension;  // empty for the input's
  bool strip_location = false;
};

Descriptor file_in_memory() { return Descriptor(memfd_create("image", MFD_CLOEXEC)); }

/// False if the work was refused.
bool attempt(const Document& document, const Trial& trial, const std::function<void(FileJob&)>& work) {
  static const auto backend = make_scalar_backend({});
  MemoryBudget budget{.memory = std::uint64_t{256} << 20, .pixels = 1 << 14};
  MemoryLease memory(budget);
  const auto prepare = [](const Graph& graph, std::uint64_t limit) { return backend->prepare(graph, limit); };
  Recipe recipe;
  for (const std::string_view filter : trial.filters) recipe.filters.push_back(parse_filter(filter));
  const FileSettings settings{.strip_location = trial.strip_location};
  try {
    FileJob job({.prepare = prepare, .memory = memory}, recipe, settings, document, [](const Loss&) {});
    work(job);
    inspect_file(document, memory);
    return true;
  } catch (const RunError&) {
    return false;
  }
}

}  // namespace

bool try_to_read(const std::string& bytes) try {
  Descriptor file = file_in_memory();
  if (!write_fully(file.get(), bytes)) throw std::logic_error("cannot make a file in memory");
  const Document document(InputFile(std::move(file)), std::nullopt);
  // Video is filtered but never measured.
  const bool is_read = attempt(document, {}, [](FileJob& job) { job.reduce(Statistic::Kind::maximum); });
  if (!is_read && !document.format().capacity.holds(Container::y4m)) return false;
  for (const Trial& trial : {Trial{{"copy"}, "", true},
                             {{"invert", "crop:2x2+1+1", "resize:200%"}, ""},
                             {{"project:max"}, "tif"},
                             {{"copy"}, "png"},
                             {{"crop:2x2"}, "jpg", true}}) {
    attempt(document, trial, [&](FileJob& job) {
      OutputFile output(file_in_memory());
      job.filter(output, trial.extension, true);
    });
  }
  return is_read;
} catch (const RunError&) {
  return false;
}

void mend_png_checksums(std::string& bytes) {
  if (!bytes.starts_with(kPngSignature)) return;
  for (std::size_t at = kPngSignature.size(); at + 12 <= bytes.size();) {
    const std::size_t length = load_big(bytes, at, 4);
    if (length > bytes.size() - at - 12) return;
    bytes.replace(at + 8 + length, 4,
                  big_bytes(update_crc(0, std::string_view(bytes).substr(at + 4, length + 4)), 4));
    at += length + 12;
  }
}

}  // namespace imgfilt::test
