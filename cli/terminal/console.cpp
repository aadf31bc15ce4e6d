#include "cli/terminal/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>

#include "core/system/descriptor.h"

namespace imgfilt {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::mutex console_mutex;
bool status_is_shown = false;

bool is_capable_terminal(int descriptor) {
  const char* const terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string colored(int descriptor, int color, std::string_view text) {
  const char* const no_color = std::getenv("NO_COLOR");
  if ((no_color != nullptr && *no_color != 0) || !is_capable_terminal(descriptor)) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", color, text);
}

bool emit(int descriptor, std::string_view text, bool is_status = false) {
  const std::scoped_lock lock(console_mutex);
  if (std::exchange(status_is_shown, is_status)) write_fully(STDERR_FILENO, kClearLine);
  return write_fully(descriptor, text);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == '\n' || byte == '\t' || byte == '\r') {
      result += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r";
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // UTF-8's second set of controls
      result += fmt::format("\\u{:04x}", next);
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

void print_result(std::string_view text) {
  if (!emit(STDOUT_FILENO, text)) throw_system_error("cannot write to standard output");
}

void print_error(std::string_view message) {
  emit(STDERR_FILENO,
       fmt::format("imgfilt: {} {}\n", colored(STDERR_FILENO, 31, "error:"), printable(message)));
}

void print_warning(std::string_view message) {
  emit(STDERR_FILENO,
       fmt::format("imgfilt: {} {}\n", colored(STDERR_FILENO, 33, "warning:"), printable(message)));
}

void print_note(std::string_view message) { emit(STDERR_FILENO, printable(message) + "\n"); }

int status_width() {
  constexpr int kUsualWidth = 80;
  if (!is_capable_terminal(STDERR_FILENO)) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

void show_status(std::string_view line) { emit(STDERR_FILENO, line, !line.empty()); }

std::string highlighted(std::string_view text) { return colored(STDOUT_FILENO, 36, text); }

std::string bar(double fraction, int cells) {
  const int full = fraction > 0 ? static_cast<int>(std::ceil(std::min(fraction, 1.0) * cells)) : 0;
  std::string text;
  for (int cell = 0; cell < cells; ++cell) text += cell < full ? "\u2588" : " ";
  return text;
}

std::string two_columns(const std::string& term, std::size_t width, std::string_view meaning) {
  constexpr std::size_t kScreenWidth = 80;
  const std::size_t room = kScreenWidth - 2 - width;
  const std::string new_line = "\n" + std::string(width + 2, ' ');
  std::string text = "  " + (term.empty() ? term : highlighted(term));
  text += term.empty() || term.size() < width ? std::string(width - term.size(), ' ') : new_line;
  while (!meaning.empty()) {
    std::size_t end = std::min(meaning.find('\n'), meaning.size());
    if (end > room) end = std::min(end, meaning.rfind(' ', room));
    text += meaning.substr(0, end);
    meaning.remove_prefix(end < meaning.size() ? end + 1 : meaning.size());
    if (!meaning.empty()) text += new_line;
  }
  return text + "\n";
}

}  // namespace imgfilt
