#include "cli/report/comparison.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

std::string describe_ratio(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 100 ? 1 : 0); }

Standing standing_of(const Comparison& comparison, const std::string& name, const Measurement& times) {
  const double rate = static_cast<double>(comparison.shape.pixels()) / times.median() / 1e6;
  return {name, times.median_run, comparison.files.empty() ? describe_ratio(rate) : ""};
}

Contest contest_of(const Comparison& comparison, std::string_view title, Measurement BackendRun::*which) {
  Contest contest{title};
  for (const BackendRun& run : comparison.backends) {
    if (!run.status.available) continue;
    Standing& standing = contest.standings.emplace_back(standing_of(comparison, run.status.name, run.*which));
    standing.speed_up = describe_ratio(contest.standings[0].run.total() / standing.run.total()) + "x";
  }
  return contest;
}

std::string table_of(const Contest& contest) {
  constexpr int kBarCells = 24;
  const auto row = [](std::string_view name, std::string_view time, std::string_view drawn,
                      std::string_view rate, std::string_view speed_up) {
    std::string line = fmt::format("{:<9}{:>10}  {}{:>9}{:>10}", name, time, drawn, rate, speed_up);
    return line.erase(line.find_last_not_of(' ') + 1) + "\n";
  };
  double slowest = 0;
  for (const Standing& standing : contest.standings) slowest = std::max(slowest, standing.run.total());
  std::string text = "\n" + row(contest.title, "median", bar(0, kBarCells),
                                contest.standings[0].rate.empty() ? "" : "Mpx/s", "speed-up");
  for (const Standing& standing : contest.standings) {
    const Phases& run = standing.run;
    text += row("  " + standing.name, describe_seconds(run.total()),
                highlighted(bar(run.total() / slowest, kBarCells)), standing.rate, standing.speed_up);
    if (!standing.has_transfers()) continue;
    text += fmt::format("{:11}upload {}, compute {}, download {}\n", "", describe_seconds(run.upload),
                        describe_seconds(run.compute), describe_seconds(run.download));
  }
  return text;
}

}  // namespace

std::string describe_status(const BackendStatus& status) {
  if (!status.available) return "unavailable: " + status.detail;
  if (status.startup_seconds == 0) return status.detail;
  return fmt::format("{}; {} to start", status.detail, describe_seconds(status.startup_seconds));
}

std::string subject_of(const Comparison& comparison) {
  if (!comparison.files.empty())
    return counted(comparison.copy.times.size(), "file") + "; each time is that of the median file";
  return fmt::format("{}, {}", comparison.path.empty() ? "noise" : comparison.path,
                     describe_shape(comparison.shape));
}

std::vector<Contest> contests_of(const Comparison& comparison) {
  Contest filter = contest_of(comparison, "filter", &BackendRun::filter);
  if (filter.standings.empty()) return {};
  filter.standings.push_back(standing_of(comparison, "copy", comparison.copy));
  return {filter, contest_of(comparison, "max", &BackendRun::max)};
}

std::string verdict_on(const Comparison& comparison) {
  if (!comparison.differences.empty()) return "DIFFERENT: the backends gave different bytes.";
  const auto available =
      std::ranges::count_if(comparison.backends, [](const BackendRun& run) { return run.status.available; });
  return available > 1 ? "Identical: every backend that ran gave the same bytes." : "";
}

std::string comparison_table(const Comparison& comparison) {
  std::string text = printable(fmt::format("{} on {}", comparison.chain, subject_of(comparison))) + "\n";
  for (const Contest& contest : contests_of(comparison)) text += table_of(contest);
  text += "\n";
  for (const BackendRun& run : comparison.backends) {
    text += fmt::format("  {:<8}{}\n", run.status.name, describe_status(run.status));
  }
  if (const std::string verdict = verdict_on(comparison); !verdict.empty())
    text += fmt::format("\n{}\n", verdict);
  for (const std::string& difference : comparison.differences)
    text += fmt::format("  {}\n", printable(difference));
  return text;
}

}  // namespace imgfilt
