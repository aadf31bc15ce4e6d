#include "cli/terminal/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <iostream>
#include <mutex>

#include "cli/system/utf8_locale.h"
#include "core/io/descriptor.h"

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
  const Utf8Locale utf8;
  std::string result;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    const std::size_t found = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const std::size_t size = found == 0 || found > text.size() ? 1 : found;
    if (letter == '\n' || letter == '\t' || letter == '\r') {
      result += letter == '\n' ? "\\n" : letter == '\t' ? "\\t" : "\\r";
    } else if (letter < 0x20 ||
               letter == 0x7f) {  // or no UTF-8, which an 8-bit terminal may take for a control
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (letter >= 0x80 && letter < 0xa0) {
      result += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

void silence_libraries() {
  std::cerr.setstate(std::ios::failbit);
  std::cout.setstate(std::ios::failbit);
  // A stream with no functions drops what it is given. The descriptors stay as they are.
  if (std::FILE* nowhere = fopencookie(nullptr, "w", {})) stdout = stderr = nowhere;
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
