#include "cli/report/comparison.h"

#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

std::string describe_ratio(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 100 ? 1 : 0); }

TimingRow row_of(const Comparison& comparison, const std::string& name, const Measurement& times) {
  const double rate = static_cast<double>(comparison.shape.pixels()) / times.median() / 1e6;
  return {name, times.median_run, comparison.files.empty() ? describe_ratio(rate) : ""};
}

TimingTable timing_table(const Comparison& comparison, std::string_view title,
                         Measurement BackendRun::*which) {
  TimingTable table{title};
  for (const BackendRun& run : comparison.backends) {
    if (!run.status.available) continue;
    // Of several thread counts, the largest stands for the backend.
    if (!table.rows.empty() && table.rows.back().name == run.status.name) table.rows.pop_back();
    TimingRow& timing = table.rows.emplace_back(row_of(comparison, run.status.name, run.*which));
    timing.speed_up = describe_ratio(table.rows[0].run.total() / timing.run.total()) + "x";
  }
  return table;
}

/// The efficiency is the speed-up over the fewest threads, as a share of how many times more there are.
TimingTable scaling_table(const Comparison& comparison) {
  TimingTable table{"threads"};
  int fewest = 0;
  for (const BackendRun& run : comparison.backends) {
    if (run.threads == 0) continue;
    if (fewest == 0) fewest = run.threads;
    TimingRow& timing = table.rows.emplace_back(row_of(comparison, std::to_string(run.threads), run.filter));
    const double ratio = table.rows[0].run.total() / timing.run.total();
    timing.speed_up = fmt::format("{}x {:3.0f}%", describe_ratio(ratio), 100 * ratio * fewest / run.threads);
  }
  return table;
}

std::string table_of(const TimingTable& table) {
  constexpr int kBarCells = 24;
  const auto row = [](std::string_view name, std::string_view time, std::string_view drawn,
                      std::string_view rate, std::string_view speed_up) {
    std::string line = fmt::format("{:<9}{:>10}  {}{:>9}{:>11}", name, time, drawn, rate, speed_up);
    return line.erase(line.find_last_not_of(' ') + 1) + "\n";
  };
  double slowest = 0;
  for (const TimingRow& timing : table.rows) slowest = std::max(slowest, timing.run.total());
  std::string text = "\n" + row(table.title, "median", bar(0, kBarCells),
                                table.rows[0].rate.empty() ? "" : "Mpx/s", "speed-up");
  for (const TimingRow& timing : table.rows) {
    const Phases& run = timing.run;
    text += row("  " + timing.name, describe_seconds(run.total()),
                highlighted(bar(run.total() / slowest, kBarCells)), timing.rate, timing.speed_up);
    if (!timing.has_transfers()) continue;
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

std::vector<TimingTable> timing_tables(const Comparison& comparison) {
  TimingTable filter = timing_table(comparison, "filter", &BackendRun::filter);
  if (filter.rows.empty()) return {};
  filter.rows.push_back(row_of(comparison, "copy", comparison.copy));
  std::vector tables{filter, timing_table(comparison, "max", &BackendRun::max)};
  if (const TimingTable scaling = scaling_table(comparison); !scaling.rows.empty()) tables.push_back(scaling);
  return tables;
}

std::string verdict_on(const Comparison& comparison) {
  if (!comparison.differences.empty()) return "DIFFERENT: the backends gave different bytes.";
  const auto available =
      std::ranges::count_if(comparison.backends, [](const BackendRun& run) { return run.status.available; });
  return available > 1 ? "Identical: every backend that ran gave the same bytes." : "";
}

std::string comparison_table(const Comparison& comparison) {
  std::string text = printable(fmt::format("{} on {}", comparison.chain, subject_of(comparison))) + "\n";
  for (const TimingTable& table : timing_tables(comparison)) text += table_of(table);
  text += "\n";
  for (const BackendRun& run : comparison.backends)
    text += fmt::format("  {:<8}{}\n", run.status.name, describe_status(run.status));
  if (const std::string verdict = verdict_on(comparison); !verdict.empty())
    text += fmt::format("\n{}\n", verdict);
  for (const std::string& difference : comparison.differences)
    text += fmt::format("  {}\n", printable(difference));
  return text;
}

}  // namespace imgfilt
