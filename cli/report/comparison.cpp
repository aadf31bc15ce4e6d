#include "cli/report/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report/console.h"

namespace imgfilt {
namespace {

constexpr int kBarCells = 24;

std::string section(const Comparison& comparison, std::string_view title, Measurement BackendRun::*which) {
  double slowest = comparison.copy.median();
  const BackendRun* first = nullptr;
  for (const BackendRun& run : comparison.backends) {
    if (!run.status.available) continue;
    slowest = std::max(slowest, (run.*which).median());
    if (first == nullptr) first = &run;
  }
  if (first == nullptr) return {};

  const auto row = [&](std::string_view name, const Measurement& times, const std::string& speed_up) {
    const double seconds = times.median();
    const double rate = static_cast<double>(comparison.shape.pixels()) / seconds / 1e6;
    return fmt::format("  {:<7}{:>10}  {}{:>9}{:>10}\n", name, describe_seconds(seconds),
                       highlighted(bar(seconds / slowest, kBarCells)),
                       comparison.files.empty() ? fmt::format("{:.0f}", rate) : "", speed_up);
  };
  std::string text = fmt::format("\n{:<9}{:>10}  {:{}}{:>9}{:>10}\n", title, "median", "", kBarCells,
                                 comparison.files.empty() ? "Mpx/s" : "", "speed-up");
  for (const BackendRun& run : comparison.backends) {
    if (!run.status.available) continue;
    const Measurement& times = run.*which;
    text += row(run.status.name, times, fmt::format("{:.1f}x", (first->*which).median() / times.median()));
    if (const Phases& phases = times.median_run; phases.upload + phases.download > 0) {
      text += fmt::format("{:11}upload {}, compute {}, download {}\n", "", describe_seconds(phases.upload),
                          describe_seconds(phases.compute), describe_seconds(phases.download));
    }
  }
  return which == &BackendRun::filter ? text + row("copy", comparison.copy, "") : text;
}

}  // namespace

std::string comparison_table(const Comparison& comparison, const std::string& chain) {
  const std::string subject = comparison.files.empty()
                                  ? fmt::format("{}, {}", comparison.path.empty() ? "noise" : comparison.path,
                                                describe_shape(comparison.shape))
                                  : fmt::format("{}; each time is that of the median file",
                                                counted(comparison.copy.times.size(), "file"));
  std::string text = printable(fmt::format("{} on {}", chain, subject)) + "\n";
  text += section(comparison, "filter", &BackendRun::filter) + section(comparison, "max", &BackendRun::max) +
          "\n";
  int available = 0;
  for (const BackendRun& run : comparison.backends) {
    const BackendStatus& status = run.status;
    available += status.available ? 1 : 0;
    text += fmt::format("  {:<8}{}{}", status.name, status.available ? "" : "unavailable: ", status.detail);
    text += status.startup_seconds > 0
                ? fmt::format("; {} to start\n", describe_seconds(status.startup_seconds))
                : "\n";
  }
  for (const std::string& difference : comparison.differences)
    text += "\nDIFFERENT: " + printable(difference);
  if (!comparison.differences.empty()) return text + "\n";
  return available > 1 ? text + "\nIdentical: every backend gave the same bytes.\n" : text;
}

}  // namespace imgfilt
