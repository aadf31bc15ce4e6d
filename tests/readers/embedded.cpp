// The engine as a shared library, which embedded_test.py loads into a program that is not imgfilt.

#include "backends/engine.h"
#include "core/filters/catalogue.h"
#include "core/jobs/task.h"

namespace imgfilt::test {

/// Returns 0, or prints the error and returns 1.
extern "C" int filter_file(const char* filter, const char* input, const char* path, int threads) try {
  Engine engine({.backends = {.threads = threads}, .backend = "tbb", .memory = 1 << 28});
  OutputFile output(path);
  const FileSettings settings;
  const Task task{Action::filter, {{parse_filter(filter)}}, settings, extension_of(path),
                  false,          [](const Loss&) {}};
  engine.pool.run([&] { return perform(engine, task, Document(input, std::nullopt), output); });
  output.commit();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

}  // namespace imgfilt::test
