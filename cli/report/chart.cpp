#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "cli/report/comparison.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

constexpr int kWidth = 800;
constexpr int kMargin = 20;
constexpr int kBarsLeft = 90;
constexpr int kLongestBar = 440;
constexpr int kBarHeight = 20;

struct PhaseLook {
  std::string_view name;
  std::string_view color;  // of Okabe and Ito's palette, which colour-blind readers can tell apart
  double Phases::*seconds;
};

constexpr PhaseLook kPhases[] = {{"upload", "#e69f00", &Phases::upload},
                                 {"compute", "#0072b2", &Phases::compute},
                                 {"download", "#009e73", &Phases::download}};
constexpr std::string_view kCopyColor = "#a0a7b0";
constexpr std::string_view kFaint = R"(font-size="12" fill="#59636e")";

/// One line of well-formed XML text, whatever bytes it is given, of `letters` at most.
std::string xml_text(std::string_view raw, int letters) {
  const std::string text = printable(raw);
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if ((byte & 0xc0) != 0x80 && letters-- == 0) return result + "\u2026";
    if (const std::string letter = text.substr(at, 3); letter == "\xef\xbf\xbe" || letter == "\xef\xbf\xbf") {
      result += "\ufffd";  // XML forbids U+FFFE and U+FFFF
      at += 2;
    } else {
      result += byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : std::string(1, byte);
    }
  }
  return result;
}

/// The time that fills a bar. It is capped, or the slow reference would shrink the other bars to nothing.
double full_scale(const std::vector<TimingRow>& rows) {
  std::vector<double> seconds;
  seconds.reserve(rows.size());
  for (const TimingRow& timing : rows) seconds.push_back(timing.run.total());
  std::ranges::sort(seconds, std::greater());
  return seconds.size() > 1 && seconds[0] > 8 * seconds[1] ? 8 * seconds[1] : seconds[0];
}

class Chart {
 public:
  explicit Chart(const Comparison& comparison) {
    add_line(32, comparison.chain, R"(font-size="18" font-weight="bold")", 64);
    add_line(20, subject_of(comparison), kFaint);
    for (const TimingTable& table : timing_tables(comparison)) add_table(table);
    y_ += 12;
    add_legend();
    if (has_break_) add_line(17, "A broken bar is longer than it is drawn.", kFaint);
    for (const BackendRun& run : comparison.backends)
      add_line(17, run.status.name + ": " + describe_status(run.status), kFaint);
    if (const std::string verdict = verdict_on(comparison); !verdict.empty()) add_line(17, verdict, kFaint);
  }

  std::string svg() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="13" fill="#1f2328">)"
        "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{2}</svg>\n",
        kWidth, y_ + kMargin, shapes_);
  }

 private:
  void add_text(double x, std::string_view text, std::string_view look = "", int letters = 110) {
    shapes_ +=
        fmt::format("<text x=\"{:.1f}\" y=\"{}\" {}>{}</text>\n", x, y_, look, xml_text(text, letters));
  }

  void add_line(int height, std::string_view text, std::string_view look, int letters = 110) {
    y_ += height;
    add_text(kMargin, text, look, letters);
  }

  /// Adds a rectangle that is centred vertically on the current line of text.
  void add_box(double x, double width, int height, std::string_view color, std::string_view title) {
    shapes_ +=
        fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{}</title></rect>)"
                    "\n",
                    x, y_ - 5 - height / 2, width, height, color, title);
  }

  void add_table(const TimingTable& table) {
    add_line(36, fmt::format("{}: median time, shorter is better", table.title), R"(font-weight="bold")");
    const double scale = full_scale(table.rows);
    for (const TimingRow& timing : table.rows) add_bar(timing, scale);
  }

  void add_bar(const TimingRow& timing, double scale) {
    add_line(kBarHeight + 8, timing.name, "");
    const double total = timing.run.total();
    const double length = std::max(kLongestBar * std::min(total / scale, 1.0), 1.0);
    double x = kBarsLeft;
    for (const PhaseLook& phase : kPhases) {
      const double seconds = timing.run.*phase.seconds;
      if (seconds <= 0) continue;
      const double width = length * seconds / total;
      add_box(x, width, kBarHeight, timing.speed_up.empty() ? kCopyColor : phase.color,
              fmt::format("{} {}", phase.name, describe_seconds(seconds)));
      x += width;
    }
    has_transfers_ = has_transfers_ || timing.has_transfers();
    if (total > scale) add_break(kBarsLeft + length * 0.9);
    std::string label = describe_seconds(total);
    if (!timing.rate.empty()) label += fmt::format(" \u00b7 {} Mpx/s", timing.rate);
    if (!timing.speed_up.empty()) label += " \u00b7 " + timing.speed_up;
    add_text(kBarsLeft + length + 8, label);
  }

  void add_break(double x) {
    has_break_ = true;
    shapes_ += fmt::format(R"(<path d="M{:.1f} {}l6 8l-6 8l6 8" fill="none" stroke="#fff" stroke-width="5"/>)"
                           "\n",
                           x, y_ - 17);
  }

  void add_legend() {
    if (!has_transfers_) return;
    y_ += 20;
    int x = kBarsLeft;
    for (const PhaseLook& phase : kPhases) {
      add_box(x, 12, 12, phase.color, phase.name);
      add_text(x + 18, phase.name, kFaint);
      x += 100;
    }
    y_ += 10;
  }

  std::string shapes_;
  int y_ = 0;  // of the last line's base
  bool has_transfers_ = false;
  bool has_break_ = false;
};

}  // namespace

std::string comparison_chart(const Comparison& comparison) { return Chart(comparison).svg(); }

}  // namespace imgfilt
